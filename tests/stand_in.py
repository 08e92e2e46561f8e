"""Stands in for Terraform under `etl record`. Each argument is one thing to do, as `verb` or `verb=text`."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

received = []


def log(text):
    with Path(os.environ["TF_LOG_PATH"]).open("a") as file:
        file.write(text)


def await_signals():
    """Stops gracefully, which takes long enough for a second signal to come."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _: received.append(signal.Signals(number).name))
    print("waiting", flush=True)
    deadline = time.monotonic() + 30
    while not received and time.monotonic() < deadline:
        time.sleep(0.01)
    time.sleep(0.8)
    print("received", *received, flush=True)


def await_in_log(text):
    while text not in Path(os.environ["TF_LOG_PATH"]).read_text():
        time.sleep(0.01)


def await_width(columns):
    deadline = time.monotonic() + 30
    while os.get_terminal_size(1).columns != int(columns) and time.monotonic() < deadline:
        time.sleep(0.01)


def facts():
    private = Path(os.environ.get("TF_LOG_PATH", "."))
    return {
        "terminals": [os.isatty(number) for number in range(3)],
        "columns": os.get_terminal_size(1).columns if os.isatty(1) else None,
        "environment": {name: value for name, value in os.environ.items() if name.startswith("TF_LOG")},
        "modes": [oct(path.stat().st_mode & 0o777) for path in (private.parent, private)],
    }


VERBS = {
    "log": lambda text: log(text + "\n"),
    "replay": lambda path: log(Path(path).read_text()),
    "out": lambda text: os.write(1, os.fsencode(text)),
    "err": lambda text: os.write(2, os.fsencode(text)),
    "flood": lambda _: sys.stdout.write("line\n" * 100_000),
    "logged": await_in_log,
    "width": await_width,
    "ask": lambda _: print("answer:", input("Enter a value: "), flush=True),
    "read": lambda path: print(Path(path).read_text(), flush=True),
    "facts": lambda _: print(json.dumps(facts()), flush=True),
    "signals": lambda _: await_signals(),
    "leave": lambda _: subprocess.Popen([sys.executable, "-c", "import sys; sys.stdin.read()"]),
    "die": lambda name: (signal.signal(signal.SIGINT, signal.SIG_DFL), signal.raise_signal(signal.Signals[name])),
    "exit": lambda code: sys.exit(int(code)),
}

if __name__ == "__main__":
    for argument in sys.argv[1:]:
        verb, _, text = argument.partition("=")
        VERBS[verb](text)
