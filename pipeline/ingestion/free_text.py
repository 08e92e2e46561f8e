"""Masks secrets in the parts of an issue that are stored outside `lines`: its title, labels and links."""

from collections.abc import Callable, Iterable
from typing import Any

import polars as pl

from pipeline.scan.secrets import mask_line, may_hold_a_secret

_LedgerRow = dict[str, Any]

_GISTS = "https://gist.github.com/"


def masked(rows: Iterable[_LedgerRow]) -> list[_LedgerRow]:
    """Takes rows of `issues`, `locations` or `linked_logs`.

    Masking one text takes milliseconds, and a tracker may have 100,000 titles and labels. So all the texts are gathered
    first, and one quick test over them picks the few that need masking.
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


def _with_texts(row: _LedgerRow, mask: Callable[[str], str]) -> _LedgerRow:
    """The row with `mask` applied to each of its texts that a person wrote, or that may quote one."""
    safer: _LedgerRow = {name: mask(row[name]) for name in ("title", "reason") if row.get(name)}
    if row.get("labels"):
        safer["labels"] = list(map(mask, row["labels"]))
    if row.get("log_links"):
        safer["log_links"] = [_masked_link(link, row["url"], mask) for link in row["log_links"]]
    if "linked_file" in row:
        safer |= {name: _masked_link(row[name], row["issue"], mask) for name in ("url", "linked_file")}
    return row | safer


def _masked_link(url: str, issue_url: str, mask: Callable[[str], str]) -> str:
    """Masks a link, but keeps the id in one like `https://HOST/gist/ada/5f3a9c...` on the issue's own host.

    The masker takes a random word in a URL's path for a secret, except on gist.github.com. The link could not be
    fetched without that word, so it is masked as if it were on that host.
    """
    site = "/".join([*issue_url.split("/")[:3], ""])
    if not url.startswith(site):
        return mask(url)
    return mask(url.replace(site, _GISTS, 1)).replace(_GISTS, site, 1)
