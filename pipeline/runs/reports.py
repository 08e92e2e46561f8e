"""Collects the versions that the text around a run states, for a run whose own output has none.

  ### Terraform Version
  Terraform v1.5.7
  on linux_amd64
  + provider registry.terraform.io/hashicorp/aws v5.1.0

Such text is a "report". It may stand above or below the run, and an issue's comments may each have their own.
"""

from dataclasses import dataclass, field

from pipeline.grammar.versions import read_versions
from pipeline.scan.events import Event
from pipeline.scan.messages.report import Heading, PlatformReported, TerraformMentioned, VersionLine

REPORT_SIGNS = (VersionLine, PlatformReported, Heading, TerraformMentioned)
_FIELD_LINES = 14  # An answer may be this far below its heading, with the template's comment between.
_EXPECTATION_LINES = 40  # Output that goes on for longer is real, and the heading only some script's comment.


@dataclass
class Report:
    """One object is shared by all the runs that it is about, so a line below them can still fill it in."""

    tool: str | None = None
    version: str | None = None
    platform: str | None = None
    providers: dict[str, str] = field(default_factory=dict)
    mentions_terraform: bool = False


class Reports:
    """Reads the reports of one source or unit in order. `current` is the one for a run that begins now."""

    def __init__(self) -> None:
        self.current = Report()
        self._heading: Heading | None = None
        self._is_below_report = False  # In a comment, below a post that stated a version.
        self._listed: set[str] = set()  # The versions on consecutive lines, down to line `_listed_at`.
        self._listed_at = 0

    def is_expectation(self, line_no: int) -> bool:
        """Whether the line is not far below a heading such as `### Expected Behavior`."""
        above = self._heading
        if above is None or line_no - above.line_no > _EXPECTATION_LINES:
            return False
        return above.title.strip("#*- ").lower().startswith("expected")

    def begin_comment(self, is_in_use: bool) -> None:
        """`is_in_use` says that a run above has the current report.

        If so, a log in this comment is someone else's run. If not, it is probably the log that the report was missing.
        """
        self._is_below_report, self._heading = self.current.version is not None, None
        if is_in_use:
            self.current = Report()

    def read(self, event: Event) -> bool:
        """Returns whether the line stated a version or a platform."""
        if isinstance(event, Heading):
            self._heading = event
        elif isinstance(event, TerraformMentioned):
            self.current.mentions_terraform = True
        elif isinstance(event, PlatformReported):
            self.current.platform = event.platform
            return True
        elif isinstance(event, VersionLine):
            return self._read_versions(event)
        return False

    def _is_in_list(self, version: str, line_no: int) -> bool:
        """Whether the line above has another version. A list of versions does not say which one the log is from."""
        self._listed = {version, *(self._listed if line_no == self._listed_at + 1 else ())}
        self._listed_at = line_no
        return len(self._listed) > 1

    def _read_versions(self, line: VersionLine) -> bool:
        above = self._heading
        said = read_versions(line.text, above.title if above and line.line_no - above.line_no <= _FIELD_LINES else None)
        if said.version and self._is_in_list(said.version, line.line_no):
            self.current.tool = self.current.version = None
            return True
        # A commenter who names another version is not running the one in the report above.
        named = said.version or (said.mentioned if self._is_below_report else None)
        if named and self.current.version not in (None, named):
            self.current = Report()
        report = self.current
        report.tool, report.version = said.tool or report.tool, said.version or report.version
        report.platform = said.platform or report.platform
        report.providers.update(said.providers)
        return bool(said.version or said.providers)
