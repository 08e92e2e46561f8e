"""The sentences that a profile opens with: how long the run took, where most of that went, and why."""

import re
from collections.abc import Iterator, Sequence

from pipeline.analysis.profile.api_time import REPEATED
from pipeline.present.document import Element, Paragraph, Phrase, Quoted, joined
from pipeline.present.phases import phase, phase_name
from pipeline.present.profile.names import failure_name, operation_name
from pipeline.present.text import counted, duration, lower_bound
from pipeline.store.querying import Record

_NAMED = 3
_DENIAL = re.compile("Denied|Unauthorized|Forbidden")  # AWS may send these with a 400.
_SO_FAR = " ({} so far)"
_LEAST_SHARE = 0.1  # Of the run. What held back a shorter walk is beside the point.


def opening(timings: Record) -> Iterator[Element]:
    run, walk, api = timings["run"], timings["main_walk"], timings["api"]
    waiting = _waiting(timings) if run["outcome"] == "unknown" else []
    if run["duration_ms"] is not None:
        length = run_length(run)
        total = f"So far the run has taken {length}." if waiting else f"The run took {length}."
        yield Paragraph([f"{total} {largest_part(timings['budget'], run['resolution_ms'])}".rstrip()])
    if waiting:
        yield Paragraph(["Where the log ends, the run is ", *waiting, ".", *_last_call(api and api["last_call"])])
    if api and api["throttling"]:
        yield Paragraph(_throttled(api["throttling"]))
    for failure in api["failures"][:_NAMED] if api else ():
        # Without a length, as in Databricks' logs, it may well have mattered.
        is_long = failure["lasted_ms"] is None or failure["lasted_ms"] > _LEAST_SHARE * (run["duration_ms"] or 0)
        if failure["in_a_row"] >= REPEATED and is_long:
            yield Paragraph(_kept_failing(failure, run["resolution_ms"]))
    if (
        walk
        and walk["bottleneck"]
        and (waiting or (walk["duration_ms"] or 0) > _LEAST_SHARE * (run["duration_ms"] or 0))
    ):
        yield Paragraph([_verdict(walk)])


def run_length(run: Record) -> str:
    return "at least " * bool(run["is_length_lower_bound"]) + duration(run["duration_ms"], run["resolution_ms"])


def length_of(part: Record, resolution_ms: float) -> str:
    bound = "at least " if part["is_open"] else "at most " if part["is_upper_bound"] else ""
    return (bound if part["duration_ms"] else "") + duration(part["duration_ms"], resolution_ms)


def largest_part(budget: Sequence[Record], resolution_ms: float) -> str:
    """Empty if the log shows no parts."""
    ranked = sorted((part for part in budget if part["share"]), key=lambda part: -part["duration_ms"])
    known = next((part for part in ranked if part["phase"] != "other"), None)
    if known is None:
        return ""

    def told(part: Record) -> str:
        share = f"{part['share']:.0%}"
        if (loading_ms := part["provider_start_ms"] or 0) >= part["duration_ms"] / 4:
            share += f"; {duration(loading_ms, resolution_ms)} of it starting providers and reading their schemas"
        return f"{phase_name(part['phase'], in_sentence=True)}, {length_of(part, resolution_ms)} ({share})"

    return f"Its largest part was {told(ranked[0])}" + ("." if ranked[0] is known else f", and then {told(known)}.")


def _waiting(timings: Record) -> list[Phrase]:
    part = next((part for part in timings["budget"] if part["is_open"]), None)
    if part and (activity := phase(part["phase"]).activity):
        return [activity, lower_bound(_SO_FAR, part["duration_ms"], timings["run"]["resolution_ms"])]
    working = [one for one in timings["unfinished"] if not one["is_queued"]]
    lengths = {one["name"]: lower_bound(_SO_FAR, one["open_ms"], one["open_resolution_ms"]) for one in working}
    if awaited := lengths or dict.fromkeys(timings["awaited"], ""):
        names = joined([(Quoted(name), length) for name, length in awaited.items()][:_NAMED], ", ")
        return ["waiting for ", *names, f" and {len(awaited) - _NAMED:,} more" if len(awaited) > _NAMED else ""]
    return [f"in the {phase_name(part['phase'])}"] if part else []


def _last_call(call: Record | None) -> list[Phrase]:
    if call is None or not (call["outcome"] == "unanswered" or call["is_throttled"] or call["poll_no"]):
        return []
    if call["outcome"] == "unanswered":
        return [" The API call ", Quoted(operation_name(call)), f" (line {call['line_no']}) has not returned."]
    state = "was throttled" if call["is_throttled"] else f"was poll {call['poll_no']} of one wait"
    return [" Its last API call, ", Quoted(operation_name(call)), f" (line {call['line_no']}), {state}."]


def _throttled(throttling: Record) -> list[Phrase]:
    worst, *others = throttling["operations"]
    refused = f"{worst['throttled']:,} of {counted(worst['attempts'], 'attempt')} were refused"
    part = f", {duration(worst['backoff_ms'])} of it" if others else ", all of it"
    return [
        f"The run was throttled: backing off took {duration(throttling['backoff_ms'])} across its resources, "
        f"{throttling['share']:.0%} of their work{part} for ",
        Quoted(operation_name(worst)),
        f" ({refused})." if worst["throttled"] else ".",
    ]


def _kept_failing(failure: Record, resolution_ms: float) -> list[Phrase]:
    is_denied = failure["status_code"] in (401, 403) or _DENIAL.search(failure["error_code"] or "")
    length = f" over {duration(failure['lasted_ms'], resolution_ms)}" if failure["lasted_ms"] else ""
    return [
        "The API call ",
        Quoted(operation_name(failure)),
        f" {'was denied' if is_denied else 'failed'} {failure['in_a_row']:,} times in a row{length}, with ",
        Quoted(failure_name(failure)),
        f" (from line {failure['line_no']})" + (", and then succeeded." if failure["has_recovered"] else "."),
    ]


def _verdict(main: Record) -> str:
    walk = main["bottleneck"]
    length, work, wait = (
        duration(walk[name], walk["resolution_ms"]) for name in ("duration_ms", "path_work_ms", "path_wait_ms")
    )
    chain = counted(walk["path_resources"], "resource")
    limit = f" of {walk['parallelism']}" if walk["parallelism"] else ""
    queue = counted(walk["peak_waiting"] or 0, "resource")
    verdicts = {
        "parallelism": f"was held back by the parallelism limit{limit}: up to {queue} waited for a slot, "
        f"and the critical path worked only {work}",
        "throttling": "was held back by throttling: a resource that backs off keeps its slot, and others wait",
        "dependencies": f"was held back by its dependency chain: {chain} worked {work}, one after another",
        "overhead": f"went mostly to core and to starting providers: the critical path worked {work} and waited {wait}",
        "unfinished": "never finished",
        None: "is too short for this clock, or too sparsely logged, to say what held it back",
    }
    has_failed = any(step["status"] in ("error", "panicked") for step in main["critical_path"])
    ending = " That path ends in a failure, so the walk may have been cut short." if has_failed else ""
    return f"The {walk['walk'] or 'main'} walk ({length}) {verdicts[walk['held_by']]}.{ending}"
