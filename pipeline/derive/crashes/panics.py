"""Turns a run's dumps into crashes: whose each is, with every copy of it merged."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from pipeline.derive.crashes.dumps import CONTEXT_LINES, Dump, read_dumps
from pipeline.derive.plugins import Plugins
from pipeline.grammar import origins
from pipeline.grammar.binaries import Binary, read_binary
from pipeline.grammar.stacks import crash_site
from pipeline.runs.run import NEVER, Run
from pipeline.runs.texts import Text
from pipeline.scan.envelopes import UI
from pipeline.scan.landmarks import PROGRESS, PROVISIONER
from pipeline.scan.messages.banner import Banner
from pipeline.scan.messages.console import LAST_WORDS, CrashAnnounced
from pipeline.scan.messages.graph import VertexFailed
from pipeline.scan.messages.steps import EvalFailed
from pipeline.scan.wrappers import QUOTED

_BANNER = re.compile(r"!{5,} (?:TERRAFORM|OPENTOFU) CRASH")
_ANNOUNCEMENT = re.compile(r"Stack trace from the (\S+) plugin")
_EPILOGUE = re.compile(r"Error: The (\S+) plugin crashed")
_RECOVERED = re.compile(r"panic in function implementation: (.*)")
_GLUED_HEADLINE = re.compile(r"(?:^|[^\w])(panic|fatal error): (.+)")
_BY_RUNTIME = re.compile(r"runtime error: |interface conversion: |assignment to entry in nil map|concurrent map ")
_WALKING = re.compile(r"Walking vertex (.+) - \S+$")
_PROGRESS = re.compile(f"{PROGRESS}|{PROVISIONER}")
_HANDLER = re.compile(r"/logging\.[Pp]anicHandler")
_HTTP_RECOVERY = "net/http.(*conn).serve.func1"
_QUOTE_LINES = 8
_FRAMES_COMPARED = 5
_RIVALS = 20  # A copy is of one of the first few crashes, which a report quotes, or of the last few.


@dataclass(eq=False)
class Crash:
    dump: Dump  # The longest copy.
    anchor: Text  # The first line of the first copy.
    kind: str
    message: str | None
    origin: str | None = None
    origin_from: str | None = None
    binary: Binary | None = None
    copies: list[Dump] = field(default_factory=list)
    named_vertex: str | None = None  # OpenTofu prints it above the value.

    @property
    def relayed(self) -> Text | None:
        """Its first line in the log, which unlike a console copy stands where the crash happened."""
        return next((copy.anchor for copy in self.copies if copy.anchor.process and copy.kind), None)

    @property
    def is_plugin_death(self) -> bool:
        return self.origin in ("provider", "provisioner") and self.kind != "recovered"


@dataclass
class Crashes:
    crashes: list[Crash] = field(default_factory=list)
    foreign: list[tuple[Dump, str]] = field(default_factory=list)  # With the name of the program.
    replays: list[range] = field(default_factory=list)  # Records that repeat earlier ones.


def read_crashes(run: Run, plugins: Plugins) -> Crashes:
    found, dumps = Crashes(), read_dumps(run)
    if not dumps:
        return found
    by_goroutine: dict[int | None, list[Crash]] = defaultdict(list)
    replayed = {replay.anchor.seq for replay in _join_replays(dumps)}
    for dump in dumps:
        crash = _crash_of(run, dump)
        if crash is None:
            continue
        if program := _attribute(run, plugins, crash):
            found.foreign.append((dump, program))
            continue
        goroutine = dump.crashing.id if dump.crashing and crash.kind != "signal" else None
        lists = [found.crashes] if goroutine is None else [by_goroutine[goroutine], by_goroutine[None]]
        rivals = (rival for crashes in lists for rival in crashes[:_RIVALS] + crashes[-_RIVALS:])
        if earlier := next((other for other in rivals if _is_copy(other, crash)), None):
            _merge(earlier, crash)
        else:
            found.crashes.append(crash)
            by_goroutine[goroutine].append(crash)
    found.crashes = _without_mere_headlines(run, found.crashes)

    stops = [event.seq for event in run.of(CrashAnnounced, Banner)] + [NEVER]
    for crash in found.crashes:
        if crash.relayed:
            starts = [copy.anchor.seq for copy in crash.copies if copy.anchor.seq in replayed]
            found.replays += [range(start, stops[bisect_right(stops, start)]) for start in starts]
    return found


def _without_mere_headlines(run: Run, crashes: list[Crash]) -> list[Crash]:
    """A bare headline may be a title or a remark. It counts in the runtime's own words, if it is all that a run has."""
    if whole := [crash for crash in crashes if crash.origin_from != "headline"]:
        return whole
    if not run.span.is_proven or run.has(*LAST_WORDS):
        return []
    worded = [crash for crash in crashes if _BY_RUNTIME.match(crash.message or "")][:1]
    for crash in worded:
        crash.origin_from = None
    return worded


def _join_replays(dumps: list[Dump]) -> list[Dump]:
    """Up to 0.14 the crash wrapper replays the log from `panic:` on: a bare headline, then enveloped frames."""
    replays = []
    for headline, stack in pairwise(dumps):
        is_bare_headline = headline.kind and not headline.goroutines and not headline.anchor.process
        is_its_stack = stack.kind is None and stack.anchor.seq - headline.anchor.seq <= CONTEXT_LINES
        if is_bare_headline and is_its_stack and stack.anchor.process:
            above = stack.before.after(headline.anchor.seq).lines
            rest = [line for line in above if line and not line.startswith("[signal ")]
            nested = [line.removeprefix("panic: ") for line in rest if line.startswith("panic: ")]
            headline.message = nested[-1] if nested else "\n".join([headline.message or "", *rest])
            headline.goroutines, headline.last, stack.goroutines = stack.goroutines, stack.last, []
            replays.append(headline)
    return replays


def _crash_of(run: Run, dump: Dump) -> Crash | None:
    crash = Crash(dump, dump.anchor, dump.kind or "panic", dump.message, copies=[dump])
    if dump.kind:
        return crash
    if dump.has_lost_its_head:
        # A panic or a fatal error prints the goroutine at fault first, and a signal on request begins with main's.
        crash.kind = "signal" if dump.goroutines[0].id == 1 else crash.kind
        return crash
    # A line or two that merely look like frames are no crash.
    if len(dump.frames) < (1 if dump.crashing and dump.crashing.id is not None else 2):
        return None
    above = list(filter(None, dump.before.lines))
    functions = [frame.function for frame in dump.frames]
    is_function_panic = any("errorForPanic" in name for name in functions) or _RECOVERED.search(" ".join(above[-3:]))
    if any(_HANDLER.search(function) for function in functions) or (
        _after_banner(above) is not None and not dump.anchor.process
    ):
        # 1.1 to 1.7 and OpenTofu print the value with no `panic: ` in front.
        value = _after_banner(above)
        if value is None:
            value = [line for line in above[-1:] if dump.before.lines[-1] and not line.startswith("#")]
        if value and (walking := _WALKING.match(value[0])):
            crash.named_vertex, value = walking[1], value[1:]
        crash.message = "\n".join(value) or None
    elif functions[0] in ("runtime/debug.Stack", _HTTP_RECOVERY) or is_function_panic:
        if len(crash_site(dump.frames)) == len(functions) and not is_function_panic:
            return None  # A stack that a healthy program logged.
        logged = [
            event.error for event in run.of(EvalFailed) + run.of(VertexFailed) if event.seq == dump.anchor.seq - 1
        ]
        value_text = _RECOVERED.search(" ".join(logged or above[-6:]))
        crash.kind, crash.message = "recovered", value_text[1] if value_text else None
    elif glued := next(filter(None, map(_GLUED_HEADLINE.search, above[-3:])), None):
        crash.kind, crash.message = "panic" if glued[1] == "panic" else "fatal", glued[2]
    return crash


def _after_banner(above: Sequence[str]) -> list[str] | None:
    rows = [index for index, line in enumerate(above) if _BANNER.match(line)]
    # Other goroutines go on printing their progress meanwhile.
    return [line for line in above[rows[-1] + 1 :] if not _PROGRESS.match(line)] if rows else None


def _attribute(run: Run, plugins: Plugins, crash: Crash) -> str | None:
    """Sets the crash's origin. Returns the name of the program, if it is neither Terraform nor a plugin."""
    dump = crash.dump
    frames = dump.every_frame if dump.has_lost_its_head else dump.frames
    process = dump.last.process if dump.last.process != UI else None
    above = list(filter(None, dump.before.lines[-6:]))
    announced = _ANNOUNCEMENT.search(above[-1]) if above else None
    if not (process or announced):
        below = run.text(dump.last.seq + 1, limit=4).messages
        announced = next(filter(None, map(_EPILOGUE.search, below)), None)

    if not process and _is_quoted(dump):
        return "a command that a provisioner ran"
    if process and not (read_binary(process) or process.startswith(("terraform", "tofu", "sdk."))):
        # A name that no Terraform plugin has today may be an old one's, another program's, or a logger's.
        is_plugin = origins.plugin_kind(frames) or origins.has_terraform_code(frames) or run.span.is_proven
        if origins.foreign_program(frames) or origins.is_core(frames) or not is_plugin:
            process = None
    if name := process or (announced and announced[1]):
        binary = read_binary(name)
        if binary is None and (name.startswith(("terraform", "tofu")) or plugins.last_built_in(dump.anchor.seq)):
            named = origins.named_plugin(frames)
            binary = Binary(*named, is_built_in=True) if named else plugins.last_built_in(dump.anchor.seq)
        elif binary is None and (named := origins.named_plugin(frames)):
            binary = Binary(*named)
        crash.binary, crash.origin_from = binary, "log" if process else "trace_block"
        crash.origin = binary.kind if binary else origins.plugin_kind(frames) or "provider"
        is_mere_text = process and crash.kind != "recovered" and plugins.outlives(binary, dump.anchor.seq)
        return "something that a healthy plugin printed" if is_mere_text else None
    if program := origins.foreign_program(frames):
        return program

    kind = origins.plugin_kind(frames)
    if kind is None and (origins.is_core(frames) or (dump.kind != "panic" and origins.is_core(dump.every_frame))):
        crash.origin, crash.origin_from = "core", "frames"
    elif (named := origins.named_plugin(frames)) or kind:
        crash.binary = Binary(*named) if named else None
        crash.origin, crash.origin_from = kind or (named[0] if named else None), "frames"
    elif _after_banner(above) is not None or (frames and run.has(Banner, CrashAnnounced)):
        # Whatever a plugin prints into a log has an envelope.
        crash.origin, crash.origin_from = "core", "no_envelope"
    elif crash.kind == "recovered" and crash.message and (run.span.is_proven or run.segment.report.version):
        crash.origin, crash.origin_from = "core", "no_envelope"  # In a function of the language.
    elif not frames:
        crash.origin_from = None if dump.has_signal_line and run.span.is_proven else "headline"
    elif dump.crashing and not dump.crashing.is_cut:
        return None if origins.has_terraform_code(frames) else "another Go program"
    elif not (origins.uses_terraform(frames) or run.span.is_proven or run.segment.report.version):
        return "another Go program"
    return None


def _is_quoted(dump: Dump) -> bool:
    """Whether it is part of the output that a provisioner's error quotes."""
    for line in reversed(dump.before.lines[-_QUOTE_LINES:]):
        if line.startswith(QUOTED) or (line.endswith("Output:") and "exit status" in line):
            return True
        if line.startswith(("╵", "Stack trace from", "!!!!!")):
            break
    return False


def _is_copy(one: Crash, other: Crash) -> bool:
    if one.origin and other.origin and (one.origin == "core") != (other.origin == "core"):
        return False
    if (
        one.binary
        and other.binary
        and one.binary.name != other.binary.name
        and other.origin_from != "frames" != one.origin_from
    ):
        return False
    if one.message and other.message:
        first, second = (" ".join(crash.message.split())[:200] for crash in (one, other) if crash.message)
        if not (first.startswith(second) or second.startswith(first)):
            return False
    if one.kind == other.kind == "signal":  # Each thread may repeat the dump.
        return True
    if one.relayed and other.relayed and one.relayed.at != other.relayed.at:
        return False
    pairs = zip(one.dump.frames[:_FRAMES_COMPARED], other.dump.frames, strict=False)
    return all(mine.function == theirs.function for mine, theirs in pairs)


def _merge(crash: Crash, copy: Crash) -> None:
    crash.copies.append(copy.dump)
    if not crash.dump.frames:  # An issue's title, say.
        crash.anchor = copy.anchor
    if len(copy.dump.every_frame) > len(crash.dump.every_frame):
        crash.dump = copy.dump
    crash.message = max(crash.message or "", copy.message or "", key=len) or None
    if crash.origin is None or copy.origin_from in ("log", "trace_block"):
        crash.origin, crash.origin_from, crash.binary = copy.origin, copy.origin_from, copy.binary or crash.binary
