"""Turns what a user's URL names into inputs for an ingest, and explains a failure to fetch it."""

import io
import json
from collections import defaultdict
from collections.abc import Iterable

from pipeline.github.client import Client, FetchError
from pipeline.github.files import Fetcher
from pipeline.github.urls import File, Gist, IssuePage, Repository
from pipeline.read.inputs import Input
from pipeline.read.issues import JsonObject
from pipeline.read.limits import Limits

_WITHOUT_TOKEN = 60  # Requests an hour.


def as_export(issues: Iterable[JsonObject]) -> list[Input]:
    """Wraps fetched issues as an export for each repository, so that they are read just as a file of `gh`'s would be.

    Each is named by the repository's URL, which gives an issue the path `https://HOST/OWNER/REPO#NUMBER`.
    """
    by_repository = defaultdict(list)
    for issue in issues:
        by_repository[issue["html_url"].rsplit("/", 2)[0]].append(issue)
    return [Input(url, file=io.BytesIO(json.dumps(listed).encode())) for url, listed in by_repository.items()]


def files_named(client: Client, link: Gist | File, limits: Limits) -> list[Input]:
    if files := Fetcher(client, limits).files_at(link):
        return files
    raise FetchError("images and videos are not fetched")


def explained(error: FetchError, client: Client, target: Repository | IssuePage | Gist | File) -> str:
    if not error.is_gone:
        return str(error)
    if isinstance(target, File):
        return "there is no such file. One in a private repository must be downloaded in a browser."
    noun = "gist" if isinstance(target, Gist) else "repository" if isinstance(target, Repository) else "issue"
    if client.has_token:
        return f"there is no such {noun}, or the token in ${client.host.token_variable} may not read it."
    return f"there is no such {noun}, or it is private and needs a token. {client.token_advice}"


def warn_without_token(client: Client, work: str, requests: int) -> None:
    left = _WITHOUT_TOKEN if client.requests_left is None else client.requests_left
    if not client.has_token and requests > left:
        client.notify(
            f"{work} takes about {requests:,} requests, and without a token GitHub allows {_WITHOUT_TOKEN} an hour. "
            f"{client.token_advice} Or let it wait: you can stop it, and the next ingest goes on."
        )
