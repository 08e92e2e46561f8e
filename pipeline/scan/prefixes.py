"""Learns the prefix that an unknown wrapper puts before each line, from where Terraform's own lines begin.

    2024-03-04 05:06:07 INFO  runner#12: goroutine 7 [running]:
    |------------- prefix --------------|------ landmark ------|

A landmark (see landmarks.py) shows where the prefix ends. The prefix is turned into a template, in which times,
counters and levels may vary, and words and punctuation stay. Once two landmarks stand behind one template, it is taken
off every line of that source, from `REACH` lines above them on.
"""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import polars as pl

from pipeline.grammar.caching import remembered
from pipeline.scan import landmarks, wrappers
from pipeline.scan.columns import JSON_STRING, from_json_string, matching, only, patched
from pipeline.scan.distinct import Messages
from pipeline.scan.envelopes import HEAD
from pipeline.scan.json_records import PRETTY_TEXT
from pipeline.scan.long_patterns import contains

REACH = 200  # A prefix also comes off this many lines above those that showed it. So a chunk's last 200 lines wait.
_LONGEST = 400  # Characters in a prefix.
_MOST_PER_SOURCE = 32
_CLOSE_LINES = 8

# The parts of a prefix that may differ from line to line: a level, a month or a day, a number, and an id.
_VARYING = (
    rf"(?i:{wrappers.LEVEL_WORD}|[DIWEO])",
    "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec|Mon|Tue|Wed|Thu|Fri|Sat|Sun|AM|PM)",
    "[0-9]+(?:[.,:][0-9]+)*",
    "(?:[A-Za-z]*[0-9][0-9A-Za-z]*(?:[.,:][0-9][0-9A-Za-z]*)*|[a-f]{4,})",  # An id, a duration, the time in a stamp.
)
_ZEROS = str.maketrans("123456789", "0" * 9)  # Prefixes that differ only in digits have one template.
_TOKEN = re.compile(r"[A-Za-z]*[0-9][0-9A-Za-z]*(?:[.,:][0-9][0-9A-Za-z]*)*|[A-Za-z]+|[^ \t]")
_CLASS = re.compile("|".join(f"({pattern})" for pattern in _VARYING))
# A landmark that does not begin its line: `runner#12: panic: boom`.
_INNER = rf"(?:[^ \t][ \t]+|[{landmarks.MARKS}])(?:{landmarks.ANY}|{landmarks.HINT})"
# The group that matches is the kind of landmark. A `hint` is just `Error: `, which any program may print.
_LANDMARK = re.compile(
    rf"(?:^|(?<=[ \t{landmarks.MARKS}]))(?:│[ \t]*)*"
    rf"(?:(?P<log>{landmarks.LOG})|(?P<traceback>{landmarks.TRACEBACK})|(?P<console>{landmarks.CONSOLE})"
    rf"|(?P<hint>{landmarks.HINT}))"
)
# In `12:00:01 │ panic: boom` the bar belongs to the prefix: Terraform never draws these lines inside a box.
_SEPARATOR = re.compile(rf"│ ?(?=[╷│╵]|{landmarks.LOG}|{landmarks.PROGRESS}|panic: |Stack trace from |!!!!!)")
# Text before a landmark that is no prefix, since Terraform is quoting another program's output there:
# `acme_vm.a (local-exec): panic: boom`, `  | Error: boom` in a field's value, or `Error: running hook: panic: boom`.
_TERRAFORMS_OWN = re.compile(
    rf"\([a-z-]+\): |^ +\| |^{wrappers.QUOTED}|Error: |Warning: |unexpected data: |\\n|{PRETTY_TEXT}"
)
_MARKDOWN = re.compile(r"[ \t#*-]*$")  # `- Error: boom` is an item of a reporter's list.
_ENVELOPE = re.compile(HEAD)
_RELAYED = r"[A-Za-z][A-Za-z0-9_.-]*: "  # A plugin's name, as in `2015/01/02 03:04:05 my-plugin: panic: boom`.


@dataclass
class _Candidate:
    """What has been seen so far of a template that may be a prefix."""

    lines: list[int] = field(default_factory=list)  # The lines of the last three landmarks behind it.
    proven_at: int = 0  # The last line at which it stood before a real landmark, and not just before `Error: `.
    kinds: set[str] = field(default_factory=set)  # The groups of _LANDMARK that it has stood before.
    gap: int = _LONGEST  # The least white space between it and a landmark. Any more is the line's own indent.


class _Learned(NamedTuple):
    pattern: str
    first_line: int
    is_relay: bool  # It is no wrapper's: it is Terraform's own time, and the name of a plugin whose traceback follows.


_LEARNED_COLUMNS = {"source": pl.UInt32, "pattern": pl.String, "first_line": pl.Int64, "is_relay": pl.Boolean}


class Prefixes:
    """Give it a source's chunks in order. What it learns does not depend on where they were cut."""

    def __init__(self) -> None:
        self._learned: dict[int, dict[str, _Learned]] = defaultdict(dict)  # By source, then by template.
        self._candidates: dict[tuple[int, str], _Candidate] = defaultdict(_Candidate)

    @property
    def has_learned(self) -> bool:
        return any(self._learned.values())

    def learn(self, lines: pl.DataFrame) -> None:
        """Looks for landmarks in `body`, which is each line without the prefixes that wrappers.py knows."""
        body = lines["body"]
        is_wrapped = matching(body, _INNER, among=~contains(body, rf"^[ \t]*{landmarks.ANY}"))
        found = lines.select("source", "line_no", body.str.head(2 * _LONGEST)).filter(is_wrapped)
        for source, line_no, text in found.iter_rows():
            if landmark := _LANDMARK.search(text):
                bar = _SEPARATOR.match(text, landmark.start())
                self._note_landmark(
                    source, line_no, text[: bar.end() if bar else landmark.start()], landmark.lastgroup or ""
                )

    def _note_landmark(self, source: int, line_no: int, text: str, kind: str) -> None:
        """`text` stands before a landmark of this kind. It is learned once it has done so often enough."""
        templates = self._learned[source]
        is_no_prefix = len(text.strip()) > _LONGEST or _MARKDOWN.match(text) or _TERRAFORMS_OWN.search(text)
        if is_no_prefix or len(templates) == _MOST_PER_SOURCE or (kind == "hint" and _ENVELOPE.match(text)):
            return
        if (template := _template(text.translate(_ZEROS))) in templates:
            return
        prefix = self._candidates[source, template]
        if prefix.lines and prefix.lines[-1] >= line_no:  # A chunk's last lines, and masked ones, are read twice.
            return
        prefix.lines = [*prefix.lines[-2:], line_no]
        prefix.kinds.add(kind)
        prefix.proven_at = prefix.proven_at if kind == "hint" else line_no
        prefix.gap = min(prefix.gap, len(text) - len(text.rstrip(" \t")))
        # Two log lines that ran together look like a prefix and a landmark. That may happen twice by chance, so a
        # prefix that starts with a time and level needs three lines, close together.
        envelope = _ENVELOPE.match(text)
        count, span = (3, _CLOSE_LINES) if envelope else (2, REACH)
        if (
            len(prefix.lines) >= count
            and line_no - prefix.lines[-count] <= span
            and prefix.proven_at >= prefix.lines[-count]
        ):
            name = envelope and re.fullmatch(_RELAYED + r"[ \t]*", text[envelope.end() :])
            gap = rf"(?:[ \t]{{1,{prefix.gap}}}|$)" if prefix.gap else ""
            templates[template] = _Learned(
                template + gap, line_no - REACH, bool(name) and prefix.kinds == {"traceback"}
            )

    def has_prefix(self, lines: pl.DataFrame) -> pl.Series:
        """Whether each line is of a source that has a prefix."""
        return lines["source"].is_in([source for source, templates in self._learned.items() if templates])

    def strip(self, lines: pl.DataFrame) -> pl.DataFrame:
        """Moves the longest prefix that a line has from `body` to `prefix`."""

        def stripped(rows: pl.DataFrame) -> pl.DataFrame:
            prefixes = self._prefixes_in(rows)
            body, learned = pl.col("body"), pl.col("learned")
            rest = body.str.strip_prefix(learned)
            relayed = body.str.replace(f"({HEAD})", "${1}plugin: ")
            is_item = learned.str.strip_chars() == '"'  # Ansible prints lines as a list: `    "Error: boom",`.
            # The line is a quoted value: `level=info msg="Error: boom"`.
            is_field = learned.str.contains('[=:,] ?"?$') & rest.str.starts_with('"')
            value = only(is_item | is_field, _unquoted(pl.when(is_item).then('"' + rest).otherwise(rest)))
            rows = rows.hstack(prefixes).with_columns(
                body=pl.when("is_relay").then(relayed).otherwise(pl.coalesce(value, rest, body)),
                opening=pl.coalesce("opening", only(is_item, learned), only(is_field, learned + '"')),
                prefix=pl.concat_str("prefix", only(~pl.col("is_relay"), learned), ignore_nulls=True),
            )
            # A known wrapper may stand behind the learned one. A line without it has been peeled already, and a second
            # peeling would make its reading depend on whether the source's prefix is known yet.
            return patched(rows.drop(prefixes.columns), prefixes["learned"].is_not_null(), wrappers.peel)

        return patched(lines, self.has_prefix(lines), stripped)

    def _prefixes_in(self, lines: pl.DataFrame) -> pl.DataFrame:
        """For each line, the longest `learned` prefix of its source that it starts with, and if that `is_relay`."""
        known = [(source, *learned) for source, templates in self._learned.items() for learned in templates.values()]
        templates = pl.DataFrame(known, _LEARNED_COLUMNS, orient="row")
        lines = lines.select("source", "line_no", "body").with_row_index()
        to_try = lines.join(templates, on="source", maintain_order="left_right").with_row_index("order")
        tried = pl.concat(
            rows.with_columns(learned=rows["body"].str.extract(str(pattern), 0))
            for (pattern,), rows in to_try.partition_by("pattern", as_dict=True).items()
        )
        longest = (
            tried.filter(pl.col("line_no") >= pl.col("first_line"), pl.col("learned") != "")
            .sort(pl.col("learned").str.len_bytes(), "order", descending=[True, False])
            .unique("index", keep="first")
        )
        found = lines.select("index").join(longest, on="index", how="left", maintain_order="left")
        return found.select("learned", pl.col("is_relay").fill_null(False))


def may_be_wrapped(messages: Messages) -> pl.Series:
    """Whether each message has a landmark that does not begin its line."""
    texts, has_head = messages.texts, messages.has_head
    starts_as_core_does = messages.is_routine | matching(
        texts, f"^{landmarks.CORE_WORDS}", has_head & ~messages.is_routine
    )
    return matching(texts, landmarks.ANY, among=has_head & ~starts_as_core_does) | matching(
        texts, _INNER, among=~has_head
    )


@remembered
def _template(prefix: str) -> str:
    """A pattern for this prefix on any line. In `msg="`, the quotation mark is left out, as it belongs to the value."""
    tokens = _TOKEN.findall(re.sub(r'(?<=[=:,])( ?)"[ \t]*$', r"\1", prefix))
    classes = (_CLASS.fullmatch(token) for token in tokens)
    parts = [
        _VARYING[(known.lastindex or 1) - 1] if known else re.escape(token)
        for token, known in zip(tokens, classes, strict=True)
    ]
    if len(parts) > 2 and tokens[-1] == "=":  # logfmt leaves out a field that is empty.
        parts[-2:] = [f"(?:{parts[-2]}=|$)"]
    return r"^[ \t]*" + r"[ \t]*".join(parts)


def _unquoted(text: pl.Expr) -> pl.Expr:
    """The text of a string in JSON's or Go's quoting, which starts the expression."""
    as_json = from_json_string(text.str.extract(f"^{JSON_STRING}", 0))
    escapes = {r"\"": '"', r"\\": "\\", r"\t": "\t", r"\n": "\n", r"\x1b": "\x1b"}
    as_go = text.str.extract(r'^"(?:[^"\\]|\\.)*', 0).str.slice(1).str.replace_many(escapes)
    return pl.coalesce(as_json, as_go).str.strip_chars_end("\r\n")
