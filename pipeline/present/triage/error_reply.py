"""Words the errors of a report, each signature once."""

from collections.abc import Iterator, Mapping, Sequence

from pipeline.present.document import Block, Heading, Paragraph, Piece, Quoted, Url
from pipeline.present.text import shortened
from pipeline.present.triage.history import is_known
from pipeline.present.triage.phrases import LINE_CHARS, TOLD, alike, api_call, at_most
from pipeline.present.triage.precedents import precedents
from pipeline.store.lookup import Record


def error_reply(errors: Sequence[Record], of_run: Mapping[str, Sequence[Piece]], is_aside: bool) -> Iterator[Block]:
    """Beside a crash, an error is told in full only if there is something to say of it."""

    def is_notable(group: Sequence[Record]) -> bool:
        return bool(group[0]["is_provider_bug"]) or is_known(group[0]["known"])

    # A store that was never rebuilt has errors with neither id nor signature. Those with an id alone echo a crash.
    roots = [error for error in errors if error["signature"] or not (is_aside or error["error_id"])]
    keyed = [error | {"key": error["signature"] or error["summary"]} for error in roots]
    groups = sorted(alike(keyed, "key"), key=lambda group: not is_notable(group))
    told = [group for group in groups[:TOLD] if group[0]["signature"] and (is_notable(group) or not is_aside)]
    for error, *repeats in told:
        yield Heading(
            [
                f"Error at line {error['line_no']}",
                *of_run[error["run_id"]],
                f", and {len(repeats):,} more like it" if repeats else "",
            ]
        )
        yield Paragraph(_error_text(error))
        if error["is_provider_bug"]:
            where: list[Piece] = [Url(error["tracker"])] if error["tracker"] else ["the provider's own tracker."]
            yield Paragraph(["The error itself says that this is a bug in the provider. It belongs in ", *where])
        if error["call"]:
            yield Paragraph(["The API call behind it is ", *api_call(error["call"]), "."])
        yield Paragraph(["Signature: ", Quoted(error["signature"])])
        if is_known(error["known"]):
            yield Heading(["Is it known?"])
        if error["known"]:
            yield from precedents(error["known"])
    if rest := groups[len(told) :]:
        yield Heading(["Other errors" if told else "Root errors"])
        yield at_most([[*_error_item(first, len(repeats)), *of_run[first["run_id"]]] for first, *repeats in rest])


def _error_text(error: Record) -> list[Piece]:
    subject: list[Piece] = [Quoted(error["address"]), ": "] if error["address"] else []
    text = f"{error['summary']}: {error['detail']}" if error["detail"] else error["summary"]
    return [*subject, Quoted(shortened(" ".join(text.split()), 2 * LINE_CHARS))]


def _error_item(error: Record, repeats: int) -> list[Piece]:
    more = f", and {repeats:,} more like it" if repeats else ""
    call: list[Piece] = ["; from ", *api_call(error["call"])] if error["call"] else []
    return [*_error_text(error), f" (line {error['line_no']}{more}", *call, ")"]
