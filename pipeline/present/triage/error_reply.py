"""Words the errors of a report, each signature once and field by field."""

from collections.abc import Iterator, Mapping, Sequence

from pipeline.grammar.causes import without_boilerplate
from pipeline.present.document import Element, Hyperlink, Items, Paragraph, Phrase, Quoted, Title, joined
from pipeline.present.text import duration
from pipeline.present.triage.phrases import HOSTS, LINE_CHARS, LISTED, TOLD, alike, api_call, at_most, named, place
from pipeline.present.triage.precedents import precedents
from pipeline.store.querying import Record

_QUOTED_CHARS = 700  # Of a paragraph.
_PARAGRAPHS = 4
_CYCLE_MEMBERS = 30
_LEAST_WORK_MS = 5000
_OWNERS = {"configuration": "the configuration's", "backend": "the backend's", "api": "the API's answer"}


def error_reply(errors: Sequence[Record], of_run: Mapping[str, Sequence[Phrase]], is_aside: bool) -> Iterator[Element]:
    """Beside a crash, an error is told in full only if there is something to say of it."""

    def is_notable(group: Sequence[Record]) -> bool:
        return bool(group[0]["is_provider_bug"] or group[0]["is_known"])

    # A store that was never rebuilt has errors with neither id nor signature. Those with an id alone echo a crash.
    roots = [error for error in errors if error["signature"] or not (is_aside or error["error_id"])]
    keyed = [error | {"key": error["signature"] or error["summary"]} for error in roots]
    groups = sorted(alike(keyed, "key"), key=lambda group: not is_notable(group))
    told = [group for group in groups[:TOLD] if group[0]["signature"] and (is_notable(group) or not is_aside)]
    for group in told:
        yield from _error(group, of_run[group[0]["run_id"]])
    if rest := groups[len(told) :]:
        yield Title(["Other errors" if told else "Root errors"])
        yield at_most([[*_error_item(first, len(repeats)), *of_run[first["run_id"]]] for first, *repeats in rest])


def _error(group: Sequence[Record], of_run: Sequence[Phrase]) -> Iterator[Element]:
    error, more = group[0], f", and {len(group) - 1:,} more like it" * (len(group) > 1)
    yield Title([f"Error at line {error['line_no']}", *of_run, more])
    yield from (Paragraph([Quoted(paragraph)]) for paragraph in _text(error))
    fields = [[f"{label}: ", *pieces] for label, pieces in (*_what(group), *_why(error)) if pieces]
    yield Items([*fields, ["Signature: ", Quoted(error["signature"])]])
    if error["is_known"]:
        yield Title(["Is it known?"])
        yield from precedents(error["known"])
    elif error["known"] and error["is_generic"]:
        yield Paragraph(["The error names no cause, so it cannot be matched with other reports."])
    elif error["known"]:
        yield from precedents(error["known"])


def _text(error: Record) -> list[str]:
    """Less what the fields say. The reason comes last, so a long paragraph loses its middle."""
    if error["cycle"] or error["attribute"]:
        return ["Cycle" if error["cycle"] else error["summary"]]
    detail = (error["detail"] or "").partition("Lock Info:")[0]
    paragraphs = list(dict.fromkeys([*without_boilerplate(error["summary"]), *without_boilerplate(detail)]))
    kept = paragraphs if len(paragraphs) <= _PARAGRAPHS else [*paragraphs[: _PARAGRAPHS - 1], "…", paragraphs[-1]]
    return [_without_middle(paragraph, _QUOTED_CHARS) for paragraph in kept]


def _without_middle(text: str, width: int) -> str:
    return text if len(text) <= width else f"{text[: width // 3]} … {text[-2 * width // 3 :]}"


def _what(group: Sequence[Record]) -> Iterator[tuple[str, list[Phrase]]]:
    error = group[0]
    resource: list[Phrase] = _listed([one["address"] or one["config_block"] for one in group])
    if resource and len(group) == 1 and (error["worked_ms"] or 0) >= _LEAST_WORK_MS:
        resource.append(f", after at least {duration(error['worked_ms'], 1000)} of its {error['action'] or 'work'}")
    yield "Resource", resource
    yield "Where", place(error["config_file"], error["config_line"], None)
    step = f", step {error['test_step']}" if error["test_step"] and len(group) == 1 else ""
    yield "Test", [*tests, step] if (tests := _listed([one["test_name"] for one in group])) else []
    if changed := error["attribute"]:
        was, now = (Quoted(_without_middle(changed[name], 2 * LINE_CHARS)) for name in ("was", "now"))
        yield "Attribute", [Quoted(changed["attribute"]), ", which was ", was, " and is now ", now]
    if installed := error["not_installed"]:
        yield "Not installed", [named(f"terraform-provider-{installed['name']}", installed["version"])]
    if members := error["cycle"]:
        rest = f" and {len(members) - _CYCLE_MEMBERS:,} more" * (len(members) > _CYCLE_MEMBERS)
        yield "Members", [*joined(([Quoted(member)] for member in members[:_CYCLE_MEMBERS]), ", "), rest]


def _listed(names: Sequence[str | None]) -> list[Phrase]:
    distinct = list(dict.fromkeys(filter(None, names)))
    rest = [f" and {len(distinct) - LISTED:,} more"] if len(distinct) > LISTED else []
    return [*joined(([Quoted(name)] for name in distinct[:LISTED]), ", "), *rest]


def _why(error: Record) -> Iterator[tuple[str, list[Phrase]]]:
    api = error["api"] or {}
    facts: list[list[Phrase]] = [[Quoted(api["call"])]] if api.get("call") else []
    facts += [[f"status {api['status']}"]] if api.get("status") else []
    facts += [["code ", Quoted(api["code"])]] if api.get("code") else []
    yield "API call", api_call(error["call"]) if error["call"] else joined(facts, ", ")
    yield "Denied action", [Quoted(api["denied_action"])] if api.get("denied_action") else []
    if lock := error["lock"]:
        known = {
            "id ": lock["id"],
            "held by ": lock["who"],
            "since ": lock["created"],
            "for a run of ": lock["operation"],
        }
        yield "Lock", joined(([words, Quoted(value)] for words, value in known.items() if value), ", ")
    yield "Category", [error["category"].replace("_", " ")] if error["category"] else []
    yield "Whose" if error["owner"] else "Reported by", _whose(error)
    yield "Next step", [error["next_step"]] if error["next_step"] else []


def _whose(error: Record) -> list[Phrase]:
    program: list[Phrase] = [named(error["program"], error["program_version"])] if error["program"] else []
    host = [f", under {HOSTS[error['host']]}"] if error["host"] in ("pulumi", "crossplane") else []
    if error["owner"] in _OWNERS:
        program = [] if error["owner"] == "configuration" else program  # Core checks that, whoever's the resource is.
        return [_OWNERS[error["owner"]], *([", as reported by ", *program] if program else []), *host]
    if error["owner"] is None:
        return [*(program or (["a provider"] if host else [])), *host]
    is_cores = error["owner"] == "core" or (error["resource_type"] or "").startswith("terraform_")
    built_in = " (the provider is built into it)" * (is_cores and bool(error["is_provider_bug"]))
    unlinked = "core's tracker." if is_cores else "the provider's own tracker."
    tracker = Hyperlink(error["tracker"]) if error["tracker"] else unlinked
    subject = program or ["core" if is_cores else "the provider"]
    return ["the error itself says that this is a bug in ", *subject, built_in, *host, ". It belongs in ", tracker]


def _error_item(error: Record, repeats: int) -> list[Phrase]:
    where = place(error["config_file"], error["config_line"], error["address"] or error["config_block"])
    more = f", and {repeats:,} more like it" if repeats else ""
    test: list[Phrase] = [", in ", Quoted(error["test_name"])] if error["test_name"] else []
    call: list[Phrase] = ["; from ", *api_call(error["call"])] if error["call"] else []
    text = Quoted(_without_middle(error["reason"], 2 * LINE_CHARS))
    return [*where, ": " * bool(where), text, f" (line {error['line_no']}", *test, more, *call, ")"]
