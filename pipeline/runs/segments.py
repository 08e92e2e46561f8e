"""A stretch of lines that may be one run, and the signs that another begins."""

from dataclasses import dataclass, field

from pipeline.runs.clocks import HOUR
from pipeline.runs.cues import Logged, RefreshShown, Shown
from pipeline.runs.recorded import Invocation, Recorded
from pipeline.runs.reports import Report
from pipeline.scan.events import Event
from pipeline.scan.messages import backend, banner, console, report
from pipeline.scan.messages.banner import Banner, Preamble

SILENCE = 12 * HOUR  # In a log with no banners, a longer gap is another invocation.
_WORK = (Shown, RefreshShown, console.PlanShown, console.Planned)
_FAILURES = (console.ErrorShown, console.CrashAnnounced, console.TraceAnnounced)
_PREPARED = (console.InitFinished, console.Validated)
_OPENINGS = (console.InitStarted, console.TestShown, console.OutputsPlanned, backend.LockAwaited)


@dataclass
class Segment:
    """A stretch of one unit's lines. It is a run once something in it shows Terraform at work."""

    index: int
    source: int
    unit: str | None
    start_line: int
    first_line: int | None = None
    command: banner.CommandEchoed | None = None
    report: Report = field(default_factory=Report)
    seen: set[type[Event]] = field(default_factory=set)
    last_work: type[Event] | None = None
    has_failed_at_work: bool = False
    doubts_errors: bool = False  # It begins with an error below a finished command, which may be any program's.
    is_quote: bool = False  # Whether it is Terragrunt's quote of stderr.
    first_at: int | None = None
    last_at: int | None = None
    invocation: Invocation | None = None  # The log of a recording that it is in.
    recorded: Recorded = field(default_factory=Recorded)

    @property
    def has_banner(self) -> bool:
        return Banner in self.seen

    @property
    def has_worked(self) -> bool:
        return not self.seen.isdisjoint(_WORK)

    @property
    def has_failed(self) -> bool:
        return not self.seen.isdisjoint((*_FAILURES, console.TraceLine))

    @property
    def has_ended(self) -> bool:
        """Whether the command has printed its last word."""
        return not self.seen.isdisjoint(console.LAST_WORDS)

    @property
    def has_only_prepared(self) -> bool:
        return not self.seen.isdisjoint(_PREPARED)

    @property
    def is_hearsay(self) -> bool:
        """Whether all that it has is a quotation, which may be a title above the output itself."""
        return self.seen == {console.DetailQuoted}

    def note(self, cue: Event) -> None:
        self.seen.add(type(cue))
        self.last_work = type(cue) if isinstance(cue, _WORK) else self.last_work
        self.has_failed_at_work |= isinstance(cue, _FAILURES) and self.has_worked and getattr(cue, "is_own", True)
        if cue.at is not None:
            self.first_at, self.last_at = self.first_at or cue.at, cue.at

    def ends_above(self, cue: Event) -> bool:
        """Whether the cue belongs to another invocation."""
        if self.invocation and self.invocation.started.is_tool:
            # It is one run, unless the tool is a wrapper that goes on to another. A provisioner's call does not end it.
            is_at_work = self.last_work is Shown and not (self.has_ended or self.has_failed)
            if (
                self.invocation.has_overlap
                or is_at_work
                or not (self.has_banner and isinstance(cue, (Banner, Preamble)))
            ):
                return False
        elif self.invocation and self.invocation.is_mixed:
            return False
        if self.is_hearsay:
            return isinstance(cue, report.CommentStarted)
        is_console = not self.has_banner
        match cue:
            case Logged():
                earlier, later = sorted((cue.at or 0, self.last_at or 0))
                return is_console and earlier > 0 and later - earlier > SILENCE
            case Banner() | Preamble():
                # A report may quote the console, with or without the crash's replayed log lines, above the whole log.
                is_quote = self.first_at is None or Preamble in self.seen or (cue.at or 0) <= self.first_at
                # A recording has no quotes. There, console work above a banner is another run's, such as a container's.
                is_other_run = self.invocation is not None and self.has_worked
                return self.has_banner or self.has_ended or is_other_run or not is_quote
            case banner.HomeDetected():
                return banner.Shutdown in self.seen and is_console
            case report.CommentStarted() | banner.CommandRun():
                return True
            case console.StreamOpened():
                is_awaited = console.RemoteRunStarted in self.seen and not self.has_worked
                return console.StreamOpened in self.seen or (is_console and not is_awaited)
            case console.RemoteRunStarted():
                return is_console or self.has_ended
            case report.CommandTyped():
                return is_console or self.has_ended
            case report.Killed():
                return self.has_ended and cue.tool is not None
            case console.TraceLine():
                return self.has_only_prepared and is_console
            case console.ErrorShown() if self._may_end_with(cue):
                return False
        if self.has_ended:
            return isinstance(cue, (*_WORK, *_FAILURES, *console.LAST_WORDS, *_OPENINGS))
        return is_console and console.TestShown not in self.seen and self._starts_over(cue)

    def _may_end_with(self, error: console.ErrorShown) -> bool:
        """Below its summary a command still releases the lock, and a remote one still talks to its server."""
        is_remote = console.RemoteRunStarted in self.seen and error.is_own and not error.config_file
        return is_remote or error.headline.startswith("Error releasing the state lock")

    def _starts_over(self, cue: Event) -> bool:
        """Whether the console goes back to an earlier stage. A test does so for each of its run blocks."""
        match cue:
            case console.InitStarted() | console.TestShown() | console.Validated():
                return self.has_worked or console.ErrorShown in self.seen
            case console.ErrorShown():
                return self.has_worked and cue.headline.startswith("Error acquiring the state lock")
            case RefreshShown() | backend.LockAwaited():
                return self.has_failed_at_work or console.Planned in self.seen
            case console.Finished():
                return self.has_failed_at_work
            case console.PlanShown() | console.Planned():
                return console.Planned in self.seen
        return False
