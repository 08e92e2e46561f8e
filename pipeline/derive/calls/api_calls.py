"""The HTTP attempts of one run: paired, linked to their retries and polls, and tied to resources."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from pipeline.derive.calls.attempts import Attempt
from pipeline.derive.calls.exchanges import BACKEND, read_exchanges
from pipeline.derive.calls.pairing import pair
from pipeline.derive.calls.pauses import Pauses
from pipeline.derive.calls.repeats import link_retries, mark_polls
from pipeline.derive.calls.rpcs import Call
from pipeline.derive.calls.ties import Tie, Ties
from pipeline.derive.walks.model import Walk, Walks
from pipeline.grammar.binaries import read_binary
from pipeline.runs.run import Run
from pipeline.scan.events import SEQ
from pipeline.scan.traffic.model import Kind, Traffic, UnknownRequest


class ApiCall(NamedTuple):
    attempt: Attempt
    walk: Walk | None
    tie: Tie


def read_api_calls(run: Run, walks: Walks, calls: Sequence[Call]) -> list[ApiCall]:
    if not run.has(Traffic):
        return []
    by_id = {call.request.request_id: call for call in calls if call.request}
    attempts = [attempt for exchanges in read_exchanges(run, by_id) for attempt in pair(*exchanges)]
    attempts.sort(key=lambda attempt: attempt.record.seq)
    link_retries(attempts)
    pauses = Pauses(run.of(Traffic))

    api_calls, ties, starts = [], Ties(run, walks, by_id, attempts), [walk.start.seq for walk in walks.walks]
    for count, group in groupby(attempts, lambda attempt: bisect_right(starts, attempt.record.seq)):
        walk, own = walks.walks[count - 1] if count else None, list(group)
        mark_polls(own, pauses)
        for attempt, tie in zip(own, ties.within(walk, own), strict=True):
            api_calls.append(ApiCall(attempt, None if attempt.plugin == BACKEND else walk, tie))
    for _, _, tie in api_calls:  # What an RPC asked of the API can show whose RPC it was.
        if tie.rpc and tie.linked_by == "request_id":
            tie.rpc.visit = tie.rpc.visit or tie.visit
    return api_calls


def unread_traffic(run: Run, api_calls: Sequence[ApiCall]) -> list[int]:
    """For each provider that seems to log requests and yet has no calls, the first such line."""
    read = {call.attempt.plugin for call in api_calls}
    bare_requests = (record for record in run.of(Traffic) if record.kind == Kind.EXCHANGE)  # No status follows them.
    first_lines: dict[str, int] = {}
    for event in sorted([*run.of(UnknownRequest), *bare_requests], key=SEQ):
        if (binary := read_binary(event.process or "")) and binary.kind == "provider" and binary.name not in read:
            first_lines.setdefault(binary.name, event.line_no)
    return list(first_lines.values())
