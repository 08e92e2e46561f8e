"""Tells what ran a provider if it was not Terraform alone: an acceptance test, Pulumi or Crossplane.

=== RUN   TestAccDisk_basic
    disk_test.go:20: Step 2/4 error: Check failed: ...
"""

from bisect import bisect_right
from collections.abc import Iterable
from typing import NamedTuple

from pipeline.grammar.stacks import Frame
from pipeline.runs.run import Run
from pipeline.scan.events import SEQ
from pipeline.scan.messages.hosts import GoTestNamed, HostNamed, TestStepFailed

HOSTS = ("go test", "pulumi", "crossplane")
_BY_FRAME = {"pulumi-terraform-bridge": "pulumi", "/upjet/": "crossplane", "testing.tRunner": "go test"}


class FailedTest(NamedTuple):
    name: str | None = None
    step: str | None = None  # Such as `2/4`.


def test_at(run: Run, seq: int) -> FailedTest:
    """The test whose output record `seq` is in, and its step if one has failed.

    `go test` names a test above its output, and again each time that parallel tests take turns.
    """
    if not run.has(GoTestNamed, TestStepFailed):
        return FailedTest()
    names, steps = run.of(GoTestNamed), run.of(TestStepFailed)
    named = names[at - 1] if (at := bisect_right(names, seq, key=SEQ)) else None
    step = steps[at - 1] if (at := bisect_right(steps, seq, key=SEQ)) else None
    if step is None or (named and named.seq > step.seq):
        return FailedTest(named.name if named else None)
    return FailedTest(step.name or (named.name if named else None), step.step)


def test_that_crashed(run: Run, seq: int) -> str | None:
    """The last test named above a panic. None if tests ran in parallel, since any of them may have caused it."""
    named = [event for event in run.of(GoTestNamed) if event.seq < seq]
    return named[-1].name if named and len({event.name for event in named if event.is_parallel}) < 2 else None


def host_of(run: Run, frames: Iterable[Frame] = ()) -> str | None:
    if named := run.first(HostNamed):
        return "pulumi" if named.is_pulumi else "crossplane"
    shown = (host for frame in frames for sign, host in _BY_FRAME.items() if sign in frame.function)
    return next(shown, "go test" if run.has(GoTestNamed, TestStepFailed) else None)
