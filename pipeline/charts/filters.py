"""Which runs a chart counts."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

from duckdb import DuckDBPyConnection

from pipeline.charts.panel import Panel
from pipeline.charts.queries import Answer, Value, ask
from pipeline.grammar.provider_names import provider_name
from pipeline.present.text import counted


@dataclass(frozen=True)
class Filters:
    """Narrows a chart to a tool, a version of core, a provider (`aws`, `hashicorp/aws` or `terraform-provider-aws`),
    a span of days with both ends included, a workspace, and the runs that have all of some labels.
    """

    tool: str | None = None
    version: str | None = None
    provider: str | None = None
    since: date | None = None
    until: date | None = None
    workspace: str | None = None
    labels: Mapping[str, str] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "provider", self.provider and provider_name(self.provider))

    def ask(self, db: DuckDBPyConnection, name: str, **values: Value) -> Answer:
        """Runs a query of sql/dashboards with these filters as its `$filters`."""
        return ask(db, name, filters=vars(self) | {"labels": self._pairs or None}, **values)

    @property
    def _pairs(self) -> list[str]:
        return [f"{key}={value}" for key, value in (self.labels or {}).items()]

    @property
    def of_provider(self) -> str:
        """Goes into a sentence such as "These runs hold no warning", since other providers may well have some."""
        return f" of the provider {self.provider}" if self.provider else ""

    def __str__(self) -> str:
        named = [f"{name} {value}" for name, value in vars(self).items() if value is not None and name != "labels"]
        return ", ".join([*named, *(f"label {pair}" for pair in self._pairs)])


EVERYTHING = Filters()
EMPTY_STORE = "The store holds no runs yet. Add logs with `etl ingest PATH`."


def coverage(db: DuckDBPyConnection, filters: Filters = EVERYTHING) -> Panel:
    """How many runs the filters leave; it has no rows, and says why, when they leave none."""
    answer = filters.ask(db, "coverage")
    (row,) = answer.rows
    if not row["stored"]:
        return Panel("", note=EMPTY_STORE)
    undated = ""
    if row["undated"] and (filters.since or filters.until):
        undated = f" A date filter leaves out the store's {counted(row['undated'], 'undated run')}."
    if not row["runs"]:
        return Panel("", note=f"No run matches {filters}. Widen or clear the filters.{undated}")
    runs = counted(row["stored"], "run")
    if str(filters):
        runs = f"{row['runs']:,} of {runs} ({filters})"
    days = " to ".join(dict.fromkeys(str(row[end]) for end in ("first_day", "last_day") if row[end]))
    if days and row["dated"] < row["runs"]:
        days += f"; {row['runs'] - row['dated']:,} undated"
    return Panel("", f"{runs}{days and ', dated ' + days}.{undated}", rows=answer.rows)
