"""The `plugins` and `plugin_processes` tables: a run's providers and provisioners, and each start of one."""

from collections.abc import Iterator

from pipeline.derive.story import Story
from pipeline.derive.walks.model import milliseconds
from pipeline.tables.schema import DOUBLE, INTEGER, RUN_ID, SOURCE_ID, TEXT, TIMESTAMP, Column, Row, Table

_KIND = Column("kind", TEXT, "What sort of plugin.", ("provider", "provisioner"))

PLUGINS = Table(
    "plugins",
    "plugin that a run found or started",
    ("run_id", "kind", "name"),
    (
        RUN_ID,
        Column("name", TEXT, "Such as `aws`."),
        _KIND,
        Column("version", TEXT, "Null for plugins that shipped with core, and where several were found."),
        Column("version_from", TEXT, "`report` is `terraform version` output nearby.", ("log", "report")),
        Column("address", TEXT, "Host, namespace and type, from 0.13."),
        Column("path", TEXT, "The executable, or its folder in a mirror. For a built-in plugin it is core's."),
        Column("starts", INTEGER, "Processes that the log shows. Below DEBUG it shows few or none."),
        SOURCE_ID,
    ),
)

PLUGIN_PROCESSES = Table(
    "plugin_processes",
    "start of a plugin",
    ("process_id",),
    (
        Column("process_id", TEXT, "The source's id, `-x`, and `line_no`."),
        RUN_ID,
        Column("line_no", INTEGER, "The first line about it."),
        Column("name", TEXT, "The plugin."),
        _KIND,
        Column("pid", INTEGER, "From 0.12."),
        Column("started_at", TIMESTAMP, "When core started it."),
        Column("startup_ms", DOUBLE, "From then until it announced its address."),
        Column("resolution_ms", DOUBLE, "The step of the clock that gave these times."),
        Column("exited_at", TIMESTAMP, "When core saw it exit."),
        Column("exit_error", TEXT, "Such as `exit status 2` or `signal: killed`. Releases before 0.12 log none."),
        SOURCE_ID,
    ),
)


def plugins(story: Story) -> Iterator[Row]:
    for plugin in story.plugins.by_name.values():
        yield {
            **plugin.binary._asdict(),
            "version_from": plugin.version_from,
            "path": plugin.path,
            "starts": plugin.starts,
        }


def plugin_processes(story: Story) -> Iterator[Row]:
    run = story.run
    for process in story.plugins.processes:
        yield {
            "process_id": run.id("x", process.anchor.line_no),
            "line_no": process.anchor.line_no,
            "name": process.binary and process.binary.name,
            "kind": process.binary and process.binary.kind,
            "pid": process.pid,
            "started_at": process.start and process.start.at,
            "startup_ms": process.start and process.ready and milliseconds(process.start.at, process.ready.at),
            "resolution_ms": process.anchor.resolution_ms,
            "exited_at": process.exit and process.exit.at,
            "exit_error": process.exit and process.exit.error,
        }
