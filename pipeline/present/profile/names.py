"""What profiles and comparisons call a run, an API operation and anything else that a log names."""

from pipeline.present.document import Phrase, Quoted
from pipeline.store.querying import Record

_NAME_CHARS = 72


def title(run: Record) -> str:
    workspace = None if run["workspace"] in (None, "default") else f"of {run['workspace']}"
    words = (run["tool"], run["version"], run["command"], workspace, run["unit"] and f"in {run['unit']}")
    return " ".join(filter(None, words)) or "run"


def operation_name(call: Record) -> str:
    return " ".join(filter(None, (call["service"], call["operation"]))) or "API call"


def failure_name(call: Record) -> str:
    return " ".join(str(part) for part in (call["status_code"], call["error_code"]) if part) or "no response"


def logged(name: str | None) -> Phrase:
    """A long name loses its middle, since an address ends in what tells it from its neighbours."""
    if name and len(name) > _NAME_CHARS:
        head = _NAME_CHARS // 3
        name = f"{name[:head]}…{name[head + 1 - _NAME_CHARS :]}"
    return Quoted(name) if name else ""
