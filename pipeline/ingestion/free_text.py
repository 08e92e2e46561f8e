"""Masks secrets in what people wrote about an issue, outside its logs."""

from typing import Any

from pipeline.scan.secrets import mask_line

_GISTS = "https://gist.github.com/"


def masked(row: dict[str, Any]) -> dict[str, Any]:
    """Takes a row of `issues` or `locations`."""
    safer: dict[str, Any] = {"title": mask_line(row["title"])} if row.get("title") else {}
    if row.get("labels"):
        safer["labels"] = list(map(mask_line, row["labels"]))
    if row.get("log_links"):
        safer["log_links"] = [masked_link(link, row["url"]) for link in row["log_links"]]
    return row | safer


def masked_link_row(row: dict[str, Any]) -> dict[str, Any]:
    """Takes a row of `linked_logs`."""
    links = {name: masked_link(row[name], row["issue"]) for name in ("url", "linked_file")}
    return row | links | {"reason": row["reason"] and mask_line(row["reason"])}


def masked_link(url: str, issue_url: str) -> str:
    """A random word in a URL's path counts as a secret, except in a gist's URL, where it is the id.

    On the issue's own host it is a gist's id or a file's name too, and the link could not be fetched without it.
    """
    site = "/".join([*issue_url.split("/")[:3], ""])
    if not url.startswith(site):
        return mask_line(url)
    return mask_line(url.replace(site, _GISTS, 1)).replace(_GISTS, site, 1)
