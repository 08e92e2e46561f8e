"""Puts the second pass together: everything that one run's events tell."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from pipeline.derive.calls.api_calls import ApiCall, read_api_calls
from pipeline.derive.calls.rpcs import Call, read_calls
from pipeline.derive.changes.results import Changes, read_changes
from pipeline.derive.crashes.blame import Blame, judge_deaths, with_silent_failures
from pipeline.derive.crashes.core_vertex import CoreVertex, find_core_vertices
from pipeline.derive.crashes.deaths import read_deaths
from pipeline.derive.crashes.kills import find_kill
from pipeline.derive.crashes.panics import Crash, Crashes, read_crashes
from pipeline.derive.crashes.providers import Providers
from pipeline.derive.era import Era, read_era
from pipeline.derive.errors import Error, read_errors
from pipeline.derive.exits import read_exit, with_exit
from pipeline.derive.identity import Identity, read_identity
from pipeline.derive.length import with_known_length
from pipeline.derive.outcome import completed, has_crashed, outcome_of
from pipeline.derive.owners import Owners
from pipeline.derive.plugins import Plugins, read_plugins
from pipeline.derive.stages import Stage, read_stages
from pipeline.derive.walks.graph import Graph, critical_path, read_graphs, with_implied_ends
from pipeline.derive.walks.model import Visit, Walk, Walks
from pipeline.derive.walks.reading import read_walks
from pipeline.derive.walks.starts import shadow_walks
from pipeline.derive.walks.status import Endings
from pipeline.derive.walks.timing import Timing, last_time, timing_of
from pipeline.derive.walks.waits import Wait, read_waits
from pipeline.derive.warnings import RunWarning, read_warnings
from pipeline.grammar.signatures import Rules, Signature
from pipeline.runs.run import Run
from pipeline.scan.events import Event
from pipeline.scan.messages.banner import Banner


@dataclass(frozen=True)
class Story:
    run: Run
    repeats: list[range]  # Records left out because they repeat others.
    identity: Identity
    outcome: str
    exit_code: int | None
    era: Era
    plugins: Plugins
    walks: Walks
    graphs: list[Graph]
    critical_paths: list[list[Visit]]
    endings: Endings
    timings: dict[Visit, Timing]
    walk_ends: dict[Walk, int | None]
    waits: list[Wait]
    stages: list[Stage]
    calls: list[Call]
    api_calls: list[ApiCall]
    errors: list[Error]
    errors_of_crashes: set[Error]  # They only report a crash that has a trace, and so get no signature of their own.
    warnings: list[RunWarning]
    changes: Changes
    owners: Owners
    crashes: Crashes
    signatures: dict[Crash, Signature]
    core_vertices: dict[Crash, CoreVertex]
    blames: list[Blame]
    kill: Event | None  # The line that tells of core itself being killed.

    @property
    def is_terraform(self) -> bool:
        """Whether anything in it could come from nothing else."""
        has_report = bool((self.errors or self.kill) and (self.run.segment.report.version or self.run.segment.command))
        return self.run.span.is_proven or bool(self.crashes.crashes or self.blames) or has_report

    def release(self) -> None:
        """Unties walks and visits, which point at each other, so that they go at once and not by a collection."""
        for visit in self.walks.visits:
            visit.container = None
        for walk in self.walks.walks:
            walk.visits = []

    def walk_id(self, walk: Walk | None) -> str | None:
        return self.run.id("w", walk.start.line_no) if walk else None

    def vertex_id(self, visit: Visit | None) -> str | None:
        return visit.id if visit else None


def read_stories(runs: Iterable[Run], rules: Rules) -> list[Story]:
    """Takes all the runs through one step before the next.

    With small runs, that keeps the step's code in the CPU's cache, and saves a quarter of the time.
    """
    steps = zip(*(_steps(run, rules) for run in runs), strict=True)
    return [story for stories in steps for story in stories if story]


def _steps(run: Run, rules: Rules) -> Iterator[Story | None]:
    """Pauses between its steps, and yields the story at the end."""
    if run.segment.invocation and run.segment.invocation.is_mixed:
        run = run.without_events()  # It stands for several invocations, and tells only their length and exit code.
    plugins = read_plugins(run)
    yield None
    crashes = read_crashes(run, plugins)
    yield None
    signatures = {one: rules.sign(one.kind, one.message, tuple(one.dump.frames), one.origin) for one in crashes.crashes}
    yield None
    if any(repeats := crashes.replays + shadow_walks(run) + _quoted_above(run)):
        run = run.without_logged(repeats)
        plugins = read_plugins(run)

    run = with_known_length(run)
    identity = read_identity(run)
    era = read_era(run, identity)
    walks = read_walks(run, identity, era)
    yield None
    errors = read_errors(run, walks, identity.command)
    era = era.given(error.worded_in for error in errors)
    calls = read_calls(run, walks, plugins, crashes.crashes)
    yield None

    endings = Endings(failed={error.visit for error in errors if error.visit})
    core_vertices = find_core_vertices(run, crashes.crashes, walks.visits, endings)
    endings = replace(endings, panicked={vertex.visit for vertex in core_vertices.values() if vertex.visit})
    graphs = read_graphs(run, walks, endings)
    endings = with_implied_ends(graphs, endings)
    yield None

    providers = Providers(run, plugins)
    in_flight = [visit for visit in walks.visits if visit.is_resource and endings.status(visit) == "unfinished"]
    deaths = read_deaths(run, era, plugins, providers, crashes.crashes, errors, in_flight)
    blames = judge_deaths(run, deaths, providers, walks.visits, endings, calls)
    endings = with_silent_failures(endings, blames)
    if unstarted := [failure.binary for death in deaths if (failure := death.start_failure) and failure.binary]:
        plugins = plugins.with_binaries(unstarted)
    yield None

    errors, kill = [error for error in errors if not error.crashed_plugin], find_kill(run)
    identity = completed(identity, run, walks, crashes.crashes, bool(errors))
    if kill or has_crashed(run, crashes.crashes, blames):
        outcome = "crash"
    else:
        outcome = outcome_of(run, identity.command, plugins, has_failed=bool(errors or crashes.crashes or blames))
    outcome, exit_code = with_exit(run, outcome, read_exit(run))
    endings = replace(endings, has_succeeded=True) if outcome == "success" else endings
    timings = {visit: timing_of(visit, endings) for visit in walks.visits}
    waits = read_waits(run, walks, endings, identity.parallelism)

    yield Story(
        run=run,
        repeats=repeats,
        identity=identity,
        outcome=outcome,
        exit_code=exit_code,
        era=era,
        plugins=plugins,
        walks=walks,
        graphs=graphs,
        critical_paths=[] if walks.is_torn else [critical_path(graph, endings) for graph in graphs],
        endings=endings,
        timings=timings,
        walk_ends={walk: _walk_end(walk, timings, waits) for walk in walks.walks},
        waits=waits,
        stages=read_stages(run, walks, timings, endings),
        calls=calls,
        api_calls=read_api_calls(run, walks, calls),
        errors=errors,
        errors_of_crashes=_errors_of_crashes(errors, blames),
        warnings=read_warnings(run, walks),
        changes=read_changes(run, identity.command, outcome, walks, endings, errors),
        owners=Owners(identity, plugins, providers, blames, rules.errors),
        crashes=crashes,
        signatures=signatures,
        core_vertices=core_vertices,
        blames=blames,
        kill=kill,
    )


def _walk_end(walk: Walk, timings: dict[Visit, Timing], waits: list[Wait]) -> int | None:
    """A walk that hangs goes on for as long as its vertices say that they wait."""
    last = last_time(walk, timings)
    return last and max([last, *(wait.event.at or 0 for wait in waits if wait.walk is walk)])


def _errors_of_crashes(errors: list[Error], blames: list[Blame]) -> set[Error]:
    """The calls that a crashed plugin left unanswered, and those that Terraform then cancelled."""
    traced = [blame.death for blame in blames if blame.death.crash]
    cancelled = {error for error in errors if traced and error.summary == "Request cancelled"}
    return cancelled.union(*(death.lost for death in traced))


def _quoted_above(run: Run) -> list[range]:
    """Log lines that a report quotes above the whole log."""
    banner = run.first(Banner) if run.segment.has_banner else None
    return [range(banner.seq)] if banner else []
