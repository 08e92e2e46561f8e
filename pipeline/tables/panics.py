"""The `panics`, `goroutines` and `frames` tables: Go crashes and their stack traces."""

from collections.abc import Iterator, Sequence

import polars as pl

from pipeline.derive.crashes.panics import Crash
from pipeline.derive.hosts import HOSTS, host_of, test_that_crashed
from pipeline.derive.story import Story
from pipeline.grammar.stacks import Frame, package_of, top_frame
from pipeline.tables.schema import BOOLEAN, INTEGER, RUN_ID, SOURCE_ID, TEXT, TEXT_LIST, TIMESTAMP, Column, Row, Table

_PANIC_ID = Column("panic_id", TEXT, "The crash.")

PANICS = Table(
    "panics",
    "Go crash with a trace, however often it is printed",
    ("panic_id",),
    (
        Column("panic_id", TEXT, "The source's id, `-p`, and `line_no`."),
        RUN_ID,
        Column("line_no", INTEGER, "The headline of its first copy, else the first goroutine's header."),
        Column(
            "logged_at",
            TIMESTAMP,
            "The headline's time; for a trace with no envelope, that of the last log line above.",
        ),
        Column("origin", TEXT, "Null if a cut trace does not show.", ("core", "provider", "provisioner")),
        Column("origin_from", TEXT, "How the origin is known.", ("log", "trace_block", "frames", "no_envelope")),
        Column("plugin", TEXT, "Such as `aws`."),
        Column(
            "program",
            TEXT,
            "What crashed: `terraform` (with its built-in plugins), `opentofu`, `terraform-provider-aws`.",
        ),
        Column("program_version", TEXT, "Compare only within one program."),
        Column("kind", TEXT, "A `recovered` panic killed nothing.", ("panic", "fatal", "signal", "recovered")),
        Column("message", TEXT, "Without `panic: ` or `fatal error: `. For a signal, the headline."),
        Column("top_frame", TEXT, "The first function outside the runtime below the last `panic` frame."),
        Column("signature", TEXT, "The same for one bug across releases. Its text may change with the rules."),
        Column("message_class", TEXT, "The message as the signature has it."),
        Column("own_depth", INTEGER, "Depth of the crashing program's own frame, if the signature ends in one."),
        Column("fingerprint", TEXT_LIST, "The top frames, used to find near matches. `*` marks the program's own."),
        Column("vertex", TEXT, "For a core panic, the vertex being visited."),
        Column("vertex_id", TEXT, "Its visit."),
        Column("linked_by", TEXT, "How the vertex is known.", ("log", "last_visit_to_end", "only_open_visit")),
        SOURCE_ID,
        Column(
            "fault", TEXT, "The signature's frames down to the first outside shared libraries. Null if all are in them."
        ),
        Column("fault_depth", INTEGER, "Depth of that frame."),
        Column("hosted_by", TEXT, "What ran the provider, if not Terraform alone.", HOSTS),
        Column("failed_test", TEXT, "The acceptance test that was running, where `go test` names only one."),
    ),
)

GOROUTINES = Table(
    "goroutines",
    "goroutine in a dump",
    ("panic_id", "position"),
    (
        _PANIC_ID,
        Column("position", INTEGER, "Order in the dump, from 0."),
        Column("goroutine_id", INTEGER, "Null where the header is missing."),
        Column("state", TEXT, "Such as `running` or `chan receive`."),
        Column("wait_minutes", INTEGER, "Go prints none under a minute."),
        Column("is_crashing", BOOLEAN, "The first goroutine, or the one running on top of a system stack."),
        Column("created_by", TEXT, "The function that started it."),
        Column("is_truncated", BOOLEAN, "Whether frames are missing, elided by Go or cut off."),
        Column("stack", TEXT, "Its functions, one to a line, innermost first."),
        SOURCE_ID,
    ),
)

FRAMES = Table(
    "frames",
    "call frame",
    ("panic_id", "position", "depth"),
    (
        _PANIC_ID,
        Column("position", INTEGER, "The goroutine's `position` in the dump."),
        Column("depth", INTEGER, "From 0, the innermost call."),
        Column("function", TEXT, "Full name, without arguments or a `vendor/` prefix."),
        Column("package", TEXT, "Its import path."),
        Column("file", TEXT, "As on the machine that built the program."),
        Column("line", INTEGER, "In that file."),
        Column("module_version", TEXT, "Such as `v1.2.3`, where the path has one."),
        Column("signature_note", TEXT, "Whether the signature kept this frame, and why."),
        SOURCE_ID,
    ),
)


def panic_id(story: Story, crash: Crash | None) -> str | None:
    return story.run.id("p", crash.anchor.line_no) if crash else None


def panics(story: Story) -> Iterator[Row]:
    for crash in story.crashes.crashes:
        signature, top, vertex = story.signatures[crash], top_frame(crash.dump.frames), story.core_vertices.get(crash)
        program, version, plugin = story.owners.of_crash(crash)
        yield {
            "panic_id": panic_id(story, crash),
            "line_no": crash.anchor.line_no,
            "logged_at": next((at for c in crash.copies if (at := c.anchor.at or c.last.at)), None),
            "origin": crash.origin,
            "origin_from": crash.origin_from,
            "plugin": plugin,
            "program": program,
            "program_version": version,
            "kind": crash.kind,
            "message": crash.message,
            "top_frame": top and top.function,
            "signature": signature.text,
            "message_class": signature.message_class,
            "own_depth": signature.own_depth,
            "fingerprint": signature.fingerprint,
            "vertex": vertex and vertex.name,
            "vertex_id": vertex and vertex.visit and vertex.visit.id,
            "linked_by": vertex and vertex.linked_by,
            "fault": signature.fault,
            "hosted_by": host_of(story.run, crash.dump.frames),
            "failed_test": test_that_crashed(story.run, crash.dump.anchor.seq),
            "fault_depth": signature.fault_depth,
        }


def goroutines(story: Story) -> Iterator[Row]:
    for crash in story.crashes.crashes:
        crashing = crash.dump.crashing
        for position, goroutine in enumerate(crash.dump.goroutines):
            yield {
                "panic_id": panic_id(story, crash),
                "position": position,
                "goroutine_id": goroutine.id,
                "state": goroutine.state,
                "wait_minutes": goroutine.wait_minutes,
                "is_crashing": goroutine is crashing,
                "created_by": goroutine.created_by or None,
                "is_truncated": goroutine.has_gap or goroutine.is_cut,
                "stack": "\n".join([frame.function for frame in goroutine.frames]),
            }


def frames(stories: Sequence[Story]) -> pl.DataFrame:
    """Frames are most of a crash report's rows, so this table is filled by column, in a third of the time."""
    goroutines, every_frame, notes = [], list[Frame](), list[str | None]()
    for story in stories:
        for crash in story.crashes.crashes:
            crash_id, crashing = panic_id(story, crash), crash.dump.crashing
            for position, goroutine in enumerate(crash.dump.goroutines):
                count = len(goroutine.frames)
                goroutines.append((story.run.source_id, crash_id, position, count))
                every_frame += goroutine.frames
                own_notes = story.signatures[crash].notes if goroutine is crashing else []
                notes += [*own_notes, *[None] * (count - len(own_notes))]
    # The same few frames come again and again, so each distinct one is converted once.
    numbers = {frame: number for number, frame in enumerate(dict.fromkeys(every_frame))}
    distinct = pl.DataFrame(
        [(*frame, package_of(frame.function), frame.module_version) for frame in numbers],
        {name: FRAMES.schema[name] for name in (*Frame._fields, "package", "module_version")},
        orient="row",
    )
    keys = {"source_id": TEXT, "panic_id": TEXT, "position": INTEGER, "depth": INTEGER}
    places = pl.DataFrame(goroutines, keys, orient="row").with_columns(depth=pl.int_ranges("depth")).explode("depth")
    found = distinct[pl.Series([numbers[frame] for frame in every_frame], dtype=pl.UInt32)]
    return FRAMES.conform(places.hstack([*found, pl.Series("signature_note", notes, TEXT)]))
