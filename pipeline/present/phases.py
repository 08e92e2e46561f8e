"""The phases of a run that are not walks, and what every command and page calls them."""

from typing import NamedTuple


class Phase(NamedTuple):
    label: str  # In a table.
    noun: str  # In a sentence.
    activity: str | None = None  # What a run that is still in it is doing.
    remedy: str | None = None  # What would shorten it.


_SMALLER_STATE = "Make the state smaller, or run closer to its backend"
PHASES = {
    "install": Phase(
        "install",
        "installing providers and modules",
        "installing providers or modules",
        "Keep downloads between runs, with TF_PLUGIN_CACHE_DIR or a mirror",
    ),
    "state_lock": Phase(
        "state lock",
        "the wait for the state lock",
        "waiting for the state lock",
        "Keep the runs of this state from overlapping, or split it",
    ),
    "state_read": Phase("state read", "reading the state", "reading the state", _SMALLER_STATE),
    "approval": Phase(
        "approval", "the wait for approval or input", "waiting for approval, or for the value of a variable"
    ),
    "state_write": Phase("state write", "writing the state", "writing the state", _SMALLER_STATE),
    "other": Phase("other", "time outside the named phases"),
}


def phase(name: str) -> Phase:
    return PHASES.get(name) or Phase(f"{name} walk", f"the {name} walk")


def phase_name(name: str, in_sentence: bool = False) -> str:
    return phase(name).noun if in_sentence else phase(name).label
