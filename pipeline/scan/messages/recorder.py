"""The lines that `etl record` adds to a log. `recording/notes.py` writes them, with their times in UTC."""

from pipeline.scan.events import Event
from pipeline.scan.shapes import Shape


class RecorderNote(Event):
    """Terraform did not write this line, so its time and level say nothing about the log's clock or level."""


class RecordingBegan(RecorderNote):
    """The first line of a recording. Each invocation's log follows, whole."""


class Labelled(RecorderNote):
    key: str
    value: str


class OverlapNoted(RecorderNote):
    """Invocations that ran at the same time wrote to the next log."""


class InvocationStarted(RecorderNote):
    is_tool: bool  # Else it is a script or Terragrunt.
    unit: str | None


class StillRunning(RecorderNote):
    """Written to a kept log while the tool is silent. If the log is cut off, it shows how long the run went on."""


class InvocationExited(RecorderNote):
    code: int | None


def _note(event: type[Event], pattern: str, samples: dict[str, tuple[object, ...]]) -> Shape:
    samples = {f"etl record: {text}": values for text, values in samples.items()}
    return Shape(event, f"etl record: {pattern}$", samples, is_proof=False)


SHAPES = (
    _note(RecordingBegan, "began", {"began": ()}),
    _note(Labelled, "label (?P<key>[^=]+)=(?P<value>.*)", {"label env=a=b": ("env", "a=b")}),
    _note(
        OverlapNoted,
        "invocations that ran at the same time share the next log",
        {"invocations that ran at the same time share the next log": ()},
    ),
    _note(
        InvocationStarted,
        r"started the (?:(?P<is_tool>tool)|command) \S+(?: in (?P<unit>.+))?",
        {"started the tool tofu in live/vpc": (True, "live/vpc"), "started the command make": (False, None)},
    ),
    _note(StillRunning, "still running", {"still running": ()}),
    _note(InvocationExited, r"exit code (?P<code>\d+)", {"exit code 137": (137,)}),
)
NOTES: tuple[type[Event], ...] = tuple(shape.event for shape in SHAPES)
