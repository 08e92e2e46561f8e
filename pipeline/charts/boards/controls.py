"""The fields of a page's forms."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import htpy as h
from htpy import Node


@dataclass(frozen=True)
class Menu:
    label: str
    name: str
    options: Mapping[str, str]  # From the value in the URL to the text shown.
    default: str = ""

    def element(self, chosen: str) -> Node:
        """A value from the URL that is not among the options is added, so that the menu shows the filter in force."""
        chosen = chosen or self.default
        options = [
            h.option(value=value, selected=value == chosen)[label]
            for value, label in {**self.options, chosen: self.options.get(chosen, chosen)}.items()
        ]
        return h.label[self.label, " ", h.select(name=self.name, aria_label=self.label)[options]]


def any_of(label: str, name: str, values: Iterable[str] | None) -> Menu:
    return Menu(label, name, {"": "all"} | {value: value for value in values or ()})


@dataclass(frozen=True)
class Box:
    label: str
    name: str
    kind: Literal["search", "date", "number"] = "search"
    hint: str = ""
    suggestions: Sequence[str] = ()

    def element(self, typed: str) -> Node:
        # While 2024 is being typed, the browser reports the years 2, 20 and 202. The minimum keeps those out.
        limits = {"date": {"min": "1970-01-01", "max": "9999-12-31"}, "number": {"min": "1"}}.get(self.kind, {})
        list_id = f"list-{self.name}" if self.suggestions else None
        box = h.input(limits, type=self.kind, name=self.name, value=typed, placeholder=self.hint, list=list_id)
        suggested = list_id and h.datalist(id=list_id)[[h.option(value=value) for value in self.suggestions]]
        return [h.label[self.label, " ", box], suggested]
