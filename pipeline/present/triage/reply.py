"""Words the findings of a triage. However much a report holds, the reply tells a few things and counts the rest."""

from collections.abc import Iterator, Sequence

from pipeline.analysis.triage.crashes import BEFORE_SPLIT
from pipeline.analysis.triage.history import is_known
from pipeline.present.document import Element, Hyperlink, Items, Paragraph, Phrase, Quoted, Title, Verbatim
from pipeline.present.masking_notice import NOTICE
from pipeline.present.text import shortened
from pipeline.present.triage import headlines, outcomes
from pipeline.present.triage.change_reply import change_reply, drift_reply, warning_reply
from pipeline.present.triage.error_reply import error_reply
from pipeline.present.triage.phrases import (
    LINE_CHARS,
    LISTED,
    TOLD,
    alike,
    api_call,
    at_most,
    named,
    of_runs,
    short_function,
)
from pipeline.present.triage.precedents import precedents
from pipeline.present.triage.wait_reply import wait_reply
from pipeline.scan.wrappers import without_colours
from pipeline.store.querying import Record

_BUGLESS_CAUSES = (
    "killed",
    "missing_library",
    "not_executable",
    "missing_file",
    "file_busy",
    "out_of_memory",
    "start_timeout",
    "incompatible_protocol",
)


def document(findings: Record) -> Iterator[Element]:
    runs = {run["run_id"]: run for run in findings["runs"]}
    crashes, killed = findings["crashes"], [run for run in runs.values() if run["killed_line"]]
    main_runs = outcomes.that_matter(findings)
    of_run = of_runs(findings["runs"], only=main_runs[0] if len(main_runs) == 1 else None)
    failures = alike(findings["failures"], "plugin", "plugin_version", "cause", "operation")
    if has_overview := len(main_runs) > 1 and any(run["outcome"] != "crash" for run in main_runs):
        yield from outcomes.overview(findings, main_runs)
    for crash in crashes[:TOLD]:
        yield from _crash(crash, runs[crash["run_id"]])
    for failure, *repeats in failures[:TOLD]:
        yield from _failure(failure, runs[failure["run_id"]], len(repeats))
    if rest := [*map(_crash_item, crashes[TOLD:]), *(_failure_item(first) for first, *_ in failures[TOLD:])]:
        yield Title(["Other crashes"])
        yield at_most(rest)
    if killed:
        yield from headlines.of_kill(killed[0])
        yield Paragraph([killed[0]["advice"]])
    if not (has_overview or crashes or failures or killed):
        yield from headlines.without_death(findings, main_runs[0])
    for wait in sorted(findings["waiting"], key=lambda wait: not wait["is_stalled"])[:TOLD]:
        yield from wait_reply(wait, of_run[wait["run_id"]])
    yield from error_reply(findings["errors"], of_run, is_aside=bool(crashes))
    if in_flight := dict.fromkeys((row["address"], row["action"], row["run_id"]) for row in findings["in_flight"]):
        yield Title(["Being changed at the crash, so check these against the state"])
        yield at_most(
            [[Quoted(address), f" ({action})" if action else "", *of_run[run]] for address, action, run in in_flight]
        )
    for run in main_runs[:LISTED]:
        told = {address for address, _, run_id in in_flight if run_id == run["run_id"]}
        changes = [change for change in outcomes.of_run(findings, "changes", run) if change["address"] not in told]
        yield from change_reply(changes, run, of_run[run["run_id"]])
        yield from drift_reply(outcomes.of_run(findings, "drifts", run), of_run[run["run_id"]])
    yield from warning_reply(findings["warnings"])
    if findings["missing"]:
        yield Title(["Please also send"])
        yield Items([[ask] for ask in findings["missing"]])
    if lines := findings.get("lines"):
        yield Title(["Log lines"])
        yield Verbatim([_excerpt(line) for line in lines])
    if findings["has_older_masking"]:
        yield Title(["Before you share this"])
        yield Paragraph([NOTICE])


def _excerpt(line: Record) -> str:
    text = shortened(without_colours(line["text"]), LINE_CHARS)
    return f"{'>' if line['is_anchor'] else ' '} {line['line_no']:>6}  {text}"


def _crash(crash: Record, run: Record) -> Iterator[Element]:
    yield from headlines.of_crash(crash, run)
    if crash["signature"] == "requested dump":
        yield Paragraph(["Someone asked for this dump by sending the signal, so it shows no bug by itself."])
        return
    if crash["advice"]:
        yield Paragraph([crash["advice"]])
    yield Paragraph(_destination(crash))
    if crash["origin"] == "provider" and BEFORE_SPLIT.match(run["version"] or ""):
        yield Paragraph(["Up to 0.9 the official providers were built into core. Each has its own repository today."])
    yield from _last_call(crash["last_call"])

    yield Title(["Message and top frames"])
    message = [shortened(line, 2 * LINE_CHARS) for line in (crash["message"] or "(no message)").splitlines()[:LISTED]]
    yield Verbatim(message + list(_frames(crash["frames"])))
    if source := next((frame["url"] for frame in crash["frames"] if frame["is_own"]), None):
        yield Paragraph(["Source: ", Hyperlink(source)])
    yield Paragraph(["Signature: ", Quoted(crash["signature"])])

    if crash["vertex"] and not crash["resources"]:
        yield Paragraph(["Vertex: ", Quoted(crash["vertex"])])
    yield from _resources(crash["resources"])
    yield Title(["Is it known?"])
    yield from precedents(crash["known"], crash["similar"], crash["is_generic"])


def _crash_item(crash: Record) -> list[Phrase]:
    program: list[Phrase] = [" in ", named(crash["program"], crash["program_version"])] if crash["program"] else []
    return [Quoted(crash["signature"]), *program, f" (line {crash['line_no']}{', known' * is_known(crash['known'])})"]


def _destination(crash: Record) -> list[Phrase]:
    if crash["origin"] is None:
        return ["The trace is cut too short to show whose code this is."]
    opening = "If that does not help, it belongs in " if crash["advice"] else "It belongs in "
    if crash["tracker"]:
        return [opening, Hyperlink(crash["tracker"])]
    return [
        opening,
        "the tracker of core." if crash["origin"] == "core" else "the plugin's own tracker, not in core's.",
    ]


def _frames(frames: Sequence[Record]) -> Iterator[str]:
    for above, frame in zip([None, *frames], frames, strict=False):
        if above and frame["is_own"] and frame["depth"] > above["depth"] + 1:
            yield "  ..."
        place = f"{frame['file'].rpartition('/')[2]}:{frame['line']}" if frame["file"] else ""
        note = f"  [{frame['signature_note']}]" if frame["signature_note"] else ""
        yield f"  {short_function(frame['function'])}  {place}{note}"


def _resources(resources: Sequence[Record]) -> Iterator[Element]:
    items = []
    for group in alike(resources, "role", "evidence"):
        names = [piece for resource in group[:LISTED] for piece in (", ", Quoted(resource["address"]))][1:]
        rest = f" and {len(group) - LISTED:,} more" if len(group) > LISTED else ""
        label = {"victim": "Bystander (victim)"}.get(group[0]["role"], group[0]["role"].capitalize())
        items.append([f"{label}: ", *names, rest, " (", Quoted(group[0]["evidence"]), ")"])
    if items:
        yield Title(["Resources"])
        yield Items(items)


def _failure(failure: Record, run: Record, repeats: int) -> Iterator[Element]:
    yield from headlines.of_failure(failure, run)
    if repeats:
        yield Paragraph([f"It happens {repeats + 1:,} times in this report."])
    if failure["advice"]:
        yield Paragraph([failure["advice"]])
    if failure["tracker"] and failure["cause"] not in _BUGLESS_CAUSES:
        yield Paragraph(["If it is a bug, it belongs in ", Hyperlink(failure["tracker"])])
    yield from _last_call(failure["last_call"])
    yield from _resources(failure["resources"])


def _failure_item(failure: Record) -> list[Phrase]:
    name = named(failure["plugin"] or "a provider", failure["plugin_version"])
    return [name, f" (line {failure['line_no']}): {failure['explanation']}"]


def _last_call(call: Record | None) -> Iterator[Element]:
    if call:
        whose = "The culprit's" if call["is_of_resource"] else "The provider's"
        yield Paragraph([f"{whose} last API call was ", *api_call(call), "."])
