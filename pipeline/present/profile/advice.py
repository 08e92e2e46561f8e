"""Words the changes that would shorten a run."""

from pipeline.present.document import Phrase, Quoted
from pipeline.present.phases import phase
from pipeline.present.text import counted, duration
from pipeline.store.querying import Record

_PACING = {
    "aws": 'retry_mode = "adaptive" paces the calls',
    "github": "read_delay_ms and write_delay_ms pace the calls",
}


def worded(advice: Record) -> list[Phrase]:
    def shown(name: str) -> str:
        return duration(advice[name], advice["resolution_ms"])

    match advice["change"]:
        case "ease_throttling":
            return _relief(advice)
        case "raise_parallelism":
            slots, wanted = advice["parallelism"], advice["raise_to"]
            text = f"Raise -parallelism from {slots} to {wanted}: about {shown('saving_ms')} less"
            step = f" ({shown('doubling_saves_ms')} less at {2 * slots})" if wanted > 4 * slots else ""
            return [
                f"{text} in the {advice['walk']} walk{step}",
                _caveat(advice["provider_share"], advice["is_near_rate_limit"]),
            ]
        case "speed_up":
            effect = f" ({shown('work_ms')}), or take it off the chain: up to {shown('saving_ms')} less"
            return ["Speed up ", Quoted(advice["address"]), f"{effect} in the {advice['walk']} walk."]
        case "shorten_phase":
            slow = phase(advice["phase"])
            return [f"{slow.remedy}: {slow.noun} took {shown('saving_ms')}."]
        case "split_configuration":
            return [f"Split the configuration: building graphs took {shown('saving_ms')}, and grows with its size."]
        case _:
            cost = f": its {counted(advice['starts'], 'start')} took {shown('total_ms')} in all."
            return ["Use fewer configurations of ", Quoted(advice["plugin"] or "?"), cost]


def _relief(advice: Record) -> list[Phrase]:
    skip = ", plan with -refresh=false where drift can wait" if advice["walk"] in ("plan", "refresh") else ""
    pieces: list[Phrase] = [
        "Make fewer calls to ",
        Quoted(advice["service"] or "the API"),
        f" at once: lower -parallelism, split the configuration{skip}, and keep other runs on the same account from "
        "overlapping. Or ask for a higher rate limit. More parallelism would only add retries.",
    ]
    if setting := _PACING.get(advice["plugin"]):
        pieces.append(f" In the provider block, {setting}.")
    return pieces


def _caveat(provider_share: float | None, is_near_rate_limit: bool) -> str:
    if is_near_rate_limit:
        return ", at best: some of its calls already met a rate limit, so go up in small steps."
    if provider_share is not None and provider_share < 0.5:
        return (
            f", at best: only {provider_share:.0%} of its work was inside providers. The rest is provisioners, "
            "or core writing the state, which only a smaller state speeds up."
        )
    return ", if the providers and their APIs keep up."
