"""Words the changes that would shorten a run."""

from pipeline.analysis.profile.savings import EaseThrottling, RaiseParallelism, Saving
from pipeline.present.document import Phrase, Quoted
from pipeline.present.phases import phase
from pipeline.present.text import counted, duration

# By provider: its own setting for making calls more slowly.
_PACING = {
    "aws": 'retry_mode = "adaptive" paces the calls',
    "github": "read_delay_ms and write_delay_ms pace the calls",
}


def advice_item(advice: Saving) -> list[Phrase]:
    if advice["change"] == "ease_throttling":
        return _fewer_calls(advice)
    resolution_ms = advice["resolution_ms"]
    saving = duration(advice["saving_ms"], resolution_ms)
    if advice["change"] == "raise_parallelism":
        slots, wanted = advice["parallelism"], advice["raise_to"]
        text = f"Raise -parallelism from {slots} to {wanted}: about {saving} less in {phase(advice['walk']).noun}"
        smaller_step = f" ({duration(advice['doubling_saves_ms'], resolution_ms)} less at {2 * slots})"
        return [text, smaller_step if wanted > 4 * slots else "", _caveat(advice)]
    if advice["change"] == "speed_up":
        other_way = f" ({duration(advice['work_ms'], resolution_ms)}), or remove a dependency to or from it"
        return [
            "Speed up ",
            Quoted(advice["address"]),
            f"{other_way}: up to {saving} less in {phase(advice['walk']).noun}.",
        ]
    if advice["change"] == "shorten_phase":
        slow = phase(advice["phase"])
        return [f"{slow.remedy}: {slow.noun} took {saving}."]
    if advice["change"] == "split_configuration":
        return [f"Split the configuration: building its dependency graphs took {saving}, and grows with its size."]
    cost = f": its {counted(advice['starts'], 'start')} took {duration(advice['total_ms'], resolution_ms)} in all."
    return ["Use fewer configurations of ", Quoted(advice["plugin"] or "?"), cost]


def _fewer_calls(advice: EaseThrottling) -> list[Phrase]:
    skip = ", plan with -refresh=false where drift can wait" if advice["walk"] in ("plan", "refresh") else ""
    setting = _PACING.get(advice["plugin"] or "")
    return [
        "Make fewer calls to ",
        Quoted(advice["service"] or "the API"),
        f" at once: lower -parallelism, split the configuration{skip}, and keep other runs on the same account from "
        "overlapping. Or ask for a higher rate limit. More parallelism would only add retries.",
        f" In the provider block, {setting}." if setting else "",
    ]


def _caveat(advice: RaiseParallelism) -> str:
    if advice["is_near_rate_limit"]:
        return ", at best: some of its calls already met a rate limit, so go up in small steps."
    if (share := advice["provider_share"]) is not None and share < 0.5:
        return (
            f", at best: only {share:.0%} of its work was inside providers. The rest is provisioners, "
            "or core writing the state, which only a smaller state speeds up."
        )
    return ", if the providers and their APIs keep up."
