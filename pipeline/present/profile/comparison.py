"""Words what got slower or faster in a run."""

from collections.abc import Callable, Iterator, Sequence

from pipeline.analysis.profile.changes import CountChange, TimeChange, TimeChanges
from pipeline.analysis.profile.differences import Differences, Gate
from pipeline.present.document import Element, Grid, Paragraph, Phrase, Quoted, Title, joined, titled
from pipeline.present.phases import phase_name
from pipeline.present.profile.names import run_title, short_name
from pipeline.present.profile.opening import largest_part, run_length
from pipeline.present.profile.recordings import BAD_ENDINGS, overview
from pipeline.present.text import counted, duration, lower_bound

_ROWS = 8
_LEAST_UNMATCHED_MS = 1000


def document(differences: Differences) -> Iterator[Element]:
    before, series, run = differences["before"], differences["series"], differences["after"]
    this: list[Phrase] = [Quoted(run_title(run)), f" ({run['run_id']})"]
    if recording := differences["recording"]:
        yield from overview(recording, differences["gate"])
    if series:
        yield Title([*this, " against the series ", Quoted(series["name"])], level=2 if recording else 1)
    elif before:
        yield Title([Quoted(run_title(before)), f" ({before['run_id']}) -> ", *this], level=1)
    for facts, who in ((before, "The first run"), (run, _later_run(differences))):
        if facts and facts["outcome"] in BAD_ENDINGS:
            yield Paragraph([f"{who} {BAD_ENDINGS[facts['outcome']]}, so it may not have done all of its work."])
    yield Paragraph([" ".join(filter(None, _opening_sentences(differences)))])
    if differences["gate"] and not recording:
        yield Paragraph([_gate_result(differences["gate"], differences["total"])])
    yield from _caveats(differences)
    if differences["phases"] is not None:
        yield from _versions(differences)
        yield from _times_by_level(differences)
        yield from _attempts(differences["api_attempts"] or [])


def _later_run(differences: Differences) -> str:
    return "The run" if differences["series"] else "The second run"


def _change_in_words(change: TimeChange) -> tuple[str, str, str, str]:
    """Before, after, the difference, and its direction."""
    old, new = change["before_ms"], change["after_ms"]
    steps = change["before_resolution_ms"], change["after_resolution_ms"]
    direction = "slower" if new > old else "faster"
    return duration(old, steps[0]), duration(new, steps[1]), duration(abs(new - old), max(steps)), direction


def _opening_sentences(differences: Differences) -> Iterator[str]:
    series, run, total = differences["series"], differences["after"], differences["total"]
    who, earlier_runs = _later_run(differences), counted(len(series["run_ids"]) if series else 0, "earlier run")
    if total:
        old, _, gap, direction = _change_in_words(total)
        before, new = differences["before"], run_length(run)
        old = run_length(before) if before else old
        shorter = run if direction == "faster" else before
        if shorter and shorter["is_length_lower_bound"]:
            result = "the shorter log lacks the start of its run, so the two cannot be compared"
        elif total["is_real"]:
            has_base = total["before_ms"] >= total["before_resolution_ms"]  # A percentage of "<1 s" means nothing.
            share = f" ({total['after_ms'] / total['before_ms'] - 1:+.0%})" if has_base else ""
            result = f"{gap} {direction}{share}"
        else:
            result = "no real difference" + f", as those vary by up to {duration(total['noise_ms'])}" * bool(series)
        yield f"{who} took {new}, against {f'a median of {old} in {earlier_runs}' if series else old}: {result}."
    elif run["duration_ms"] is None:
        yield f"{who} has no length, since its log has too few timestamps."
    else:
        yield f"{who} took {run_length(run)}."
    yield largest_part(differences["budget"], run["resolution_ms"])

    if (phases := differences["phases"]) is None:
        needed = differences["limits"]["least_runs"]
        yield f"There is too little history to compare it with: its series has {earlier_runs}, and {needed} are needed."
    elif total:
        yield _largest_change(phases, differences["limits"]["noise_ms"])
    elif run["duration_ms"] is not None:
        yield "The first has no length, since its log has too few timestamps."


def _largest_change(phases: TimeChanges, noise_ms: int) -> str:
    found = []
    for change in phases["changed"]:
        old, new, _, _ = _change_in_words(change)
        found.append((abs(change["after_ms"] - change["before_ms"]), change["name"], f"from {old} to {new}"))
    for unmatched, words in (
        (phases["only_before"], "which took {} and is gone"),
        (phases["only_after"], "which is new and took {}"),
    ):
        for one in unmatched:
            if one["duration_ms"] > max(noise_ms, one["resolution_ms"]):
                found.append((one["duration_ms"], one["name"], words.format(duration(one["duration_ms"]))))
    if not found:
        return ""
    _, phase, how = max(found)
    return f"What changed most is {phase_name(phase, in_sentence=True)}, {how}."


def _gate_result(gate: Gate, total: TimeChange | None) -> str:
    limit = f"--fail-over {gate['fail_over'] * 100:g}%"
    if gate["is_over"]:
        return f"That is past {limit}, so the gate fails."
    if total is None:
        return f"With too little history, {limit} passes."
    if total["after_ms"] > total["before_ms"] * (1 + gate["fail_over"]):
        return f"That is past {limit}, but it may be noise, so the gate passes."
    return f"That is within {limit}, so the gate passes."


def _caveats(differences: Differences) -> Iterator[Element]:
    before, series = differences["before"], differences["series"]
    if before and before["command"] != differences["after"]["command"]:
        yield Paragraph(["The runs are of different commands. Only the phases that both have are compared."])
    if differences["mixes_clocks"]:
        yield Paragraph(["Some runs are timed by a CI's timestamps, which miss the start-up, and some by their logs."])
    for key in series["mixed_labels"] if series else ():
        yield Paragraph(["The series mixes values of a label. To keep them apart, add ", Quoted(f"--same {key}"), "."])
    for failed, who in (
        (differences["failed_before"], "The first run"),
        (differences["failed_after"], _later_run(differences)),
    ):
        if failed:
            left_out = f"{who} has {counted(len(failed), 'resource')} that failed or never ended, left out below: "
            rest = f" and {len(failed) - 1:,} more" if len(failed) > 1 else ""
            after = lower_bound(" after {}", failed[0]["at_least_ms"], failed[0]["resolution_ms"])
            yield Paragraph([left_out, short_name(failed[0]["address"]), f"{after}{rest}."])


def _versions(differences: Differences) -> Iterator[Element]:
    yield Title(["Version changes since the last run of the series" if differences["series"] else "Version changes"])
    rows = [(Quoted(one["name"]), Quoted(one["before"]), "->", Quoted(one["after"])) for one in differences["versions"]]
    yield (
        Grid(("of", "before", "", "after"), rows, needs_header=False)
        if rows
        else Paragraph(["None that the logs show."])
    )


def _times_by_level(differences: Differences) -> Iterator[Element]:
    # Each with its heading, how to show a name, and whether to show it even if nothing in it changed.
    levels: list[tuple[TimeChanges | None, str, Callable[[str], Phrase], bool]] = [
        (differences["phases"], "phase", phase_name, True),
        (differences["overheads"], "graph build and plugin start", short_name, False),
        (differences["resource_types"], "resource type (mean work)", short_name, True),
        (differences["resources"], "resource (work)", short_name, True),
        (differences["api_responses"], "API operation (mean response)", short_name, False),
        (differences["api_sleeps"], "API operation (back-off and polling)", short_name, False),
    ]
    for changes, heading, named, is_always_shown in levels:
        if changes and (changes["changed"] or is_always_shown):
            yield Title([f"By {heading}"])
            yield from _time_changes(changes, heading, named, is_series=differences["series"] is not None)


def _time_changes(
    level: TimeChanges, heading: str, named: Callable[[str], Phrase], is_series: bool
) -> Iterator[Element]:
    real, same = level["changed"], level["unchanged"]
    first, second = ("the series", "this run") if is_series else ("the first run", "the second run")
    has_old, has_new = (bool(real or same or level[side]) for side in ("only_before", "only_after"))
    if not (has_old and has_new):
        lacking = (second if has_old else first).capitalize()
        yield Paragraph([f"{lacking} has no such timings." if has_old or has_new else "The logs have no such timings."])
        return
    rows = _largest_first(level, named)[:_ROWS]
    if rows:
        yield Grid((heading, "before", "", "after", "by", ""), rows, right=(1, 3, 4), needs_header=False)
    notes: list[list[Phrase]] = []
    if hidden := len(real) - sum(row[-1] in ("slower", "faster") for row in rows):
        notes.append([f"{counted(hidden, 'smaller change')} not shown"])
    if same:
        notes.append([f"{counted(same, 'other') if real else f'{same:,} compared,'} with no real difference"])
    for side, unmatched in ((first, level["only_before"]), (second, level["only_after"])):
        if unmatched:
            longest = f", {duration(unmatched[0]['duration_ms'], unmatched[0]['resolution_ms'])})"
            notes.append([f"{len(unmatched):,} timed only in {side} (longest: ", named(unmatched[0]["name"]), longest])
    if notes:
        yield Paragraph([*joined(notes, "; "), "."])


def _largest_first(level: TimeChanges, named: Callable[[str], Phrase]) -> list[tuple[Phrase, ...]]:
    """The table's rows. What took long and is timed on one side only has a row too, as it may be the whole cause."""
    rows: list[tuple[float, tuple[Phrase, ...]]] = []
    for change in level["changed"]:
        before, *rest = _change_in_words(change)
        rows.append((abs(change["after_ms"] - change["before_ms"]), (named(change["name"]), before, "->", *rest)))
    for unmatched, is_new in ((level["only_before"], False), (level["only_after"], True)):
        for one in unmatched:
            if one["duration_ms"] > max(_LEAST_UNMATCHED_MS, one["resolution_ms"]):
                took = duration(one["duration_ms"], one["resolution_ms"])
                cells = ("none", "->", took, "", "only after") if is_new else (took, "->", "none", "", "only before")
                rows.append((one["duration_ms"], (named(one["name"]), *cells)))
    return [row for _, row in sorted(rows, key=lambda pair: -pair[0])]


def _attempts(counts: Sequence[CountChange]) -> Iterator[Element]:
    rows = [
        (
            short_name(one["name"]),
            f"{one['before']:,}",
            "->",
            f"{one['after']:,}",
            "more frequent" if one["after"] > one["before"] else "less frequent",
        )
        for one in counts[:_ROWS]
    ]
    grid = Grid(("API operation", "before", "", "after", ""), rows, right=(1, 3), needs_header=False)
    yield from titled("By API operation (attempts)", grid)
