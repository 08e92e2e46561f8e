"""The phrases that every part of a reply uses."""

from collections import defaultdict
from collections.abc import Sequence

from pipeline.present.document import Items, Phrase, Quoted
from pipeline.store.querying import Record

TOOLS = {"terraform": "Terraform", "opentofu": "OpenTofu", None: "Terraform or OpenTofu"}
HOSTS = {"pulumi": "Pulumi", "crossplane": "Crossplane", "go test": "go test"}
TOLD = 3  # Of each kind of finding, in full.
LISTED = 10
LINE_CHARS = 200
_NO_STATUS = {
    "answered": "was answered",
    "lost": "failed with no response",
    "unanswered": "never returned",
    "unknown": "the log shows no result for",
}


def at_most(items: Sequence[Sequence[Phrase]]) -> Items:
    return Items([*items[:LISTED], *([[f"and {len(items) - LISTED:,} more"]] if len(items) > LISTED else [])])


def named(name: str, version: str | None) -> Quoted:
    return Quoted(f"{name} {version}" if version else name)


def run_name(run: Record) -> Quoted:
    words = [run["tool"] and TOOLS[run["tool"]], run["version"], run["command"], run["unit"] and f"in {run['unit']}"]
    return Quoted(" ".join(filter(None, words)) or "a run")


def of_runs(runs: Sequence[Record], only: Record | None) -> dict[str, list[Phrase]]:
    """By run: the words that say which one a finding is of. The `only` one that the reply is about needs none."""
    return {run["run_id"]: [] if run is only else _in_run(run) for run in runs}


def _in_run(run: Record) -> list[Phrase]:
    unit: list[Phrase] = [" of ", Quoted(run["unit"])] if run["unit"] else []
    return [", in the ", Quoted(run["command"]) if run["command"] else "run", *unit, f" from line {run['first_line']}"]


def place(file: str | None, line: int | None, address: str | None) -> list[Phrase]:
    """Such as `main.tf:5 acme_db.main`. Empty if neither is known."""
    words = " ".join(filter(None, [file and f"{file}:{line}", address]))
    return [Quoted(words)] if words else []


def short_function(function: str) -> str:
    return function.rpartition("/")[2]


def api_call(call: Record) -> list[Phrase]:
    """What was asked, where, and what came of it."""
    name = " ".join(filter(None, (call["service"], call["operation"] or call["method"]))) or call["plugin"]
    attempt = f", attempt {call['attempt']}" if (call["attempt"] or 1) > 1 else ""
    code: list[Phrase] = [" ", Quoted(call["error_code"])] if call["error_code"] else []
    result = f"got status {call['status_code']}" if call["status_code"] else _NO_STATUS[call["outcome"]]
    return [Quoted(name), f" at line {call['line_no']}{attempt}, which {result}", *code]


def alike(rows: Sequence[Record], *keys: str) -> list[list[Record]]:
    """Grouped by some columns, so that each kind is told once."""
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[key] for key in keys)].append(row)
    return list(groups.values())
