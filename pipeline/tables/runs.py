"""The `runs` table: each invocation, with its version, command, times and outcome."""

from collections.abc import Iterator

from pipeline.derive.length import is_lower_bound
from pipeline.derive.stages import read_workspace
from pipeline.derive.story import Story
from pipeline.scan.envelopes import LEVELS
from pipeline.scan.messages.banner import GoVersion
from pipeline.tables.schema import BOOLEAN, DOUBLE, INTEGER, SOURCE_ID, TEXT, TIMESTAMP, Column, Row, Table

_UNKNOWN = (None, None, None)

RUNS = Table(
    "runs",
    "invocation of Terraform or OpenTofu",
    ("run_id",),
    (
        Column("run_id", TEXT, "The source's id, `-r`, and the run's first line."),
        SOURCE_ID,
        Column("first_line", INTEGER, "The first line that shows Terraform at work."),
        Column("last_line", INTEGER, "Its last line. Lines of other units may lie between."),
        Column(
            "unit", TEXT, "The Terragrunt or script's folder, Compose service, or other name that tells runs apart."
        ),
        Column("tool", TEXT, "Null if nothing says which.", ("terraform", "opentofu")),
        Column("version", TEXT, "Core's version, such as `1.14.0-beta2`."),
        Column("version_from", TEXT, "`report` is the text around the run, or its command line.", ("log", "report")),
        Column("go_version", TEXT, "The Go that core was built with, such as `go1.22.1`."),
        Column("platform", TEXT, "Such as `linux_amd64`, from a plugin's path or the report."),
        Column("command", TEXT, "`plan`, `apply` and so on."),
        Column("command_from", TEXT, "`work` is inferred from what it did.", ("log", "command_line", "work")),
        Column("parallelism", INTEGER, "The limit on concurrent work, if the arguments are logged."),
        Column("log_level", TEXT, "The finest level that core logged at.", LEVELS),
        Column("is_torn", BOOLEAN, "Whether lines were lost, as the level filter of 0.6.4 to 0.12.17 does."),
        Column("started_at", TIMESTAMP, "Its earliest timestamp."),
        Column(
            "ended_at",
            TIMESTAMP,
            "Its latest timestamp, or its exit if recorded. Null if its timestamps do not span its work.",
        ),
        Column("utc_offset_minutes", INTEGER, "Null if the zone is unknown: the run's times are then as written."),
        Column(
            "outcome",
            TEXT,
            "The first that applies. Only the console or the exit code shows success. "
            "A plan that is not approved is `interrupted`.",
            ("crash", "interrupted", "error", "success", "unknown"),
        ),
        Column("workspace", TEXT, "Where it is named: at TRACE from 0.12, in a prompt, or in a remote run's link."),
        Column("killed_line", INTEGER, "The line which reports that the system killed core itself."),
        Column(
            "clock",
            TEXT,
            "Whose times these are. `ci` is a CI system's or another wrapper's, from the lines' prefixes.",
            ("log", "ci"),
        ),
        Column("clock_step_ms", DOUBLE, "That clock's step."),
        Column("is_length_lower_bound", BOOLEAN, "Whether its log lacks its start, so that it may have taken longer."),
        Column("to_add", INTEGER, "From the plan's summary. 0 for `No changes`, and null without a summary."),
        Column("to_change", INTEGER, "Likewise."),
        Column("to_destroy", INTEGER, "Likewise. A replacement counts here and in `to_add`."),
        Column("added", INTEGER, "From the apply's summary, else counted from what it finished."),
        Column("changed", INTEGER, "Likewise."),
        Column("destroyed", INTEGER, "Likewise. Null if the run applies nothing, or its log cannot tell."),
        Column("exit_code", INTEGER, "From `etl record`, or a CI step's line. 128 plus the number of a fatal signal."),
        Column("recorded_at", TIMESTAMP, "When its `etl record` began, in UTC. The runs of one recording share it."),
    ),
)


def runs(story: Story) -> Iterator[Row]:
    run, identity = story.run, story.identity
    go_version = run.first(GoVersion)
    yield {
        "first_line": run.segment.first_line,
        "last_line": run.span.last_line,
        "unit": run.segment.unit,
        "tool": identity.tool,
        "version": identity.version,
        "version_from": identity.version_from,
        "go_version": go_version and go_version.version,
        "platform": story.plugins.platform or run.segment.report.platform,
        "command": identity.command,
        "command_from": identity.command_from,
        "parallelism": identity.parallelism,
        "log_level": None if run.span.level is None else LEVELS[run.span.level],
        "is_torn": story.walks.is_torn,
        "started_at": run.span.first_at,
        "ended_at": run.span.last_at,
        "utc_offset_minutes": run.span.offset,
        "outcome": story.outcome,
        "workspace": read_workspace(run),
        "killed_line": story.kill and story.kill.line_no,
        "clock": run.span.clock,
        "clock_step_ms": run.span.step_ms,
        "is_length_lower_bound": is_lower_bound(run),
        **dict(zip(("to_add", "to_change", "to_destroy"), story.changes.plan.counts or _UNKNOWN, strict=True)),
        **dict(zip(("added", "changed", "destroyed"), story.changes.done or _UNKNOWN, strict=True)),
        "exit_code": story.exit_code,
        "recorded_at": run.segment.recorded.began_at,
    }
