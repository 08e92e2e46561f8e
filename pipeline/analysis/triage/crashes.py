"""Gathers the crashes of some runs, and the deaths of plugins that left no stack trace."""

import re
from collections.abc import Mapping, Sequence
from typing import TypedDict, cast

from pipeline.analysis.triage import advice
from pipeline.analysis.triage.calls import RelatedCall
from pipeline.analysis.triage.history import SignatureHistory, VersionedSignature, histories, is_known
from pipeline.analysis.triage.links import Repositories, source_url
from pipeline.analysis.triage.matches import NearMatch, near_matches
from pipeline.analysis.triage.panics import PanicFacts, PanicRow, panics_of
from pipeline.analysis.triage.scope import RunRow, Scope
from pipeline.store.sql_files import ask, ask_grouped, ask_values

_TOP_FRAMES = 8
_FRAMES_BELOW_OWN = 2
# Matches 0.9.11, and not 0.10.0. Until then, providers were built from core's repository and had core's version.
BEFORE_PROVIDER_SPLIT = re.compile(r"0\.\d\.")


class FrameRow(TypedDict):
    depth: int
    function: str
    package: str | None
    file: str | None
    line: int | None
    signature_note: str | None
    is_truncated: bool  # Of the whole stack.


class ShownFrame(TypedDict):
    function: str
    file: str | None
    line: int | None
    signature_note: str | None
    is_own: bool  # Whether it is the first frame in the crashed program's own code, and not in a library.
    url: str | None
    depth: int


class InvolvedResource(TypedDict):
    address: str
    role: str
    evidence: str


class CrashFinding(PanicFacts):
    tracker: str | None
    frames: list[ShownFrame]
    is_cut_short: bool
    is_generic: bool
    resources: list[InvolvedResource]
    known: SignatureHistory | None
    similar: list[NearMatch]
    is_likely_known: bool
    last_call: RelatedCall | None
    advice: str | None


class DeathRow(TypedDict):
    failure_id: str
    run_id: str
    line_no: int
    plugin: str | None
    plugin_version: str | None
    cause: str
    exit_error: str | None
    operation: str | None
    rpc: str | None
    evidence: str
    program: str | None
    kind: str


class DeathFinding(DeathRow):
    tracker: str | None
    explanation: str
    resources: list[InvolvedResource]
    advice: str | None
    last_call: RelatedCall | None


def crashes_of(
    scope: Scope, repositories: Repositories, last_calls: Mapping[str, RelatedCall], only: str | None
) -> list[CrashFinding]:
    if not (panics := panics_of(scope, only)):
        return []
    stacks = ask_grouped(scope.db, "triage/crashing_stacks", FrameRow, panics=[panic["panic_id"] for panic in panics])
    resources = ask_grouped(scope.db, "triage/resources_of_panics", InvolvedResource, runs=scope.run_ids)
    memory_advice = _advice_on_memory(scope, panics)
    known = histories(scope, "crash_reports", {_versioned(panic) for panic in panics})

    crashes: list[CrashFinding] = []
    for panic, similar in zip(panics, near_matches(scope, panics), strict=True):
        panic_id, program, run_id = panic["panic_id"], panic["program"], panic["run_id"]
        stack, history = stacks[panic_id], known.get(_versioned(panic))
        has_only_library_frames = panic["traits"]["own_depth"] is None and panic["traits"]["fault"] is None
        crashes.append(
            {
                **cast(PanicFacts, {name: value for name, value in panic.items() if name != "traits"}),
                "tracker": repositories.tracker(program, run_id),
                "frames": _shown_frames(panic, stack, scope.runs[run_id], repositories.repository(program, run_id)),
                "is_cut_short": has_only_library_frames and (not stack or stack[0]["is_truncated"]),
                "is_generic": has_only_library_frames,
                "resources": resources[panic_id],
                "known": history,
                "similar": similar,
                "is_likely_known": is_known(history) or any(match["is_likely_same"] for match in similar),
                "last_call": last_calls.get(panic_id),
                "advice": memory_advice.get(panic_id),
            }
        )
    return crashes


def _versioned(panic: PanicRow) -> VersionedSignature:
    return VersionedSignature(panic["signature"], panic["program"], panic["program_version"])


def _advice_on_memory(scope: Scope, panics: Sequence[PanicRow]) -> dict[str, str]:
    """By the id of each panic that ran out of memory. More memory does not help a 32-bit build, as on `linux_386`."""
    runs = {panic["panic_id"]: scope.runs[panic["run_id"]] for panic in panics if panic["signature"] == "out of memory"}
    if not runs:
        return {}
    on_32_bits = set(ask_values(scope.db, "triage/panics_on_32_bits", str, panics=list(runs)))
    on_32_bits |= {panic_id for panic_id, run in runs.items() if (run["platform"] or "").endswith(("_386", "_arm"))}
    return {panic_id: advice.USE_64_BIT if panic_id in on_32_bits else advice.MORE_MEMORY for panic_id in runs}


def _shown_frames(panic: PanicRow, stack: Sequence[FrameRow], run: RunRow, repository: str | None) -> list[ShownFrame]:
    """Up to eight frames from the top, then the program's own first frame and two of its callers.

    Frames that the signature drops, such as `runtime.gopanic`, are left out unless the stack has no others.
    """
    versions = {panic["program"] or "": panic["program_version"]}
    # The code of github.com/hashicorp/terraform/builtin/providers/aws is found under core's release.
    if panic["origin"] != "core" and (
        any("/terraform/builtin/provi" in frame["function"] for frame in stack)
        or (repository is None and BEFORE_PROVIDER_SPLIT.match(run["version"] or ""))
    ):
        versions["terraform"] = run["version"]
    own_depth = panic["traits"]["own_depth"]
    kept = [frame for frame in stack if not (frame["signature_note"] or "").startswith("dropped")] or list(stack)
    own = next((index for index, frame in enumerate(kept) if frame["depth"] == own_depth), len(kept))
    return [
        {
            "function": frame["function"],
            "file": frame["file"],
            "line": frame["line"],
            "signature_note": frame["signature_note"],
            "is_own": frame["depth"] == own_depth,
            "url": source_url(frame["package"] or "", frame["file"] or "", frame["line"], versions, repository),
            "depth": frame["depth"],
        }
        for frame in kept[: min(own, _TOP_FRAMES)] + kept[own : own + 1 + _FRAMES_BELOW_OWN]
    ]


def deaths_of(scope: Scope, repositories: Repositories, last_calls: Mapping[str, RelatedCall]) -> list[DeathFinding]:
    if "deaths" not in scope.tables_with_rows:
        return []
    resources = ask_grouped(scope.db, "triage/resources_of_deaths", InvolvedResource, runs=scope.run_ids)
    deaths: list[DeathFinding] = []
    for row in ask(scope.db, "triage/deaths_without_trace", DeathRow, runs=scope.run_ids):
        explanation, remedy = advice.for_death(row["cause"], row["operation"])
        deaths.append(
            {
                **row,
                "tracker": repositories.tracker(row["program"], row["run_id"]),
                "explanation": explanation,
                "resources": resources[row["failure_id"]],
                "advice": remedy,
                "last_call": last_calls.get(row["failure_id"]),
            }
        )
    return deaths
