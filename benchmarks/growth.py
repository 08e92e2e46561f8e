"""Checks that cost stays in proportion to the input: each countable thing is ingested N times, and 10 N times.

    .venv/bin/python benchmarks/growth.py [NAME ...]

Times are CPU seconds of `etl ingest` and of `etl triage`, less those of a one-line log. The memory is the peak of
either command at 10 N. Exits 1 if ten times the input costs more than --most times as much, or over --most-mb.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from countables import BANNER, COUNTABLES

ETL = str(Path(sys.executable).with_name("etl"))
NOISE_S = 0.2  # A smaller time counts as this much.


class Cost(NamedTuple):
    cpu_s: float  # Infinite past the limit.
    peak_mb: float


def cost_of(command: list[str], limit_s: int) -> Cost:
    with subprocess.Popen(
        command,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (limit_s, limit_s)),
    ) as process:
        stderr = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    code = os.waitstatus_to_exitcode(status)
    if code > 0:
        sys.exit(f"{' '.join(command)} failed:\n{stderr.decode()[-2000:]}")
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(float("inf") if code else usage.ru_utime + usage.ru_stime, peak_bytes / 1e6)


def costs(content: str | bytes, limit_s: int) -> list[Cost]:
    with tempfile.TemporaryDirectory() as scratch:
        file, store = Path(scratch) / "input", ["--store", f"{scratch}/store"]
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        commands = (["ingest", str(file), "--jobs", "1"], ["triage", str(file)])
        return [cost_of([ETL, *command, *store], limit_s) for command in commands]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(COUNTABLES)}")
    parser.add_argument("--most", type=float, default=15)
    parser.add_argument("--most-mb", type=float, default=1000)
    parser.add_argument("--limit", type=int, default=60, metavar="SECONDS", help="stop a command after so much CPU")
    options = parser.parse_args()
    fixed, is_sound = costs(BANNER, options.limit), True
    print(f"{'':32}{'N':>10}{'ingest N':>10}{'10 N':>7}{'triage N':>10}{'10 N':>7}{'MB':>7}")
    for name in options.names or COUNTABLES:
        make, count = COUNTABLES[name]
        row, grows = f"{name:32}{count:>10,}", False
        at_n, at_ten_n = costs(make(count), options.limit), costs(make(10 * count), options.limit)
        for base, *pair in zip(fixed, at_n, at_ten_n, strict=True):
            small, large = (max(cost.cpu_s - base.cpu_s, 0) for cost in pair)
            row += f"{small:>10.1f}{large:>7.1f}"
            grows |= not large <= options.most * max(small, NOISE_S) or large == float("inf")
        peak_mb = max(cost.peak_mb for cost in at_ten_n)
        is_too_big = peak_mb > options.most_mb
        faults = "  grows faster than its input" * grows + "  takes too much memory" * is_too_big
        print(f"{row}{peak_mb:>7.0f}{faults}", flush=True)
        is_sound &= not faults
    sys.exit(not is_sound)


if __name__ == "__main__":
    main()
