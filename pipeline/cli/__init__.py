"""The `etl` command: options, printing and exit codes. The work is done elsewhere."""

import gc
import io
import re
import sys

import typer

from pipeline.cli import dashboards, explaining, exporting, marking, profiling, querying, recording, storing
from pipeline.cli.common import described, discard, options, warn
from pipeline.ingestion.tuning import collect_rarely

app = typer.Typer(
    help="Turn Terraform and OpenTofu logs into tables, and ask them questions.",
    callback=options,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for command in (
    recording.record,
    storing.ingest,
    querying.sql,
    querying.views,
    explaining.triage,
    explaining.show,
    marking.mark,
    profiling.profile,
    profiling.compare,
    explaining.redact,
    exporting.export,
    storing.forget,
    storing.rebuild,
    dashboards.dashboard,
    dashboards.report,
):
    app.command(
        short_help=re.split(r"(?<=\.)\s", command.__doc__ or "")[0],  # Typer would cut it to fit one line.
        # What follows the recorded command's name is that command's own, even without `--`.
        context_settings={"allow_interspersed_args": command is not recording.record},
    )(command)


def main() -> None:
    collect_rarely()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        _run()
    except (SystemExit, KeyboardInterrupt):
        raise
    except BaseException as error:  # A panic in polars is no Exception.
        if (message := described(error)) is None:
            raise
        warn(f"Error: {message}")
        sys.exit(1)
    finally:
        gc.freeze()  # Or Python goes through every object once more as it exits.


def _run() -> None:
    """A reader that has had enough, such as `head`, is no failure. Output that cannot be written is one."""
    try:
        app(prog_name="etl")
    except SystemExit as leaving:
        if not isinstance(leaving.__context__, BrokenPipeError):  # Typer turns that into the exit code 1.
            raise
    finally:
        try:
            print(end="", flush=True)
        except OSError as error:
            discard(sys.stdout)
            if not isinstance(error, BrokenPipeError):
                raise
