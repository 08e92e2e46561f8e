"""Words what a run was waiting for."""

from collections.abc import Iterator, Sequence

from pipeline.present.document import Element, Items, Phrase, Quoted, Title
from pipeline.present.phases import PHASES
from pipeline.present.text import counted, duration
from pipeline.present.triage.phrases import api_call, at_most, short_function
from pipeline.store.querying import Record


def wait_reply(wait: Record, of_run: Sequence[Phrase]) -> Iterator[Element]:
    phase: list[list[Phrase]] = [[f"The run was {PHASES[wait['phase']].activity}"]] if wait["phase"] else []
    if awaited := [*phase, *map(_awaited, wait["vertices"])]:
        at_end = "Under way where the log stops" if of_run else "Under way at the end"
        yield Title(["What everything was waiting for" if wait["is_stalled"] else at_end, *of_run])
        yield at_most(awaited)
    if wait["calls"]:
        yield Title(["API calls that had not ended", *of_run])
        yield at_most([_open_call(call) for call in wait["calls"]])
    if wait["goroutines"]:
        yield Title(["Where the goroutines stood", *of_run])
        yield Items([_blocked(group) for group in wait["goroutines"]])


def _awaited(vertex: Record) -> list[Phrase]:
    blocks = vertex["blocks"] and f"holds up {counted(vertex['blocks'], 'other vertex', 'other vertices')}"
    return [Quoted(vertex["name"]), _aside(vertex["action"], _open_for(vertex), blocks)]


def _open_call(call: Record) -> list[Phrase]:
    subject = call["address"] or call["resource_type"]
    polls = f"poll {call['poll_no']:,} of a wait with no end in the log" if call["poll_no"] else None
    opening: list[Phrase] = [Quoted(subject), ": "] if subject else []
    return [*opening, *api_call(call), _aside(polls, _open_for(call))]


def _open_for(row: Record) -> str | None:
    return f"for at least {duration(row['open_ms'])}" if (row["open_ms"] or 0) >= 1000 else None


def _aside(*facts: str | None) -> str:
    return f" ({', '.join(filter(None, facts))})" if any(facts) else ""


def _blocked(group: Record) -> list[Phrase]:
    state: list[Phrase] = [", in the state ", Quoted(group["state"])] if group["state"] else []
    minutes = f", for up to {counted(group['max_wait_minutes'], 'minute')}" if group["max_wait_minutes"] else ""
    return [f"{group['goroutines']:,} in ", Quoted(short_function(group["function"])), *state, minutes]
