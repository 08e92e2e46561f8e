"""Gives a row of its own to each line that another line holds: in a JSON record, in a string, or torn into it."""

import polars as pl

from pipeline.scan import json_records, wrappers
from pipeline.scan.columns import matching, only, patched
from pipeline.scan.envelopes import (
    BUILT_IN_TAG,
    ENVELOPE,
    GO_STAMP,
    HCLOG_STAMP,
    HEAD,
    LEVEL,
    NO_STAMP,
    RELAY,
    heads_of,
)
from pipeline.scan.events import TornLine
from pipeline.scan.landmarks import CONSOLE, CORE_WORDS, PROVISIONER, UNSTAMPED

# Text that merely quotes other lines: provisioner output, hclog block values, a built-in plugin's own log.
_QUOTING = rf"^(?:{wrappers.QUOTED}|{PROVISIONER}| *\| |{BUILT_IN_TAG})"
# Two log lines with no line break between them: `...visit compl2024/01/02 03:04:05 [TRACE] vertex`.
_JOINED = rf"([^ \t\n][ \t]*)((?:{GO_STAMP}|{HCLOG_STAMP}) {LEVEL})"
_GOROUTINE = r"goroutine [0-9]+ \[[a-z][^\]]*\]:"
# A traceback that lost its line breaks: `panic: boom goroutine 7 [running]: main.run() main.go:41`.
_FLATTENED = rf"[^ \t][ \t]*{_GOROUTINE}|{_GOROUTINE}.*\.go:"
# A line that ends within its time or level: `2024-01-02T03:0`, `2024-01-02T03:04:05.678Z [TRA`.
_CUT = r"^(?:[0-9]{4}[-/][0-9]{2}[-/][0-9]{2}[ T][0-9:.]{0,7}|" + HCLOG_STAMP + r" \[[A-Z]*)$"
_UNSTAMPED = rf"^[ \t]*{UNSTAMPED}"

# The console on one line: as a string in another program's log (`"exit 1\nError: Cycle: a (expand)\n"`), or as a box
# whose line breaks a web page dropped (`│ Error: boom │  │ with acme_vm.a,`).
_IN_STRING = rf"\\n(?:[ │]|\\t|\\u2502|(?:\\x1b|\\033)?\[[0-9;]*m)*(?:{CONSOLE}|Error: .*\\u2575)"
_FLAT_BOX = "Error: .* │ +│ "
_JSON = f"{json_records.OPENING}|{json_records.PRETTY_TEXT}"
# A resource's argument, whose string may hold anything: `+ script = "...`, or up to 0.11 `script: "" => "...`.
_ARGUMENT = r'^[ \t]*(?:[+~-] |[0-9]+: )?[^ ]+(?: +:?= |: +"(?:[^"\\]|\\.)*" => )"'
_ESCAPES = {r"\\": "\\", r"\"": '"', r"\r": "", r"\n": "\n", r"\t": "\t", r"\x1b": "\x1b", r"\033": "\x1b"}
_ESCAPES |= {f"\\u{ord(sign):04x}": sign for sign in "╷│╵├─<>&"}

INNER_LEVEL = r"[0-9Z] \[[TDIWE]"  # The end of a time and the start of a level, within a message.
IN_INNER_LEVEL = (" [T", " [D", " [I", " [W", " [E")  # Each match holds one of these.
_FOLDED_CUE = rf'^[ \t]*\{{ ?"@|{_CUT}|{_FLATTENED}|{INNER_LEVEL}|\n'
CUE = f"{_FOLDED_CUE}|{_UNSTAMPED}|{_IN_STRING}|{_FLAT_BOX}"  # Whether a line with no head may need `unfold`.


def is_torn_into(messages: pl.Series, among: pl.Series) -> pl.Series:
    """Whether another of core's lines begins within each message. What core relays may have an envelope of its own."""
    return matching(messages, f".{ENVELOPE}{CORE_WORDS}", among & ~matching(messages, RELAY, among))


def unfold(lines: pl.DataFrame) -> pl.DataFrame:
    """Takes peeled lines, and gives each row its `head`."""
    body = pl.col("body")
    is_flat = matching(lines["body"], f"{_IN_STRING}|{_FLAT_BOX}", lines["body"].str.contains(r"\\n|│ +│"))
    is_flat &= ~matching(lines["body"], f"{HEAD}|{_JSON}|{_QUOTING}|{_ARGUMENT}", is_flat)
    lines = patched(lines, is_flat, lambda flat: wrappers.peel(_one_per_line(flat.with_columns(_unflattened(body)))))
    is_unstamped = lines["body"].str.contains(_UNSTAMPED)
    lines = patched(lines, is_unstamped, lambda bare: bare.with_columns(body=NO_STAMP + body.str.strip_chars_start()))
    heads = heads_of(lines["body"])
    is_torn = is_torn_into(lines["body"].str.strip_prefix(heads), among=heads.is_not_null())
    return patched(
        lines.with_columns(heads), is_torn | matching(lines["body"], _FOLDED_CUE, heads.is_null()), _split_up
    )


def _split_up(lines: pl.DataFrame) -> pl.DataFrame:
    """Gives a row of its own to each line of a JSON message, of a flattened trace, and of two lines torn into one."""
    is_json = lines["body"].str.contains(json_records.OPENING)
    lines = patched(patched(lines, is_json, _from_json), ~is_json & ~lines["body"].str.contains(_QUOTING), _break_up)
    lines = _one_per_line(lines)
    return lines.with_columns(heads_of(lines["body"]))


def _one_per_line(lines: pl.DataFrame) -> pl.DataFrame:
    lines = lines.with_row_index("line").with_columns(pl.col("body").str.split("\n")).explode("body")
    is_first = pl.col("line").is_first_distinct()
    return lines.with_columns(is_first=is_first & pl.col("is_first"), flaw=only(is_first, pl.col("flaw"))).drop("line")


def _unflattened(body: pl.Expr) -> pl.Expr:
    unescaped = (
        body.str.replace(r"""^([^\\]*?["'=:] ?)(Error: |╷|\\u2577)""", "${1}\n${2}")
        .str.replace(r"""(\\n|╵|\\u2575)["'][,\])} ]*$|(\\n|╵|\\u2575)["'][,\])} ]""", "${1}${2}\n╵\n")
        .str.replace_many(_ESCAPES)
    )
    return pl.when(body.str.contains(_IN_STRING)).then(unescaped).otherwise(body.str.replace_all(" +([╷│╵])", "\n${1}"))


def _from_json(lines: pl.DataFrame) -> pl.DataFrame:
    read = json_records.read(lines["body"])
    return lines.with_columns(
        read["json"],
        body=pl.coalesce(read["text"], "body"),
        opening=pl.coalesce("opening", read["opening"]),
        flaw=only(pl.lit(read["is_torn"]), pl.lit(TornLine.__name__)),
    )


def _break_up(lines: pl.DataFrame) -> pl.DataFrame:
    body = pl.col("body")
    joined = only(body.str.contains(_JOINED), body).str.replace(_JOINED, "${1}\n${2}")
    flattened = (
        only(body.str.contains(_FLATTENED), body)
        .str.replace_all(r"\\n(?:\\t)?", "\n")
        .str.replace_all(rf"[ \t]*({_GOROUTINE}|!{{5,}} [A-Z]+ CRASH !{{5,}})[ \t]*", "\n${1}\n")
        .str.replace_all(r"(\.(?:go|s):[0-9]+(?: \+0x[0-9a-f]+)?)[ \t]+([^+\n])", "${1}\n${2}")
    )
    is_torn = joined.is_not_null() | body.str.contains(_CUT)
    return lines.with_columns(body=pl.coalesce(joined, flattened, body), flaw=only(is_torn, pl.lit(TornLine.__name__)))
