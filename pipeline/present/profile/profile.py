"""Words a run's timings, on one screen."""

from collections.abc import Iterator, Sequence

from pipeline.present.document import Element, Grid, Items, Paragraph, Quoted, Title, Verbatim, joined
from pipeline.present.phases import phase_name
from pipeline.present.profile.advice import worded
from pipeline.present.profile.names import failure_name, logged, operation_name, title
from pipeline.present.profile.opening import length_of, opening, run_length
from pipeline.present.text import aligned, counted, duration, lower_bound
from pipeline.store.querying import Record

_ROWS = 4
_PATH_ROWS = 8
_SPARKS = " ▁▂▃▄▅▆▇█"
_FAILURES = {"error": "failed", "panicked": "failed", "unfinished": "never ended"}


def document(timings: Record) -> Iterator[Element]:
    run, walk = timings["run"], timings["main_walk"]
    length = "" if run["duration_ms"] is None else f", {run_length(run)}"
    yield Title([Quoted(title(run)), f"{length}, outcome {run['outcome']} ({run['run_id']})"], level=1)
    yield from opening(timings)
    yield from _limits(timings)
    if timings["advice"]:
        yield Title(["What would save most"])
        yield Items([worded(advice) for advice in timings["advice"]])
    yield from _unfinished(timings["unfinished"])
    yield from _failed([visit for visit in timings["failed"] if visit["status"] != "unfinished"])
    yield from _phases(timings["budget"], timings["phases"], run["resolution_ms"])
    if timings["api"]:
        yield from _api(timings["api"])
    if walk:
        yield from _resources(walk)
        yield from _concurrency(walk)
        yield from _modules(walk["modules"])
    yield from _rpcs(timings["rpcs"])


def _limits(timings: Record) -> Iterator[Element]:
    run, walk, resolution = timings["run"], timings["main_walk"], timings["resource_resolution_ms"]
    has_path = walk and walk["critical_path"]
    notes = []
    if run["clock"] and run["duration_ms"] is None:
        notes.append("Its length is unknown: too few of its lines have a time, or they were all stamped at once.")
    elif run["is_length_lower_bound"]:
        notes.append("The log does not show the run's start.")
    elif run["clock"] == "ci":
        step = "1 s" if run["resolution_ms"] >= 1000 else "1 ms"
        notes.append(f"Times are from the timestamps that the CI or a wrapper put on each line, in steps of {step}.")
        if run["log_level"] is None:
            notes.append("They miss whatever came before the first line of output.")
    if resolution is None:
        notes.append("This log has no timings of resources.")
    elif resolution >= 1000 > run["resolution_ms"] and run["duration_ms"] is not None:
        notes.append("The console gives some resources' times in whole seconds, so those may be off by 1 s.")
    elif resolution >= 1000:
        notes.append("This log's clock has whole seconds, so each time may be off by 1 s.")
    if run["is_torn"]:
        notes.append("Its level filter lost lines, so there is no critical path. A log with TF_LOG=TRACE has them all.")
    elif not has_path and run["log_level"] != "TRACE":
        notes.append("Without graph edges there is no critical path. A log with TF_LOG=TRACE has them, and waits too.")
    elif not has_path and walk:
        notes.append("There is no critical path: the log lacks this walk's edges, or the ends of its visits.")
    if unread := timings["unread_traffic"]:
        notes.append(
            f"A provider seems to log HTTP requests in a form that is not read (line {unread['line_no']}), "
            "so its API calls are not counted."
        )
    if notes:
        yield Paragraph([" ".join(notes)])


def _unfinished(vertices: Sequence[Record]) -> Iterator[Element]:
    def state(vertex: Record) -> str:
        length = lower_bound(" for {}", vertex["open_ms"], vertex["open_resolution_ms"])
        return ("queueing for a slot" if vertex["is_queued"] else "open") + length

    if vertices:
        yield Title([f"Never finished: {counted(len(vertices), 'vertex', 'vertices')}"])
        rows = [
            (
                logged(vertex["name"]),
                state(vertex),
                f"{counted(vertex['blocks'], 'vertex is', 'vertices are')} waiting for it" if vertex["blocks"] else "",
            )
            for vertex in vertices[:_ROWS]
        ]
        yield Grid(("vertex", "state", "blocks"), rows, needs_header=False)


def _failed(visits: Sequence[Record]) -> Iterator[Element]:
    if visits:
        yield Title([f"Failed: {counted(len(visits), 'resource')}"])
        rows = [
            (
                logged(visit["address"]),
                visit["action"] or "",
                lower_bound("after {}", visit["at_least_ms"], visit["resolution_ms"]),
            )
            for visit in visits[:_ROWS]
        ]
        yield Grid(("resource", "action", "failed"), rows, needs_header=False)


def _phases(budget: Sequence[Record], phases: Sequence[Record], resolution_ms: float) -> Iterator[Element]:
    rows = []
    for part in budget:
        builds = [phase for phase in phases if (phase["phase"], phase["name"]) == ("build", part["phase"])]
        slowest = max(builds, key=lambda build: build["duration_ms"], default={})
        rows.append(
            (
                phase_name(part["phase"]),
                length_of(part, resolution_ms),
                "" if part["share"] is None else f"{part['share']:.0%}",
                duration(sum(build["duration_ms"] for build in builds), resolution_ms) if builds else "",
                logged(", ".join((slowest.get("slowest_transformers") or [])[:2])),
            )
        )
    starts = sorted((one for one in phases if one["phase"] == "plugin_starts"), key=lambda one: -one["duration_ms"])
    has_parts = any(part["phase"] != "other" and part["duration_ms"] is not None for part in budget)
    if has_parts or starts:
        yield Title(["Time by phase"])
    if has_parts:
        header = ["phase", "took", "share"]
        if any(phase["phase"] == "build" for phase in phases):
            header += ["graph build", "slowest transformers"]
        yield Grid(header, [row[: len(header)] for row in rows], right=(1, 2, 3))
    if starts:
        each = (
            (logged(one["name"]), f" {duration(one['duration_ms'], one['resolution_ms'])} ({one['starts']}x)")
            for one in starts[:_ROWS]
        )
        yield Paragraph(["Within these, plugin starts: ", *joined(each, ", "), "."])


def _api(api: Record) -> Iterator[Element]:
    def shown(ms: float | None) -> str:
        return duration(ms) if ms else ""

    parts = {"API calls": api["api_ms"], "back-off": api["backoff_ms"], "polling": api["poll_ms"]}
    if (rest := (api["provider_ms"] or 0) - sum(parts.values())) > 0:
        parts["the rest"] = rest
    split = ", ".join(f"{words} {shown(ms) or 'none'}" for words, ms in parts.items())
    yield Title([f"Provider time, added up over {counted(api['attempts'], 'API attempt')}"])
    yield Paragraph([f"{split}."])
    rows = [
        (
            logged(operation_name(one)),
            f"{one['attempts']:,}",
            f"{one['throttled']:,}" if one["throttled"] else "",
            *(shown(one[name]) for name in ("total_ms", "backoff_ms", "poll_ms")),
        )
        for one in api["operations"][:_ROWS]
    ]
    yield Grid(("operation", "attempts", "throttled", "API", "back-off", "polling"), rows, right=range(1, 6))
    failures = [
        (logged(operation_name(one)), logged(failure_name(one)), f"{one['failures']:,}")
        for one in api["failures"][:_ROWS]
    ]
    if failures:
        yield Title(["Failed API attempts"])
        yield Grid(("operation", "failed with", "attempts"), failures, right=(2,))


def _resources(walk: Record) -> Iterator[Element]:
    name = f"the {walk['walk'] or 'main'} walk"
    if path := walk["critical_path"]:
        # One with no time of work never ended.
        ranked = sorted(range(len(path)), key=lambda n: (path[n]["work_ms"] is not None, -(path[n]["work_ms"] or 0)))
        part = f" (the {_PATH_ROWS} slowest of {len(path)})" if len(path) > _PATH_ROWS else ""
        heading, visits = f"Critical path of {name}{part}", [path[n] for n in sorted(ranked[:_PATH_ROWS])]
    else:
        heading, visits = f"Slowest resources of {name}", walk["slowest"]
    rows = [
        (
            logged(visit["address"]),
            ", ".join(filter(None, (visit["action"], _FAILURES.get(visit["status"])))),
            *(duration(visit[time], visit["resolution_ms"]) for time in ("work_ms", "wait_ms")),
        )
        for visit in visits
    ]
    if rows:
        yield Title([heading])
        yield Grid(("resource", "action", "work", "wait"), rows, right=(2, 3))


def _concurrency(walk: Record) -> Iterator[Element]:
    if counts := walk["concurrency"]:
        top = max(count["peak"] for count in counts.values()) or 1

        def sparks(levels: Sequence[int]) -> str:
            return "".join(_SPARKS[-(-level * (len(_SPARKS) - 1) // top)] for level in levels)

        yield Title([f"Concurrency over its {duration(walk['duration_ms'], walk['resolution_ms'])}"])
        rows = [(name, f"|{sparks(one['samples'])}|", f"at most {one['peak']:,}") for name, one in counts.items()]
        shows_waits = walk["bottleneck"] or counts["waiting"]["peak"]  # A console shows none.
        yield Verbatim(aligned(rows if shows_waits else rows[:1]))


def _modules(modules: Sequence[Record]) -> Iterator[Element]:
    rows = [
        (
            logged(module["module"]),
            duration(module["work_ms"], module["resolution_ms"]),
            counted(module["resources"], "resource") + (f", {module['failed']:,} failed" if module["failed"] else ""),
        )
        for module in modules[:_ROWS]
    ]
    if rows:
        yield Title(["Work by module"])
        yield Grid(("module", "work", "resources"), rows, right=(1,), needs_header=False)


def _rpcs(rpcs: Sequence[Record]) -> Iterator[Element]:
    rows = [
        (
            *(logged(rpc[name]) for name in ("plugin", "rpc", "resource_type")),
            f"{rpc['calls']:,}",
            *(duration(rpc[name]) for name in ("total_ms", "max_ms")),
        )
        for rpc in rpcs[:_ROWS]
    ]
    if rows:
        yield Title(["Slowest RPCs"])
        yield Grid(("provider", "rpc", "type", "calls", "total", "longest"), rows, right=(3, 4, 5))
