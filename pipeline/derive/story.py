"""Puts the second pass together: everything that one run's events tell."""

from dataclasses import dataclass

from pipeline.derive.blame import Verdict, interrupted_silently, judge
from pipeline.derive.calls import Call, read_calls
from pipeline.derive.core_vertex import name_core_vertex
from pipeline.derive.crashes import Crashes, read_crashes
from pipeline.derive.deaths import Providers, read_deaths
from pipeline.derive.errors import Error, read_errors
from pipeline.derive.graph import Wait, link_walks, read_waits
from pipeline.derive.identity import Identity, read_identity
from pipeline.derive.model import Visit, Walk
from pipeline.derive.plugins import Plugins, read_plugins
from pipeline.derive.progress import read_progress
from pipeline.derive.visits import Visits
from pipeline.derive.walks import Walks, shadow_walks
from pipeline.parse.runs import Event, Run
from pipeline.parse.signature import Rules


@dataclass(frozen=True)
class Story:
    run: Run
    rules: Rules
    identity: Identity
    plugins: Plugins
    walks: list[Walk]
    visits: Visits
    waits: list[Wait]
    errors: list[Error]
    calls: list[Call]
    crashes: Crashes
    verdicts: list[Verdict]
    repeats: list[range]  # Records left out because they repeat others.
    unreadable_dumps: list[Event]

    @property
    def is_terraform(self) -> bool:
        """Whether anything in it could come from nothing else."""
        has_report = self.run.segment.report.version is not None and bool(self.errors)
        return self.run.span.is_proven or bool(self.crashes.crashes or self.verdicts) or has_report

    def release(self) -> None:
        """Unties walks and visits, which point at each other, so that they go at once and not by a collection."""
        for walk in self.walks:
            for visit in walk.visits:
                visit.container = None
            walk.visits, walk.edges = [], []

    def walk_id(self, walk: Walk | None) -> str | None:
        return self.run.id("w", walk.start.line_no) if walk else None

    def vertex_id(self, visit: Visit | None) -> str | None:
        return visit.id if visit else None


def read_story(run: Run, rules: Rules) -> Story:
    plugins = read_plugins(run)
    crashes = read_crashes(run, plugins)
    repeats = crashes.replays + shadow_walks(run)
    if "banner" in run.segment.seen and (banner := run.first("banner")):
        repeats.append(range(banner.seq))  # Log lines that a report quotes above the whole log.
    if any(repeats):
        run.drop_logged(repeats)
        plugins = read_plugins(run)

    identity = read_identity(run)
    walk_starts = Walks(run)
    visits = Visits(run, identity, walk_starts)
    read_progress(run, identity, walk_starts, visits)
    walks = walk_starts.finish()
    errors = read_errors(run, visits)
    every_visit = [visit for walk in walks for visit in walk.visits]
    for crash in crashes.crashes:
        if crash.origin == "core" and crash.kind != "recovered":
            name_core_vertex(run, crash, every_visit)
    unreadable_dumps = link_walks(run, walks, visits.is_torn)

    calls = read_calls(run, visits, plugins)
    open_visits = [visit for visit in every_visit if visit.is_resource and visit.status == "unfinished"]
    providers = Providers(run, plugins)
    deaths = read_deaths(run, identity, plugins, providers, crashes.crashes, errors, open_visits)
    logs_eval_nodes = bool(run.first("tree_entered", "path_visit_started", "eval_failed"))
    verdicts = []
    for death in deaths:
        hit = open_visits + interrupted_silently(death, providers, every_visit)
        verdicts.append(judge(death, providers, hit, calls, logs_eval_nodes))
    waits = read_waits(run, walks)
    return Story(
        run, rules, identity, plugins, walks, visits, waits, errors, calls, crashes, verdicts, repeats, unreadable_dumps
    )
