"""Builds a run's API calls from the HTTP traffic in its log. The steps, in order:

  exchanges.py   groups the requests and answers that may belong together, and drops what is logged twice
  pairing.py     gives each answer to its request
  repeats.py     finds which requests are retries, and which are polls
  callers.py     finds the RPC and the resource that each request was made for

An "attempt" is one HTTP request. A "call" is an attempt with its retries. An "answer" is a response, or a line that
reports that the request failed without one.
"""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from pipeline.derive.calls.attempts import Attempt
from pipeline.derive.calls.callers import Caller, Callers
from pipeline.derive.calls.exchanges import BACKEND, read_exchanges
from pipeline.derive.calls.pairing import pair
from pipeline.derive.calls.pauses import Pauses
from pipeline.derive.calls.repeats import link_retries, mark_polls
from pipeline.derive.calls.rpcs import Call
from pipeline.derive.walks.model import Walk, Walks
from pipeline.grammar.binaries import read_binary
from pipeline.runs.run import Run
from pipeline.scan.events import SEQ
from pipeline.scan.traffic.model import Kind, Traffic, UnknownRequest


class ApiCall(NamedTuple):
    attempt: Attempt
    walk: Walk | None
    caller: Caller


def read_api_calls(run: Run, walks: Walks, calls: Sequence[Call]) -> list[ApiCall]:
    if not run.has(Traffic):
        return []
    by_id = {call.request.request_id: call for call in calls if call.request}
    attempts = [attempt for exchanges in read_exchanges(run, by_id) for attempt in pair(*exchanges)]
    attempts.sort(key=lambda attempt: attempt.record.seq)
    link_retries(attempts)
    pauses = Pauses(run.of(Traffic))

    api_calls, callers = [], Callers(run, walks, by_id, attempts)
    walk_starts = [walk.start.seq for walk in walks.walks]
    # An attempt belongs to the last walk that starts above it.
    for walks_above, group in groupby(attempts, lambda attempt: bisect_right(walk_starts, attempt.record.seq)):
        walk, in_walk = walks.walks[walks_above - 1] if walks_above else None, list(group)
        mark_polls(in_walk, pauses)
        for attempt, caller in zip(in_walk, callers.within(walk, in_walk), strict=True):
            api_calls.append(ApiCall(attempt, None if attempt.plugin == BACKEND else walk, caller))
    # A request that carries an RPC's id, and whose resource was found, shows which resource that RPC was for.
    for _, _, caller in api_calls:
        if caller.rpc and caller.linked_by == "request_id":
            caller.rpc.visit = caller.rpc.visit or caller.visit
    return api_calls


def unread_traffic(run: Run, api_calls: Sequence[ApiCall]) -> list[int]:
    """The first request-like line of each provider that has no API calls: it may log in a format that we lack."""
    read = {call.attempt.plugin for call in api_calls}
    # A line such as `GET /api/2.0/clusters` is a call only if a status follows it. Here it is only a hint of one.
    bare_requests = (record for record in run.of(Traffic) if record.kind == Kind.EXCHANGE)
    first_lines: dict[str, int] = {}
    for event in sorted([*run.of(UnknownRequest), *bare_requests], key=SEQ):
        if (binary := read_binary(event.process or "")) and binary.kind == "provider" and binary.name not in read:
            first_lines.setdefault(binary.name, event.line_no)
    return list(first_lines.values())
