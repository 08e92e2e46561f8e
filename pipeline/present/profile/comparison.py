"""Words what got slower or faster in a run."""

from collections.abc import Callable, Iterator

from pipeline.present.document import Element, Grid, Paragraph, Phrase, Quoted, Title, joined
from pipeline.present.phases import phase_name
from pipeline.present.profile.names import logged, title
from pipeline.present.profile.opening import largest_part
from pipeline.present.profile.recordings import ENDINGS, overview
from pipeline.present.text import counted, duration, lower_bound
from pipeline.store.querying import Record

_ROWS = 8


_LEVELS: dict[str, tuple[str, Callable[[str], Phrase]]] = {
    "phases": ("phase", phase_name),
    "overheads": ("graph build and plugin start", logged),
    "resource_types": ("resource type (mean work)", logged),
    "resources": ("resource (work)", logged),
    "api_responses": ("API operation (mean response)", logged),
    "api_sleeps": ("API operation (back-off and polling)", logged),
}
_ALWAYS_SHOWN = ("phases", "resource_types", "resources")


def document(differences: Record) -> Iterator[Element]:
    before, series, run = (differences[name] for name in ("before", "series", "after"))
    this: list[Phrase] = [Quoted(title(run)), f" ({run['run_id']})"]
    if recording := differences["recording"]:
        yield from overview(recording, differences["gate"])
    if series:
        yield Title([*this, " against the series ", Quoted(series["name"])], level=2 if recording else 1)
    else:
        yield Title([Quoted(title(before)), f" ({before['run_id']}) -> ", *this], level=1)
    for side, who in _sides(differences):
        if ending := differences[side] and ENDINGS.get(differences[side]["outcome"]):
            yield Paragraph([f"{who} {ending}, so it may not have done all of its work."])
    yield Paragraph([" ".join(filter(None, _opening(differences)))])
    if differences["gate"] and not recording:
        yield Paragraph([_verdict(differences["gate"], differences["total"])])
    yield from _caveats(differences)
    if differences["phases"] is None:
        return
    yield Title(["Version changes since the last run of the series" if series else "Version changes"])
    versions = [(Quoted(v["name"]), Quoted(v["before"]), "->", Quoted(v["after"])) for v in differences["versions"]]
    header = ("of", "before", "", "after")
    yield Grid(header, versions, needs_header=False) if versions else Paragraph(["None that the logs show."])
    for level, (heading, named) in _LEVELS.items():
        if differences[level]["changed"] or level in _ALWAYS_SHOWN:
            yield Title([f"By {heading}"])
            yield from _changes(differences[level], heading, named, is_series=series is not None)
    if counts := differences["api_attempts"]:
        yield Title(["By API operation (attempts)"])
        rows = [
            (logged(one["name"]), f"{one['before']:,}", "->", f"{one['after']:,}", _frequency(one))
            for one in counts[:_ROWS]
        ]
        yield Grid(("API operation", "before", "", "after", ""), rows, right=(1, 3), needs_header=False)


def _sides(differences: Record) -> list[tuple[str, str]]:
    return [("before", "The first run"), ("after", "The run" if differences["series"] else "The second run")]


def _frequency(count: Record) -> str:
    return "more frequent" if count["after"] > count["before"] else "less frequent"


def _times(change: Record) -> tuple[str, str, str, str]:
    """Before, after, the difference, and its direction."""
    old, new = change["before_ms"], change["after_ms"]
    steps = change["before_resolution_ms"], change["after_resolution_ms"]
    direction = "slower" if new > old else "faster"
    return duration(old, steps[0]), duration(new, steps[1]), duration(abs(new - old), max(steps)), direction


def _opening(differences: Record) -> Iterator[str]:
    series, run, total = (differences[name] for name in ("series", "after", "total"))
    who = "The run" if series else "The second run"
    if total:
        old, new, gap, direction = _times(total)
        against = f"a median of {old} in {counted(len(series['run_ids']), 'earlier run')}" if series else old
        if total["is_real"]:
            share = f" ({total['after_ms'] / total['before_ms'] - 1:+.0%})" if total["before_ms"] else ""
            result = f"{gap} {direction}{share}"
        else:
            result = f"within the series' spread of {duration(total['noise_ms'])}" if series else "no real difference"
        yield f"{who} took {new}, against {against}: {result}."
    elif run["duration_ms"] is None:
        yield f"{who} has no length, since its log has too few timestamps."
    else:
        yield f"{who} took {duration(run['duration_ms'], run['resolution_ms'])}."
    yield largest_part(differences["budget"], run["resolution_ms"])

    if (phases := differences["phases"]) is None:
        found = counted(len(series["run_ids"]), "earlier run")
        needed = differences["limits"]["least_runs"]
        yield f"There is too little history to compare it with: its series has {found}, and {needed} are needed."
    elif total:
        yield _largest_change(phases, differences["limits"]["noise_ms"])
    elif run["duration_ms"] is not None:
        yield "The first has no length, since its log has too few timestamps."


def _largest_change(phases: Record, noise_ms: int) -> str:
    found = []
    for change in phases["changed"]:
        old, new, _, _ = _times(change)
        found.append((abs(change["after_ms"] - change["before_ms"]), change["name"], f"from {old} to {new}"))
    for side, words in (("only_before", "which took {} and is gone"), ("only_after", "which is new and took {}")):
        for one in phases[side]:
            if one["duration_ms"] > max(noise_ms, one["resolution_ms"]):
                found.append((one["duration_ms"], one["name"], words.format(duration(one["duration_ms"]))))
    if not found:
        return ""
    _, phase, how = max(found)
    return f"What changed most is {phase_name(phase, in_sentence=True)}, {how}."


def _verdict(gate: Record, total: Record | None) -> str:
    limit = f"--fail-over {gate['fail_over'] * 100:g}%"
    if gate["is_over"]:
        return f"That is past {limit}, so the gate fails."
    if total is None:
        return f"With too little history, {limit} passes."
    if total["after_ms"] > total["before_ms"] * (1 + gate["fail_over"]):
        return f"That is past {limit}, but it may be noise, so the gate passes."
    return f"That is within {limit}, so the gate passes."


def _caveats(differences: Record) -> Iterator[Element]:
    before, series, run = (differences[name] for name in ("before", "series", "after"))
    if before and before["command"] != run["command"]:
        yield Paragraph(["The runs are of different commands. Only the walks that both have are compared."])
    if differences["mixes_clocks"]:
        yield Paragraph(["Some runs are timed by a CI's timestamps, which miss the start-up, and some by their logs."])
    for key in series["mixed_labels"] if series else ():
        yield Paragraph(["The series mixes values of a label. To keep them apart, add ", Quoted(f"--same {key}"), "."])
    for side, who in _sides(differences):
        if failed := differences[f"failed_{side}"]:
            left_out = f"{who} has {counted(len(failed), 'resource')} that failed or never ended, left out below: "
            rest = f" and {len(failed) - 1:,} more" if len(failed) > 1 else ""
            after = lower_bound(" after {}", failed[0]["at_least_ms"], failed[0]["resolution_ms"])
            yield Paragraph([left_out, logged(failed[0]["address"]), f"{after}{rest}."])


def _changes(level: Record, heading: str, named: Callable[[str], Phrase], is_series: bool) -> Iterator[Element]:
    real, same = level["changed"], level["unchanged"]
    first, second = ("the series", "this run") if is_series else ("the first run", "the second run")
    old, new = (real or same or level[side] for side in ("only_before", "only_after"))
    if not (old and new):
        yield Paragraph([f"{(second if old else first).capitalize()} has no such timings." if old or new else "None."])
        return
    rows = []
    for change in real[:_ROWS]:
        before, *rest = _times(change)
        rows.append((named(change["name"]), before, "->", *rest))
    if rows:
        yield Grid((heading, "before", "", "after", "by", ""), rows, right=(1, 3, 4), needs_header=False)
    notes: list[list[Phrase]] = []
    if len(real) > _ROWS:
        notes.append([f"{counted(len(real) - _ROWS, 'smaller change')} not shown"])
    if same:
        within = "the series' spread, or too small to matter" if is_series else "the clocks' resolution, or noise"
        notes.append([f"{same:,} with no real difference: within {within}"])
    for label, alone in ((first, level["only_before"]), (second, level["only_after"])):
        if alone:
            longest = f", {duration(alone[0]['duration_ms'], alone[0]['resolution_ms'])})"
            notes.append([f"{len(alone):,} timed only in {label} (longest: ", named(alone[0]["name"]), longest])
    if notes:
        yield Paragraph([*joined(notes, "; "), "."])
