"""Words a run's timings, on one screen. Rows too small to matter are left to the JSON."""

import math
from collections.abc import Iterator, Sequence

from pipeline.analysis.profile.api_time import ApiTime
from pipeline.analysis.profile.runs import BudgetPart, TimeToFailure
from pipeline.analysis.profile.savings import PhaseTime
from pipeline.analysis.profile.timings import RpcTime, Timings, UnfinishedVertex
from pipeline.analysis.profile.walks import MainWalk, ModuleTime
from pipeline.present.document import Element, Grid, Items, Paragraph, Quoted, Title, Verbatim, joined, titled
from pipeline.present.phases import phase, phase_name
from pipeline.present.profile.advice import advice_item
from pipeline.present.profile.names import failure_name, operation_name, run_title, short_name
from pipeline.present.profile.opening import opening, phase_length, run_length
from pipeline.present.text import aligned, counted, duration, holds_up, lower_bound

_ROWS = 4
_PATH_ROWS = 8
_LEAST_SHARE = 0.005  # Of the run. A phase or a kind of call that took less would be shown as 0%.
_SLOW_BUILDS_MS = 1000
_BARS = " ▁▂▃▄▅▆▇█"
_FAILURES = {"error": "failed", "panicked": "failed", "unfinished": "never ended"}


def document(timings: Timings) -> Iterator[Element]:
    run, walk = timings["run"], timings["main_walk"]
    length = "" if run["duration_ms"] is None else f", {run_length(run)}"
    yield Title([Quoted(run_title(run)), f"{length}, outcome {run['outcome']} ({run['run_id']})"], level=1)
    yield from opening(timings)
    if notes := [*_notes_on_clock(timings), *_notes_on_gaps(timings)]:
        yield Paragraph([" ".join(notes)])
    if timings["advice"]:
        yield Title(["What would save most"])
        yield Items([advice_item(advice) for advice in timings["advice"]])
    yield from _unfinished(timings["unfinished"])
    yield from _failed([resource for resource in timings["failed"] if resource["status"] != "unfinished"])
    yield from _phases(timings["budget"], timings["phases"], run["resolution_ms"])
    if timings["api"]:
        yield from _api_calls(timings["api"])
    if walk:
        yield from _resources(walk)
        yield from _concurrency(walk)
        yield from _modules(walk["modules"])
    yield from _provider_calls(
        [rpc for rpc in timings["rpcs"] if rpc["total_ms"] >= _LEAST_SHARE * (run["duration_ms"] or 0)]
    )


def _notes_on_clock(timings: Timings) -> Iterator[str]:
    run, resource_step_ms = timings["run"], timings["resource_resolution_ms"]
    if run["clock"] and run["duration_ms"] is None:
        yield "Its length is unknown: too few of its lines have a time, or they were all stamped at once."
    elif run["is_length_lower_bound"]:
        yield "The log does not show the run's start."
    elif run["clock"] == "ci":
        step = "1 s" if run["resolution_ms"] >= 1000 else "1 ms"
        yield f"Times are from the timestamps that the CI or a wrapper put on each line, in steps of {step}."
        if run["log_level"] is None:
            yield "They miss whatever came before the first line of output."
    if resource_step_ms is None:
        yield "This log has no timings of resources."
    elif resource_step_ms >= 1000 > run["resolution_ms"] and run["duration_ms"] is not None:
        yield "The console gives some resources' times in whole seconds, so those may be off by 1 s."
    elif resource_step_ms >= 1000:
        yield "This log's clock has whole seconds, so each time may be off by 1 s."


def _notes_on_gaps(timings: Timings) -> Iterator[str]:
    run, walk = timings["run"], timings["main_walk"]
    has_path = walk and walk["critical_path"]
    if run["is_torn"]:
        yield "This release loses lines at levels other than TF_LOG=TRACE, so there is no critical path."
    elif not has_path and run["log_level"] != "TRACE":
        yield "To see the critical path, and what waited for what, run with TF_LOG=TRACE."
    elif not has_path and walk:
        yield "There is no critical path: the log lacks the resources' dependencies, or when they ended."
    if unread := timings["unread_traffic"]:
        yield (
            f"A provider seems to log HTTP requests in a form that is not read (line {unread['line_no']}), "
            "so its API calls are not counted."
        )


def _unfinished(vertices: Sequence[UnfinishedVertex]) -> Iterator[Element]:
    def state(vertex: UnfinishedVertex) -> str:
        length = lower_bound(" for {}", vertex["open_ms"], vertex["open_resolution_ms"])
        return ("waiting for a slot" if vertex["is_queued"] else "running") + length

    rows = [(short_name(vertex["name"]), state(vertex), holds_up(vertex["blocks"])) for vertex in vertices[:_ROWS]]
    grid = Grid(("resource or step", "state", "effect"), rows, needs_header=False)
    yield from titled(f"Never finished ({len(vertices):,})", grid)


def _failed(resources: Sequence[TimeToFailure]) -> Iterator[Element]:
    def after(resource: TimeToFailure) -> str:
        return lower_bound("after {}", resource["at_least_ms"], resource["resolution_ms"])

    rows = [(short_name(one["address"]), one["action"] or "", after(one)) for one in resources[:_ROWS]]
    grid = Grid(("resource", "action", "failed"), rows, needs_header=False)
    yield from titled(f"Failed: {counted(len(resources), 'resource')}", grid)


def _phases(budget: Sequence[BudgetPart], details: Sequence[PhaseTime], resolution_ms: float) -> Iterator[Element]:
    def slowest_first(kind: str) -> list[PhaseTime]:
        return sorted((one for one in details if one["phase"] == kind), key=lambda one: -(one["duration_ms"] or 0))

    starts, builds = slowest_first("plugin_starts"), slowest_first("build")
    has_named_phase = any(part["phase"] != "other" and part["duration_ms"] is not None for part in budget)
    if not (has_named_phase or starts):
        return
    yield Title(["Time by phase"])
    if has_named_phase:
        rows = [
            (
                phase_name(part["phase"]),
                phase_length(part, resolution_ms),
                "" if part["share"] is None else f"{part['share']:.0%}",
            )
            for part in budget
            if part["share"] is None or part["share"] >= _LEAST_SHARE or part["is_open"]
        ]
        yield Grid(("phase", "took", "share"), rows, right=(1, 2))
    if starts:
        each = (
            (
                short_name(one["name"]),
                f" ({duration(one['duration_ms'], one['resolution_ms'])} for {counted(one['starts'] or 0, 'start')})",
            )
            for one in starts[:_ROWS]
        )
        yield Paragraph(["That includes starting the plugins: ", *joined(each, ", "), "."])
    if (builds_ms := sum(build["duration_ms"] or 0 for build in builds)) > max(_SLOW_BUILDS_MS, resolution_ms):
        steps = short_name(", ".join((builds[0]["slowest_transformers"] or [])[:2]))
        slowest = [", most of all in ", steps] if steps else []
        yield Paragraph([f"Building the dependency graphs took {duration(builds_ms, resolution_ms)}", *slowest, "."])


def _api_calls(api: ApiTime) -> Iterator[Element]:
    def shown(ms: float | None) -> str:
        return duration(ms) if ms else ""

    parts = {
        "waiting for responses": api["api_ms"],
        "backing off before retries": api["backoff_ms"],
        "sleeping between polls": api["poll_ms"],
    }
    parts["on other work"] = (api["provider_ms"] or 0) - sum(parts.values())
    yield Title([f"API calls ({counted(api['attempts'], 'attempt')})"])
    if split := ", ".join(f"{duration(ms)} {words}" for words, ms in parts.items() if ms > 0):
        yield Paragraph([f"Added up over calls that may overlap, providers spent {split}."])
    rows = [
        (
            short_name(operation_name(one)),
            f"{one['attempts']:,}",
            f"{one['throttled']:,}" if one["throttled"] else "",
            *(shown(one[name]) for name in ("total_ms", "backoff_ms", "poll_ms")),
        )
        for one in api["operations"][:_ROWS]
    ]
    yield Grid(("operation", "attempts", "throttled", "responses", "back-off", "polling"), rows, right=range(1, 6))
    failures = [
        (short_name(operation_name(one)), short_name(failure_name(one)), f"{one['failures']:,}")
        for one in api["failures"][:_ROWS]
    ]
    yield from titled("Failed API attempts", Grid(("operation", "failed with", "attempts"), failures, right=(2,)))


def _resources(walk: MainWalk) -> Iterator[Element]:
    name = phase(walk["walk"]).noun
    if path := walk["critical_path"]:
        # A resource with no `work_ms` never ended, so it ranks as the slowest.
        ranked = sorted(range(len(path)), key=lambda n: (path[n]["work_ms"] is not None, -(path[n]["work_ms"] or 0)))
        part = f" (the {_PATH_ROWS} slowest of {len(path)})" if len(path) > _PATH_ROWS else ""
        heading, resources = f"Critical path of {name}{part}", [path[n] for n in sorted(ranked[:_PATH_ROWS])]
    else:
        heading, resources = f"Slowest resources of {name}", walk["slowest"]
    rows = [
        (
            short_name(resource["address"]),
            ", ".join(filter(None, (resource["action"], _FAILURES.get(resource["status"])))),
            *(duration(resource[time], resource["resolution_ms"]) for time in ("work_ms", "wait_ms")),
        )
        for resource in resources
    ]
    yield from titled(heading, Grid(("resource", "action", "work", "wait for a slot"), rows, right=(2, 3)))


def _concurrency(walk: MainWalk) -> Iterator[Element]:
    """Left out if only one resource ever worked at a time, and none waited."""
    if not (counts := walk["concurrency"]) or (counts["working"]["peak"] <= 1 and not counts["waiting"]["peak"]):
        return
    top = max(counts["working"]["peak"], counts["waiting"]["peak"])

    def bars(samples: Sequence[int]) -> str:
        return "".join(_BARS[math.ceil(sample * (len(_BARS) - 1) / top)] for sample in samples)

    yield Title(
        [f"Resources over the {duration(walk['duration_ms'], walk['resolution_ms'])} of {phase(walk['walk']).noun}"]
    )
    rows = [
        (name, f"|{bars(counts[name]['samples'])}|", f"at most {counts[name]['peak']:,}")
        for name in ("working", "waiting")
    ]
    yield Verbatim(aligned(rows if counts["waiting"]["peak"] else rows[:1]))


def _modules(modules: Sequence[ModuleTime]) -> Iterator[Element]:
    rows = [
        (
            short_name(module["module"]),
            duration(module["work_ms"], module["resolution_ms"]),
            counted(module["resources"], "resource") + (f", {module['failed']:,} failed" if module["failed"] else ""),
        )
        for module in modules[:_ROWS]
    ]
    if any(module["module"] != "root" for module in modules):
        yield from titled("Work by module", Grid(("module", "work", "resources"), rows, right=(1,), needs_header=False))


def _provider_calls(rpcs: Sequence[RpcTime]) -> Iterator[Element]:
    rows = [
        (
            *(short_name(rpc[name]) for name in ("plugin", "rpc", "resource_type")),
            f"{rpc['calls']:,}",
            *(duration(rpc[name]) for name in ("total_ms", "max_ms")),
        )
        for rpc in rpcs[:_ROWS]
    ]
    grid = Grid(("provider", "call", "resource type", "calls", "total", "longest"), rows, right=(3, 4, 5))
    yield from titled("Slowest calls to providers", grid)
