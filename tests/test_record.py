"""`etl record` wraps real applies, so each test asks what the command and its user would notice."""

import fcntl
import json
import os
import re
import select
import shlex
import signal
import subprocess
import sys
import termios
import time
from pathlib import Path

import pytest
from support import SAMPLES, ask

ETL = Path(sys.executable).with_name("etl")
STAND_IN = [sys.executable, str(Path(__file__).with_name("stand_in.py"))]
AT = "2024-01-02T03:04:05.678Z"
BANNER = f"log={AT} [INFO]  Terraform version: 1.9.8"
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


# What `etl record` does before it stores. Storing takes a second, and most tests here are about the command alone.
WITHOUT_STORING = """
import sys
from pipeline.recording.recording import Recording
sys.exit(Recording(sys.argv[sys.argv.index("--") + 1 :], {}).run())
"""


class Recorder:
    def __init__(self, folder):
        self.store, self.temporary, self.started = folder / "store", folder / "tmp", []
        self.temporary.mkdir()
        self.program = [ETL]

    def start(self, *steps, flags=(), env=None, command=STAND_IN, lead=(), **options):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("TF_", "ETL_"))}
        process = subprocess.Popen(
            [*lead, *self.program, "record", "--store", self.store, *flags, "--", *command, *steps],
            env=inherited | {"TMPDIR": str(self.temporary)} | (env or {}),
            start_new_session=True,
            **PIPES | options,
        )
        self.started.append(process)
        return process

    def run(self, *steps, input=b"", **options):
        process = self.start(*steps, **options)
        stdout, stderr = process.communicate(input, timeout=120)
        assert b"Traceback" not in (stderr or b"")
        return subprocess.CompletedProcess(steps, process.returncode, stdout, stderr)

    def on_terminal(self, *steps, **options):
        """The process, and the user's end of its terminal."""
        terminal, inner = os.openpty()
        termios.tcsetwinsize(terminal, (30, 123))
        ends = {"stdin": inner, "stdout": inner, "stderr": inner} | options
        process = self.start(*steps, preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY), **ends)
        os.close(inner)
        return process, terminal

    def left_over(self):
        return [path for path in self.temporary.glob("etl-record-*/*") if path.is_file()]


@pytest.fixture
def record(tmp_path):
    recorder = Recorder(tmp_path)
    yield recorder
    for process in recorder.started:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)


@pytest.fixture
def run_only(record):
    record.program = [sys.executable, "-c", WITHOUT_STORING]
    return record


def read_until(output, pattern):
    descriptor, text = output if isinstance(output, int) else output.fileno(), b""
    while not re.search(pattern, text):
        assert select.select([descriptor], [], [], 60)[0], text
        byte = os.read(descriptor, 1)
        assert byte, text
        text += byte
    return text


def test_the_exit_code_and_each_byte_of_the_console_are_the_commands_own(record):
    done = record.run("out=\x1b[1mbold\x1b[0m \udcff\r\nno end", "err=trouble\n", "exit=2")
    assert (done.returncode, done.stdout) == (2, b"\x1b[1mbold\x1b[0m \xff\r\nno end")
    assert re.fullmatch(rb"trouble\n(etl: .*\n)+", done.stderr)
    assert record.left_over() == []


@pytest.mark.parametrize(("name", "code"), [("SIGINT", -2), ("SIGKILL", 137)])
def test_a_command_that_is_killed_ends_us_as_a_shell_would_tell_it(record, name, code):
    assert record.run(f"die={name}").returncode == code


def test_a_command_that_cannot_be_run_exits_as_in_a_shell(record, tmp_path):
    done = record.run(command=[str(tmp_path / "terraform")])
    assert (done.returncode, b"terraform cannot be run" in done.stderr) == (127, True)
    (tmp_path / "terraform").touch()
    assert record.run(command=[str(tmp_path / "terraform")]).returncode == 126
    assert record.left_over() == []


def test_the_run_is_stored_masked_and_labelled_with_its_console_in_order(record):
    steps = [
        BANNER,
        f'log={AT} [INFO]  CLI args: []string{{"terraform", "apply", "-var", "db=hunter2"}}',
        "out=acme_widget.a: Crea",
        f"log={AT} [DEBUG] Starting graph walk: walkApply",
        "out=ting...\n",
        "logged=Creating...",
        f"log={AT} [DEBUG] last",
        "err=Error: widget refused",
        "exit=1",
    ]
    done = record.run(*steps, flags=["--label", "env=prod"])
    ((run_id, outcome, label),) = ask(
        record.store, "select run_id, outcome, value from runs join labels using (source_id) where key = 'env'"
    )
    assert (done.returncode, outcome, label) == (1, "error", "prod")
    assert f"Stored run {run_id}: apply failed, widget refused\n".encode() in done.stderr
    lines = ask(record.store, "select text from lines where text not like '%etl record:%' order by line_no")
    assert [text.removeprefix(AT) for (text,) in lines][1:] == [
        ' [INFO]  CLI args: []string{"terraform", "apply", "-var", "db=[masked]"}',
        " [DEBUG] Starting graph walk: walkApply",
        "acme_widget.a: Creating...",
        " [DEBUG] last",
        "Error: widget refused",
    ]
    assert list(record.temporary.iterdir()) == []


@pytest.mark.parametrize(
    ("sample", "words"),
    [("terraform-1.15.5-slow-apply.log", b"The run took"), ("terraform-1.15.5-provider-panic.log", b"panicked")],
)
def test_the_footer_says_what_took_the_time_or_what_crashed(record, sample, words):
    done = record.run(f"replay={SAMPLES / sample}")
    assert (done.stdout, words in done.stderr) == (b"", True)


def test_through_pipes_a_prompt_shows_before_its_answer_and_nothing_is_a_terminal(run_only):
    process = run_only.start("ask", "facts")
    assert read_until(process.stdout, rb"value: $") == b"Enter a value: "
    answer, facts = process.communicate(b"yes\n")[0].splitlines()
    assert (answer, json.loads(facts)["terminals"]) == (b"answer: yes", [False] * 3)
    assert json.loads(facts)["modes"] == ["0o700", "0o600"]


def test_on_a_terminal_the_command_sees_one_and_follows_its_size(run_only):
    process, terminal = run_only.on_terminal("facts", "out=\x1b[1mbold\n", "ask", "width=77", "facts")
    facts, shown = read_until(terminal, rb"value: $").split(b"\r\n", 1)
    assert (json.loads(facts)["terminals"], json.loads(facts)["columns"]) == ([True] * 3, 123)
    assert shown == b"\x1b[1mbold\r\nEnter a value: "
    termios.tcsetwinsize(terminal, (30, 77))
    os.write(terminal, b"yes\n")
    shown = read_until(terminal, rb'"columns": \d+,')
    assert shown.startswith(b"yes\r\nanswer: yes\r\n{") and shown.endswith(b" 77,")
    assert process.wait(60) == 0


def test_only_an_output_that_is_a_terminal_looks_like_one(run_only):
    process, _ = run_only.on_terminal("facts", stdout=subprocess.PIPE)
    assert json.loads(process.communicate()[0])["terminals"] == [True, False, True]


def test_outputs_that_go_to_one_place_keep_their_order(run_only):
    steps = [f"{('out', 'err')[number % 2]}={number} " for number in range(200)]
    done = run_only.run(*steps, stderr=subprocess.STDOUT)
    assert done.stdout.startswith(" ".join(map(str, range(200))).encode())


def test_one_ctrl_c_reaches_the_command_once_and_we_wait_for_its_end(record):
    process, terminal = record.on_terminal(BANNER, "signals", "exit=1")
    read_until(terminal, rb"waiting\r\n")
    os.write(terminal, b"\x03")
    assert read_until(terminal, rb"received.*\n").endswith(b"received SIGINT\r\n")
    read_until(terminal, rb"Stored run")
    assert process.wait(60) == 1


@pytest.mark.parametrize(
    ("name", "senders"),
    [
        ("SIGTERM", [os.kill]),
        ("SIGTERM", [os.killpg]),
        ("SIGTERM", [os.kill, os.killpg]),  # As `timeout` does.
        ("SIGINT", [os.kill]),
        ("SIGHUP", [os.killpg]),
    ],
)
def test_one_signal_reaches_the_command_once_whoever_it_was_for(run_only, name, senders):
    process = run_only.start(
        "signals", "exit=7", preexec_fn=lambda: signal.signal(signal.Signals[name], signal.SIG_DFL)
    )
    read_until(process.stdout, rb"waiting\n")
    for send in senders:
        send(process.pid, signal.Signals[name])
    assert (process.communicate()[0], process.returncode) == (f"received {name}\n".encode(), 7)


def test_a_reader_that_leaves_does_not_stop_the_command(run_only):
    process = run_only.start("flood", "exit=5")
    process.stdout.close()
    process.stderr.close()
    assert process.wait(60) == 5


def test_a_process_that_the_command_leaves_behind_is_not_waited_for(run_only):
    process = run_only.start("leave", "exit=5")
    assert process.wait(60) == 5
    process.stdin.close()


def test_the_command_gets_the_files_that_we_were_given(run_only):
    reading, writing = os.pipe()
    os.write(writing, b"region = 1")
    os.close(writing)
    assert run_only.run(f"read=/dev/fd/{reading}", pass_fds=[reading]).stdout == b"region = 1\n"


RECORDS = {
    "core trace": f"{AT} [TRACE] vertex: visit complete\n  continued",
    "core info": f"{AT} [INFO]  backend/local: starting\n  continued",
    "provider trace": f"{AT} [TRACE] provider.terraform-provider-acme_v1.0.0: Received request",
    "provider warning": f"{AT} [WARN]  provider.terraform-provider-acme_v1.0.0: slow\n  body=\n  | 1",
}


@pytest.mark.parametrize(
    ("settings", "wanted"),
    [
        ({}, []),
        ({"TF_LOG": "off"}, []),
        ({"TF_LOG": "1"}, list(RECORDS)),
        ({"TF_LOG": "info"}, ["core info", "provider warning"]),
        ({"TF_LOG_CORE": "TRACE"}, ["core trace", "core info"]),
        ({"TF_LOG_PROVIDER": "DEBUG"}, ["provider warning"]),
        (
            {"TF_LOG": "WARN", "TF_LOG_CORE": "TRACE", "TF_LOG_PROVIDER": "TRACE"},
            ["provider trace", "provider warning"],
        ),
    ],
)
def test_the_users_own_levels_give_the_same_log_on_stderr(run_only, settings, wanted):
    done = run_only.run(*(f"log={text}" for text in RECORDS.values()), "facts", env=settings)
    assert done.stderr.decode() == "".join(RECORDS[name] + "\n" for name in wanted)
    levels = json.loads(done.stdout)["environment"]
    assert {level for name, level in levels.items() if name != "TF_LOG_PATH"} == {"TRACE"}


def test_the_users_own_file_grows_while_the_command_runs_and_gets_no_console(run_only, tmp_path):
    own = tmp_path / "own.log"
    own.write_text("earlier\n")
    steps = [f"log={RECORDS['core trace']}", "out=console\n", "logged=console", BANNER, "ask"]
    process = run_only.start(*steps, env={"TF_LOG": "DEBUG", "TF_LOG_PATH": str(own)})
    read_until(process.stdout, rb"value: $")
    assert own.read_text() == f"earlier\n{BANNER[4:]}\n"
    assert process.communicate(b"yes\n")[1] == b""
    assert own.read_text() == f"earlier\n{BANNER[4:]}\n"


def test_a_json_log_stays_json(run_only):
    line = json.dumps(
        {"@level": "info", "@message": "Terraform version: 1.9.8", "@timestamp": AT}, separators=(",", ":")
    )
    done = run_only.run(f"log={line}", "facts", env={"TF_LOG": "json"})
    assert json.loads(done.stdout)["environment"]["TF_LOG"] == "JSON"
    assert done.stderr == f"{line}\n".encode()


@pytest.mark.parametrize("trouble", ["locked", "a file", "damaged", "interrupted"])
def test_if_storing_fails_the_result_stands_and_we_say_where_the_masked_log_is(record, etl, trouble):
    if trouble == "a file":
        record.store.write_text("")
    else:
        (record.store / "snapshots" / "1").mkdir(parents=True)
        lock = (record.store / ".lock").open("w")
    if trouble in ("locked", "interrupted"):
        (record.store / "snapshots" / "1").rmdir()
        fcntl.flock(lock, fcntl.LOCK_EX)
    process = record.start(
        BANNER,
        f"log={AT} [DEBUG] password=hunter2",
        "exit=2",
        flags=["--label", "env=a b", "--wait", "60" if trouble == "interrupted" else "0.2"],
    )
    if trouble == "interrupted":
        read_until(process.stderr, rb"Waiting for another writer")
        process.terminate()
    stderr = process.communicate()[1].decode()
    (kept,) = record.left_over()
    assert (process.returncode, f"kept at {kept}" in stderr, "Traceback" in stderr) == (2, True, False)
    again = shlex.split(stderr.splitlines()[-1])
    assert again == ["etl:", "etl", "ingest", str(kept), "--label", "env=a b", "--store", str(record.store)]
    assert f"{BANNER[4:]}\n{AT} [DEBUG] password=[masked]\n" in kept.read_text()


def test_a_store_that_is_locked_for_a_while_is_waited_for(record):
    record.store.mkdir()
    with (record.store / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        process = record.start(BANNER)
        read_until(process.stderr, rb"Waiting for another writer")
    assert b"Stored run" in process.communicate()[1]


def test_a_second_interrupt_leaves_no_log_behind(record):
    record.store.mkdir()
    with (record.store / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        process = record.start(BANNER, "exit=2", flags=["--wait", "60"])
        read_until(process.stderr, rb"Waiting for another writer")
        process.terminate()
        read_until(process.stderr, rb"interrupt again")
        process.terminate()
        assert (process.wait(60), list(record.temporary.iterdir())) == (2, [])


def test_the_unmasked_log_goes_even_if_we_are_killed(record):
    process = record.start(BANNER, "signals")
    read_until(process.stdout, rb"waiting\n")
    assert len(record.left_over()) == 1
    os.killpg(process.pid, signal.SIGKILL)
    deadline = time.monotonic() + 30
    while list(record.temporary.iterdir()) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert list(record.temporary.iterdir()) == []


def test_if_we_cannot_record_the_command_runs_without_us(record):
    few_files = ["sh", "-c", 'ulimit -n 9; exec "$@"', "sh"]
    done = record.run("facts", "exit=4", lead=few_files)
    assert (done.returncode, json.loads(done.stdout)["environment"]) == (4, {})
    assert done.stderr.startswith(b"etl: This run is not recorded")
