"""Cuts each source into runs, by reading its signs (see signs.py) in order.

  ### Terraform Version         segment 1
  1.5.7
  $ terraform plan
  Plan: 1 to add, ...             the run begins at its first sign of Terraform
  $ terraform apply             segment 2: `Segment.ends_above` says that this is another invocation
  acme_disk.a: Creating...

Every line is in one segment, and a segment holds at most one run. A segment begins at its `start_line`. Its run begins
at its `first_line`, which is None if it has no run. Each unit, such as a Terragrunt folder, is cut on its own, since
the lines of units interleave. A segment's `report` has the versions that the text around it states, as an issue does.
"""

from collections import defaultdict, deque
from dataclasses import dataclass, field, replace
from itertools import takewhile

import polars as pl

from pipeline.runs.recorded import RecordedInvocation
from pipeline.runs.reports import REPORT_SIGNS, Reports
from pipeline.runs.segments import SIGNS_OF_PROGRESS, Segment
from pipeline.runs.signs import signs_in
from pipeline.scan.events import Event
from pipeline.scan.messages import banner, console, recorder, report
from pipeline.scan.messages.banner import Banner, Preamble
from pipeline.scan.scanner import Scan

_BANNER_LINES = 500  # A banner's `CLI args` line, which may show that it begins no run, is within this many lines.
_REPORT_LINES = 500  # A version that is stated below a run counts until this many lines into the next run.
_OUTPUT_LINES = 2  # A command with no prompt was really run only if output follows within this many lines.


@dataclass
class _Unit:
    """The state of one unit of one source. The lines that belong to no unit are a unit too, with no name."""

    segments: list[Segment]
    reports: Reports
    unconfirmed: list[Segment] = field(default_factory=list)  # Opened by a banner that may yet prove to begin no run.
    last_run: Segment | None = None
    is_in_repeated_quote: bool = False  # In Terragrunt's closing quote of errors that the source has shown already.
    invocation: RecordedInvocation | None = None  # Which log of a recording the next lines are in.
    is_overlap_next: bool = False  # `etl record` has noted that invocations overlap in the next log.


class Splitter:
    """Fed a source's chunks in order, it gives the same runs wherever the chunks were cut."""

    def __init__(self) -> None:
        self.segments: list[Segment] = []
        self._units: list[_Unit] = []
        self._unit_indexes: dict[tuple[int, str | None], int] = {}  # By source and name.
        self._reports: dict[int, Reports] = defaultdict(Reports)  # By source.
        # By source: the folders whose failure it has shown, each with its unit.
        self._failed: dict[int, dict[str, _Unit]] = defaultdict(dict)
        # By source: the earlier runs whose version may still be stated below, each with the next run's first line.
        self._awaiting_report: dict[int, deque[tuple[int, Segment]]] = defaultdict(deque)
        self._unit_errors: set[tuple[int, str | None, str]] = set()  # The source, address and summary of units' errors.
        self._recordings: dict[int, int | None] = {}  # By source: when its latest recording began.
        self._last_line = 0
        self._has_context = False  # Something read so far, such as a stated version, changes how later lines are read.

    @property
    def is_settled(self) -> bool:
        """Whether no line still to come can take back a boundary."""
        doubtful = (segment for unit in self._units for segment in unit.unconfirmed)
        return all(segment.start_line < self._last_line - _BANNER_LINES for segment in doubtful)

    @property
    def stands_alone(self) -> bool:
        """Whether the text from the next banner on would give the same runs if it were read by itself.

        Only then may a big file be cut there, and its pieces be given to several workers.
        """
        main = self._unit_indexes.get((0, None))
        if main is None or any(segment.unit and segment.first_line for segment in self.segments):
            return False
        return self._units[main].segments[-1].has_banner and not self._has_context

    def open_segments(self) -> set[int]:
        """The indexes of the segments that later lines may add to, or may state the version of."""
        for source in self._awaiting_report:
            self._freeze_reports(source, self._last_line)
        found = {segment.index for runs in self._awaiting_report.values() for _, segment in runs}
        for unit in self._units:
            for segment in reversed(unit.segments):
                found.add(segment.index)
                if segment.first_line is not None:
                    break
        return found

    def feed(self, scan: Scan) -> Scan:
        """Reads a chunk's signs. Returns the chunk with the column `unit_index`, which `locate` needs."""
        scan = replace(scan, records=scan.records.with_columns(unit_index=self._unit_indexes_of(scan.records)))
        for unit_index, sign in signs_in(scan):
            self._read(self._units[unit_index], sign)
        self._last_line = scan.records["line_no"][-1]
        self._has_context |= scan.has_learned
        return scan

    def locate(self, records: pl.DataFrame) -> pl.Series:
        """The index of each record's segment."""
        # The unit goes in the high bits of a key and the line in the low bits, so that one binary search does all.
        starts = [(n << 40 | s.start_line, s.index) for n, unit in enumerate(self._units) for s in unit.segments]
        keys = records.select(pl.col("unit_index").cast(pl.Int64) * (1 << 40) + pl.col("line_no")).to_series()
        found = pl.Series([key for key, _ in starts], dtype=pl.Int64).search_sorted(keys, side="right") - 1
        return pl.Series("run", [index for _, index in starts], pl.UInt32).gather(found)

    def _unit_indexes_of(self, records: pl.DataFrame) -> pl.Series:
        """Looks a unit up only where it differs from that of the line above."""
        keys = records.select("source", "unit")
        starts = keys.select(pl.any_horizontal(pl.all().ne_missing(pl.all().shift()))).to_series()
        indexes = [self._unit_index(source, name) for source, name in keys.filter(starts).iter_rows()]
        return pl.Series(indexes, dtype=pl.UInt32).gather(starts.cum_sum() - 1)

    def _unit_index(self, source: int, name: str | None) -> int:
        if (source, name) not in self._unit_indexes:
            self._unit_indexes[source, name] = len(self._units)
            self.segments.append(Segment(len(self.segments), source, name, start_line=0))
            self._units.append(_Unit([self.segments[-1]], Reports() if name else self._reports[source]))
        return self._unit_indexes[source, name]

    def _open_segment(self, unit: _Unit, line_no: int) -> Segment:
        first = unit.segments[0]
        name = unit.invocation.started.unit if unit.invocation else first.unit
        self.segments.append(Segment(len(self.segments), first.source, name, line_no, invocation=unit.invocation))
        unit.segments.append(self.segments[-1])
        unit.is_in_repeated_quote = False
        return self.segments[-1]

    def _read(self, unit: _Unit, sign: Event) -> None:
        self._freeze_reports(unit.segments[0].source, sign.line_no)
        if isinstance(sign, recorder.RecorderNote):
            self._read_note(unit, sign)
        elif unit.invocation and isinstance(sign, (report.StderrQuoted, report.QuoteEnded)):
            return  # A recording has the original of whatever Terragrunt quotes.
        elif isinstance(sign, REPORT_SIGNS):
            self._has_context |= unit.reports.read(sign)
            if isinstance(sign, report.Heading) and unit.segments[-1].has_only_wishes:
                self._open_segment(unit, sign.line_no)
        elif isinstance(sign, (report.StderrQuoted, report.QuoteEnded)):
            self._read_quote(unit, sign)
        elif not unit.is_in_repeated_quote or isinstance(sign, _NO_PART_OF_A_QUOTE):
            _check_banner(unit, sign)
            self._read_work(unit, self._segment_of(unit, sign), sign)

    def _read_note(self, unit: _Unit, note: recorder.RecorderNote) -> None:
        """Reads a line that `etl record` added: `etl record: started the tool tofu`, `etl record: exit code 1`."""
        self._has_context = True
        match note:
            case recorder.RecordingBegan():
                self._recordings[unit.segments[0].source], unit.invocation = note.at, None
                self._open_segment(unit, note.line_no)
            case recorder.OverlapNoted():
                unit.is_overlap_next = True
            case recorder.InvocationStarted():
                unit.invocation, unit.is_overlap_next = RecordedInvocation(note, unit.is_overlap_next), False
                self._open_segment(unit, note.line_no)
            case recorder.StillRunning() | recorder.InvocationExited() if unit.invocation:
                # The note is about the log's last run. But if `etl record` ran a script that made several runs, the
                # script's exit code is not any one run's.
                within = takewhile(lambda segment: segment.invocation is unit.invocation, reversed(unit.segments))
                runs = [segment for segment in within if segment.first_line is not None]
                if runs and not runs[0].recorded.exit and (len(runs) == 1 or unit.invocation.started.is_tool):
                    runs[0].recorded.alive_at = note.at
                    runs[0].recorded.exit = note if isinstance(note, recorder.InvocationExited) else None

    def _freeze_reports(self, source: int, line_no: int) -> None:
        """Gives each run that ended long above this line a copy of its report, which later lines cannot change."""
        runs = self._awaiting_report[source]
        while runs and runs[0][0] < line_no - _REPORT_LINES:
            _, segment = runs.popleft()
            segment.report = replace(segment.report, providers=dict(segment.report.providers))

    def _segment_of(self, unit: _Unit, sign: Event) -> Segment:
        """The segment that the sign is in: the unit's current one, or a new one that the sign begins."""
        above = unit.segments[-1]
        if not (unit.is_in_repeated_quote or (above.first_line not in (None, sign.line_no) and above.ends_above(sign))):
            return above
        segment = self._open_segment(unit, sign.line_no)
        if isinstance(sign, (Banner, Preamble)):
            unit.unconfirmed = [s for s in unit.unconfirmed if sign.line_no - s.start_line <= _BANNER_LINES]
            unit.unconfirmed.append(segment)
        # An `Error: ` below a finished run may be the next program's. Below a mere `init` it is Terraform's.
        segment.doubts_errors = isinstance(sign, console.ErrorShown) and not above.has_only_prepared
        return segment

    def _read_work(self, unit: _Unit, segment: Segment, sign: Event) -> None:
        if isinstance(sign, report.CommentStarted):
            unit.reports.begin_comment(any(above.report is unit.reports.current for above in unit.segments[-2:]))
            self._failed.pop(segment.source, None)
        elif isinstance(sign, banner.CommandEchoed):
            self._read_command(unit, segment, sign)
        elif segment.first_line is not None or self._begin_run(unit, segment, sign):
            segment.note(sign)
            if segment.unit and segment.has_failed:
                self._failed[segment.source][_folder(segment.unit)] = unit
            if segment.unit and isinstance(sign, console.ErrorShown):
                self._unit_errors.add((segment.source, sign.address, sign.summary))

    def _read_command(self, unit: _Unit, segment: Segment, sign: banner.CommandEchoed) -> None:
        """The last command line above a run's first line is that run's."""
        is_bare = isinstance(sign, report.CommandNamed)  # `terraform plan`, with no prompt.
        if is_bare and isinstance(segment.command, report.CommandTyped):
            return  # GitHub Actions prints `Run terraform plan`, and then the step's script.
        if segment.first_line is None:
            segment.command = sign
            # Atlantis's `running "terraform plan" in "/a": signal: killed` may be all that there is of a run.
            if isinstance(sign, report.CommandTyped) and sign.was_killed:
                self._begin_run(unit, segment, sign)
        elif segment.has_only_quoted_detail and not is_bare:
            segment.command = sign  # The run has only an issue's title so far, and its output is still to come.

    def _begin_run(self, unit: _Unit, segment: Segment, sign: Event) -> bool:
        """Makes the segment a run that starts at this sign. False if another program may have printed the sign."""
        may_be_foreign = isinstance(sign, (banner.HomeDetected, banner.Shutdown))  # Packer prints these too.
        if isinstance(sign, console.ErrorShown):
            # A test framework prints its units' errors again, with no prefix.
            is_repeat = not segment.unit and (segment.source, sign.address, sign.summary) in self._unit_errors
            may_be_foreign = is_repeat or (segment.doubts_errors and not sign.is_own)
        elif isinstance(sign, console.DetailQuoted):  # Terragrunt adds its own words to a unit's failure.
            may_be_foreign = not segment.unit and bool(self._failed[segment.source])
        elif isinstance(sign, report.Killed):
            may_be_foreign = not (sign.tool or _follows_command(segment, sign))
        # What a reporter expected to see did not happen. But a failure under that heading is only misplaced.
        segment.has_only_wishes = unit.reports.is_expectation(sign.line_no) and isinstance(sign, SIGNS_OF_PROGRESS)
        if may_be_foreign or segment.has_only_wishes:
            return False
        segment.first_line = sign.line_no
        segment.recorded.began_at = self._recordings.get(segment.source)
        if unit.last_run:
            self._awaiting_report[segment.source].append((sign.line_no, unit.last_run))
        unit.last_run = segment
        # A unit that states no version of its own has the one that the source states.
        segment.report = (unit.reports if unit.reports.current.version else self._reports[segment.source]).current
        if isinstance(segment.command, report.CommandNamed) and not _follows_command(segment, sign):
            segment.command = None
        return True

    def _read_quote(self, unit: _Unit, sign: Event) -> None:
        """Reads the start or the end of the quote with which Terragrunt repeats a failed command's stderr:

          * Failed to execute "terraform apply" in ./vpc
          Error: ...
          exit status 1

        If the source has shown that failure already, the quote is skipped, and only tells the original run its command.
        If not, as when a reporter pastes just the end, the quote is a run.
        """
        above = unit.segments[-1]
        if not isinstance(sign, report.StderrQuoted):
            if unit.is_in_repeated_quote:
                self._open_segment(unit, sign.line_no)
            return
        folder, failed = _folder(sign.folder), self._failed[above.source]
        is_repeat = folder in failed or (above.has_failed and not above.is_quote)
        original = failed.setdefault(folder, unit).segments[-1]
        is_named = original.command is not None and original.command.tool != "terragrunt"
        if original.has_failed and not (original.is_quote or is_named):
            original.command = sign
        if is_repeat or above.is_quote:
            above = self._open_segment(unit, sign.line_no)
        unit.is_in_repeated_quote, above.is_quote = is_repeat, True
        if above.first_line is None:
            above.command = sign


# Any of these ends a quote whose `exit status` line is missing.
_NO_PART_OF_A_QUOTE = (report.CommentStarted, report.CommandTyped, banner.CommandRun, console.InitStarted)


def _follows_command(segment: Segment, sign: Event) -> bool:
    return segment.command is not None and sign.line_no - segment.command.line_no <= _OUTPUT_LINES


def _folder(path: str) -> str:
    """The last folder of a unit's path. Terragrunt prints the path as relative, as absolute, or within its cache."""
    return path.replace("\\", "/").partition("/.terragrunt-cache")[0].rstrip("/").rpartition("/")[2]


def _check_banner(unit: _Unit, sign: Event) -> None:
    """Takes back a run that a banner, or the line that comes just above one, only seemed to begin."""
    if not unit.unconfirmed:
        return
    opened = unit.unconfirmed[-1]
    if isinstance(sign, banner.CliArgs) and not sign.is_merged:  # The arguments as typed, without `TF_CLI_ARGS`.
        # From 0.12 to 0.14 a built-in plugin writes its own banner into TF_LOG_PATH. Only its arguments show that.
        is_false = sign.is_built_in_plugins
    elif opened.seen == {Preamble} and not isinstance(sign, (Banner, Preamble)):
        is_false = True  # `Log levels other than TRACE are currently unreliable` also recurs within a run.
    else:
        return
    unit.unconfirmed.pop()
    if is_false and sign.line_no - opened.start_line <= _BANNER_LINES:
        unit.segments.remove(opened)
        opened.first_line = None
