"""Words the crashes of a report, and the deaths of plugins that left no stack trace."""

from collections.abc import Iterator, Sequence

from pipeline.analysis.triage.calls import RelatedCall
from pipeline.analysis.triage.crashes import (
    BEFORE_PROVIDER_SPLIT,
    CrashFinding,
    DeathFinding,
    InvolvedResource,
    ShownFrame,
)
from pipeline.analysis.triage.findings import Findings, TriagedRun
from pipeline.analysis.triage.history import is_known
from pipeline.present.document import Element, Hyperlink, Items, Paragraph, Phrase, Quoted, Title, Verbatim, joined
from pipeline.present.text import shortened
from pipeline.present.triage import headlines
from pipeline.present.triage.phrases import (
    IN_FULL,
    LINE_CHARS,
    LISTED,
    api_call,
    grouped_by,
    short_function,
    short_list,
    with_version,
)
from pipeline.present.triage.precedents import precedents

# These causes of a death lie with the machine or the installation, so the reply does not send anyone to a tracker.
_NOT_BUGS = (
    "killed",
    "missing_library",
    "not_executable",
    "missing_file",
    "file_busy",
    "out_of_memory",
    "start_timeout",
    "incompatible_protocol",
)
_ROLES = {"culprit": "Culprit", "suspect": "Suspect", "victim": "Victim"}


def crash_reply(findings: Findings) -> Iterator[Element]:
    runs, crashes = {run["run_id"]: run for run in findings["runs"]}, findings["crashes"]
    deaths = grouped_by(
        findings["failures"], lambda one: (one["plugin"], one["plugin_version"], one["cause"], one["operation"])
    )
    for crash in crashes[:IN_FULL]:
        yield from _crash_section(crash, runs[crash["run_id"]])
    for group in deaths[:IN_FULL]:
        yield from _death_section(group[0], runs[group[0]["run_id"]], len(group))
    if rest := [*map(_crash_item, crashes[IN_FULL:]), *(_death_item(group[0]) for group in deaths[IN_FULL:])]:
        yield Title(["Other crashes"])
        yield short_list(rest)


def _crash_section(crash: CrashFinding, run: TriagedRun) -> Iterator[Element]:
    yield from headlines.of_crash(crash, run)
    if crash["signature"] == "requested dump":
        yield Paragraph(["Someone asked for this dump by sending the signal, so it shows no bug by itself."])
        return
    if crash["advice"]:
        yield Paragraph([crash["advice"]])
    yield Paragraph(_where_to_report(crash))
    if crash["origin"] == "provider" and BEFORE_PROVIDER_SPLIT.match(run["version"] or ""):
        yield Paragraph(["Up to 0.9 the official providers were built into core. Each has its own repository today."])
    yield from _last_call(crash["last_call"])

    yield Title(["Message and top frames"])
    message = [shortened(line, 2 * LINE_CHARS) for line in (crash["message"] or "(no message)").splitlines()[:LISTED]]
    yield Verbatim(message + list(_frame_lines(crash["frames"])))
    if source := next((frame["url"] for frame in crash["frames"] if frame["is_own"]), None):
        yield Paragraph(["Source: ", Hyperlink(source)])
    yield Paragraph(["Signature: ", Quoted(crash["signature"])])

    if crash["vertex"] and not crash["resources"]:
        yield Paragraph(["While working on: ", Quoted(crash["vertex"])])
    yield from _resources(crash["resources"])
    yield Title(["Is it known?"])
    yield from precedents(crash["known"], crash["similar"], crash["is_generic"])


def _crash_item(crash: CrashFinding) -> list[Phrase]:
    program: list[Phrase] = (
        [" in ", with_version(crash["program"], crash["program_version"])] if crash["program"] else []
    )
    return [Quoted(crash["signature"]), *program, f" (line {crash['line_no']}{', known' * is_known(crash['known'])})"]


def _where_to_report(crash: CrashFinding) -> list[Phrase]:
    if crash["origin"] is None:
        return ["The trace is cut too short to show whose code this is."]
    opening = "If that does not help, it belongs in " if crash["advice"] else "It belongs in "
    if crash["tracker"]:
        return [opening, Hyperlink(crash["tracker"])]
    if crash["origin"] == "core":
        return [opening, "the tracker of Terraform or OpenTofu itself."]
    return [opening, "the plugin's own tracker, not in core's."]


def _frame_lines(frames: Sequence[ShownFrame]) -> Iterator[str]:
    for above, frame in zip([None, *frames], frames, strict=False):
        if above and frame["is_own"] and frame["depth"] > above["depth"] + 1:
            yield "  ..."
        place = f"{frame['file'].rpartition('/')[2]}:{frame['line']}" if frame["file"] else ""
        # The stored note reads `kept: library frame on top`.
        note = f"  [{frame['signature_note'].replace('kept:', 'in the signature:')}]" if frame["signature_note"] else ""
        yield f"  {short_function(frame['function'])}  {place}{note}"


def _resources(resources: Sequence[InvolvedResource]) -> Iterator[Element]:
    items: list[list[Phrase]] = []
    for group in grouped_by(resources, lambda resource: (resource["role"], resource["evidence"])):
        names = joined(([Quoted(resource["address"])] for resource in group[:LISTED]), ", ")
        rest = f" and {len(group) - LISTED:,} more" if len(group) > LISTED else ""
        items.append([f"{_ROLES[group[0]['role']]}: ", *names, rest, " (", Quoted(group[0]["evidence"]), ")"])
    if items:
        yield Title(["Resources"])
        yield Items(items)


def _death_section(death: DeathFinding, run: TriagedRun, occurrences: int) -> Iterator[Element]:
    yield from headlines.of_death(death, run)
    if occurrences > 1:
        yield Paragraph([f"It happens {occurrences:,} times in this report."])
    if death["advice"]:
        yield Paragraph([death["advice"]])
    if death["tracker"] and death["cause"] not in _NOT_BUGS:
        yield Paragraph(["If it is a bug, it belongs in ", Hyperlink(death["tracker"])])
    yield from _last_call(death["last_call"])
    yield from _resources(death["resources"])


def _death_item(death: DeathFinding) -> list[Phrase]:
    name = with_version(death["plugin"] or "a provider", death["plugin_version"])
    return [name, f" (line {death['line_no']}): {death['explanation']}"]


def _last_call(call: RelatedCall | None) -> Iterator[Element]:
    if call:
        whose = "The culprit's" if call["is_of_resource"] else "The provider's"
        yield Paragraph([f"{whose} last API call was ", *api_call(call), "."])
