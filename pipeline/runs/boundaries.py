"""Decides where each run begins, from the few events that bear on it."""

from collections import defaultdict, deque
from dataclasses import dataclass, field, replace
from itertools import takewhile

import polars as pl

from pipeline.runs.cues import cues_in
from pipeline.runs.recorded import Invocation
from pipeline.runs.reports import REPORT_CUES, Reports
from pipeline.runs.segments import Segment
from pipeline.scan.events import Event
from pipeline.scan.messages import banner, console, recorder, report
from pipeline.scan.messages.banner import Banner, Preamble
from pipeline.scan.scanner import Scan

_BANNER_LINES = 500  # A banner's `CLI args` line comes within this many lines.
_REPORT_LINES = 500  # And, from the start of the next run, a version that is given below a run.
_OUTPUT_LINES = 2  # And the output of a command that has no prompt.


@dataclass
class _Lane:
    """The lines of one unit of one source."""

    segments: list[Segment]
    reports: Reports
    unconfirmed: list[Segment] = field(default_factory=list)  # Opened by a banner that may be a built-in plugin's.
    last_run: Segment | None = None
    is_in_echo: bool = False  # Within a quote of what the source has shown already.
    invocation: Invocation | None = None  # The log of a recording that the next lines are in.
    is_overlap_next: bool = False


class Splitter:
    """Fed a source's chunks in order, it gives the same runs wherever the chunks were cut."""

    def __init__(self) -> None:
        self.segments: list[Segment] = []
        self._lanes: list[_Lane] = []
        self._lane_of: dict[tuple[int, str | None], int] = {}
        self._reports: dict[int, Reports] = defaultdict(Reports)  # By source.
        # By source: the folders whose failure it has shown, each with its lane.
        self._failed: dict[int, dict[str, _Lane]] = defaultdict(dict)
        # By source: runs that may yet be told their version, each with the first line of the next.
        self._followed: dict[int, deque[tuple[int, Segment]]] = defaultdict(deque)
        self._unit_errors: set[tuple[int, str | None, str]] = set()  # The source, address and summary of each.
        self._recordings: dict[int, int | None] = {}  # By source: when the recording that it has come to began.
        self._last_line = 0
        self._has_context = False  # Whether the reading of later lines depends on something read so far.

    @property
    def is_settled(self) -> bool:
        """Whether no line still to come can move a boundary already drawn."""
        doubtful = (segment for lane in self._lanes for segment in lane.unconfirmed)
        return all(segment.start_line < self._last_line - _BANNER_LINES for segment in doubtful)

    @property
    def stands_alone(self) -> bool:
        """Whether a banner would now start a run that owes nothing to the lines so far."""
        main = self._lane_of.get((0, None))
        if main is None or any(segment.unit and segment.first_line for segment in self.segments):
            return False
        return self._lanes[main].segments[-1].has_banner and not self._has_context

    def open_segments(self) -> set[int]:
        """Those that later lines may add to. The last runs stay open, as their version may be reported below."""
        for source in self._followed:
            self._settle_reports(source, self._last_line)
        found = {segment.index for runs in self._followed.values() for _, segment in runs}
        for lane in self._lanes:
            for segment in reversed(lane.segments):
                found.add(segment.index)
                if segment.first_line is not None:
                    break
        return found

    def feed(self, scan: Scan) -> Scan:
        """Reads a chunk's cues. Returns it with the column `lane`, which `locate` needs."""
        scan = replace(scan, records=scan.records.with_columns(lane=self._lanes_of(scan.records)))
        for lane, cue in cues_in(scan):
            self._read(self._lanes[lane], cue)
        self._last_line = scan.records["line_no"][-1]
        self._has_context |= scan.has_learned
        return scan

    def locate(self, records: pl.DataFrame) -> pl.Series:
        """The segment of each record."""
        starts = [(n << 40 | s.start_line, s.index) for n, lane in enumerate(self._lanes) for s in lane.segments]
        keys = records.select(pl.col("lane").cast(pl.Int64) * (1 << 40) + pl.col("line_no")).to_series()
        found = pl.Series([key for key, _ in starts], dtype=pl.Int64).search_sorted(keys, side="right") - 1
        return pl.Series("run", [index for _, index in starts], pl.UInt32).gather(found)

    def _lanes_of(self, records: pl.DataFrame) -> pl.Series:
        keys = records.select("source", "unit")
        starts = keys.select(pl.any_horizontal(pl.all().ne_missing(pl.all().shift()))).to_series()
        lanes = [self._lane(source, unit) for source, unit in keys.filter(starts).iter_rows()]
        return pl.Series(lanes, dtype=pl.UInt32).gather(starts.cum_sum() - 1)

    def _lane(self, source: int, unit: str | None) -> int:
        if (source, unit) not in self._lane_of:
            self._lane_of[source, unit] = len(self._lanes)
            self.segments.append(Segment(len(self.segments), source, unit, start_line=0))
            self._lanes.append(_Lane([self.segments[-1]], Reports() if unit else self._reports[source]))
        return self._lane_of[source, unit]

    def _open(self, lane: _Lane, line_no: int) -> Segment:
        first = lane.segments[0]
        unit = lane.invocation.started.unit if lane.invocation else first.unit
        self.segments.append(Segment(len(self.segments), first.source, unit, line_no, invocation=lane.invocation))
        lane.segments.append(self.segments[-1])
        lane.is_in_echo = False
        return self.segments[-1]

    def _read(self, lane: _Lane, cue: Event) -> None:
        self._settle_reports(lane.segments[0].source, cue.line_no)
        if isinstance(cue, recorder.RecorderNote):
            self._read_note(lane, cue)
        elif lane.invocation and isinstance(cue, (report.StderrQuoted, report.QuoteEnded)):
            return  # The log has the original.
        elif isinstance(cue, REPORT_CUES):
            self._has_context |= lane.reports.read(cue)
        elif isinstance(cue, (report.StderrQuoted, report.QuoteEnded)):
            self._read_quote(lane, cue)
        elif not lane.is_in_echo or isinstance(cue, _NO_PART_OF_A_QUOTE):
            _confirm(lane, cue)
            self._read_work(lane, self._segment_of(lane, cue), cue)

    def _read_note(self, lane: _Lane, note: recorder.RecorderNote) -> None:
        """`etl record` says where each invocation's log begins, and how it ended."""
        self._has_context = True
        match note:
            case recorder.RecordingBegan():
                self._recordings[lane.segments[0].source], lane.invocation = note.at, None
                self._open(lane, note.line_no)
            case recorder.OverlapNoted():
                lane.is_overlap_next = True
            case recorder.InvocationStarted():
                lane.invocation, lane.is_overlap_next = Invocation(note, lane.is_overlap_next), False
                self._open(lane, note.line_no)
            case recorder.StillRunning() | recorder.InvocationExited() if lane.invocation:
                within = takewhile(lambda segment: segment.invocation is lane.invocation, reversed(lane.segments))
                runs = [segment for segment in within if segment.first_line is not None]
                if runs and not runs[0].recorded.exit and (len(runs) == 1 or lane.invocation.started.is_tool):
                    runs[0].recorded.alive_at = note.at
                    runs[0].recorded.exit = note if isinstance(note, recorder.InvocationExited) else None

    def _settle_reports(self, source: int, line_no: int) -> None:
        """What is said from this line on is not about runs that ended long before."""
        runs = self._followed[source]
        while runs and runs[0][0] < line_no - _REPORT_LINES:
            _, segment = runs.popleft()
            segment.report = replace(segment.report, providers=dict(segment.report.providers))

    def _segment_of(self, lane: _Lane, cue: Event) -> Segment:
        above = lane.segments[-1]
        if not (lane.is_in_echo or (above.first_line not in (None, cue.line_no) and above.ends_above(cue))):
            return above
        segment = self._open(lane, cue.line_no)
        if isinstance(cue, (Banner, Preamble)):
            lane.unconfirmed = [s for s in lane.unconfirmed if cue.line_no - s.start_line <= _BANNER_LINES]
            lane.unconfirmed.append(segment)
        segment.doubts_errors = isinstance(cue, console.ErrorShown) and not above.has_only_prepared
        return segment

    def _read_work(self, lane: _Lane, segment: Segment, cue: Event) -> None:
        if isinstance(cue, report.CommentStarted):
            lane.reports.begin_comment(any(above.report is lane.reports.current for above in lane.segments[-2:]))
            self._failed.pop(segment.source, None)
        elif isinstance(cue, banner.CommandEchoed):
            is_echo = isinstance(cue, report.CommandNamed) and isinstance(segment.command, report.CommandTyped)
            is_awaited = segment.is_hearsay and not isinstance(cue, report.CommandNamed)
            if (segment.first_line is None or is_awaited) and not is_echo:
                segment.command = cue
                if isinstance(cue, report.CommandTyped) and cue.was_killed and not is_awaited:
                    self._begin(lane, segment, cue)
        elif segment.first_line is not None or self._begin(lane, segment, cue):
            segment.note(cue)
            if segment.unit and segment.has_failed:
                self._failed[segment.source][_folder(segment.unit)] = lane
            if segment.unit and isinstance(cue, console.ErrorShown):
                self._unit_errors.add((segment.source, cue.address, cue.summary))

    def _begin(self, lane: _Lane, segment: Segment, cue: Event) -> bool:
        """Makes the segment a run, if the cue is enough for that."""
        is_anyones = isinstance(cue, (banner.HomeDetected, banner.Shutdown))  # Packer prints these too.
        if isinstance(cue, console.ErrorShown):
            # A test framework repeats its units' errors, with no prefix.
            is_repeat = not segment.unit and (segment.source, cue.address, cue.summary) in self._unit_errors
            is_anyones = is_repeat or (segment.doubts_errors and not cue.is_own)
        if is_anyones or (isinstance(cue, report.Killed) and not (cue.tool or _follows_command(segment, cue))):
            return False
        segment.first_line = cue.line_no
        segment.recorded.began_at = self._recordings.get(segment.source)
        if lane.last_run:
            self._followed[segment.source].append((cue.line_no, lane.last_run))
        lane.last_run = segment
        # A report's version is that of every unit in it.
        segment.report = (lane.reports if lane.reports.current.version else self._reports[segment.source]).current
        if isinstance(segment.command, report.CommandNamed) and not _follows_command(segment, cue):
            segment.command = None
        return True

    def _read_quote(self, lane: _Lane, cue: Event) -> None:
        """A quote is a run only where the original is missing, as when a reporter pastes just the end."""
        above = lane.segments[-1]
        if not isinstance(cue, report.StderrQuoted):
            if lane.is_in_echo:
                self._open(lane, cue.line_no)
            return
        folder, failed = _folder(cue.folder), self._failed[above.source]
        is_echo = folder in failed or (above.has_failed and not above.is_quote)
        original = failed.setdefault(folder, lane).segments[-1]
        is_named = original.command is not None and original.command.tool != "terragrunt"
        if original.has_failed and not (original.is_quote or is_named):
            original.command = cue
        if is_echo or above.is_quote:
            above = self._open(lane, cue.line_no)
        lane.is_in_echo, above.is_quote = is_echo, True
        if above.first_line is None:
            above.command = cue


_NO_PART_OF_A_QUOTE = (report.CommentStarted, report.CommandTyped, banner.CommandRun, console.InitStarted)


def _follows_command(segment: Segment, cue: Event) -> bool:
    return segment.command is not None and cue.line_no - segment.command.line_no <= _OUTPUT_LINES


def _folder(path: str) -> str:
    """Terragrunt names a unit by a path that is relative in one place and absolute, or in its cache, in another."""
    return path.replace("\\", "/").partition("/.terragrunt-cache")[0].rstrip("/").rpartition("/")[2]


def _confirm(lane: _Lane, cue: Event) -> None:
    """Takes back a run that a banner or its preamble seemed to open."""
    if not lane.unconfirmed:
        return
    opened = lane.unconfirmed[-1]
    if isinstance(cue, banner.CliArgs) and not cue.is_merged:
        is_false = cue.is_built_in_plugins  # From 0.12 to 0.14 it writes its own banner straight into TF_LOG_PATH.
    elif opened.seen == {Preamble} and not isinstance(cue, (Banner, Preamble)):
        is_false = True  # The warning about log levels is repeated within a run.
    else:
        return
    lane.unconfirmed.pop()
    if is_false and cue.line_no - opened.start_line <= _BANNER_LINES:
        lane.segments.remove(opened)
        opened.first_line = None
