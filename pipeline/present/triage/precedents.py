"""Words whether a crash or an error has been reported before, and whether it is fixed."""

from collections.abc import Iterator, Sequence

from pipeline.analysis.triage.history import SignatureHistory, is_known
from pipeline.analysis.triage.matches import NearMatch
from pipeline.present.document import Element, Hyperlink, Items, Paragraph, Phrase, Quoted
from pipeline.present.text import counted

# By whether the version that failed has the fix.
_FIX = {
    True: " This version should have the fix, so this is a regression, or another cause.",
    False: " This version does not have the fix: please upgrade.",
    None: " The report does not say which version ran, so it may or may not have the fix.",
}


def precedents(
    known: SignatureHistory | None, similar: Sequence[NearMatch] = (), is_generic: bool = False
) -> Iterator[Element]:
    if known is None:
        yield Paragraph(["There is no store to compare it with."])
        return
    likely = None if is_known(known) else next((other for other in similar if other["is_likely_same"]), None)
    if likely:
        opening = f"Likely: another crash has {likely['reason']}. Its signature is "
        reports = f", with {counted(likely['reports'], 'report')}"
        yield Paragraph([opening, Quoted(likely["signature"]), reports, *_versions(likely), "."])
    elif known["reports"]:
        caveat = " That signature has none of the program's own frames, so their causes may differ." * is_generic
        count = counted(known["reports"], "other report")
        yield Paragraph([f"Yes: {count} with the same signature", *_versions(known), f".{caveat}"])
    else:
        yield Paragraph(["No other report in the store has this signature for the same program."])

    history = likely or known
    if history["urls"]:
        yield Items([[Hyperlink(url)] for url in history["urls"]])
    if verdict := _verdict(history):
        yield Paragraph([*verdict, _FIX[history["has_fix"]] if history["fixed_in"] else ""])
    if others := [other for other in similar if other is not likely]:
        yield Paragraph(["Similar crashes, which may or may not be the same bug:"])
        yield Items([_similar_item(other) for other in others])


def _versions(history: SignatureHistory) -> list[Phrase]:
    first, last = history["first_version"], history["last_version"]
    if first is None or last is None:
        return []
    return [", in ", Quoted(first)] if first == last else [", from ", Quoted(first), " to ", Quoted(last)]


def _verdict(history: SignatureHistory) -> list[Phrase]:
    """What the tracker or a mark says: the issue, and the release that fixed it."""
    fix = history["fixed_in"]
    if history["issue"] is None:
        return [f"Fixed in {fix}."] if fix else []
    state = f" ({history['issue_state']})" if history["issue_state"] else ""
    return [
        "Tracked in ",
        Hyperlink(history["issue"]),
        state,
        f" and fixed in {fix}." if fix else " with no fix recorded.",
    ]


def _similar_item(other: NearMatch) -> list[Phrase]:
    program: list[Phrase] = [" in ", Quoted(other["program"])] if other["program"] else []
    where: list[Phrase] = _verdict(other) or [phrase for url in other["urls"][:2] for phrase in (Hyperlink(url), " ")]
    facts = f" ({other['reason']}; {counted(other['reports'], 'report')}). "
    score = "Likely the same: " if other["is_likely_same"] else f"{other['score']:.0%}: "
    return [score, Quoted(other["signature"]), *program, facts, *where]
