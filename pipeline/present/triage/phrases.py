"""The phrases that several parts of a triage reply use, and the limits on how much a reply shows."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

from pipeline.analysis.triage.calls import CallRow
from pipeline.analysis.triage.scope import RunRow
from pipeline.present.document import Items, Phrase, Quoted

TOOLS = {"terraform": "Terraform", "opentofu": "OpenTofu"}
HOSTS = {"pulumi": "Pulumi", "crossplane": "Crossplane", "go test": "go test"}
IN_FULL = 3  # So many findings of each kind get a section of their own.
LISTED = 10  # So many more get a line each. The rest are counted.
LINE_CHARS = 200
# By `api_calls.outcome`, for a call with no status code.
_NO_STATUS = {
    "answered": "was answered",
    "lost": "failed with no response",
    "unanswered": "has no response in the log",
    "unknown": "has no result in the log",
}

Grouped = TypeVar("Grouped")


def short_list(items: Sequence[Sequence[Phrase]]) -> Items:
    return Items([*items[:LISTED], *([[f"and {len(items) - LISTED:,} more"]] if len(items) > LISTED else [])])


def with_version(name: str, version: str | None) -> Quoted:
    return Quoted(f"{name} {version}" if version else name)


def run_name(run: RunRow) -> Quoted:
    """Such as `Terraform 1.9.8 apply in network`."""
    words = [TOOLS.get(run["tool"] or ""), run["version"], run["command"], run["unit"] and f"in {run['unit']}"]
    return Quoted(" ".join(filter(None, words)) or "a run")


def run_suffixes(runs: Sequence[RunRow], only: RunRow | None) -> dict[str, list[Phrase]]:
    """By run, what a heading ends in to say which run it is about: `, in the apply of network from line 40`.

    If the reply is about `only` one run, that run's is empty.
    """
    return {run["run_id"]: [] if run is only else _run_suffix(run) for run in runs}


def _run_suffix(run: RunRow) -> list[Phrase]:
    unit: list[Phrase] = [" of ", Quoted(run["unit"])] if run["unit"] else []
    return [", in the ", Quoted(run["command"]) if run["command"] else "run", *unit, f" from line {run['first_line']}"]


def place(file: str | None, line: int | None, address: str | None) -> list[Phrase]:
    """Such as `main.tf:5 acme_db.main`. Empty if neither is known."""
    words = " ".join(filter(None, [file and f"{file}:{line}", address]))
    return [Quoted(words)] if words else []


def short_function(function: str) -> str:
    """`github.com/zclconf/go-cty/cty.Value.AsString` gives `cty.Value.AsString`."""
    return function.rpartition("/")[2]


def api_call(call: CallRow) -> list[Phrase]:
    """Such as `IAM CreateRole at line 9957, attempt 2, which got status 403 AccessDenied`."""
    name = " ".join(filter(None, (call["service"], call["operation"] or call["method"]))) or call["plugin"] or "a call"
    attempt = f", attempt {call['attempt']}" if (call["attempt"] or 1) > 1 else ""
    code: list[Phrase] = [" ", Quoted(call["error_code"])] if call["error_code"] else []
    result = f"got status {call['status_code']}" if call["status_code"] else _NO_STATUS[call["outcome"]]
    return [Quoted(name), f" at line {call['line_no']}{attempt}, which {result}", *code]


def grouped_by(rows: Iterable[Grouped], key: Callable[[Grouped], Hashable]) -> list[list[Grouped]]:
    """In the order in which each group first appears."""
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return list(groups.values())
