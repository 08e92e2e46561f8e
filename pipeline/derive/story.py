"""Puts the second pass together. A `Story` is everything that one run's events tell, and `_STEPS` fill it in."""

from collections.abc import Iterable
from dataclasses import replace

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
from pipeline.derive.plugins import Plugins, note_unnamed_version, read_plugins
from pipeline.derive.stages import Stage, read_stages
from pipeline.derive.walks.graph import Graph, critical_path, read_graphs, with_implied_ends
from pipeline.derive.walks.model import Visit, Walk, Walks
from pipeline.derive.walks.progress import add_progress
from pipeline.derive.walks.starts import shadow_walks
from pipeline.derive.walks.status import Endings
from pipeline.derive.walks.timing import Timing, last_time, timing_of
from pipeline.derive.walks.visits import VisitPairing
from pipeline.derive.walks.waits import Wait, read_waits
from pipeline.derive.warnings import RunWarning, read_warnings
from pipeline.grammar.signatures import Rules, Signature
from pipeline.runs.run import Run
from pipeline.scan.events import Event
from pipeline.scan.messages.banner import Banner


class Story:
    """Each step sets some of these attributes, from those that the steps before it have set."""

    repeats: list[range]  # The records that are left out because they are copies of others.
    identity: Identity
    outcome: str
    exit_code: int | None
    era: Era  # Which releases it may be of, and so what its log can show.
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
    providers: Providers
    owners: Owners  # Says which program each crash or error belongs to.
    crashes: Crashes
    signatures: dict[Crash, Signature]
    core_vertices: dict[Crash, CoreVertex]
    blames: list[Blame]
    kill: Event | None  # The line that says that Terraform itself was killed.

    def __init__(self, run: Run, rules: Rules) -> None:
        # A log that several invocations wrote at once tells only their length and exit code.
        is_mixed = run.segment.invocation and run.segment.invocation.is_mixed
        self.run, self.rules = run.without_events() if is_mixed else run, rules

    @property
    def is_terraform(self) -> bool:
        """Whether the text is Terraform's. A lone `Error: ` counts only in a report about Terraform."""
        report, command = self.run.segment.report, self.run.segment.command
        has_report = bool((self.errors or self.kill) and (report.version or report.mentions_terraform or command))
        return self.run.span.is_proven or bool(self.crashes.crashes or self.blames) or has_report

    def release(self) -> None:
        """Walks and visits point at each other. Cutting those links frees them without Python's cycle collector."""
        for visit in self.walks.visits:
            visit.container = None
        for walk in self.walks.walks:
            walk.visits = []

    def walk_id(self, walk: Walk | None) -> str | None:
        return self.run.id("w", walk.start.line_no) if walk else None


def read_stories(runs: Iterable[Run], rules: Rules) -> list[Story]:
    """Takes all the runs through one step before the next.

    That keeps the step's code in the CPU's cache, which saves 5% of an ingest of many small reports.
    """
    stories = [Story(run, rules) for run in runs]
    for step in _STEPS:
        for story in stories:
            step(story)
    return stories


def _add_plugins(story: Story) -> None:
    story.plugins = read_plugins(story.run)


def _add_crashes(story: Story) -> None:
    story.crashes = read_crashes(story.run, story.plugins)
    story.signatures = {
        crash: story.rules.sign(crash.kind, crash.message, tuple(crash.dump.frames), crash.origin)
        for crash in story.crashes.crashes
    }


def _drop_repeated_lines(story: Story) -> None:
    """Lines that a crash prints again, that a report quotes, or that a shadow walk (0.7.8 to 0.10.2) logs twice."""
    story.repeats = story.crashes.replays + shadow_walks(story.run) + _quoted_above(story.run)
    if any(story.repeats):
        story.run = story.run.without_logged(story.repeats)
        story.plugins = read_plugins(story.run)


def _add_identity(story: Story) -> None:
    story.run = with_known_length(story.run)
    story.identity = read_identity(story.run)
    story.era = read_era(story.run, story.identity)


def _add_walks(story: Story) -> None:
    """From the log, and then from the console."""
    visits = VisitPairing(story.run, story.identity)
    add_progress(story.run, story.identity, story.era, visits)
    story.walks = visits.finish()


def _add_errors(story: Story) -> None:
    story.errors = read_errors(story.run, story.walks, story.identity.command)
    if not story.plugins.by_name:
        subjects = filter(None, (error.subject for error in story.errors))
        note_unnamed_version(story.run, story.plugins, {subject.plugin for subject in subjects if subject.plugin})
    story.era = story.era.given(error.worded_in for error in story.errors)
    story.endings = Endings(failed={error.visit for error in story.errors if error.visit})


def _add_calls(story: Story) -> None:
    story.calls = read_calls(story.run, story.walks, story.plugins, story.crashes.crashes)
    story.api_calls = read_api_calls(story.run, story.walks, story.calls)


def _add_vertices_of_core_panics(story: Story) -> None:
    story.core_vertices = find_core_vertices(story.run, story.crashes.crashes, story.walks.visits, story.endings)
    panicked = {vertex.visit for vertex in story.core_vertices.values() if vertex.visit}
    story.endings = replace(story.endings, panicked=panicked)


def _add_graphs(story: Story) -> None:
    story.graphs = read_graphs(story.run, story.walks, story.endings)
    story.endings = with_implied_ends(story.graphs, story.endings)


def _add_plugin_deaths(story: Story) -> None:
    run, visits, endings = story.run, story.walks.visits, story.endings
    story.providers = Providers(run, story.plugins)
    in_flight = [visit for visit in visits if visit.is_resource and endings.status(visit) == "unfinished"]
    deaths = read_deaths(run, story.era, story.plugins, story.providers, story.crashes.crashes, story.errors, in_flight)
    story.blames = judge_deaths(run, deaths, story.providers, visits, endings, story.calls)
    story.endings = with_silent_failures(endings, story.blames)
    for death in deaths:
        if death.start_failure:  # Its error may be all that names the plugin.
            story.plugins.note(death.start_failure.binary)
    # `Error: The terraform-provider-acme plugin crashed!` only announces the death that was just read.
    story.errors = [error for error in story.errors if not error.crashed_plugin]
    story.errors_of_crashes = _errors_of_crashes(story.errors, story.blames)


def _add_outcome(story: Story) -> None:
    run, crashes = story.run, story.crashes.crashes
    story.kill = find_kill(run)
    story.identity = completed(story.identity, run, story.walks, crashes, bool(story.errors))
    if story.kill or has_crashed(run, crashes, story.blames):
        outcome = "crash"
    else:
        has_failed = bool(story.errors or crashes or story.blames)
        outcome = outcome_of(run, story.identity.command, story.plugins, has_failed=has_failed)
    story.outcome, story.exit_code = with_exit(run, outcome, read_exit(run))
    if story.outcome == "success":
        story.endings = replace(story.endings, has_succeeded=True)
    story.owners = Owners(story.identity, story.plugins, story.providers, story.blames, story.rules.errors)


def _add_times(story: Story) -> None:
    walks, endings = story.walks, story.endings
    story.timings = {visit: timing_of(visit, endings) for visit in walks.visits}
    story.waits = read_waits(story.run, walks, endings, story.identity.parallelism)
    story.walk_ends = {walk: _walk_end(walk, story.timings, story.waits) for walk in walks.walks}
    story.critical_paths = [] if walks.is_torn else [critical_path(graph, endings) for graph in story.graphs]


def _add_stages(story: Story) -> None:
    story.stages = read_stages(story.run, story.walks, story.timings, story.endings)


def _add_changes_and_warnings(story: Story) -> None:
    run, walks = story.run, story.walks
    story.changes = read_changes(run, story.identity.command, story.outcome, walks, story.endings, story.errors)
    story.warnings = read_warnings(run, walks)


_STEPS = (
    _add_plugins,
    _add_crashes,
    _drop_repeated_lines,
    _add_identity,
    _add_walks,
    _add_errors,
    _add_calls,
    _add_vertices_of_core_panics,
    _add_graphs,
    _add_plugin_deaths,
    _add_outcome,
    _add_times,
    _add_stages,
    _add_changes_and_warnings,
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
