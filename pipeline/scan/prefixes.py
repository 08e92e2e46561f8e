"""Learns what a wrapper that is on no list puts before each line, from where Terraform's own lines begin.

    2024-03-04 05:06:07 INFO  runner#12: goroutine 7 [running]:

A landmark shows where the prefix ends. Its clocks, counters and levels may change, and its words and punctuation stay.
Once two landmarks have such a prefix, it comes off every line of that source from a little above them.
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

REACH = 200  # How many lines above its evidence a lesson holds. A chunk's last lines wait for as many more.
_LONGEST = 400
_MOST_PER_SOURCE = 32
_CLOSE_LINES = 8

_VARYING = (
    rf"(?i:{wrappers.LEVEL_WORD}|[DIWEO])",
    "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec|Mon|Tue|Wed|Thu|Fri|Sat|Sun|AM|PM)",
    "[0-9]+(?:[.,:][0-9]+)*",
    "(?:[A-Za-z]*[0-9][0-9A-Za-z]*(?:[.,:][0-9][0-9A-Za-z]*)*|[a-f]{4,})",  # An id, a duration, the time in a stamp.
)
_ZEROS = str.maketrans("123456789", "0" * 9)  # Prefixes that differ only in digits have one template.
_TOKEN = re.compile(r"[A-Za-z]*[0-9][0-9A-Za-z]*(?:[.,:][0-9][0-9A-Za-z]*)*|[A-Za-z]+|[^ \t]")
_CLASS = re.compile("|".join(f"({pattern})" for pattern in _VARYING))
_INNER = rf"(?:[^ \t][ \t]+|[{landmarks.MARKS}])(?:{landmarks.ANY}|{landmarks.HINT})"
_LANDMARK = re.compile(
    rf"(?:^|(?<=[ \t{landmarks.MARKS}]))(?:│[ \t]*)*"
    rf"(?:(?P<log>{landmarks.LOG})|(?P<traceback>{landmarks.TRACEBACK})|(?P<console>{landmarks.CONSOLE})"
    rf"|(?P<hint>{landmarks.HINT}))"
)
# In `12:00:01 │ panic: boom` the bar belongs to the prefix: Terraform never draws these lines inside a box.
_SEPARATOR = re.compile(rf"│ ?(?=[╷│╵]|{landmarks.LOG}|{landmarks.PROGRESS}|panic: |Stack trace from |!!!!!)")
# Terraform quotes other programs' output itself: behind a provisioner's name, in a block value, in an error.
_TERRAFORMS_OWN = re.compile(
    rf"\([a-z-]+\): |^ +\| |^{wrappers.QUOTED}|Error: |Warning: |unexpected data: |\\n|{PRETTY_TEXT}"
)
_MARKDOWN = re.compile(r"[ \t#*-]*$")
_ENVELOPE = re.compile(HEAD)
_RELAYED = r"[A-Za-z][A-Za-z0-9_.-]*: "


@dataclass
class _Prefix:
    lines: list[int] = field(default_factory=list)  # Of the last few landmarks behind it.
    proven_at: int = 0  # The last of those that was more than a hint.
    kinds: set[str] = field(default_factory=set)
    gap: int = _LONGEST  # The least white space between it and a landmark.


class _Lesson(NamedTuple):
    pattern: str
    first_line: int
    is_relay: bool  # It is core's own envelope, and the name of a plugin whose traceback follows.


_LESSON_COLUMNS = {"source": pl.UInt32, "pattern": pl.String, "first_line": pl.Int64, "is_relay": pl.Boolean}


class Prefixes:
    """Fed a source's chunks in order, it learns the same wherever they were cut."""

    def __init__(self) -> None:
        self._lessons: dict[int, dict[str, _Lesson]] = defaultdict(dict)  # By source, then by template.
        self._seen: dict[tuple[int, str], _Prefix] = defaultdict(_Prefix)

    @property
    def has_learned(self) -> bool:
        return any(self._lessons.values())

    def learn(self, lines: pl.DataFrame) -> None:
        """`body` is what the known wrappers leave of each line."""
        body = lines["body"]
        is_wrapped = matching(body, _INNER, among=~contains(body, rf"^[ \t]*{landmarks.ANY}"))
        found = lines.select("source", "line_no", body.str.head(2 * _LONGEST)).filter(is_wrapped)
        for source, line_no, text in found.iter_rows():
            if landmark := _LANDMARK.search(text):
                bar = _SEPARATOR.match(text, landmark.start())
                self._note(source, line_no, text[: bar.end() if bar else landmark.start()], landmark.lastgroup or "")

    def _note(self, source: int, line_no: int, text: str, kind: str) -> None:
        lessons = self._lessons[source]
        is_no_prefix = len(text.strip()) > _LONGEST or _MARKDOWN.match(text) or _TERRAFORMS_OWN.search(text)
        if is_no_prefix or len(lessons) == _MOST_PER_SOURCE or (kind == "hint" and _ENVELOPE.match(text)):
            return
        if (template := _template(text.translate(_ZEROS))) in lessons:
            return
        prefix = self._seen[source, template]
        if prefix.lines and prefix.lines[-1] >= line_no:  # Lines at a chunk's end, and masked ones, come again.
            return
        prefix.lines = [*prefix.lines[-2:], line_no]
        prefix.kinds.add(kind)
        prefix.proven_at = prefix.proven_at if kind == "hint" else line_no
        prefix.gap = min(prefix.gap, len(text) - len(text.rstrip(" \t")))
        # Two torn lines can look as if an envelope were a prefix, and three close together do not.
        envelope = _ENVELOPE.match(text)
        count, span = (3, _CLOSE_LINES) if envelope else (2, REACH)
        if (
            len(prefix.lines) >= count
            and line_no - prefix.lines[-count] <= span
            and prefix.proven_at >= prefix.lines[-count]
        ):
            name = envelope and re.fullmatch(_RELAYED + r"[ \t]*", text[envelope.end() :])
            gap = rf"(?:[ \t]{{1,{prefix.gap}}}|$)" if prefix.gap else ""
            lessons[template] = _Lesson(template + gap, line_no - REACH, bool(name) and prefix.kinds == {"traceback"})

    def cover(self, lines: pl.DataFrame) -> pl.Series:
        """Whether each line is of a source that has a prefix."""
        return lines["source"].is_in([source for source, lessons in self._lessons.items() if lessons])

    def strip(self, lines: pl.DataFrame) -> pl.DataFrame:
        """Moves the longest prefix that a line has from `body` to `prefix`."""

        def stripped(rows: pl.DataFrame) -> pl.DataFrame:
            prefixes = self._prefixes_in(rows)
            body, learned = pl.col("body"), pl.col("learned")
            rest = body.str.strip_prefix(learned)
            relayed = body.str.replace(f"({HEAD})", "${1}plugin: ")
            is_item = learned.str.strip_chars() == '"'  # Of a list of lines, as Ansible prints one.
            is_field = learned.str.contains('[=:,] ?"?$') & rest.str.starts_with('"')
            value = only(is_item | is_field, _unquoted(pl.when(is_item).then('"' + rest).otherwise(rest)))
            return wrappers.peel(
                rows.hstack(prefixes)
                .with_columns(
                    body=pl.when("is_relay").then(relayed).otherwise(pl.coalesce(value, rest, body)),
                    opening=pl.coalesce("opening", only(is_item, learned), only(is_field, learned + '"')),
                    prefix=pl.concat_str("prefix", only(~pl.col("is_relay"), learned), ignore_nulls=True),
                )
                .drop(prefixes.columns)
            )

        return patched(lines, self.cover(lines), stripped)

    def _prefixes_in(self, lines: pl.DataFrame) -> pl.DataFrame:
        """For each line, the longest `learned` prefix of its source that it starts with, and if that `is_relay`."""
        known = [(source, *lesson) for source, lessons in self._lessons.items() for lesson in lessons.values()]
        lessons = pl.DataFrame(known, _LESSON_COLUMNS, orient="row")
        lines = lines.select("source", "line_no", "body").with_row_index()
        to_try = lines.join(lessons, on="source", maintain_order="left_right").with_row_index("order")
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
    is_cores = messages.is_routine | matching(texts, f"^{landmarks.CORE_WORDS}", has_head & ~messages.is_routine)
    return matching(texts, landmarks.ANY, among=has_head & ~is_cores) | matching(texts, _INNER, among=~has_head)


@remembered
def _template(prefix: str) -> str:
    """A pattern for this prefix at any other moment. The opening quotation mark of a field is left to its value."""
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
    """The value of a field of logfmt or JSON."""
    as_json = from_json_string(text.str.extract(f"^{JSON_STRING}", 0))
    escapes = {r"\"": '"', r"\\": "\\", r"\t": "\t", r"\n": "\n", r"\x1b": "\x1b"}
    as_go = text.str.extract(r'^"(?:[^"\\]|\\.)*', 0).str.slice(1).str.replace_many(escapes)
    return pl.coalesce(as_json, as_go).str.strip_chars_end("\r\n")
