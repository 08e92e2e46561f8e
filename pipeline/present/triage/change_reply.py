"""Words what a run changes, what had drifted, and what it warned of."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from pipeline.analysis.triage.changes import Change, Drift, ShownWarning
from pipeline.grammar.addresses import without_keys
from pipeline.present.document import Element, Items, Paragraph, Phrase, Quoted, Title, joined
from pipeline.present.text import shortened
from pipeline.present.triage.phrases import LINE_CHARS, LISTED, at_most, place
from pipeline.store.querying import Record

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
_REASONS = {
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
_DESTRUCTIVE = ("delete", "replace")
_DESTRUCTIVE_LISTED = 50
_LEAST_GROUP = 4
_NAMED = 5  # Attributes of one change.


def change_reply(changes: Sequence[Change], run: Record, of_run: Sequence[Phrase]) -> Iterator[Element]:
    """Of one run: by action or, if it stopped part of the way, by what became of each."""
    results = {change["result"] for change in changes}
    if results == {None} or run["outcome"] == "success":
        for action, headings in _HEADINGS.items():
            chosen = [change for change in changes if change["action"] == action]
            yield from _section(headings[results == {"applied"}], chosen, of_run, names_action=False)
    elif results != {"failed"}:  # The errors name those already.
        for result, heading in _RESULTS.items():
            chosen = [change for change in changes if change["result"] == result]
            yield from _section(heading, chosen, of_run, names_action=True)
    if run["is_plan_cut"] and changes:
        yield Paragraph(["The plan's summary counts other changes than these, so some of its lines are missing."])


def _section(
    heading: str, changes: Sequence[Change], of_run: Sequence[Phrase], names_action: bool
) -> Iterator[Element]:
    if not changes:
        return
    groups = _grouped(changes)
    destructive = sum(group[0]["action"] in _DESTRUCTIVE for group in groups)
    shown = groups[: min(max(destructive, LISTED), _DESTRUCTIVE_LISTED)]
    rest = len(changes) - sum(map(len, shown))
    yield Title([f"{heading} ({len(changes):,})", *of_run])
    yield Items([*(_item(group, names_action) for group in shown), *([[f"and {rest:,} more"]] if rest else [])])


def _grouped(changes: Sequence[Change]) -> list[list[Change]]:
    """Many of one type in one module, for one reason, share a line."""
    alike = defaultdict(list)
    for change in changes:
        key = without_keys(change["module"] or ""), change["resource_type"], change["action"], change["reason"]
        alike[key, tuple(change["forced_by"] or ()), change["is_deposed"]].append(change)
    groups = []
    for group in alike.values():
        groups += [group] if len(group) >= _LEAST_GROUP else [[change] for change in group]
    return groups


def _item(group: Sequence[Change], names_action: bool) -> list[Phrase]:
    first = group[0]
    name: list[Phrase] = [Quoted(first["address"])]
    if len(group) > 1:
        module: list[Phrase] = [" in ", Quoted(without_keys(first["module"]))] if first["module"] else []
        example = first["address"].removeprefix(f"{first['module']}.")
        name = [f"{len(group):,} of ", Quoted(first["resource_type"]), *module, ", such as ", Quoted(example)]
    notes = list(_notes(group))
    return [*name, f" ({first['action']})" * names_action, ": " * bool(notes), *joined(notes, "; ")]


def _notes(group: Sequence[Change]) -> Iterator[list[Phrase]]:
    first = group[0]
    if first["is_deposed"]:
        yield ["an old object, left over from a replacement"]
    if first["action"] in _DESTRUCTIVE and first["reason"] in _REASONS:
        yield [_REASONS[first["reason"] or ""]]
    if first["forced_by"]:
        yield ["forced by ", *_names(first["forced_by"])]
    elif first["reason"] == "cannot_update":
        yield ["it cannot be updated in place"]
    if first["action"] == "update" and any(change["changed_attributes"] for change in group):
        yield _names(list(dict.fromkeys(name for change in group for name in change["changed_attributes"] or ())))
    if len(group) == 1 and first["moved_from"]:
        yield ["from " if first["action"] == "move" else "moved from ", Quoted(first["moved_from"])]
    if len(group) == 1 and first["is_import"] and first["action"] != "import":
        yield ["imported first"]


def _names(names: Sequence[str]) -> list[Phrase]:
    rest = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
    return [*joined(([Quoted(name)] for name in names[:_NAMED]), ", "), rest]


def drift_reply(drifts: Sequence[Drift], of_run: Sequence[Phrase]) -> Iterator[Element]:
    if drifts:
        yield Title([f"Changed outside Terraform ({len(drifts):,})", *of_run])
        yield at_most([[Quoted(drift["address"]), *_what_drifted(drift)] for drift in drifts])


def _what_drifted(drift: Drift) -> list[Phrase]:
    if drift["action"] == "delete":
        return [": deleted"]
    return [": ", *_names(drift["changed_attributes"])] if drift["changed_attributes"] else []


def warning_reply(warnings: Sequence[ShownWarning]) -> Iterator[Element]:
    if warnings:
        yield Title([f"Warnings ({sum(warning['occurrences'] for warning in warnings):,})"])
        yield at_most([_warning(warning) for warning in warnings])


def _warning(warning: ShownWarning) -> list[Phrase]:
    facts = [place(warning["config_file"], warning["config_line"], warning["address"])]
    facts = [[f"{warning['occurrences']:,} times"], *facts] if warning["occurrences"] > 1 else facts
    aside = joined(filter(None, facts), ", first at ")
    first_paragraph = (warning["detail"] or "").partition("\n")[0]
    detail: list[Phrase] = [": ", Quoted(shortened(first_paragraph, LINE_CHARS))] if first_paragraph else []
    return [Quoted(shortened(warning["summary"], LINE_CHARS)), *([" (", *aside, ")"] if aside else []), *detail]
