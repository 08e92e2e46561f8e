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
    options: Mapping[str, str]  # Each value's label.
    default: str = ""

    def element(self, chosen: str) -> Node:
        """A choice that only the address makes is offered too, so that the menu never hides what holds."""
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
        # A year that is half typed is below the minimum, and so is not sent.
        limits = {"date": {"min": "1970-01-01", "max": "9999-12-31"}, "number": {"min": "1"}}.get(self.kind, {})
        list_id = f"list-{self.name}" if self.suggestions else None
        box = h.input(limits, type=self.kind, name=self.name, value=typed, placeholder=self.hint, list=list_id)
        suggested = list_id and h.datalist(id=list_id)[[h.option(value=value) for value in self.suggestions]]
        return [h.label[self.label, " ", box], suggested]


Control = Menu | Box
