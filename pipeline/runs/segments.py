"""A stretch of lines that holds at most one run, and the rules for where the next one begins.

A log begins with a version banner, so there the rule is simple. A console has no such line, and CI jobs and issues put
several consoles one below another. There a new run shows only in that the output could not go on this way:

  Apply complete! Resources: 1 added, 0 changed, 0 destroyed.
  acme_disk.a: Refreshing state... [id=1]                        work after a closing line is another run's

docs/architecture.md lists the rules under "Runs".
"""

from dataclasses import dataclass, field

from pipeline.runs.clocks import HOUR
from pipeline.runs.recorded import Recorded, RecordedInvocation
from pipeline.runs.reports import Report
from pipeline.runs.signs import ConsoleSeen, LogSeen, ProgressSeen, RefreshSeen
from pipeline.scan.events import Event
from pipeline.scan.messages import backend, banner, console, report
from pipeline.scan.messages.banner import Banner, Preamble

SILENCE = 12 * HOUR  # In a log with no banners, a longer gap is another invocation.
_WORK = (ProgressSeen, RefreshSeen, console.PlanShown, console.Planned)
SIGNS_OF_PROGRESS = (*_WORK, *console.LAST_WORDS, console.InitStarted, ConsoleSeen)
_FAILURES = (console.ErrorShown, console.CrashAnnounced, console.TraceAnnounced)
# The closing lines of the commands that usually come before a plan or an apply.
_PREPARED = (console.InitFinished, console.Validated)
# Other lines that a command may begin with.
_OPENINGS = (console.InitStarted, console.TestShown, console.OutputsPlanned, backend.LockAwaited)


@dataclass
class Segment:
    """A stretch of one unit's lines. It is a run once something in it shows Terraform at work."""

    index: int
    source: int
    unit: str | None
    start_line: int  # Where the segment begins.
    first_line: int | None = None  # Where its run begins. None while it has no run.
    command: banner.CommandEchoed | None = None
    report: Report = field(default_factory=Report)
    seen: set[type[Event]] = field(default_factory=set)  # The classes of its signs.
    listed: dict[str | None, console.Diagnostic] = field(default_factory=dict)  # Errors up to 0.11, by address.
    last_work: type[Event] | None = None
    has_failed_at_work: bool = False  # An error or a crash of Terraform's came after some work.
    doubts_errors: bool = False  # It began at an error below another run, which any later program may have printed.
    has_only_wishes: bool = False  # It has no run, only output that a reporter says they expected.
    is_quote: bool = False  # Whether it is Terragrunt's quote of stderr.
    first_at: int | None = None
    last_at: int | None = None
    invocation: RecordedInvocation | None = None  # The log of a recording that it is in.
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
        """Whether the command has printed its closing line, such as `Apply complete!`."""
        return not self.seen.isdisjoint(console.LAST_WORDS)

    @property
    def has_only_prepared(self) -> bool:
        return not self.seen.isdisjoint(_PREPARED)

    @property
    def has_only_quoted_detail(self) -> bool:
        """Whether all that it has is an error's words with no `Error:` line, as in an issue's title."""
        return self.seen == {console.DetailQuoted}

    def note(self, sign: Event) -> None:
        self.seen.add(type(sign))
        if isinstance(sign, console.Diagnostic) and sign.is_listed and sign.address:
            self.listed.setdefault(sign.address, sign)
        self.last_work = type(sign) if isinstance(sign, _WORK) else self.last_work
        self.has_failed_at_work |= isinstance(sign, _FAILURES) and self.has_worked and getattr(sign, "is_own", True)
        if sign.at is not None:
            self.first_at, self.last_at = self.first_at or sign.at, sign.at

    def _is_held_together(self, sign: Event) -> bool:
        """Whether `etl record` shows that the sign is of the same invocation, whatever it looks like."""
        if self.invocation is None or not self.invocation.started.is_tool:
            return self.invocation is not None and self.invocation.is_mixed
        # The tool's own log is one run, unless the tool is a wrapper that runs Terraform twice: then it has a second
        # banner. A banner that comes during the apply is that of a Terraform which a provisioner runs.
        is_applying = self.last_work is ProgressSeen and not (self.has_ended or self.has_failed)
        is_second_banner = self.has_banner and isinstance(sign, (Banner, Preamble))
        return self.invocation.has_overlap or is_applying or not is_second_banner

    def ends_above(self, sign: Event) -> bool:
        """Whether the sign belongs to another invocation, so that this segment ends just above it."""
        if self._is_held_together(sign):
            return False
        if self.has_only_quoted_detail:  # The output that the title is about may follow.
            return isinstance(sign, report.CommentStarted)
        lacks_banner = not self.has_banner
        match sign:
            case LogSeen():
                earlier, later = sorted((sign.at or 0, self.last_at or 0))
                return lacks_banner and earlier > 0 and later - earlier > SILENCE
            case Banner() | Preamble():
                # A report may quote the console, or a few log lines, above the whole log. The text above is such a
                # quote if it has no times, or if it starts no earlier than this banner.
                is_quote = self.first_at is None or Preamble in self.seen or (sign.at or 0) <= self.first_at
                # A recording has no quotes. There, work above a banner is another run's, such as one in a container.
                is_other_run = self.invocation is not None and self.has_worked
                return self.has_banner or self.has_ended or is_other_run or not is_quote
            case banner.HomeDetected():  # Before 0.3.1 there is no banner, and this line comes first.
                return banner.Shutdown in self.seen and lacks_banner
            case report.CommentStarted() | banner.CommandRun():
                return True
            case console.StreamOpened():
                # A remote run prints a few lines of text before its -json stream.
                is_awaited = console.RemoteRunStarted in self.seen and not self.has_worked
                return console.StreamOpened in self.seen or (lacks_banner and not is_awaited)
            case console.RemoteRunStarted() | report.CommandTyped():
                return lacks_banner or self.has_ended
            case report.Killed():
                return self.has_ended and sign.tool is not None
            case console.TraceLine():  # After a finished init or validate, it is the next command that crashed.
                return self.has_only_prepared and lacks_banner
            case console.ErrorShown() if self._may_end_with(sign):
                return False
        if self.has_ended:
            return isinstance(sign, (*_WORK, *_FAILURES, *console.LAST_WORDS, *_OPENINGS))
        return lacks_banner and console.TestShown not in self.seen and self._starts_over(sign)

    def _may_end_with(self, error: console.ErrorShown) -> bool:
        """Whether the error can follow the closing line of the same command.

        A command releases the state lock only after that line, and a remote one still talks to its server.
        """
        is_remote = console.RemoteRunStarted in self.seen and error.is_own and not error.config_file
        return is_remote or error.headline.startswith("Error releasing the state lock")

    def _starts_over(self, sign: Event) -> bool:
        """Whether the console goes back to an earlier stage, such as an init after a plan, or a second plan.

        `terraform test` does that for each of its run blocks, so it is not asked.
        """
        match sign:
            case console.InitStarted() | console.TestShown() | console.Validated():
                return self.has_worked or console.ErrorShown in self.seen
            case console.Diagnostic() if sign.is_listed and (earlier := self.listed.get(sign.address)):
                # A run prints one list of errors. Another that tells a new story of one resource is another run's.
                is_copy = earlier.summary.startswith(sign.summary) or sign.summary.startswith(earlier.summary)
                return LogSeen not in self.seen and earlier.line_no < sign.line_no and not is_copy
            case console.ErrorShown():
                return self.has_worked and sign.headline.startswith("Error acquiring the state lock")
            case RefreshSeen() | backend.LockAwaited():
                return self.has_failed_at_work or console.Planned in self.seen
            case console.Finished():
                return self.has_failed_at_work
            case console.PlanShown() | console.Planned():
                return console.Planned in self.seen
        return False
