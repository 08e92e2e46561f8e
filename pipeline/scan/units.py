"""Tells apart programs whose lines are interleaved, by a name in their prefix. Each such program is a unit.

    03:04:05.678 STDOUT [vpc] tofu: acme_vm.a: Creating...
    03:04:05.702 STDOUT [db] tofu: acme_db.a: Creating...

A name alone proves nothing: it may be a step's, a thread's or a counter. It is a unit if it is in Terragrunt's own
format, is a folder's path, or ends in Compose's replica number, or if its lines take turns with another name's.
"""

from collections import OrderedDict, defaultdict

import polars as pl

from pipeline.scan.columns import DATE, TIME, once_per_streak, only
from pipeline.scan.prefixes import REACH
from pipeline.scan.wrappers import FOLDER, LEVEL_WORD, SERVICE

# Brackets that hold no name: `##[error]`, `[info]`, `[42]`, `[03:04:05]`, `[1.5s]`, `[pool-1-thread-2]`.
_THREAD = r"[^\]/]*(?i:thread|worker|exec)-[0-9]+"
_NO_NAME = rf"##\[[a-z]+\]|\[(?:terragrunt|(?i:{LEVEL_WORD})|[^\]A-Za-z]*|[^\]]*{TIME}[^\]]*|[0-9.hms+]+|{_THREAD})\]"
_IS_UNIT = r"[/\\]|[-_]1$"  # `live/vpc`, `terraform-1`


class Units:
    """Give it a source's chunks in order. The units that it finds do not depend on where they were cut."""

    def __init__(self) -> None:
        self._recent: dict[int, OrderedDict[str, int]] = defaultdict(OrderedDict)  # By source: each name's last line.
        self._first_lines: dict[tuple[int, str], int] = {}  # From where each name that takes turns is a unit.
        self._read_to = (0, 0)  # The last source and line that were noted. Some lines are read twice.

    def assign(self, lines: pl.DataFrame) -> pl.DataFrame:
        """Sets `unit` from `prefix`."""
        named = only(pl.col("prefix").str.contains(r"[\[|]|\bTest"), pl.col("prefix"))
        prefixes = lines.select(named).to_series()
        if prefixes.null_count() == lines.height:
            return lines
        names = once_per_streak(prefixes, *_names(pl.col("prefix")))
        is_unit = pl.col("name").str.contains(_IS_UNIT)
        lines = lines.hstack(names).with_columns(unit=pl.coalesce("unit", "folder", only(is_unit, pl.col("name"))))
        # Terragrunt's own `INFO [vpc] Downloading...` looks like any logger's line. It joins the unit once a line in
        # Terragrunt's format, such as `STDOUT [vpc]`, has shown that `vpc` is one.
        folders = lines.drop_nulls("folder").unique(["source", "folder"], keep="first")
        for source, line_no, name in folders.select("source", "line_no", "folder").iter_rows():
            self._first_lines.setdefault((source, name), line_no - REACH)
        doubtful = lines.filter(pl.col("unit").is_null(), pl.col("name").is_not_null())
        for source, line_no, name in doubtful.select("source", "line_no", "name").iter_rows():
            if (source, line_no) > self._read_to:
                self._read_to = source, line_no
                self._note(source, line_no, name)
        if self._first_lines:
            schema = {"source": lines["source"].dtype, "name": pl.String(), "first_line": pl.Int64()}
            units = pl.DataFrame([(*key, line) for key, line in self._first_lines.items()], schema, orient="row")
            lines = lines.join(units, on=["source", "name"], how="left", maintain_order="left")
            unit = pl.coalesce("unit", only(pl.col("line_no") >= pl.col("first_line"), pl.col("name")))
            lines = lines.with_columns(unit=unit).drop("first_line")
        return lines.drop(names.columns)

    def _note(self, source: int, line_no: int, name: str) -> None:
        """A name that comes back after another, as in a, b, a, makes both of them units."""
        recent = self._recent[source]
        while recent and next(iter(recent.values())) < line_no - REACH:
            recent.popitem(last=False)
        if name in recent and (other := next(reversed(recent))) != name:
            self._first_lines.setdefault((source, name), line_no - REACH)
            self._first_lines.setdefault((source, other), line_no - REACH)
        recent[name] = line_no
        recent.move_to_end(name)


def _names(prefix: pl.Expr) -> list[pl.Expr]:
    """`folder` is a name in Terragrunt's own format, and `name` any name."""
    folder = prefix.str.extract(
        r" STD(?:OUT|ERR) +\[[^\]]+\]|\[[^\]]+\] ?(?:terraform|tofu)[0-9.exe_-]*:", 0
    ).str.extract(r"\[(.*)\]")
    rest = prefix.str.replace_all(_NO_NAME, "")
    bracketed = rest.str.extract(FOLDER, 0).str.strip_chars("[]")
    service = rest.str.extract(rf"(?:^|[ \t>]){SERVICE}", 0).str.strip_chars(" \t>|")
    is_name = service.str.contains("^[A-Za-z]") & ~service.str.contains(rf"^(?i:{LEVEL_WORD})$")
    # Terratest names the test, and tests run in parallel: `TestVpc 2024-01-02T03:04:05Z logger.go:66: `.
    test = prefix.str.extract(rf"\bTest[^ ]* {DATE}T", 0).str.head(-len(" 2024-01-02T"))
    return [folder.alias("folder"), pl.coalesce(test, bracketed, only(is_name, service)).alias("name")]
