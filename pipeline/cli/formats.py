"""The `--format` of the commands that answer in sentences."""

import json
from collections.abc import Callable, Iterable
from typing import Annotated, Literal, TypeVar

import typer

from pipeline.cli.common import say, terminal_width
from pipeline.present.document import Element, as_markdown, as_text

ReplyValues = TypeVar("ReplyValues")
ReplyFormat = Literal["text", "markdown", "json"]
FormatOption = Annotated[
    ReplyFormat, typer.Option("--format", help="`markdown` is ready to paste, and `json` suits a bot.")
]


def reply(values: ReplyValues, document: Callable[[ReplyValues], Iterable[Element]], form: ReplyFormat) -> None:
    """Prints the values as JSON, or else the document that puts them into words."""
    if form == "json":
        from pipeline.present.json_values import plain

        say(json.dumps(plain(values), indent=2))
    elif form == "markdown":
        say(as_markdown(document(values)))
    else:
        say(as_text(document(values), terminal_width()))
