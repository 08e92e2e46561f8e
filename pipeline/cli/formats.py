"""The `--format` of the commands that answer in sentences."""

import json
from collections.abc import Callable, Iterable
from enum import StrEnum
from typing import Annotated, TypeVar

import typer

from pipeline.cli.common import say, terminal_width
from pipeline.present.document import Element, as_markdown, as_text

ReplyValues = TypeVar("ReplyValues")


class ReplyFormat(StrEnum):
    TEXT = "text"
    MARKDOWN = "markdown"
    JSON = "json"


FormatOption = Annotated[
    ReplyFormat, typer.Option("--format", help="`markdown` is ready to paste, and `json` suits a bot.")
]


def reply(values: ReplyValues, document: Callable[[ReplyValues], Iterable[Element]], form: ReplyFormat) -> None:
    """Prints the values as JSON, or else the document that puts them into words."""
    if form == ReplyFormat.JSON:
        from pipeline.present.json_values import plain

        say(json.dumps(plain(values), indent=2))
    elif form == ReplyFormat.MARKDOWN:
        say(as_markdown(document(values)))
    else:
        say(as_text(document(values), terminal_width()))
