"""Commands that say where a run's time went."""

from __future__ import annotations

import json
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pipeline.cli.common import StoreOption, open_store, warn
from pipeline.cli.files import write_whole
from pipeline.cli.formats import FormatOption, reply
from pipeline.errors import EtlError

if TYPE_CHECKING:
    from pipeline.analysis.profile.runs import RunFacts

_RUN_HELP = "The start of a run's id, `latest` for the store's latest run, or a log file, which is not stored."
_EXIT_TOO_SLOW = 3


def profile(
    run: Annotated[str, typer.Argument(metavar="RUN", help=_RUN_HELP)],
    trace: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write Chrome trace JSON, for Perfetto.")
    ] = None,
    reply_format: FormatOption = "text",
    store: StoreOption = None,
) -> None:
    """Say where a run's time went, what it is waiting for, and what would save most.

    Example: etl profile apply.log --trace apply.json
    """
    from pipeline.analysis.profile.choosing import one_run
    from pipeline.analysis.profile.timeline import timeline_of
    from pipeline.analysis.profile.timings import gather
    from pipeline.present.profile.profile import document
    from pipeline.present.profile.trace import chrome_trace

    chosen = one_run(run, lambda: open_store(store).connect())
    if trace and Path(run).exists() and trace.exists() and trace.samefile(run):
        raise EtlError(f"--trace would overwrite the log {run}.")
    timings = gather(chosen)
    _say_which_run(run, timings["run"])
    reply(timings, document, reply_format)
    if trace:
        write_whole(trace, json.dumps(chrome_trace(timeline_of(chosen))).encode())
        warn(f"Wrote {trace}. Open it in Perfetto.")


def compare(
    first: Annotated[str, typer.Argument(metavar="RUN", help=_RUN_HELP)],
    second: Annotated[
        str | None, typer.Argument(metavar="RUN", help="A later run. Without it, the first is set against its series.")
    ] = None,
    same: Annotated[
        list[str] | None, typer.Option(metavar="KEY", help="A label that must be equal in the series. Repeatable.")
    ] = None,
    fail_over: Annotated[
        str | None, typer.Option(metavar="N%", help="Exit with 3 if the run is this much longer, and that is no noise.")
    ] = None,
    reply_format: FormatOption = "text",
    store: StoreOption = None,
) -> None:
    """Rank what got slower or faster from one run to another, or in one run against its earlier ones.

    `latest` or a kept log stands for all the plans and applies of its recording, each against its own series.

    Example: etl compare latest --same stack --fail-over 25%
    """
    from pipeline.analysis.profile.differences import gather, share_of
    from pipeline.present.profile.comparison import document

    try:
        share = None if fail_over is None else share_of(fail_over)
    except EtlError as error:
        raise typer.BadParameter(str(error), param_hint="--fail-over") from error
    differences = gather(first, second, cache(lambda: open_store(store).connect()), same or [], share)
    if differences["before"]:
        _say_which_run(first, differences["before"])
    _say_which_run(second or first, differences["after"])
    reply(differences, document, reply_format)
    if differences["gate"] and differences["gate"]["is_over"]:
        raise typer.Exit(_EXIT_TOO_SLOW)


def _say_which_run(name: str, run: RunFacts) -> None:
    if (run["runs_in_file"] or 1) > 1:
        chosen = f"{run['command'] or 'run'} {run['run_id']}"
        warn(f"{name} holds {run['runs_in_file']} runs, and this is the {chosen}. Ingest it to choose another.")
