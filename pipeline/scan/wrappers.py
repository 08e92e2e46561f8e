"""Peels off what terminals, CI systems, Terragrunt and Markdown put around Terraform's lines."""

import re
from dataclasses import dataclass

import polars as pl

from pipeline.scan.columns import DATE, JSON_STRING, TIME, from_json_string, matching, once_per_streak, only, patched
from pipeline.scan.envelopes import ENVELOPE, NO_STAMP
from pipeline.scan.long_patterns import contains

# A colour code. Some viewers save its escape byte as a visible sign, or drop it, which leaves `[31m`. But
# `[31m20s elapsed]` is a duration: the one group matches that, so that it can be put back.
COLOUR = (
    r"(?:\x1b|␛|\^\[|\\u001b)\[[0-9;?]*[A-Za-z]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)"
    r"|(\[[0-9]+m[0-9.]+s[ \]])|\ufffd?\[[0-9]{1,2}(?:;[0-9]+)*m"
)
_TIME_OF_DAY = rf"{TIME}(?:[.,][0-9]+)?"
_STAMP = rf"{DATE.replace('}-', '}[-/]')}[T ]{_TIME_OF_DAY}(?:Z|[+-][0-9]{{2}}:?[0-9]{{2}})?"


def without_colours(text: str) -> str:
    return re.sub(COLOUR, r"\1", text)


@dataclass(frozen=True)
class Wrapper:
    name: str
    pattern: str
    sample: str  # `LINE`, wrapped.
    replacement: str = ""


_LINE = f"(?:Error: |panic: |{ENVELOPE})"  # A line that a reporter may put in bold or in quotation marks.

# These may sit anywhere in a line.
MARKUP = (
    Wrapper("colour", COLOUR, "\x1b[1mLINE\x1b[0m", "${1}"),
    Wrapper("byte order mark", "\ufeff", "\ufeffLINE"),
    Wrapper("no-break space", "\u00a0", "\u00a0> LINE", " "),
    # GitHub Actions' viewer links any digits that equal the line's number, even inside `+0x12a`.
    Wrapper("link", r"\[([0-9a-f]+)\]\(https?://[^) ]*\)", "LINE[12](https://example.com/runs/1#step:4:12)", "${1}"),
    Wrapper("gist cell", r"^([^|]*)\| ?(.*?) ?\| \|[ \t]*$", "| LINE | |", "${1}${2}"),
    Wrapper("closing backticks", r"([^` \t>][ \t]*)`{3,}[ \t]*$|</(?:code|pre)>[ \t]*$", "LINE```", "${1}"),
    Wrapper("closing backtick", r"^([ \t>]*`?[^`]+)`[ \t]*$", "`LINE`", "${1}"),
    Wrapper("line number", "^[0-9]{1,6}([╷│╵])", "104│ LINE", "${1}"),  # As copied from GitLab's viewer.
    Wrapper("emphasis", rf"^[ \t]*[*_]{{1,3}}({_LINE}.*?)[*_]*[ \t]*$", "**LINE**", "${1}"),
    Wrapper("curly quotes", "[“”]", "“LINE”", '"'),  # Forums and word processors put them in.
    Wrapper("quotation marks", rf'^[ \t]*"({_LINE}.*)"[ \t]*$', '"LINE"', "${1}"),
)
# A line that does not match this has none of MARKUP.
MARKUP_CUE = (
    r"\x1b|␛|\^\[\[|\\u001b|\[[01]m|\[3[0-9]m|\ufeff|\u00a0|\]\(http|\| \||`|</(?:code|pre)>"
    rf'|^[0-9]+[╷│╵]|[“”]|^[ \t]*[*_"]+{_LINE}'
)
# The markup that a line may have even if it starts with a proper time and level.
INNER_MARKUP_CUE = r"\x1b|\u00a0|\]\(http|`$|</(?:code|pre)>"
IN_INNER_MARKUP = ("\x1b", "\u00a0", "](http", "`", "</code>", "</pre>")  # Each match holds one of these.

_TERRAGRUNT = rf"{TIME}\.[0-9]{{3}} (?:STDOUT|STDERR|TRACE|DEBUG|INFO|WARN|ERROR) +"
_PROGRAM = r"(?:terraform|tofu)[0-9._-]*(?:\.exe)?: ?"
# `[vpc]`, `[/live/vpc]` or `[C:\live\vpc]`, but not a level such as `[DEBUG]`.
FOLDER = r"\[(?:[a-z0-9._-][^\]= ]*|[A-Z][^\]= ]*[/\\][^\]= ]*|(?:/|[A-Z]:[/\\])[^\]]*)\]"
# The bar of a diagnostic's box. Windows may read it in the wrong code page, and an ASCII console shows `???`.
_BAR = r"(?:│|¦|â”‚|â\x94\x82|Γöé|Ôöé|(?:\?{1,3}|\ufffd{1,3})(?: |$))"
LEVEL_WORD = "trace|debug|verbose|info|notice|warn|warning|error|fatal|dbg|inf|wrn|err|erro|debu|out|stdout|stderr"
SERVICE = r"[A-Za-z0-9][A-Za-z0-9_.-]* +\|"  # `terraform-1  |`

# These start a line. It may have several of them, in any order.
PREFIXES = (
    Wrapper(
        "gh run view --log",
        rf"[^\t]+\t[^\t]+\t{DATE}T{TIME}\.[0-9]+Z ?",
        "job\tstep\t2024-01-02T03:04:05.1234567Z LINE",
    ),
    Wrapper(
        "the same with its tabs lost",
        rf"[A-Za-z][^:\t]* {DATE}T{TIME}\.[0-9]{{7}}Z ?",
        "job  step 2024-01-02T03:04:05.1234567Z LINE",
    ),
    Wrapper(
        "Terratest",
        rf"Test[^ ]* {DATE}T{TIME}[^ ]* [a-z_]+\.go:[0-9]+: ?",
        "TestVpc 2024-01-02T03:04:05Z logger.go:66: LINE",
    ),
    Wrapper("GitLab", rf"{DATE}T{TIME}\.[0-9]{{6}}Z [0-9a-f]{{2}}[OE][+ ]?", "2024-01-02T03:04:05.123456Z 01O LINE"),
    Wrapper("GitLab section", r"section_(?:start|end):[0-9]+:[a-z_]+", "section_start:1700000000:step_scriptLINE"),
    Wrapper("GitHub Actions, Azure", rf"{DATE}T{TIME}(?:\.[0-9]{{7,9}})?Z ?", "2024-01-02T03:04:05.1234567Z LINE"),
    Wrapper("workflow command", r"##\[[a-z]+\]", "##[error]LINE"),
    Wrapper("Jenkins pipeline", rf"\[(?:{DATE}[T ])?{TIME}(?:\.[0-9]+)?Z?\] ?", "[2024-01-02T03:04:05.123Z] LINE"),
    Wrapper("Terragrunt", rf"{_TERRAGRUNT}(?:\[[^\]]+\] ?)?(?:{_PROGRAM})?", "03:04:05.678 STDOUT [vpc] tofu: LINE"),
    Wrapper("time on a line of its own", rf"{_STAMP}(?: [A-Z]{{2,5}})?$", "2024-01-02 03:04:05.678 CET\nLINE"),
    Wrapper("Jenkins", rf"(?:{DATE} )?{TIME}(?: |$)", "03:04:05 LINE"),
    Wrapper("older Terragrunt", rf"{FOLDER}(?: |$)", "[/live/vpc] LINE"),
    Wrapper("docker compose", rf"{SERVICE}(?: |$)", "terraform-1  | LINE"),
    Wrapper("docker build", r"#[0-9]+ [0-9]+\.[0-9]+ ", "#12 0.345 LINE"),
    Wrapper("go test", r"[A-Za-z0-9_]+_test\.go:[0-9]+: ", "    widget_test.go:31: LINE"),
    Wrapper("terminal's echo", r"\^[C\\]", "^\\LINE"),
    Wrapper("quote", r"> ?", "> LINE"),
    Wrapper("fence", r"`{3,}(?:[a-z-]*$)?|`|<(?:pre|code)>", "```LINE"),
    Wrapper("diagnostic box", rf"{_BAR} ?", "│ LINE"),
)
_PREFIX = r"^(?:[ \t]*(?:" + "|".join(wrapper.pattern for wrapper in PREFIXES) + "))+"
# `time=2024-01-02T03:04:05Z level=stdout prefix=vpc tf-path=tofu msg=LINE`, or the same as JSON.
_TERRAGRUNT_FIELDS = r'^[ \t]*(?:time=[^ ]+ level=|\{"(?:time|level|msg|prefix|working-dir|tf-path)": ?")'


QUOTED = "┆ "  # Kept in front of a line that must not be taken for Terraform's own.
_CRASH_WORDS = r"^[ \t]*(?:panic: |fatal error: |Stack trace from|!!!!!|Error: The [^ ]+ plugin crashed)"
PREFIX_CUE = f"{_PREFIX}|{_TERRAGRUNT_FIELDS}"


def peel(lines: pl.DataFrame) -> pl.DataFrame:
    """Makes `body` the line as Terraform wrote it. What stood before it joins `prefix`, and may set `is_boxed`."""
    lines = patched(lines, contains(lines["body"], MARKUP_CUE), _without_markup)
    lines = _without_prefixes(lines)
    has_fields = matching(lines["body"], _TERRAGRUNT_FIELDS, among=lines["body"].str.contains("tf-path", literal=True))
    return patched(lines, has_fields, _terragrunt_fields)


def with_stamps(lines: pl.DataFrame) -> pl.DataFrame:
    """Sets `stamp` to the first time in each prefix. A time of day with no date counts from 1970."""
    prefix = pl.col("prefix")
    stamp = pl.coalesce(prefix.str.extract(_STAMP, 0), "1970-01-01T" + prefix.str.extract(_TIME_OF_DAY, 0))
    return lines.with_columns(once_per_streak(lines["prefix"], stamp.str.replace(",", ".").alias("stamp")))


def _without_markup(lines: pl.DataFrame) -> pl.DataFrame:
    # Nearly all markup is plain colour codes, and this spares their lines the other patterns.
    lines = lines.with_columns(lines["body"].str.replace_all(r"\x1b\[[0-9;]*m", ""))
    return patched(lines, contains(lines["body"], MARKUP_CUE), _without_any_markup)


def _without_any_markup(lines: pl.DataFrame) -> pl.DataFrame:
    body = lines["body"]
    for wrapper in MARKUP:
        body = body.str.replace_all(wrapper.pattern, wrapper.replacement)
    return lines.with_columns(body)


def _without_prefixes(lines: pl.DataFrame) -> pl.DataFrame:
    prefixes = lines["body"].str.extract(_PREFIX, 0)
    if prefixes.null_count() == lines.height:
        return lines
    prefix = pl.col("body")
    envelope = pl.format(NO_STAMP + "[{}] ", prefix.str.extract(_TERRAGRUNT, 0).str.slice(13).str.strip_chars())
    read = once_per_streak(prefixes, envelope.alias("envelope"), prefix.str.count_matches(_BAR).alias("boxes"))
    body = lines["body"].str.strip_prefix(prefixes.fill_null("")).alias("body")
    # From 0.67 Terragrunt puts its own time and level in place of a log record's.
    restored = only(pl.lit(body.str.starts_with("TF_LOG: ")), pl.lit(read["envelope"] + body.str.slice(8)))
    # A crash inside a diagnostic's box, or another box, is some command's output that the diagnostic quotes.
    is_quoted = (read["boxes"] > 1) | matching(body, _CRASH_WORDS, among=(read["boxes"] == 1).fill_null(False))
    quoted = only(pl.lit(is_quoted), pl.lit(QUOTED + body))
    return lines.with_columns(
        body=pl.coalesce(restored, quoted, body),
        prefix=pl.coalesce(pl.col("prefix") + prefixes, "prefix", prefixes),
        is_boxed=pl.col("is_boxed")
        | ((read["boxes"] > 0) & ~body.str.ends_with("│")).fill_null(False),  # `│ a │ b │` is a table's row.
    )


def _terragrunt_fields(lines: pl.DataFrame) -> pl.DataFrame:
    """Terragrunt's key=value and JSON formats, where Terraform's line is the field `msg`."""
    body = pl.col("body")

    def field(key: str, bare: str = '[^ "]*') -> pl.Expr:
        quoted = body.str.extract(rf'(?:{key})(?:": ?|=)({JSON_STRING})')
        return pl.coalesce(from_json_string(quoted), body.str.extract(rf"(?:{key})=({bare})"))

    message = field("msg", bare=".*").str.replace_all(COLOUR, "${1}")
    envelope = pl.format("{} [{}] ", field("time"), field("level").str.to_uppercase())
    record = envelope + only(message.str.starts_with("TF_LOG: "), message).str.strip_prefix("TF_LOG: ")
    return lines.with_columns(
        body=pl.coalesce(record, message.str.replace_all("(?m)^│ ?", "").str.strip_chars_end("\n"), body),
        unit=pl.coalesce(field("working-dir|prefix").str.strip_chars("[] "), "unit"),
        prefix=pl.coalesce("prefix", field("time")),
        opening=body.str.extract(r'msg(?:": ?|=)(?:TF_LOG: |"(?:TF_LOG: )?)?', 0),
        is_boxed=message.str.starts_with("│").fill_null(False),
    )
