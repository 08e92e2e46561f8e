"""Makes up what a CI system or a wrapper puts before each line."""

import json
from datetime import datetime, timedelta

CLOCKS = [
    "{at:%Y-%m-%d %H:%M:%S}",
    "{at:%Y/%m/%d %H:%M:%S}",
    "{at:%Y-%m-%dT%H:%M:%S}.{ms:03}Z",
    "{at:%Y-%m-%dT%H:%M:%S}.{ms:03}+02:00",
    "{at:%Y-%m-%d %H:%M:%S},{ms:03}",
    "{at:%H:%M:%S}.{ms:03}",
    "{at:%b %e %H:%M:%S}",
    "{at:%d-%b-%Y %I:%M:%S %p}",
    "{epoch:.3f}",
    "+{elapsed:.1f}s",
]
COUNTERS = ["{line}", "{line:5}", "#{line:04}", "step-{step}", "{id:08x}"]
LEVELS = ["{level}", "{level:5}", "{stream}", "level={level}"]
NAMES = ["runner", "deploy-agent", "ci.worker", "build_7", "Executor", "host01 job[4411]"]
FRAMES = ["{}", "{}", "[{}]", "({})", "<{}>"]


def made_up_prefix(chance):
    kinds = [kind for kind in (CLOCKS, COUNTERS, LEVELS, NAMES) if chance.random() < 0.6] or [COUNTERS]
    parts = [chance.choice(FRAMES).format(chance.choice(kind)) for kind in chance.sample(kinds, len(kinds))]
    return chance.choice([" ", " ", " - ", " | ", "\t"]).join(parts) + chance.choice(
        [" ", ": ", " | ", " > ", "\t", " -- "]
    )


def wrapped(text, form, chance):
    """Clocks and counters advance, across a midnight, and levels and ids differ from line to line."""
    start = at = datetime(2025, 1, 31, 23, 59, 58)
    for line_no, line in enumerate(text.splitlines(), 1):
        at += timedelta(milliseconds=chance.choice([0, 1, 3, 40]))
        yield (
            form.format(
                at=at,
                ms=at.microsecond // 1000,
                epoch=at.timestamp(),
                elapsed=(at - start).total_seconds(),
                line=line_no,
                step=line_no // 7 + 2,
                id=chance.getrandbits(32),
                level=chance.choice(["INFO", "DEBUG", "ERROR", "WARN"]),
                stream=chance.choice(["stdout", "stderr"]),
                text=line,
                quoted=json.dumps(line, ensure_ascii=False),
            )
            + "\n"
        )
