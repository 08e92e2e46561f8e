"""Turns text into HTML, in which whatever comes from a log stays text."""

import base64
import hashlib
import html
import re
import textwrap
from collections.abc import Iterable, Sequence
from functools import cache
from importlib.resources import files

from pipeline.present.document import Element as Block
from pipeline.present.document import Hyperlink as Url
from pipeline.present.document import Items, Paragraph, Quoted, as_text
from pipeline.present.document import Phrase as Piece
from pipeline.present.document import Title as Heading
from pipeline.present.text import inert

# JupyterLab would otherwise typeset whatever lies between two dollar signs.
ROOT_CLASSES = "etl tex2jax_ignore mathjax_ignore"

_WEB_ADDRESS = re.compile(r"https?://\S+")
_JOINT = re.compile(r"(?<=\S[./])(?=[A-Za-z_(])|(?<=\w)(?=\[)")


def escaped(text: str) -> str:
    return html.escape(inert(text))


def name(text: str) -> str:
    """An address or a function, which may wrap where its parts join."""
    return _JOINT.sub("<wbr>", escaped(text))


def prose(text: str) -> str:
    """Our own wording, with code between backticks."""
    return re.sub(r"`([^`]+)`", r"<code>\1</code>", escaped(text))


def anchor(content: str, address: str | None) -> str:
    return f'<a href="{escaped(address)}">{content}</a>' if address else content


def web_link(address: str) -> str:
    if not _WEB_ADDRESS.fullmatch(address):
        return name(address)
    label = name(address.partition("://")[2])
    return f'<a href="{escaped(address)}" target="_blank" rel="noopener noreferrer">{label}</a>'


def sentences(blocks: Iterable[Block]) -> str:
    """What a command would print."""
    return "".join(map(_block, blocks))


def _block(block: Block) -> str:
    match block:
        case Heading(pieces):
            return f'<p class="headline">{_line(pieces)}</p>'
        case Paragraph(pieces):
            return f"<p>{_line(pieces)}</p>"
        case Items(items):
            return f"<ul>{''.join(f'<li>{_line(item)}</li>' for item in items)}</ul>"
    return f"<pre>{escaped(textwrap.dedent(as_text([block])))}</pre>"


def _line(pieces: Sequence[Piece]) -> str:
    return "".join(map(_piece, pieces))


def _piece(piece: Piece) -> str:
    match piece:
        case Quoted(text):
            return f"<code>{name(text)}</code>"
        case Url(address):
            return web_link(address)
    return prose(piece)


@cache
def asset(file: str) -> str:
    return (files("pipeline.charts") / "assets" / file).read_text("utf-8")


def embedded(content: str) -> str:
    """For a notebook, whose colours it takes."""
    return f'<style>{asset("panels.css")}</style><div class="{ROOT_CLASSES}">{content}</div>'


def web_page(title: str, content: str, start: str, may_ask: str = "'none'") -> str:
    """A whole page. `start` is the call into pages.js that brings it to life."""
    script = asset("pages.js") + start
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    # The browser itself then refuses any script but ours, and any request but to `may_ask`.
    policy = f"default-src 'none'; connect-src {may_ask}; img-src data:; style-src 'unsafe-inline'; script-src "
    policy += f"'sha256-{digest}'"
    return f"""<!doctype html>
<html lang="en" style="color-scheme: light dark">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{escaped(title)}</title>
</head>
<body>
{embedded(content)}
<script>{script}</script>
</body>
</html>
"""
