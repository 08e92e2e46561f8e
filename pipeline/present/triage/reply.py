"""Puts a triage reply together. However much a report holds, the reply explains a few things and counts the rest."""

from collections.abc import Iterator, Mapping, Sequence

from pipeline.analysis.triage.findings import ExcerptLine, Findings, TriagedRun
from pipeline.present.document import Element, Items, Paragraph, Phrase, Quoted, Title, Verbatim
from pipeline.present.masking_notice import NOTICE
from pipeline.present.text import shortened
from pipeline.present.triage import headlines, outcomes
from pipeline.present.triage.change_reply import change_reply, drift_reply, warning_reply
from pipeline.present.triage.crash_reply import crash_reply
from pipeline.present.triage.error_reply import error_reply
from pipeline.present.triage.phrases import IN_FULL, LINE_CHARS, LISTED, run_suffixes, short_list
from pipeline.present.triage.wait_reply import wait_reply


def document(findings: Findings) -> Iterator[Element]:
    runs = outcomes.main_runs(findings)
    suffixes = run_suffixes(findings["runs"], only=runs[0] if len(runs) == 1 else None)
    killed = next((run for run in findings["runs"] if run["killed_line"]), None)
    if has_overview := len(runs) > 1 and any(run["outcome"] != "crash" for run in runs):
        yield from outcomes.overview(findings, runs)
    yield from crash_reply(findings)
    if killed:
        yield from headlines.of_kill(killed)
        yield Paragraph([killed["advice"] or ""])
    if not (has_overview or findings["crashes"] or findings["failures"] or killed):
        yield from headlines.of_outcome(findings, runs[0])
    for wait in sorted(findings["waiting"], key=lambda wait: not wait["is_stalled"])[:IN_FULL]:
        yield from wait_reply(wait, suffixes[wait["run_id"]])
    yield from error_reply(findings["errors"], suffixes, has_crash=bool(findings["crashes"]))
    yield from _changes(findings, runs, suffixes)
    yield from warning_reply(findings["warnings"])
    if findings["missing"]:
        yield Title(["Please also send"])
        yield Items([[request] for request in findings["missing"]])
    if lines := findings.get("lines"):
        yield Title(["Log lines"])
        yield Verbatim(_excerpt(lines))
    if findings["has_older_masking"]:
        yield Title(["Before you share this"])
        yield Paragraph([NOTICE])


def _changes(findings: Findings, runs: Sequence[TriagedRun], suffixes: Mapping[str, list[Phrase]]) -> Iterator[Element]:
    """First what a crash left half done, and then each run's other changes."""
    if in_flight := dict.fromkeys((row["address"], row["action"], row["run_id"]) for row in findings["in_flight"]):
        yield Title(["Being changed at the crash, so check these against the state"])
        yield short_list(
            [[Quoted(address), f" ({action})" if action else "", *suffixes[run]] for address, action, run in in_flight]
        )
    for run in runs[:LISTED]:
        listed = {address for address, _, run_id in in_flight if run_id == run["run_id"]}
        changes = [
            change for change in outcomes.rows_of_run(findings["changes"], run) if change["address"] not in listed
        ]
        yield from change_reply(changes, run, suffixes[run["run_id"]])
        yield from drift_reply(outcomes.rows_of_run(findings["drifts"], run), suffixes[run["run_id"]])


def _excerpt(lines: Sequence[ExcerptLine]) -> list[str]:
    from pipeline.scan.wrappers import without_colours  # It loads polars, which takes 0.2 s.

    return [
        f"{'>' if line['is_anchor'] else ' '} {line['line_no']:>6}  "
        f"{shortened(without_colours(line['text']), LINE_CHARS)}"
        for line in lines
    ]
