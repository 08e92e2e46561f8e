"""The views in sql/, with the comments that describe them."""

import re
from dataclasses import dataclass
from functools import cache
from graphlib import TopologicalSorter

from pipeline.settings import SQL

_REFERENCE = re.compile(r"internal\.\w+|(?:(?<=from )|(?<=join ))\w+")


def literal(text: str) -> str:
    """The text as an SQL string, where a parameter cannot stand."""
    return "'" + text.replace("'", "''") + "'"


@dataclass(frozen=True)
class View:
    name: str  # With its schema, if internal.
    sql: str

    @property
    def is_internal(self) -> bool:
        return self.name.startswith("internal.")

    @property
    def question(self) -> str:
        return self._header[0]

    @property
    def grain(self) -> str:
        """What one row is."""
        return " ".join(self._header[1:])

    @property
    def _header(self) -> list[str]:
        return [line.removeprefix("-- ") for line in self.sql.partition("\ncreate ")[0].splitlines()]

    def meaning(self, column: str) -> str:
        """The comment on the last line that ends in the column's name."""
        comments = re.findall(rf"\b{column},? +-- (.*)", self.sql)
        return comments[-1] if comments else ""


@cache
def load() -> list[View]:
    """Each view or macro after those that it uses."""
    views = {}
    for file in (*sorted(SQL.glob("*.sql")), *sorted(SQL.glob("internal/*.sql"))):
        name = ".".join(file.relative_to(SQL).with_suffix("").parts)
        views[name] = View(name, file.read_text("utf-8"))
    uses = {
        name: [used for used in _REFERENCE.findall(re.sub("--.*", "", view.sql)) if used in views and used != name]
        for name, view in views.items()
    }
    return [views[name] for name in TopologicalSorter(uses).static_order()]
