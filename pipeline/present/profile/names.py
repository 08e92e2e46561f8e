"""What profiles and comparisons call a run, an API operation and anything else that a log names."""

from pipeline.analysis.profile.api_time import ApiFailure, OperationName
from pipeline.analysis.profile.runs import RunFacts
from pipeline.present.document import Phrase, Quoted

_NAME_CHARS = 72


def run_title(run: RunFacts) -> str:
    """Such as `terraform 1.9.8 apply of prod in network`."""
    return " ".join(filter(None, (run["tool"], run["version"], run["command"], workspace_and_unit(run)))) or "run"


def workspace_and_unit(run: RunFacts) -> str:
    workspace = None if run["workspace"] in (None, "default") else f"of {run['workspace']}"
    return " ".join(filter(None, (workspace, run["unit"] and f"in {run['unit']}")))


def operation_name(call: OperationName) -> str:
    return " ".join(filter(None, (call["service"], call["operation"]))) or "API call"


def failure_name(call: ApiFailure) -> str:
    return " ".join(str(part) for part in (call["status_code"], call["error_code"]) if part) or "no response"


def short_name(name: str | None) -> Phrase:
    """A name from a log, cut to fit a table. It loses its middle, since addresses mostly differ at their end."""
    if name and len(name) > _NAME_CHARS:
        head = _NAME_CHARS // 3
        name = f"{name[:head]}…{name[head + 1 - _NAME_CHARS :]}"
    return Quoted(name) if name else ""
