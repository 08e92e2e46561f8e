"""What the log shows between two calls: that the plugin SDK slept, or that an acceptance test began another step.

  [TRACE] Waiting 2s before next try

That line names no call. It belongs to the call that is answered just before it, and is sent again as the sleep ends.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable

from pipeline.derive.calls.attempts import Attempt
from pipeline.grammar.durations import go_duration_ms
from pipeline.runs.run import between
from pipeline.scan.traffic.model import Kind, Traffic

_SLACK_MS = 250  # How far from the answer a sleep may start, and how far from the next request it may end.
_MAX_SLEEPS_TRIED = 64  # Only this many sleeps are tried for each call, which bounds the work.


class Pauses:
    def __init__(self, records: Iterable[Traffic]) -> None:
        self._sleeps: dict[str | None, list[Traffic]] = defaultdict(list)  # By process.
        self._steps: list[int] = []
        self._taken: set[Traffic] = set()
        for record in records:
            if record.kind == Kind.WAIT:
                self._sleeps[record.process].append(record)
            elif record.kind == Kind.STEP:
                self._steps.append(record.seq)

    def has_sleeps(self, attempt: Attempt) -> bool:
        return attempt.record.process in self._sleeps

    def take_sleep(self, earlier: Attempt, attempt: Attempt) -> float | None:
        """The length of the sleep that the SDK announced between the two attempts, if there is one.

        Each sleep is given out once, though a waiter may repeat several calls after it.
        """
        if not (self.has_sleeps(attempt) and earlier.answer and earlier.answer.record.at and attempt.started_at):
            return None
        answer, answered_at = earlier.answer.record, earlier.answer.record.at
        for line in between(self._sleeps[attempt.record.process], answer.seq, attempt.record.seq)[:_MAX_SLEEPS_TRIED]:
            if line not in self._taken and line.at and (sleep_ms := go_duration_ms(line.sleep)):
                slack_ms = _SLACK_MS + max(line.resolution_ms, answer.resolution_ms)
                late_ms = (attempt.started_at - line.at) / 1000 - sleep_ms
                if (line.at - answered_at) / 1000 <= slack_ms and abs(late_ms) <= slack_ms:
                    self._taken.add(line)
                    return sleep_ms
        return None

    def has_step_between(self, earlier: Attempt, attempt: Attempt) -> bool:
        return bisect_left(self._steps, earlier.record.seq) < bisect_left(self._steps, attempt.record.seq)
