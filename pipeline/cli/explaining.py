"""Commands that explain one log or run. None changes the store."""

import sys
from typing import Annotated

import typer

from pipeline.cli.common import StoreOption, open_store, say, warn
from pipeline.cli.formats import FormatOption, reply
from pipeline.present.text import inert, one_line

_IDS_LISTED = 10


FileArgument = Annotated[
    str, typer.Argument(metavar="FILE", help="A log or pasted report in any form, or - for stdin.")
]
ReportArgument = Annotated[
    str,
    typer.Argument(
        metavar="FILE",
        help="A log or pasted report in any form, - for stdin, or the URL of an issue, a gist or an attachment.",
    ),
]


def triage(file: ReportArgument, reply_format: FormatOption = "text", store: StoreOption = None) -> None:
    """Say what crashed, whose it is, and whether it is known or fixed.

    Example: etl triage report.md --format markdown
    """
    from pipeline.analysis.triage.requests import triage_file
    from pipeline.present.triage.reply import document

    stored = open_store(store)
    if store and not stored.exists:
        warn(f"There is no store at {stored.root}, so the report is not compared with others.")
    reply(triage_file(file, stored, lambda text: warn(one_line(text))), document, reply_format)


def show(
    run: Annotated[
        str,
        typer.Argument(
            metavar="RUN", help="The start of the id of a run, a panic or an error; `latest`; or an issue's URL."
        ),
    ],
    reply_format: FormatOption = "text",
    store: StoreOption = None,
) -> None:
    """Triage a stored run, panic, error or issue, with the log lines around it.

    Example: etl show 3f2a
    """
    from pipeline.analysis.triage.requests import triage_stored
    from pipeline.present.triage.reply import document

    findings = triage_stored(run, open_store(store))
    reply(findings, document, reply_format)
    if reply_format == "text":
        # The first error of each signature. These ids are what `etl mark` takes.
        errors = {
            error["signature"]: error["error_id"] or "" for error in reversed(findings["errors"]) if error["signature"]
        }
        ids = [findings["runs"][0]["run_id"], *(crash["panic_id"] for crash in findings["crashes"])]
        say(f"\nIds: {', '.join([*ids, *sorted(errors.values())][:_IDS_LISTED])}\nFrom: {findings['runs'][0]['path']}")


def redact(file: FileArgument, store: StoreOption = None) -> None:
    """Print a log with secrets masked and user names replaced. Read the result before you share it.

    Example: etl redact debug.log > shareable.log
    """
    from pipeline.ingestion.in_memory import redacted

    for text in redacted(file):
        sys.stdout.write(inert(text))
