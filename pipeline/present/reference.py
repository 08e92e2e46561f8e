"""Describes the public tables and views, for `etl views` and the reference page."""

from dataclasses import dataclass

from pipeline.store import catalog, views
from pipeline.tables import TABLES


@dataclass(frozen=True)
class Relation:
    name: str
    kind: str
    summary: str  # The question that a view answers, or what one row of a table stands for.
    notes: str
    columns: list[tuple[str, str, str]]  # Name, type and meaning.


def relations() -> list[Relation]:
    db = catalog.InMemory().filled_with({})

    def types(name: str) -> dict[str, str]:
        return {row[0]: row[1] for row in db.execute(f"describe {name}").fetchall()}

    found = []
    for view in sorted(views.load(), key=lambda view: view.name):
        if view.is_internal:
            continue
        if f"create macro {view.name}(" in view.sql:
            found.append(Relation(view.name, "macro", view.question, view.grain, []))
        else:
            columns = [(name, kind, view.meaning(name)) for name, kind in types(view.name).items()]
            found.append(Relation(view.name, "view", view.question, view.grain, columns))
    for table in TABLES.values():
        if not table.is_internal:
            kinds = types(table.name)
            columns = [(c.name, kinds[c.name], c.meaning + _one_of(c.values)) for c in table.columns]
            key = f"Key: {', '.join(f'`{name}`' for name in table.key)}."
            found.append(Relation(table.name, "table", f"One row per {table.grain}.", key, columns))
    return found


def _one_of(values: tuple[str, ...]) -> str:
    return f" One of {', '.join(f'`{value}`' for value in values)}." if values else ""
