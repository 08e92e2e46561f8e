"""Commands that draw: the notebooks and the report."""

import sys
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

import typer

from pipeline.cli.common import StoreOption, labels_of, open_store, say, warn
from pipeline.cli.files import write_whole
from pipeline.errors import EtlError

_DAY = ["%Y-%m-%d"]


def dashboard(
    folder: Annotated[
        Path, typer.Option(metavar="DIR", help="Where your copies of the notebooks live. Edits are never overwritten.")
    ] = Path("dashboards"),
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, metavar="N", help="Default: 8888, or a free port near it.")
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open a browser, besides printing the address.")] = True,
    store: StoreOption = None,
) -> None:
    """Open the dashboards in a browser, with their notebooks in JupyterLab, on this machine only.

    Example: etl dashboard --no-browser --port 8890
    """
    from pipeline.charts.launcher import copy_notebooks, require_extra, serve

    require_extra("jupyterlab", "anywidget", "ipywidgets")
    opened = open_store(store)
    opened.connect().close()
    for name in copy_notebooks(folder, opened):
        warn(f"Kept your {folder / name}. This release has another version of it: move yours away to get that.")

    def announce(address: str) -> None:
        warn(f"The dashboards are at this address, and their notebooks in {folder}. Ctrl-C stops the server.")
        say(address)

    serve(folder, opened, port, browser, announce)


def report(
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="The file to write, or - for stdout.")
    ] = Path("report.html"),
    run: Annotated[
        str | None, typer.Option("--run", metavar="RUN", help="Report on one run: the start of its id, or `latest`.")
    ] = None,
    tool: Annotated[Literal["terraform", "opentofu"] | None, typer.Option(help="Only this tool's runs.")] = None,
    version: Annotated[
        str | None, typer.Option("--version", metavar="VERSION", help="Only this version of the tool.")
    ] = None,
    provider: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only this provider, such as aws or hashicorp/aws.")
    ] = None,
    since: Annotated[datetime | None, typer.Option(formats=_DAY, metavar="YYYY-MM-DD", help="From this day.")] = None,
    until: Annotated[
        datetime | None, typer.Option(formats=_DAY, metavar="YYYY-MM-DD", help="Up to and including this day.")
    ] = None,
    workspace: Annotated[str | None, typer.Option(metavar="NAME", help="Only this workspace's runs.")] = None,
    label: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="Only runs with this label. Repeatable.")
    ] = None,
    store: StoreOption = None,
) -> None:
    """Write crashes and latency, or one run, as an HTML file that needs no network.

    Example: etl report --provider aws -o aws.html
    """
    if run is not None and any((tool, version, provider, since, until, workspace, label)):
        raise typer.BadParameter("it names one run, so it takes no filters.", param_hint="--run")
    if version and not tool:
        raise typer.BadParameter("it needs --tool, since the two tools share version numbers.", param_hint="--version")
    from pipeline.charts import Filters, coverage
    from pipeline.charts.report import one_run, overview
    from pipeline.store.lookup import find_run

    opened = open_store(store)
    if output.resolve().is_relative_to(opened.root):
        raise EtlError(f"{output} is inside the store. Name a file elsewhere with -o.")
    with opened.connect() as db:
        if run is not None:
            page = one_run(db, find_run(db, run))
        else:
            first, last = (day.date() if day else None for day in (since, until))
            release = version and version.removeprefix("v")
            filters = Filters(tool, release, provider, first, last, workspace, labels_of(label))
            if note := coverage(db, filters).note:
                warn(note)
            page = overview(db, filters)
    if str(output) == "-":
        sys.stdout.buffer.write(page.encode())
    else:
        write_whole(output, page.encode())
        warn(f"Wrote {output}")
