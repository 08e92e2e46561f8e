"""Words what a run was waiting for."""

from collections.abc import Iterator, Sequence

from pipeline.analysis.triage.calls import OpenCall
from pipeline.analysis.triage.waiting import AwaitedVertex, GoroutineGroup, WaitFinding
from pipeline.present.document import Element, Items, Phrase, Quoted, Title
from pipeline.present.phases import phase
from pipeline.present.text import counted, duration, holds_up
from pipeline.present.triage.phrases import api_call, short_function, short_list


def wait_reply(wait: WaitFinding, run_suffix: Sequence[Phrase]) -> Iterator[Element]:
    activity: list[list[Phrase]] = [[f"The run was {phase(wait['phase']).activity}"]] if wait["phase"] else []
    if awaited := [*activity, *map(_awaited_item, wait["vertices"])]:
        at_end = "Under way where the log stops" if run_suffix else "Under way at the end"
        yield Title(["What everything was waiting for" if wait["is_stalled"] else at_end, *run_suffix])
        yield short_list(awaited)
    if wait["calls"]:
        yield Title(["API calls that had not ended", *run_suffix])
        yield short_list([_call_item(call) for call in wait["calls"]])
    if wait["goroutines"]:
        yield Title(["What the goroutines were doing", *run_suffix])
        yield Items([_goroutine_item(group) for group in wait["goroutines"]])


def _awaited_item(vertex: AwaitedVertex) -> list[Phrase]:
    return [
        Quoted(vertex["name"]),
        _in_brackets(vertex["action"], _for_at_least(vertex["open_ms"]), holds_up(vertex["blocks"])),
    ]


def _call_item(call: OpenCall) -> list[Phrase]:
    subject = call["address"] or call["resource_type"]
    polls = f"poll {call['poll_no']:,} of a wait with no end in the log" if call["poll_no"] else None
    opening: list[Phrase] = [Quoted(subject), ": "] if subject else []
    return [*opening, *api_call(call), _in_brackets(polls, _for_at_least(call["open_ms"]))]


def _for_at_least(open_ms: float | None) -> str | None:
    return f"for at least {duration(open_ms)}" if (open_ms or 0) >= 1000 else None


def _in_brackets(*facts: str | None) -> str:
    return f" ({', '.join(filter(None, facts))})" if any(facts) else ""


def _goroutine_item(group: GoroutineGroup) -> list[Phrase]:
    state: list[Phrase] = [", in the state ", Quoted(group["state"])] if group["state"] else []
    minutes = f", for up to {counted(group['max_wait_minutes'], 'minute')}" if group["max_wait_minutes"] else ""
    return [f"{group['goroutines']:,} in ", Quoted(short_function(group["function"])), *state, minutes]
