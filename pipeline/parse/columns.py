"""Small expressions and patterns that the line-local stages share."""

import polars as pl

DATE = "[0-9]{4}-[0-9]{2}-[0-9]{2}"
TIME = "[0-9]{2}:[0-9]{2}:[0-9]{2}"

# Only what decodes: polars fails a whole column for one bad escape or lone surrogate.
_ESCAPE = r'\\["\\/bfnrt]|\\u(?:[0-9a-ce-fA-CE-F][0-9a-fA-F]{3}|[dD][0-7][0-9a-fA-F]{2})'
_PAIR = r"\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}"
JSON_STRING = rf'"(?:[^"\\\x00-\x1f]|{_ESCAPE}|{_PAIR})*"'


def only(condition: pl.Expr, value: pl.Expr) -> pl.Expr:
    """`value` where `condition` holds, else null. String functions skip nulls, so this narrows costly work."""
    return pl.when(condition).then(value)


def from_json_string(quoted: pl.Expr) -> pl.Expr:
    """The text of a match of JSON_STRING."""
    return quoted.str.json_decode(pl.String)
