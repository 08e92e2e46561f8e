"""Words the errors of a report: each signature once, field by field."""

from collections.abc import Iterator, Mapping, Sequence

from pipeline.analysis.triage.errors import ErrorFinding
from pipeline.grammar.causes import without_boilerplate
from pipeline.present.document import Element, Hyperlink, Items, Paragraph, Phrase, Quoted, Title, joined
from pipeline.present.text import duration
from pipeline.present.triage.phrases import (
    HOSTS,
    IN_FULL,
    LINE_CHARS,
    LISTED,
    api_call,
    grouped_by,
    place,
    short_list,
    with_version,
)
from pipeline.present.triage.precedents import precedents

_PARAGRAPH_CHARS = 700
_PARAGRAPHS = 4
_CYCLE_MEMBERS = 30
_LEAST_WORK_MS = 5000  # That a resource failed sooner than this says nothing about why.
_OWNERS = {"configuration": "the configuration", "backend": "the backend", "api": "the API"}

_ErrorField = tuple[str, list[Phrase]]  # A label and its value. It is left out if the value is empty.


def error_reply(
    errors: Sequence[ErrorFinding], suffixes: Mapping[str, Sequence[Phrase]], has_crash: bool
) -> Iterator[Element]:
    """In a report with a crash, an error gets a section only if it is known or blames a provider."""

    def is_notable(group: Sequence[ErrorFinding]) -> bool:
        return bool(group[0]["is_provider_bug"] or group[0]["is_known"])

    # An error with an id and no signature only reports a crash, as `Plugin did not respond` does. One with neither is
    # from a store of an older release that was never rebuilt.
    shown = [error for error in errors if error["signature"] or not (has_crash or error["error_id"])]
    groups = grouped_by(shown, lambda error: error["signature"] or error["summary"])
    groups.sort(key=lambda group: not is_notable(group))
    in_full = [group for group in groups[:IN_FULL] if group[0]["signature"] and (is_notable(group) or not has_crash)]
    for group in in_full:
        yield from _error_section(group, suffixes[group[0]["run_id"]])
    if rest := groups[len(in_full) :]:
        yield Title(["Other errors" if in_full else "Errors"])
        yield short_list([[*_error_item(first, len(repeats)), *suffixes[first["run_id"]]] for first, *repeats in rest])


def _error_section(group: Sequence[ErrorFinding], run_suffix: Sequence[Phrase]) -> Iterator[Element]:
    error, more = group[0], f", and {len(group) - 1:,} more like it" * (len(group) > 1)
    yield Title([f"Error at line {error['line_no']}", *run_suffix, more])
    yield from (Paragraph([Quoted(paragraph)]) for paragraph in _quoted_paragraphs(error))
    fields = [*_what_failed(group), *_why_it_failed(error)]
    fields.append(("Signature", [Quoted(error["signature"] or "")]))
    yield Items([[f"{label}: ", *value] for label, value in fields if value])
    if error["is_known"]:
        yield Title(["Is it known?"])
        yield from precedents(error["known"])
    elif error["known"] and error["is_generic"]:
        yield Paragraph(["The error names no cause, so it cannot be matched with other reports."])
    elif error["known"]:
        yield from precedents(error["known"])


def _quoted_paragraphs(error: ErrorFinding) -> list[str]:
    """The error's own words, without what the fields below repeat. The reason comes last, so a cut keeps the end."""
    if error["cycle"] or error["attribute"]:
        return ["Cycle" if error["cycle"] else error["summary"]]
    detail = (error["detail"] or "").partition("Lock Info:")[0]
    summary = error["summary"]
    is_wrapped = summary.endswith(",") or (": " in summary and detail[:1].islower() and detail != summary)
    paragraphs = list(dict.fromkeys(without_boilerplate(summary + (" " if is_wrapped else "\n\n") + detail)))
    kept = paragraphs if len(paragraphs) <= _PARAGRAPHS else [*paragraphs[: _PARAGRAPHS - 1], "…", paragraphs[-1]]
    return [_without_middle(paragraph, _PARAGRAPH_CHARS) for paragraph in kept]


def _without_middle(text: str, width: int) -> str:
    return text if len(text) <= width else f"{text[: width // 3]} … {text[-2 * width // 3 :]}"


def _what_failed(group: Sequence[ErrorFinding]) -> Iterator[_ErrorField]:
    error = group[0]
    resource = _distinct_names([one["address"] or one["config_block"] for one in group])
    if resource and len(group) == 1 and (error["worked_ms"] or 0) >= _LEAST_WORK_MS:
        resource.append(
            f", whose {error['action'] or 'work'} had run for at least {duration(error['worked_ms'], 1000)}"
        )
    yield "Resource" if error["resource_type"] else "In", resource  # A provider's block, an output or a local.
    yield "Where", place(error["config_file"], error["config_line"], None)
    step = f", step {error['test_step']}" if error["test_step"] and len(group) == 1 else ""
    yield "Test", [*tests, step] if (tests := _distinct_names([one["test_name"] for one in group])) else []
    if changed := error["attribute"]:
        was, now = (Quoted(_without_middle(value, 2 * LINE_CHARS)) for value in (changed["was"], changed["now"]))
        yield "Attribute", [Quoted(changed["attribute"]), ", which was ", was, " and is now ", now]
    if provider := error["not_installed"]:
        yield "Not installed", [with_version(f"terraform-provider-{provider['name']}", provider["version"])]
    if members := error["cycle"]:
        rest = f" and {len(members) - _CYCLE_MEMBERS:,} more" * (len(members) > _CYCLE_MEMBERS)
        yield "Members", [*joined(([Quoted(member)] for member in members[:_CYCLE_MEMBERS]), ", "), rest]


def _distinct_names(names: Sequence[str | None]) -> list[Phrase]:
    distinct = list(dict.fromkeys(filter(None, names)))
    rest = [f" and {len(distinct) - LISTED:,} more"] if len(distinct) > LISTED else []
    return [*joined(([Quoted(name)] for name in distinct[:LISTED]), ", "), *rest]


def _why_it_failed(error: ErrorFinding) -> Iterator[_ErrorField]:
    api = error["api"]
    if error["call"]:
        yield "API call", api_call(error["call"])
    elif api:
        facts: list[list[Phrase]] = [[Quoted(api["call"])]] if api["call"] else []
        facts += [[f"status {api['status']}"]] if api["status"] else []
        facts += [["code ", Quoted(api["code"])]] if api["code"] else []
        yield "API call", joined(facts, ", ")
    if api and api["denied_action"]:
        yield "Denied action", [Quoted(api["denied_action"])]
    if lock := error["lock"]:
        known = {
            "id ": lock["id"],
            "held by ": lock["who"],
            "since ": lock["created"],
            "for a run of ": lock["operation"],
        }
        yield "Lock", joined(([words, Quoted(value)] for words, value in known.items() if value), ", ")
    yield "Category", [error["category"].replace("_", " ")] if error["category"] else []
    # Core's own errors name providers too, such as one that it could not load.
    is_only_named = (error["program"] or "").startswith("terraform-provider-") and not error["resource_type"]
    yield "Comes from" if error["owner"] else "Provider" if is_only_named else "Reported by", _origin(error)
    yield "Next step", [error["next_step"]] if error["next_step"] else []


def _origin(error: ErrorFinding) -> list[Phrase]:
    """Where the fault lies or, if the text does not show that, which program reported it."""
    program: list[Phrase] = [with_version(error["program"], error["program_version"])] if error["program"] else []
    host = [f", under {HOSTS[error['host']]}"] if error["host"] in ("pulumi", "crossplane") else []
    if error["owner"] is None:
        return [*(program or (["a provider"] if host else [])), *host]
    if error["owner"] in _OWNERS:
        # It is core that checks the configuration, so naming the resource's provider would mislead.
        reporter = [", as reported by ", *program] if program and error["owner"] != "configuration" else []
        return [_OWNERS[error["owner"]], *reporter, *host]
    is_in_core = error["owner"] == "core" or (error["resource_type"] or "").startswith("terraform_")  # terraform_data
    built_in = " (the provider is built into it)" * (is_in_core and bool(error["is_provider_bug"]))
    unlinked = "core's tracker." if is_in_core else "the provider's own tracker."
    tracker = Hyperlink(error["tracker"]) if error["tracker"] else unlinked
    subject = program or ["core" if is_in_core else "the provider"]
    return ["a bug in ", *subject, built_in, *host, ", as the error itself says. It belongs in ", tracker]


def _error_item(error: ErrorFinding, repeats: int) -> list[Phrase]:
    where = place(error["config_file"], error["config_line"], error["address"] or error["config_block"])
    more = f", and {repeats:,} more like it" if repeats else ""
    test: list[Phrase] = [", in ", Quoted(error["test_name"])] if error["test_name"] else []
    call: list[Phrase] = ["; from ", *api_call(error["call"])] if error["call"] else []
    text = Quoted(_without_middle(error["reason"], 2 * LINE_CHARS))
    return [*where, ": " * bool(where), text, f" (line {error['line_no']}", *test, more, *call, ")"]
