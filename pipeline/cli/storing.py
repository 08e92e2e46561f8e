"""`etl ingest`, `etl forget` and `etl rebuild`: the commands that add and remove the store's rows."""

import re
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated

import typer

from pipeline.cli.common import (
    JobsOption,
    LabelOption,
    StoreOption,
    labels_of,
    limit_threads,
    open_store,
    program,
    say,
    warn,
    warn_of_divergence,
)
from pipeline.ingestion.options import Options
from pipeline.ingestion.summary import Summary
from pipeline.present.text import counted, one_line
from pipeline.read.limits import UNPACK_FLOOR_MB, UNPACK_RATIO, Limits

_MOST_LISTED = 10
_HOURS = {"h": 1, "d": 24, "w": 7 * 24}
_LINK_STATUS_WORDS = {
    "ingested": "with a log",
    "skipped": "with none",
    "gone": "gone",
    "not_followed": "not followed",
    "failed": "failed, to be tried again",
}


def ingest(
    paths: Annotated[
        list[str],
        typer.Argument(
            metavar="PATH...",
            help="Files, folders, archives, s3:// prefixes, other stores, - for stdin, "
            "or the URL of a GitHub repository, issue, gist or attachment.",
        ),
    ],
    store: StoreOption = None,
    jobs: JobsOption = None,
    cluster: Annotated[
        str | None, typer.Option(metavar="tcp://HOST:PORT", help="Work on this Dask scheduler's cluster.")
    ] = None,
    max_line_mb: Annotated[
        float, typer.Option(min=0.001, metavar="MB", help="Refuse a file with a longer line.")
    ] = Limits.line_mb,
    max_archive_depth: Annotated[
        int, typer.Option(min=0, metavar="N", help="Refuse more layers of packing.")
    ] = Limits.archive_depth,
    max_unpacked_mb: Annotated[
        float | None,
        typer.Option(
            min=0,
            metavar="MB",
            help=f"Refuse an archive that unpacks to more. Default: {UNPACK_RATIO} times its size, "
            f"and at least {UNPACK_FLOOR_MB}.",
        ),
    ] = None,
    label: LabelOption = None,
) -> None:
    """Parse logs into the store, with secrets masked.

    Example: etl ingest logs/ ci-logs.zip https://github.com/OWNER/REPO
    """
    labels = labels_of(label)
    limit_threads(jobs)
    from pipeline.ingestion.ingest import ingest_paths
    from pipeline.read.tracker import NO_ISSUES

    limits = Limits(max_line_mb, max_archive_depth, max_unpacked_mb)
    opened = open_store(store, says_divergence=False)
    with _progress_bar("Ingesting") as (on_progress, on_count):
        options = Options(jobs, cluster, limits, warn, on_progress, labels, on_count=on_count)
        summary = ingest_paths(paths, opened, options)
    warn_of_divergence(opened)  # Only now, since ingesting a store into itself is how the user mends that.
    _print_summary(summary, store)
    # It is no failure if a tracker has not changed, or an export has no issues.
    is_idle = all(reason == NO_ISSUES for _, reason in summary.skipped)
    if summary.failed or not (summary.stored or summary.known or summary.issues or is_idle):
        raise typer.Exit(1)


@contextmanager
def _progress_bar(label: str) -> Iterator[tuple[Callable[[int, int], None], Callable[[str, int, int | None], None]]]:
    """Yields two functions that move the bar: one takes bytes, and the other a kind of work and a count."""
    if not sys.stderr.isatty():
        yield (lambda done, total: None), (lambda work, done, total: None)
        return
    from rich.console import Console
    from rich.filesize import decimal
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(*Progress.get_default_columns(), "{task.fields[amount]}", console=console, transient=True) as bar:
        tasks = {label: bar.add_task(label, total=None, amount="")}

        def show(work: str, done: int, total: int | None, unit: Callable[[int], str] = "{:,}".format) -> None:
            if work not in tasks:
                bar.remove_task(tasks.popitem()[1])
                tasks[work] = bar.add_task(work, total=None, amount="")
            amount = f"{unit(done)} of {unit(total)}" if total else unit(done)
            bar.update(tasks[work], completed=done, total=total or None, amount=amount)

        yield (lambda done, total: show(label, done, total, decimal)), show


def _print_summary(summary: Summary, store: Path | None) -> None:
    for path, reason in summary.skipped[:_MOST_LISTED]:
        warn(one_line(f"Skipped {path}: {reason}"))
    if len(summary.skipped) > _MOST_LISTED:
        warn(f"Skipped {len(summary.skipped) - _MOST_LISTED:,} more; the table `sources` has each reason.")
    for path, reason in summary.failed:
        warn(one_line(f"Failed {path}: {reason}"))

    say(
        f"Files: {summary.stored:,} stored, {summary.known:,} already known, "
        f"{len(summary.skipped):,} skipped, {len(summary.failed):,} failed"
    )
    if summary.replaced:
        say(
            f"Replaced the earlier state of {counted(summary.replaced, 'grown file or issue', 'grown files or issues')}"
        )
    if summary.issues:
        where = " in their text" * bool(summary.links)
        say(f"Issues: {summary.issues:,} read, {summary.issues_without_logs:,} of them with no log or trace{where}")
    if summary.links:
        counts = [
            f"{summary.links[status]:,} {words}"
            for status, words in _LINK_STATUS_WORDS.items()
            if status in summary.links
        ]
        say(f"Links: {', '.join(counts)} (see the table `linked_logs`)")
    if summary.stored:
        found = [
            counted(summary.runs, "run"),
            counted(summary.crashes, "crash", "crashes"),
            f"{counted(summary.masked, 'secret')} masked",
        ]
        unread = [f"{counted(summary.problems, 'problem')} (see the table `problems`)"] if summary.problems else []
        say(f"Found: {', '.join(found + unread)}")
    if summary.stored or summary.known or summary.issues:
        option = f" --store {shlex.quote(str(store))}" if store else ""
        suggestions = [*(f"sql {view}" for view in _views_with_rows(store)), "views"]
        say("\n  ".join(["Try next:", *(f"{program()} {suggestion}{option}" for suggestion in suggestions)]))


def _views_with_rows(store: Path | None) -> list[str]:
    from pipeline.analysis.suggestions import views_with_rows
    from pipeline.store.snapshots import Store

    with Store.at(store).connect() as db:
        return views_with_rows(db)


def forget(
    source: Annotated[
        str | None,
        typer.Argument(metavar="SOURCE", help="The start of a source's id, a URL, or a file or folder."),
    ] = None,
    purge: Annotated[
        bool, typer.Option("--purge", help="Also delete all older snapshots now. This may break open readers.")
    ] = False,
    store: StoreOption = None,
    older_than: Annotated[
        str | None,
        typer.Option(
            metavar="AGE",
            help="Forget the logs whose runs all began longer ago than this, such as 90d, 12w or 36h. "
            "Undated ones, marked ones, and issues with their linked logs stay.",
        ),
    ] = None,
) -> None:
    """Remove sources with all their rows. With --purge alone, only delete the older snapshots.

    Example: etl forget logs/leaky.log --purge
    """
    if source is None and older_than is None and not purge:
        raise typer.BadParameter("name a SOURCE, or give --older-than or --purge.")
    if source is not None and older_than is not None:
        raise typer.BadParameter("it goes through the whole store, so name no SOURCE.", param_hint="--older-than")
    cutoff = None if older_than is None else _time_ago(older_than)
    from pipeline.store import forgetting

    forgotten = forgetting.forget(open_store(store, says_divergence=False), cutoff or source, purge, warn, program())
    if source is not None and not (forgotten.sources or forgotten.issues):
        say(one_line(f"{source} was already forgotten."))
    for gone in forgotten.sources[: _MOST_LISTED if cutoff else None]:
        marks = f" and {counted(gone['marks'], 'mark')} on it" if gone["marks"] else ""
        say(one_line(f"Forgot {gone['source_id']} ({gone['path']}){marks}."))
    if cutoff:
        say(f"Forgot {counted(len(forgotten.sources), 'log')} from before {cutoff:%Y-%m-%d %H:%M} UTC.")
    if forgotten.issues:
        say(f"Forgot {counted(forgotten.issues, 'issue')}.")
    if purge:
        say("Purged the older snapshots. That may break open readers, such as notebooks: they must connect again.")
    elif forgotten.sources or not cutoff:
        say(f"Older snapshots keep the rows for the grace period. `{program()} forget --purge` deletes them now.")


def _time_ago(age: str) -> datetime:
    """The time in UTC that lies `90d`, `12w` or `36h` back. There is no `m`, which could mean minutes or months."""
    if not (match := re.fullmatch(r"([0-9]{1,5})([hdw])", age)):
        raise typer.BadParameter(f"{age!r} is not an age such as 90d, 12w or 36h.", param_hint="--older-than")
    return datetime.now(UTC).replace(tzinfo=None) - timedelta(hours=int(match[1]) * _HOURS[match[2]])


def rebuild(
    rules: Annotated[
        str | None,
        typer.Option(
            metavar="FILE", help="Signature rules for the store to keep from now on. `default` goes back to ours."
        ),
    ] = None,
    jobs: JobsOption = None,
    store: StoreOption = None,
    accept_loss: Annotated[
        bool, typer.Option("--accept-loss", help="Give up damaged lines and user data, and keep all that is intact.")
    ] = False,
) -> None:
    """Derive all tables again from the stored lines, with today's parser and masking. Marks are kept.

    Example: etl rebuild --rules my_rules.toml
    """
    limit_threads(jobs)
    from pipeline.ingestion.rebuild import rebuild_store
    from pipeline.store.snapshots import Store

    with _progress_bar("Rebuilding") as (on_progress, _):
        done = rebuild_store(Store.at(store), rules, Options(jobs, notify=warn, on_progress=on_progress), accept_loss)
    warn_of_divergence(Store.at(store))
    for path, reason in done.dropped:
        warn(one_line(f"Dropped {path}: {reason}"))
    for table in done.restored:
        say(f"Restored the damaged table `{table}`.")
    for table in done.shortened:
        say(f"Gave up the damaged parts of `{table}`.")
    whose = "the store's own" if done.has_own_rules else "the default"
    say(
        f"Rebuilt {counted(done.sources, 'source')} ({counted(done.runs, 'run')}) with {whose} signature rules, "
        f"version {done.rules_version}. Kept {counted(done.marks, 'mark')}."
    )
    if done.masked_further:
        say(
            f"Masked more secrets in {counted(len(done.masked_further), 'source')}. Older snapshots still hold them: "
            f"`{program()} forget --purge` deletes those now."
        )
        for path in sorted(done.masked_further)[:_MOST_LISTED]:
            say(one_line(f"  {path}"))
