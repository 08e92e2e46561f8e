"""What every command and page calls the phases of a run. The keys are those of `time_budget.phase`."""

from typing import NamedTuple


class Phase(NamedTuple):
    label: str  # In a table.
    noun: str  # In a sentence.
    activity: str | None = None  # Completes "the run is ...".
    remedy: str | None = None  # What would shorten it.


_SMALLER_STATE = "Make the state smaller, or run closer to its backend"
_OUTSIDE_WALKS = {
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
    "other": Phase("other", "start-up and the time between phases"),
}


def phase(name: str | None) -> Phase:
    """Any other name is that of a walk through the graph, such as `plan`. None is a walk that the log does not name."""
    walk = (name or "main").replace("plan_destroy", "destroy plan")
    return _OUTSIDE_WALKS.get(name or "") or Phase(walk, f"the {walk} phase")


def phase_name(name: str | None, in_sentence: bool = False) -> str:
    return phase(name).noun if in_sentence else phase(name).label
