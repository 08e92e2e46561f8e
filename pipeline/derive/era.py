"""Tells whether a run's release has a feature, since the same words mean different things in different releases.

`unexpected EOF` is a dead plugin up to 0.11, for example, and a provider's own network trouble after that. If the run
names its version, that decides. Otherwise what it prints narrows the releases down: only up to 0.11 does the console
print `(ID: x)`.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from pipeline.derive.identity import Identity
from pipeline.runs.run import Run
from pipeline.scan.messages.console import ProgressStarted, TraceAnnounced
from pipeline.scan.messages.graph import EarlyVisitStarted, EarlyWalkStarted
from pipeline.scan.messages.rpc import RpcFailed


class Releases(NamedTuple):
    """A range of Terraform's releases. OpenTofu began at 1.6, with all that Terraform had then."""

    since: tuple[int, ...] = (0,)
    before: tuple[int, ...] = (1_000_000,)


EARLIEST = Releases(before=(0, 4))
EVAL_NODES = Releases((0, 4), (0, 14))
# Plugins speak net/rpc. A lost call is `unexpected EOF`, errors come in lists, and ids are shown as `(ID: x)`.
NET_RPC = Releases(before=(0, 12))
REFRESH_WALK = Releases(before=(0, 14))  # Later, refreshing happens inside the plan walk.
BOXED_ERRORS = Releases((0, 15))  # A lost call is `Plugin did not respond`, and the plugin's trace is printed below.
_OPENTOFU = Releases((1, 6))

# Events that only some releases have.
_SIGNS = {
    EarlyVisitStarted: EARLIEST,
    EarlyWalkStarted: EARLIEST,
    RpcFailed: BOXED_ERRORS,
    TraceAnnounced: BOXED_ERRORS,
}


@dataclass(frozen=True)
class Era:
    release: tuple[int, ...] | None
    # With no version: for each telling thing that the run prints, the releases that print it.
    signs: frozenset[Releases]

    def has(self, feature: Releases) -> bool | None:
        """None if the run has no version, and its signs say nothing or disagree."""
        if self.release:
            return feature.since <= self.release < feature.before
        is_within = any(feature.since <= sign.since and sign.before <= feature.before for sign in self.signs)
        is_outside = any(sign.before <= feature.since or feature.before <= sign.since for sign in self.signs)
        return None if is_within == is_outside else is_within

    def given(self, signs: Iterable[Releases | None]) -> "Era":
        """The same era, with more signs."""
        return Era(self.release, self.signs.union(filter(None, signs)))


def read_era(run: Run, identity: Identity) -> Era:
    if identity.version:
        return Era(tuple(map(int, re.findall(r"\d{1,9}", identity.version)[:3])), frozenset())
    signs = {releases for kind, releases in _SIGNS.items() if run.has(kind)}
    if any(event.has_old_id for event in run.of(ProgressStarted)):
        signs.add(NET_RPC)
    if identity.tool == "opentofu":
        signs.add(_OPENTOFU)
    return Era(None, frozenset(signs))
