"""Turns a run's tracebacks into crashes: tells whose each is, and merges the copies of one crash.

  provider.terraform-provider-acme: panic: boom                   in the log, as the plugin wrote it
  provider.terraform-provider-acme: goroutine 7 [running]:
  ...
  Stack trace from the terraform-provider-acme plugin:            again on the console, and perhaps cut short
  panic: boom

A reporter may quote it a third time. And a traceback may be no crash of Terraform or a plugin at all: Terragrunt, or a
program that a provisioner ran, is written in Go too. Those are listed as `foreign`.
"""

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
from pipeline.grammar.stacks import Frame, crash_site
from pipeline.runs.run import NEVER, Run
from pipeline.runs.texts import TextLine
from pipeline.scan.envelopes import UI
from pipeline.scan.landmarks import PROGRESS, PROVISIONER
from pipeline.scan.messages.banner import Banner
from pipeline.scan.messages.console import LAST_WORDS, CrashAnnounced
from pipeline.scan.messages.graph import VertexFailed
from pipeline.scan.messages.steps import EvalFailed
from pipeline.scan.wrappers import QUOTED

_BANNER = re.compile(r"!{5,} (?:TERRAFORM|OPENTOFU) CRASH")  # `!!!!!!!! TERRAFORM CRASH !!!!!!!!`
# From 0.15 a plugin's traceback is printed between these two lines.
_ANNOUNCEMENT = re.compile(r"Stack trace from the (\S+) plugin")
_EPILOGUE = re.compile(r"Error: The (\S+) plugin crashed")
# Terraform catches a panic in a function of its language, and shows it in an error:
# `Call to function "f" failed: panic in function implementation: boom`.
_RECOVERED = re.compile(r"panic in function implementation: (.*)")
# A headline that does not start its line: `acme_disk.a: Creating...panic: boom`.
_HEADLINE_MID_LINE = re.compile(r"(?:^|[^\w])(panic|fatal error): (.+)")
# Messages that only Go's runtime writes: `runtime error: index out of range`.
_BY_RUNTIME = re.compile(r"runtime error: |interface conversion: |assignment to entry in nil map|concurrent map ")
# OpenTofu: `Walking vertex acme_disk.a - *tofu.NodeApplyableResourceInstance`
_WALKING = re.compile(r"Walking vertex (.+) - \S+$")
_PROGRESS = re.compile(f"{PROGRESS}|{PROVISIONER}")
_HANDLER = re.compile(r"/logging\.[Pp]anicHandler")  # Terraform's own, from 1.1.
_HTTP_RECOVERY = "net/http.(*conn).serve.func1"  # Go's HTTP server catches a handler's panic here, and logs the stack.
_QUOTE_LINES = 8  # How far above a traceback a provisioner's `Output:` is looked for.
_FRAMES_COMPARED = 5  # Two copies of a crash agree in this many frames from the top.
# A traceback is compared with this many of the first crashes, which a report may quote, and as many of the last.
_MAX_COMPARED = 20


@dataclass(eq=False)
class Crash:
    dump: Dump  # The longest copy.
    anchor: TextLine  # The first line of the first copy.
    kind: str  # `panic`, `fatal`, `signal`, or `recovered` if the process caught it and lived.
    message: str | None
    origin: str | None = None  # `core`, `provider` or `provisioner`
    # The evidence for `origin`. While they are read, `headline` marks one with no stack.
    origin_from: str | None = None
    binary: Binary | None = None
    copies: list[Dump] = field(default_factory=list)
    named_vertex: str | None = None  # The vertex that OpenTofu prints above the message.

    @property
    def relayed(self) -> TextLine | None:
        """Its headline in the log, which is where the crash happened. A copy on the console may stand anywhere."""
        return next((copy.anchor for copy in self.copies if copy.anchor.process and copy.kind), None)

    @property
    def is_plugin_death(self) -> bool:
        return self.origin in ("provider", "provisioner") and self.kind != "recovered"


@dataclass
class Crashes:
    crashes: list[Crash] = field(default_factory=list)
    foreign: list[tuple[Dump, str]] = field(default_factory=list)  # With the name of the program.
    # The log's records that Terraform printed again after a crash: see _join_replays.
    replays: list[range] = field(default_factory=list)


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
        # A copy has the same goroutine id, unless one of the two has lost it.
        goroutine = dump.crashing.id if dump.crashing and crash.kind != "signal" else None
        lists = [found.crashes] if goroutine is None else [by_goroutine[goroutine], by_goroutine[None]]
        candidates = (
            candidate for crashes in lists for candidate in crashes[:_MAX_COMPARED] + crashes[-_MAX_COMPARED:]
        )
        if earlier := next((other for other in candidates if _is_copy(other, crash)), None):
            _merge(earlier, crash)
        else:
            found.crashes.append(crash)
            by_goroutine[goroutine].append(crash)
    found.crashes = _without_mere_headlines(run, found.crashes)

    # A replay goes on to the crash banner, or to the next run. It is left out only if the log has the original.
    stops = [event.seq for event in run.of(CrashAnnounced, Banner)] + [NEVER]
    for crash in found.crashes:
        if crash.relayed:
            starts = [copy.anchor.seq for copy in crash.copies if copy.anchor.seq in replayed]
            found.replays += [range(start, stops[bisect_right(stops, start)]) for start in starts]
    return found


def _without_mere_headlines(run: Run, crashes: list[Crash]) -> list[Crash]:
    """Drops the `panic: ...` lines that have no stack, since they may be an issue's title or a remark.

    One is kept if it is all that shows how a run ended, and its message is one of Go's own.
    """
    if whole := [crash for crash in crashes if crash.origin_from != "headline"]:
        return whole
    if not run.span.is_proven or run.has(*LAST_WORDS):
        return []
    worded = [crash for crash in crashes if _BY_RUNTIME.match(crash.message or "")][:1]
    for crash in worded:
        crash.origin_from = None
    return worded


def _join_replays(dumps: list[Dump]) -> list[Dump]:
    """Joins the two halves of each replayed traceback, and returns those tracebacks.

    Up to 0.14, Terraform prints its log again after a crash, starting from the word `panic:`. So the headline loses its
    prefix while the frames keep theirs, and they were read as two processes' tracebacks:

      panic: boom
      2020/01/02 03:04:05 [DEBUG] plugin.terraform-provider-acme: goroutine 7 [running]:
    """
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
    """None if it is no crash. If it has no headline, its kind and message are looked for in the lines above."""
    crash = Crash(dump, dump.anchor, dump.kind or "panic", dump.message, copies=[dump])
    if dump.kind:
        return crash
    if dump.has_lost_its_head:
        # A panic or a fatal error prints the goroutine at fault first. SIGQUIT prints them in order, from 1.
        crash.kind = "signal" if dump.goroutines[0].id == 1 else crash.kind
        return crash
    # With no goroutine header, a single frame may be just a line of text that looks like one.
    if len(dump.frames) < (1 if dump.crashing and dump.crashing.id is not None else 2):
        return None
    above = list(filter(None, dump.before.lines))
    functions = [frame.function for frame in dump.frames]
    is_function_panic = any("errorForPanic" in name for name in functions) or _RECOVERED.search(" ".join(above[-3:]))
    if any(map(_HANDLER.search, functions)) or (_after_banner(above) is not None and not dump.anchor.process):
        crash.message, crash.named_vertex = _handled_message(dump, above)
    elif functions[0] in ("runtime/debug.Stack", _HTTP_RECOVERY) or is_function_panic:
        if len(crash_site(dump.frames)) == len(functions) and not is_function_panic:
            return None  # It has no `panic` frame: a healthy program logged its own stack.
        crash.kind, crash.message = "recovered", _recovered_message(run, dump, above)
    elif headline := next(filter(None, map(_HEADLINE_MID_LINE.search, above[-3:])), None):
        crash.kind, crash.message = "panic" if headline[1] == "panic" else "fatal", headline[2]
    return crash


def _handled_message(dump: Dump, above: Sequence[str]) -> tuple[str | None, str | None]:
    """The message of a panic that Terraform's own handler printed, and the vertex if it names one.

    1.1 to 1.7 and OpenTofu print it between the crash banner and the stack, with no `panic: ` in front. If the banner
    was not pasted, it is the line right above the stack, unless that is a Markdown heading.
    """
    lines = _after_banner(above)
    if lines is None:
        lines = [line for line in above[-1:] if dump.before.lines[-1] and not line.startswith("#")]
    walking = _WALKING.match(lines[0]) if lines else None
    return "\n".join(lines[1:] if walking else lines) or None, walking[1] if walking else None


def _recovered_message(run: Run, dump: Dump, above: Sequence[str]) -> str | None:
    """What follows `panic in function implementation: `, in the logged error or the console's lines just above."""
    logged = [event.error for event in run.of(EvalFailed) + run.of(VertexFailed) if event.seq == dump.anchor.seq - 1]
    found = _RECOVERED.search(" ".join(logged or above[-6:]))
    return found[1] if found else None


def _after_banner(above: Sequence[str]) -> list[str] | None:
    """The lines below the crash banner's last row. None if there is no banner."""
    rows = [index for index, line in enumerate(above) if _BANNER.match(line)]
    # Other goroutines go on printing their progress meanwhile.
    return [line for line in above[rows[-1] + 1 :] if not _PROGRESS.match(line)] if rows else None


def _attribute(run: Run, plugins: Plugins, crash: Crash) -> str | None:
    """Sets the crash's origin. If it is neither Terraform's nor a plugin's, returns whose it is instead."""
    dump = crash.dump
    frames = dump.every_frame if dump.has_lost_its_head else dump.frames
    process = dump.last.process if dump.last.process != UI else None
    if not process and _is_quoted(dump):
        return "a command that a provisioner ran"
    if process and _is_plugin_process(run, process, frames):
        _attribute_to_plugin(plugins, crash, frames, process, "log")
        is_mere_text = crash.kind != "recovered" and plugins.outlives(crash.binary, dump.anchor.seq)
        return "something that a healthy plugin printed" if is_mere_text else None
    if announced := _announced_above(dump) or (not process and _announced_below(run, dump)):
        _attribute_to_plugin(plugins, crash, frames, announced, "trace_block")
        return None
    return origins.foreign_program(frames) or _attribute_by_frames(run, crash, frames)


def _lines_just_above(dump: Dump) -> list[str]:
    return list(filter(None, dump.before.lines[-6:]))


def _announced_above(dump: Dump) -> str | None:
    """The name in `Stack trace from the terraform-provider-acme plugin:`."""
    above = _lines_just_above(dump)
    found = _ANNOUNCEMENT.search(above[-1]) if above else None
    return found[1] if found else None


def _announced_below(run: Run, dump: Dump) -> str | None:
    """The name in `Error: The terraform-provider-acme plugin crashed!`."""
    below = run.text(dump.last.seq + 1, limit=4).messages
    return next((found[1] for line in below if (found := _EPILOGUE.search(line))), None)


def _is_plugin_process(run: Run, process: str, frames: Sequence[Frame]) -> bool:
    """Whether the name in front of a traceback's lines is a plugin's."""
    if read_binary(process) or process.startswith(("terraform", "tofu", "sdk.")):
        return True
    # Any other name may be an old plugin's, another program's or just a logger's. So the frames decide.
    may_be_plugin = origins.plugin_kind(frames) or origins.has_terraform_code(frames) or run.span.is_proven
    return bool(may_be_plugin) and not (origins.foreign_program(frames) or origins.is_core(frames))


def _attribute_to_plugin(plugins: Plugins, crash: Crash, frames: Sequence[Frame], name: str, origin_from: str) -> None:
    """`name` is that of the plugin's executable, which for a built-in plugin (0.7 to 0.14) is Terraform's own."""
    binary, seq = read_binary(name), crash.dump.anchor.seq
    if binary is None and (name.startswith(("terraform", "tofu")) or plugins.last_built_in(seq)):
        named = origins.named_plugin(frames)
        binary = Binary(*named, is_built_in=True) if named else plugins.last_built_in(seq)
    elif binary is None and (named := origins.named_plugin(frames)):
        binary = Binary(*named)
    crash.binary, crash.origin_from = binary, origin_from
    crash.origin = binary.kind if binary else origins.plugin_kind(frames) or "provider"


def _attribute_by_frames(run: Run, crash: Crash, frames: Sequence[Frame]) -> str | None:
    """As `_attribute`, for a traceback that has no plugin's name in front of it or around it."""
    dump, kind = crash.dump, origins.plugin_kind(frames)
    # A fatal error or a signal may strike in one of Go's own goroutines, so then any goroutine may show the program.
    if kind is None and (origins.is_core(frames) or (dump.kind != "panic" and origins.is_core(dump.every_frame))):
        crash.origin, crash.origin_from = "core", "frames"
    elif (named := origins.named_plugin(frames)) or kind:
        crash.binary = Binary(*named) if named else None
        crash.origin, crash.origin_from = kind or (named[0] if named else None), "frames"
    elif _after_banner(_lines_just_above(dump)) is not None or (frames and run.has(Banner, CrashAnnounced)):
        # In a log, each line that a plugin prints has a time and the plugin's name in front. These have neither.
        crash.origin, crash.origin_from = "core", "no_envelope"
    elif crash.kind == "recovered" and crash.message and (run.span.is_proven or run.segment.report.version):
        crash.origin, crash.origin_from = "core", "no_envelope"  # In a function of Terraform's language.
    elif not frames:
        crash.origin_from = None if dump.has_signal_line and run.span.is_proven else "headline"
    elif dump.crashing and not dump.crashing.is_cut:  # A whole stack of Terraform's or a plugin's would show it.
        return None if origins.has_terraform_code(frames) else "another Go program"
    elif not (origins.uses_terraform(frames) or run.span.is_proven or run.segment.report.version):
        return "another Go program"
    return None


def _is_quoted(dump: Dump) -> bool:
    """Whether it is in a provisioner's quoted output: `Error running command 'a': exit status 2. Output: ...`."""
    for line in reversed(dump.before.lines[-_QUOTE_LINES:]):
        if line.startswith(QUOTED) or (line.endswith("Output:") and "exit status" in line):
            return True
        if line.startswith(("╵", "Stack trace from", "!!!!!")):
            break
    return False


def _is_copy(one: Crash, other: Crash) -> bool:
    """Whether nothing shows the two to be different crashes. Either may be cut short, or wrapped."""
    if one.origin and other.origin and (one.origin == "core") != (other.origin == "core"):
        return False
    # A plugin's name in its frames may differ from that of its executable, so only executables are compared.
    are_named_by_file = "frames" not in (one.origin_from, other.origin_from)
    if are_named_by_file and one.binary and other.binary and one.binary.name != other.binary.name:
        return False
    if one.message and other.message:
        first, second = (" ".join(crash.message.split())[:200] for crash in (one, other) if crash.message)
        if not (first.startswith(second) or second.startswith(first)):
            return False
    if one.kind == other.kind == "signal":  # Each thread may repeat the dump.
        return True
    # The log itself has both, at different times.
    if one.relayed and other.relayed and one.relayed.at != other.relayed.at:
        return False
    pairs = zip(one.dump.frames[:_FRAMES_COMPARED], other.dump.frames, strict=False)
    return all(mine.function == theirs.function for mine, theirs in pairs)


def _merge(crash: Crash, copy: Crash) -> None:
    """Adds a copy, and keeps the longer stack, the longer message and the better evidence of the origin."""
    crash.copies.append(copy.dump)
    if not crash.dump.frames:  # The first copy is only a headline, as in an issue's title.
        crash.anchor = copy.anchor
    if len(copy.dump.every_frame) > len(crash.dump.every_frame):
        crash.dump = copy.dump
    crash.message = max(crash.message or "", copy.message or "", key=len) or None
    if crash.origin is None or copy.origin_from in ("log", "trace_block"):
        crash.origin, crash.origin_from, crash.binary = copy.origin, copy.origin_from, copy.binary or crash.binary
