"""The HTTP attempts of one run: paired, linked to their retries and polls, and tied to resources."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from pipeline.derive.calls.attempts import Attempt
from pipeline.derive.calls.exchanges import BACKEND, read_exchanges
from pipeline.derive.calls.pairing import pair
from pipeline.derive.calls.repeats import link_retries, mark_polls
from pipeline.derive.calls.rpcs import Call
from pipeline.derive.calls.ties import Tie, Ties
from pipeline.derive.walks.model import Walk, Walks
from pipeline.runs.run import Run
from pipeline.scan.traffic.model import Traffic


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

    api_calls, ties, starts = [], Ties(run, walks, by_id, attempts), [walk.start.seq for walk in walks.walks]
    for count, group in groupby(attempts, lambda attempt: bisect_right(starts, attempt.record.seq)):
        walk, own = walks.walks[count - 1] if count else None, list(group)
        mark_polls(own)
        for attempt, tie in zip(own, ties.within(walk, own), strict=True):
            api_calls.append(ApiCall(attempt, None if attempt.plugin == BACKEND else walk, tie))
    for _, _, tie in api_calls:  # What an RPC asked of the API can show whose RPC it was.
        if tie.rpc and tie.linked_by == "request_id":
            tie.rpc.visit = tie.rpc.visit or tie.visit
    return api_calls
