"""Words whether a crash or an error is known, and whether it is fixed."""

from collections.abc import Iterator, Sequence

from pipeline.analysis.triage.history import is_known
from pipeline.present.document import Element, Hyperlink, Items, Paragraph, Phrase, Quoted
from pipeline.present.text import counted
from pipeline.store.querying import Record

_FIX = {
    True: " This version should have the fix, so this is a regression, or another cause.",
    False: " This version does not have the fix: please upgrade.",
    None: " The report does not say which version ran, so it may or may not have the fix.",
}


def precedents(known: Record | None, similar: Sequence[Record] = (), is_generic: bool = False) -> Iterator[Element]:
    if known is None:
        yield Paragraph(["There is no store to compare it with."])
        return
    likely = None if is_known(known) else next((other for other in similar if other["is_likely_same"]), None)
    if likely:
        name = ["Likely: it has ", likely["reason"], ". That crash's signature is "]
        yield Paragraph(
            [
                *name,
                Quoted(likely["signature"]),
                f", with {counted(likely['reports'], 'report')}",
                *_versions(likely),
                ".",
            ]
        )
    elif known["reports"]:
        caveat = " That signature has none of the program's own frames, so their causes may differ." * is_generic
        count = counted(known["reports"], "other report")
        yield Paragraph([f"Yes: {count} with the same signature", *_versions(known), f".{caveat}"])
    else:
        yield Paragraph(["No other report in the store has this signature."])

    told = likely or known
    if told["urls"]:
        yield Items([[Hyperlink(url)] for url in told["urls"]])
    if verdict := _verdict(told):
        yield Paragraph([*verdict, _FIX[told["has_fix"]] if told["fixed_in"] else ""])
    if others := [other for other in similar if other is not likely]:
        yield Paragraph(["Similar crashes, which may or may not be the same bug:"])
        yield Items([_similar(other) for other in others])


def _versions(known: Record) -> list[Phrase]:
    first, last = known["first_version"], known["last_version"]
    if first is None:
        return []
    return [", in ", Quoted(first)] if first == last else [", from ", Quoted(first), " to ", Quoted(last)]


def _verdict(known: Record) -> list[Phrase]:
    fix = known["fixed_in"]
    if known["issue"] is None:
        return [f"Fixed in {fix}."] if fix else []
    state = f" ({known['issue_state']})" if known["issue_state"] else ""
    return [
        "Tracked in ",
        Hyperlink(known["issue"]),
        state,
        f" and fixed in {fix}." if fix else " with no fix recorded.",
    ]


def _similar(other: Record) -> list[Phrase]:
    program: list[Phrase] = [" in ", Quoted(other["program"])] if other["program"] else []
    where: list[Phrase] = _verdict(other) or [piece for url in other["urls"][:2] for piece in (Hyperlink(url), " ")]
    facts = f" ({other['reason']}; {counted(other['reports'], 'report')}). "
    score = "Likely the same: " if other["is_likely_same"] else f"{other['score']:.0%}: "
    return [score, Quoted(other["signature"]), *program, facts, *where]
