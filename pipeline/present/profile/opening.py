"""The sentences that a profile opens with: how long the run took, where most of that went, and why."""

import re
from collections.abc import Iterator, Sequence

from pipeline.analysis.profile.api_time import REPEATED, ApiFailure, LastCall, Throttling
from pipeline.analysis.profile.runs import BudgetPart, RunFacts
from pipeline.analysis.profile.timings import Timings
from pipeline.analysis.profile.walks import Bottleneck, MainWalk
from pipeline.present.document import Element, Paragraph, Phrase, Quoted, joined
from pipeline.present.phases import phase, phase_name
from pipeline.present.profile.names import failure_name, operation_name
from pipeline.present.text import counted, duration, is_measurable, lower_bound

_NAMED = 3
_DENIAL = re.compile("Denied|Unauthorized|Forbidden")  # AWS may send `AccessDeniedException` with status 400.
_SO_FAR = " ({} so far)"
# A phase, or a call that kept failing, is explained only if it took this share of the run. A phase must also have
# taken this long.
_LEAST_SHARE = 0.1
_LEAST_MS = 1000


def opening(timings: Timings) -> Iterator[Element]:
    run, walk, api = timings["run"], timings["main_walk"], timings["api"]
    least_ms = _LEAST_SHARE * (run["duration_ms"] or 0)
    waiting = _waiting_for(timings) if run["outcome"] == "unknown" else []
    if run["duration_ms"] is not None:
        total = f"So far the run has taken {run_length(run)}." if waiting else f"The run took {run_length(run)}."
        yield Paragraph([f"{total} {largest_part(timings['budget'], run['resolution_ms'])}".rstrip()])
    if waiting:
        yield Paragraph(
            ["Where the log ends, the run is ", *waiting, ".", *(_last_call(api["last_call"]) if api else [])]
        )
    if api and api["throttling"]:
        yield Paragraph(_throttling(api["throttling"]))
    for failure in api["failures"][:_NAMED] if api else ():
        # Databricks' provider does not log when a call began. A failure of unknown length may well have mattered.
        if failure["in_a_row"] >= REPEATED and (failure["lasted_ms"] is None or failure["lasted_ms"] > least_ms):
            yield Paragraph(_repeated_failure(failure, run["resolution_ms"]))
    if walk and (bottleneck := walk["bottleneck"]) and bottleneck["held_by"]:
        is_said_above = bottleneck["held_by"] == "unfinished" and waiting
        if (walk["duration_ms"] or 0) >= max(least_ms, _LEAST_MS) and not is_said_above:
            yield Paragraph(_what_held_it_back(walk, bottleneck))


def run_length(run: RunFacts) -> str:
    length = duration(run["duration_ms"], run["resolution_ms"])
    if not run["is_length_lower_bound"]:
        return length
    return f"at least {length}" if is_measurable(run["duration_ms"], run["resolution_ms"]) else "an unknown time"


def phase_length(part: BudgetPart, resolution_ms: float) -> str:
    bound = "at least " if part["is_open"] else "at most " if part["is_upper_bound"] else ""
    return (bound if part["duration_ms"] else "") + duration(part["duration_ms"], resolution_ms)


def largest_part(budget: Sequence[BudgetPart], resolution_ms: float) -> str:
    """If the largest is `other`, the largest named phase follows it. Empty if the log shows no named phase."""
    ranked = sorted((part for part in budget if part["share"]), key=lambda part: -(part["duration_ms"] or 0))
    named = next((part for part in ranked if part["phase"] != "other"), None)
    if named is None:
        return ""

    def described(part: BudgetPart) -> str:
        share = f"{part['share']:.0%}"
        if (loading_ms := part["provider_start_ms"] or 0) >= (part["duration_ms"] or 0) / 4:
            share += f"; {duration(loading_ms, resolution_ms)} of it starting providers and reading their schemas"
        return f"{phase_name(part['phase'], in_sentence=True)}, {phase_length(part, resolution_ms)} ({share})"

    return f"Its largest part was {described(ranked[0])}" + (
        "." if ranked[0] is named else f", and then {described(named)}."
    )


def _waiting_for(timings: Timings) -> list[Phrase]:
    """Completes "the run is ...". Empty if the log does not end in the middle of anything."""
    part = next((part for part in timings["budget"] if part["is_open"]), None)
    if part and (activity := phase(part["phase"]).activity):
        return [activity, lower_bound(_SO_FAR, part["duration_ms"], timings["run"]["resolution_ms"])]
    working = [one for one in timings["unfinished"] if not one["is_queued"]]
    lengths = {one["name"]: lower_bound(_SO_FAR, one["open_ms"], one["open_resolution_ms"]) for one in working}
    if awaited := lengths or dict.fromkeys(timings["awaited"], ""):
        names = joined([(Quoted(name), length) for name, length in awaited.items()][:_NAMED], ", ")
        return ["waiting for ", *names, f" and {len(awaited) - _NAMED:,} more" if len(awaited) > _NAMED else ""]
    return [f"in {phase(part['phase']).noun}"] if part else []


def _last_call(call: LastCall) -> list[Phrase]:
    """Empty unless it explains the wait."""
    if call["outcome"] == "unanswered":
        return [" The API call ", Quoted(operation_name(call)), f" (line {call['line_no']}) has not returned."]
    if not (call["is_throttled"] or call["poll_no"]):
        return []
    state = "was throttled" if call["is_throttled"] else f"was poll {call['poll_no']} of one wait"
    return [" Its last API call, ", Quoted(operation_name(call)), f" (line {call['line_no']}), {state}."]


def _throttling(throttling: Throttling) -> list[Phrase]:
    worst, *others = throttling["operations"]
    refused = f"{worst['throttled']:,} of {counted(worst['attempts'], 'attempt')} were refused"
    part = f"{duration(worst['backoff_ms'])} of that" if others else "All of that"
    return [
        f"The run was throttled: together its resources waited {duration(throttling['backoff_ms'])} to retry, which is "
        f"{throttling['share']:.0%} of their time. {part} was for ",
        Quoted(operation_name(worst)),
        f" ({refused})." if worst["throttled"] else ".",
    ]


def _repeated_failure(failure: ApiFailure, resolution_ms: float) -> list[Phrase]:
    is_denied = failure["status_code"] in (401, 403) or _DENIAL.search(failure["error_code"] or "")
    length = f" over {duration(failure['lasted_ms'], resolution_ms)}" if failure["lasted_ms"] else ""
    return [
        "The API call ",
        Quoted(operation_name(failure)),
        f" {'was denied' if is_denied else 'failed'} {failure['in_a_row']:,} times in a row{length}, with ",
        Quoted(failure_name(failure)),
        f" (from line {failure['line_no']})" + (", and then succeeded." if failure["has_recovered"] else "."),
    ]


def _what_held_it_back(walk: MainWalk, bottleneck: Bottleneck) -> list[Phrase]:
    path, held_by = walk["critical_path"], bottleneck["held_by"]
    length, work = (duration(bottleneck[name], bottleneck["resolution_ms"]) for name in ("duration_ms", "path_work_ms"))
    subject = f"The {phase_name(walk['walk'])} phase"
    has_failed = any(resource["status"] in ("error", "panicked") for resource in path)
    if held_by == "dependencies" and len(path) == 1:
        part = "all of it" if work == length else f"of which {work} was"
        return [
            f"{subject} took {length}, {part} for ",
            Quoted(path[0]["address"]),
            ", which failed." if has_failed else ".",
        ]
    limit = f" of {bottleneck['parallelism']}" if bottleneck["parallelism"] else ""
    queue = counted(bottleneck["peak_waiting"] or 0, "resource")
    reasons = {
        "parallelism": f"was held back by the parallelism limit{limit}: up to {queue} at a time waited for "
        "a free slot, "
        f"and its critical path needed only {work} of work",
        "throttling": "was held back by throttling: a resource that waits to retry keeps its parallelism slot",
        "dependencies": f"was held back by its dependency chain: {len(path):,} resources had to run one after another, "
        f"which took {work}",
        "overhead": "went mostly to Terraform's own work and to starting providers: the resources on its critical path "
        f"took only {work}",
        "unfinished": "never finished",
    }
    ending = " A resource on the critical path failed, so the phase may have ended early." if has_failed else ""
    return [f"{subject} ({length}) {reasons[held_by or '']}.{ending}"]
