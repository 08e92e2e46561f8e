"""Measures `etl ingest URL` against the tests' stand-in for GitHub: a first ingest, a day's changes, and a quiet night.

    .venv/bin/python benchmarks/tracker.py [--issues 40000] [--comments 150000]

The stand-in answers at once and has no rate limit, so the requests say more than the seconds do.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from datetime import timedelta
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from github_stand_in import Tracker, trace

PROSE = "The plan shows a change to the pool on every run, though nothing in the configuration has changed.\n"
# A small process of its own starts the command, whose peak memory would otherwise start at the stand-in's.
MEASURE = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def grow(tracker: Tracker, issues: int, comments: int, chance: random.Random) -> None:
    """Of the issues, 5% paste a crash, 3% link to a gist and 2% attach a file. Every third number is a pull request."""
    for _ in range(issues):
        number, kind = len(tracker.issues) + 1, chance.random()
        if number % 3 == 0:
            tracker.open(number, PROSE, is_pull=True)
            number += 1
        log = f"Report {number}\n{trace(f'flatten{chance.randrange(300)}')}"
        if kind < 0.03:
            log = tracker.add_gist({"crash.log": log})
        elif kind < 0.05:
            log = tracker.attach("crash.log", log.encode())
        tracker.open(number, f"### Terraform Version\n\n1.9.{number}\n\n{PROSE * 15}{log if kind < 0.1 else ''}")
        for _ in range(int(comments / issues + chance.random())):
            age = chance.randrange(number) if chance.random() < 0.1 else chance.randrange(min(number, 50))
            target = number - age + ((number - age) % 3 == 0)
            tracker.comment(target, PROSE * 3)


def measure(name: str, tracker: Tracker, store: str) -> None:
    before, start = len(tracker.site.requests), time.monotonic()
    command = [sys.executable, "-c", MEASURE, Path(sys.executable).with_name("etl"), "ingest", tracker.url]
    env = os.environ | {"GH_ENTERPRISE_TOKEN": "fake", "NO_PROXY": "127.0.0.1", "ETL_STORE": store}
    *said, peak = subprocess.run(command, env=env, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()
    seconds, requests = time.monotonic() - start, [request.target for request in tracker.site.requests[before:]]
    api, gists = (sum(one.startswith(part) for one in requests) for part in ("/api/", "/api/v3/gists/"))
    peak_mb = int(peak) / (1e6 if sys.platform == "darwin" else 1e3)
    disk_mb = sum(file.stat().st_size for file in Path(store, "current").rglob("*") if file.is_file()) / 1e6
    print(f"{name}: {seconds:.0f} s, {peak_mb:.0f} MB of memory, {disk_mb:.0f} MB of store")
    print(f"  {api:,} API requests, {gists:,} of them for gists, and {len(requests) - api:,} downloads")
    print(*(f"  {line}" for line in said if line.startswith(("Issues", "Links", "Found"))), sep="\n", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--issues", type=int, default=40_000)
    parser.add_argument("--comments", type=int, default=150_000)
    options, tracker, chance = parser.parse_args(), Tracker(), random.Random(1)
    tracker.step, tracker.comment_depth = timedelta(minutes=20), 30_000
    grow(tracker, options.issues, options.comments, chance)
    print(f"{len(tracker.issues):,} issues and pull requests, {len(tracker.comments):,} comments")
    with tempfile.TemporaryDirectory() as store:
        measure("First ingest", tracker, store)
        grow(tracker, 20, 100, chance)
        measure("After 20 new issues and 100 comments", tracker, store)
        measure("With no change", tracker, store)


if __name__ == "__main__":
    main()
