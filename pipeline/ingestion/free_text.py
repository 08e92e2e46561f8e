"""Masks secrets in what people wrote about an issue, outside its logs."""

from collections.abc import Callable, Iterable
from typing import Any

import polars as pl

from pipeline.scan.secrets import mask_line, may_hold_a_secret

Row = dict[str, Any]

_GISTS = "https://gist.github.com/"


def masked(rows: Iterable[Row]) -> list[Row]:
    """Takes rows of `issues`, `locations` or `linked_logs`.

    Masking one text takes milliseconds, and a tracker has 100,000 titles and labels. So a first pass only gathers them,
    and one test of them all picks the few to mask.
    """
    listed, texts = list(rows), set[str]()

    def gather(text: str) -> str:
        texts.add(text)
        return text

    for row in listed:
        _with_texts(row, gather)
    if not texts:
        return listed
    series = pl.Series(list(texts))
    safer = {text: mask_line(text) for text in series.filter(may_hold_a_secret(series))}
    return [_with_texts(row, lambda text: safer.get(text, text)) for row in listed]


def _with_texts(row: Row, mask: Callable[[str], str]) -> Row:
    safer: Row = {name: mask(row[name]) for name in ("title", "reason") if row.get(name)}
    if row.get("labels"):
        safer["labels"] = list(map(mask, row["labels"]))
    if row.get("log_links"):
        safer["log_links"] = [_link(link, row["url"], mask) for link in row["log_links"]]
    if "linked_file" in row:
        safer |= {name: _link(row[name], row["issue"], mask) for name in ("url", "linked_file")}
    return row | safer


def _link(url: str, issue_url: str, mask: Callable[[str], str]) -> str:
    """A random word in a URL's path counts as a secret, except in a gist's URL, where it is the id.

    On the issue's own host it is a gist's id or a file's name too, and the link could not be fetched without it.
    """
    site = "/".join([*issue_url.split("/")[:3], ""])
    if not url.startswith(site):
        return mask(url)
    return mask(url.replace(site, _GISTS, 1)).replace(_GISTS, site, 1)
