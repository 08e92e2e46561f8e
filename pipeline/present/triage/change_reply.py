"""Words what a run changes, what had drifted, and what it warned of."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from pipeline.analysis.triage.changes import ChangeRow, DriftRow, WarningRow
from pipeline.analysis.triage.scope import RunRow
from pipeline.grammar.addresses import without_keys
from pipeline.present.document import Element, Items, Paragraph, Phrase, Quoted, Title, joined
from pipeline.present.text import counted, shortened
from pipeline.present.triage.phrases import LINE_CHARS, LISTED, place, short_list

# By action: the heading in a plan, and once it is applied.
_HEADINGS = {
    "delete": ("To destroy", "Destroyed"),
    "replace": ("To replace", "Replaced"),
    "forget": ("To remove from the state", "Removed from the state"),
    "update": ("To update in place", "Updated in place"),
    "create": ("To create", "Created"),
    "import": ("To import", "Imported"),
    "move": ("To move", "Moved"),
    "read": ("To read during the apply", "Read during the apply"),
}
_RESULTS = {
    "failed": "Failed",
    "in_flight": "In flight or half done, so check these against the state",
    "applied": "Finished",
    "not_started": "Never started",
    None: "Not shown to be finished",
}
REASONS = {
    "tainted": "it is tainted",
    "requested": "`-replace` asks for it",
    "replace_triggered_by": "`replace_triggered_by` asks for it",
    "delete_because_no_resource_config": "it is not in the configuration",
    "delete_because_no_module": "its module is not in the configuration",
    "delete_because_wrong_repetition": "`count` or `for_each` was added or removed",
    "delete_because_count_index": "its index is out of range for `count`",
    "delete_because_each_key": "its key is not in `for_each`",
    "delete_because_no_move_target": "it was moved to an address that is not in the configuration",
    "delete_because_enabled_false": "`enabled` is false",
}
CANNOT_UPDATE = "it cannot be updated in place"  # Said only if no attribute is known to force the replacement.
DEPOSED = "an old object, left over from a replacement"
_DESTRUCTIVE = ("delete", "replace")
_DESTRUCTIVE_LISTED = 50  # A reviewer needs to see these, so more of them are listed than of other changes.
_LEAST_GROUP = 4
_ATTRIBUTES_NAMED = 5


def change_reply(changes: Sequence[ChangeRow], run: RunRow, run_suffix: Sequence[Phrase]) -> Iterator[Element]:
    """One run's changes, listed by action. Those of an apply that is not known to have succeeded, by result."""
    results, halves = {change["result"] for change in changes}, _half_replaced(changes, run)
    is_only_planned = results == {None} and not run["has_begun_applying"]
    if is_only_planned or run["outcome"] == "success":
        for action, headings in _HEADINGS.items():
            chosen = [change for change in changes if change["action"] == action]
            yield from _section(headings[not is_only_planned], chosen, run_suffix, names_action=False)
    elif results != {"failed"} or halves:  # If every change failed, the errors have already named them all.
        for result, heading in _RESULTS.items():
            chosen = [change for change in changes if change["result"] == result]
            if result == "applied":  # Reading a data source changes nothing, and the headline does not count it.
                chosen = [change for change in chosen if change["action"] != "read"]
            if result == "not_started" and run["outcome"] == "unknown":
                heading = "Not started where the log stops"
            yield from _section(heading, chosen, run_suffix, names_action=True)
            if result == "in_flight" and halves:  # They are among the failed and the in-flight changes, just above.
                yield Paragraph([f"{counted(halves, 'replacement')} destroyed the old object and did not finish."])
    if run["is_plan_cut"] and changes:
        yield Paragraph(["The plan's summary counts other changes than these, so some of its lines are missing."])


def _half_replaced(changes: Sequence[ChangeRow], run: RunRow) -> int:
    """How many unfinished replacements have already destroyed the old object. Their results alone do not say that."""
    finished = sum(change["action"] in _DESTRUCTIVE and change["result"] == "applied" for change in changes)
    begun = sum(change["action"] == "replace" and change["result"] in ("failed", "in_flight") for change in changes)
    return min(max((run["destroyed"] or 0) - finished, 0), begun)


def _section(
    heading: str, changes: Sequence[ChangeRow], run_suffix: Sequence[Phrase], names_action: bool
) -> Iterator[Element]:
    if not changes:
        return
    groups = _alike_changes(changes)
    destructive = sum(group[0]["action"] in _DESTRUCTIVE for group in groups)
    shown = groups[: min(max(destructive, LISTED), _DESTRUCTIVE_LISTED)]
    rest = len(changes) - sum(map(len, shown))
    yield Title([f"{heading} ({len(changes):,})", *run_suffix])
    yield Items([*(_change_item(group, names_action) for group in shown), *([[f"and {rest:,} more"]] if rest else [])])


def _alike_changes(changes: Sequence[ChangeRow]) -> list[list[ChangeRow]]:
    """Many changes of one type, module and reason share a line: `12 of aws_subnet in module.vpc, such as ...`."""
    alike = defaultdict(list)
    for change in changes:
        key = without_keys(change["module"] or ""), change["resource_type"], change["action"], change["reason"]
        alike[key, tuple(change["forced_by"] or ()), change["is_deposed"]].append(change)
    groups = []
    for group in alike.values():
        groups += [group] if len(group) >= _LEAST_GROUP else [[change] for change in group]
    return groups


def _change_item(group: Sequence[ChangeRow], names_action: bool) -> list[Phrase]:
    first = group[0]
    name: list[Phrase] = [Quoted(first["address"])]
    if len(group) > 1:
        module: list[Phrase] = [" in ", Quoted(without_keys(first["module"]))] if first["module"] else []
        example = first["address"].removeprefix(f"{first['module']}.")
        name = [f"{len(group):,} of ", Quoted(first["resource_type"]), *module, ", such as ", Quoted(example)]
    notes = list(_change_notes(group))
    return [*name, f" ({first['action']})" * names_action, ": " * bool(notes), *joined(notes, "; ")]


def _change_notes(group: Sequence[ChangeRow]) -> Iterator[list[Phrase]]:
    first = group[0]
    if first["is_deposed"]:
        yield [DEPOSED]
    if first["action"] in _DESTRUCTIVE and first["reason"] in REASONS:
        yield [REASONS[first["reason"] or ""]]
    if first["forced_by"]:
        yield ["forced by ", *_attribute_names(first["forced_by"])]
    elif first["reason"] == "cannot_update":
        yield [CANNOT_UPDATE]
        if len(group) == 1 and first["changed_attributes"]:
            yield ["the plan changes ", *_attribute_names(first["changed_attributes"])]
    if first["action"] == "update" and any(change["changed_attributes"] for change in group):
        yield _attribute_names(
            list(dict.fromkeys(name for change in group for name in change["changed_attributes"] or ()))
        )
    if len(group) == 1 and first["moved_from"]:
        yield ["from " if first["action"] == "move" else "moved from ", Quoted(first["moved_from"])]
    if len(group) == 1 and first["is_import"] and first["action"] != "import":
        yield ["imported first"]


def _attribute_names(names: Sequence[str]) -> list[Phrase]:
    rest = f" and {len(names) - _ATTRIBUTES_NAMED:,} more" if len(names) > _ATTRIBUTES_NAMED else ""
    return [*joined(([Quoted(name)] for name in names[:_ATTRIBUTES_NAMED]), ", "), rest]


def drift_reply(drifts: Sequence[DriftRow], run_suffix: Sequence[Phrase]) -> Iterator[Element]:
    if drifts:
        yield Title([f"Changed outside Terraform ({len(drifts):,})", *run_suffix])
        yield short_list([[Quoted(drift["address"]), *_what_drifted(drift)] for drift in drifts])


def _what_drifted(drift: DriftRow) -> list[Phrase]:
    if drift["action"] == "delete":
        return [": deleted"]
    return [": ", *_attribute_names(drift["changed_attributes"])] if drift["changed_attributes"] else []


def warning_reply(warnings: Sequence[WarningRow]) -> Iterator[Element]:
    if warnings:
        yield Title([f"Warnings ({sum(warning['occurrences'] for warning in warnings):,})"])
        yield short_list([_warning_item(warning) for warning in warnings])


def _warning_item(warning: WarningRow) -> list[Phrase]:
    facts = [place(warning["config_file"], warning["config_line"], warning["address"])]
    facts = [[f"{warning['occurrences']:,} times"], *facts] if warning["occurrences"] > 1 else facts
    aside = joined(filter(None, facts), ", first at ")
    first_paragraph = (warning["detail"] or "").partition("\n")[0]
    detail: list[Phrase] = [": ", Quoted(shortened(first_paragraph, LINE_CHARS))] if first_paragraph else []
    return [Quoted(shortened(warning["summary"], LINE_CHARS)), *([" (", *aside, ")"] if aside else []), *detail]
