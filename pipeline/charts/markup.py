"""Turns text into HTML elements. htpy escapes every string that it is given, so text from a log stays text."""

import base64
import hashlib
import re
import textwrap
from collections.abc import Iterable, Sequence
from functools import cache
from importlib.resources import files

import htpy as h
from htpy import Node
from markupsafe import Markup

from pipeline.present.document import Element, Grid, Hyperlink, Items, Paragraph, Phrase, Quoted, Title, as_text
from pipeline.present.text import inert

# JupyterLab would otherwise typeset whatever lies between two dollar signs.
ROOT_CLASSES = "etl tex2jax_ignore mathjax_ignore"

_WEB_ADDRESS = re.compile(r"https?://\S+")
_JOINT = re.compile(r"(?<=\S[./])(?=[A-Za-z_(])|(?<=\w)(?=\[)")


def rendered(content: Node) -> str:
    """The HTML, with control characters spelled out."""
    return inert(str(h.fragment[content]))


def name(text: str) -> Node:
    """Lets a long name wrap after `.` or `/` and before `[`, as in `module.net.aws_subnet.private[0]`."""
    first, *rest = _JOINT.split(text)
    return [first, *([h.wbr, part] for part in rest)]


def prose(text: str) -> Node:
    """Shows what stands between backticks as code. It is meant for the tool's own sentences, not for log text."""
    return [h.code[part] if n % 2 else part for n, part in enumerate(re.split(r"`([^`]+)`", text))]


def anchor(content: Node, address: str | None) -> Node:
    return h.a(href=address)[content] if address else content


def web_link(address: str) -> Node:
    if not _WEB_ADDRESS.fullmatch(address):
        return name(address)
    return h.a(href=address, target="_blank", rel="noopener noreferrer")[name(address.partition("://")[2])]


def sentences(blocks: Iterable[Element]) -> Node:
    """The HTML for a command's reply, such as that of `etl show`."""
    return [_block(block) for block in blocks]


def _block(block: Element) -> Node:
    match block:
        case Title(pieces, level):
            return h.p(class_=["headline", {"minor": level > 1}])[_line(pieces)]
        case Paragraph(pieces):
            return h.p[_line(pieces)]
        case Items(items):
            return h.ul[[h.li[_line(item)] for item in items]]
        case Grid(header, rows, right, needs_header):
            lines = [
                h.tr[[h.td(class_={"number": n in right})[_piece(cell)] for n, cell in enumerate(row)]] for row in rows
            ]
            head = h.thead[h.tr[[h.th[title] for title in header]]] if needs_header else None
            return h.table(".compact")[head, h.tbody[lines]]
    return h.pre[textwrap.dedent(as_text([block]))]


def _line(pieces: Sequence[Phrase]) -> Node:
    return [_piece(piece) for piece in pieces]


def _piece(piece: Phrase) -> Node:
    match piece:
        case Quoted(text):
            return h.code[name(text)]
        case Hyperlink(address):
            return web_link(address)
    return prose(piece)


@cache
def asset(file: str) -> str:
    return (files("pipeline.charts") / "assets" / file).read_text("utf-8")


def embedded(content: Node) -> Node:
    """The content with its style sheet. In a notebook, the styles take their colours from JupyterLab's theme."""
    return [h.style[Markup(asset("panels.css"))], h.div(class_=ROOT_CLASSES)[content]]


def web_page(title: str, content: Node, start: str, may_ask: str = "'none'") -> str:
    """A whole HTML document.

    `start` is the call to pages.js that runs on loading, such as `startReport();`. `may_ask` is the `connect-src` of
    the content security policy: where the script may send requests.
    """
    script = asset("pages.js") + start
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    # With this policy the browser runs no script but ours, even if log text were ever to escape into the HTML.
    policy = f"default-src 'none'; connect-src {may_ask}; img-src data:; style-src 'unsafe-inline'; script-src "
    policy += f"'sha256-{digest}'"
    head = h.head[
        h.meta(charset="utf-8"),
        h.meta(http_equiv="Content-Security-Policy", content=policy),
        h.meta(name="viewport", content="width=device-width, initial-scale=1"),
        h.link(rel="icon", href="data:,"),
        h.title[title],
    ]
    body = h.body[embedded(content), h.script[Markup(script)]]
    return rendered(h.html(lang="en", style="color-scheme: light dark")[head, body]) + "\n"
