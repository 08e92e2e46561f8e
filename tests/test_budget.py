"""`time_budget`, and what a run that has not ended is waiting for.

The state server of the recordings takes 1 s to read and 2 s to write, and gives the lock at the third try, after 3 s.
The prompt is answered after 3 s, and a module takes 2 s to download.
"""

import pytest
from support import RECORDED, ask, held_open, log_text, said, stored, write_logs

SECONDS = """select phase, round(b.duration_ms / 1000) from time_budget b join run_overview using (run_id)
    where parse_filename(path) = ? and b.duration_ms >= 500"""


@pytest.fixture(scope="module")
def store(corpus_store):
    with held_open(corpus_store):
        yield corpus_store


def cut_after(name, words):
    """The log as it stood when these words had just been written, for the last time."""
    text = log_text(name)
    return text[: text.index("\n", text.rindex(words)) + 1]


def test_every_budget_adds_up_to_the_runs_length(store):
    query = """select run_id, any_value(o.duration_ms) - sum(b.duration_ms), min(b.duration_ms) >= 0
        from run_overview o left join time_budget b using (run_id) where o.duration_ms is not null group by run_id"""
    rows = ask(store, query)
    assert len(rows) > 30 and {row[1:] for row in rows} == {(0, True)}


@pytest.mark.parametrize(
    ("name", "seconds"),
    [
        # The first write of a new state reads it once more.
        ("1.15.5-http-state", {"state_read": 2, "state_lock": 3, "approval": 3, "apply": 1, "state_write": 3}),
        ("opentofu-1.11.5-http-state", {"state_read": 1, "state_lock": 3, "approval": 3, "apply": 1, "state_write": 3}),
        ("1.15.5-init", {"install": 2, "other": 1}),
        ("opentofu-1.11.5-init", {"install": 2, "state_read": 1}),
        ("1.15.5-s3-state-at-debug", {"state_lock": 3}),
        ("1.15.5-locked", {"state_lock": 15, "validate": 1, "plan": 1, "other": 2}),
    ],
)
def test_each_phase_gets_the_time_that_it_was_made_to_take(store, name, seconds):
    assert dict(ask(store, SECONDS, f"{name}.log.xz")) == seconds


def test_a_walk_has_its_own_length_in_the_budget(store):
    query = """select count(*), count(*) filter (abs(b.duration_ms - w.duration_ms) > b.resolution_ms)
        from (select run_id, walk as phase, sum(duration_ms) as duration_ms from walks group by all) w
        join time_budget b using (run_id, phase)
        join runs using (run_id) where outcome = 'success' and log_level = 'TRACE' and phase != 'init'"""
    ((walks, differing),) = ask(store, query)
    assert walks > 15 and differing == 0


def test_below_trace_a_walk_lasts_past_a_data_sources_state_and_a_save_on_the_way(tmp_path):
    lines = {
        0: "Terraform version: 1.9.8",
        1: "Starting graph walk: walkApply",
        2: "acme_db.a: applying the planned Create change",
        3: "backend-s3: Downloading remote state",
        22: "states/remote: state read serial is: 4; serial is: 4",
        50: "states/remote: state read serial is: 5; serial is: 5",
        51: "backend-s3: Uploading remote state",
        54: "backend-s3: Attempting to unlock remote state (S3 Native only)...",
    }
    log = [f"2025-03-01T02:00:{second:02}.000Z [DEBUG] {line}\n" for second, line in lines.items()]
    store = stored(tmp_path, {"whole.log": "".join(log), "live.log": "".join(log[:5])})
    assert dict(ask(store, SECONDS, "whole.log")) == {"apply": 49, "state_write": 4, "other": 1}
    assert dict(ask(store, SECONDS, "live.log")) == {"apply": 21, "other": 1}


def test_the_lock_is_named_first_by_profile_and_by_compare(etl):
    quick, locked = (RECORDED / f"1.15.5-{name}.log.xz" for name in ("unlocked", "locked"))
    opening = "The run took 18.2 s. Its largest part was the wait for the state lock, 15.0 s (83%)."
    text = said("profile", locked)
    assert text.splitlines()[2].strip() == opening
    assert "What would save most\n  - Keep the runs of this state from overlapping" in text
    done = etl("compare", quick, locked, "--fail-over", "50%", check=False)
    assert done.returncode == 3 and "took 18.2 s, against 2.8 s" in done.stdout
    assert "What changed most is the wait for the state lock, from 2 ms to 15.0 s." in done.stdout


@pytest.mark.parametrize(
    ("log", "waiting"),
    [
        (cut_after("1.15.5-locked.log", ": locking "), "waiting for the state lock (at least 15.0 s so far)"),
        (cut_after("1.15.5-s3-state-at-debug.log", "to lock remote"), "waiting for the state lock (at least 3.0 s"),
        (cut_after("opentofu-1.11.5-http-state.log", "Do you want to"), "waiting for approval"),
        (cut_after("1.15.5-init.log", "getmodules: fetching"), "installing providers or modules"),
        ("Acquiring state lock. This may take a few moments...\n", "waiting for the state lock."),
        (log_text("1.15.5-hung-at-parallelism-1.log"), "waiting for terraform_data.script (at least 10.0 s so far)."),
        (log_text("1.15.5-init.log") + cut_after("1.15.5-s3-state-at-debug.log", "Acquiring"), "waiting for the state"),
    ],
    ids=["lock", "s3", "approval", "install", "console", "slot", "appended"],
)
def test_a_log_that_is_still_written_says_what_the_run_waits_for(tmp_path, log, waiting):
    text = said("profile", write_logs(tmp_path, {"live.log": log}) / "live.log")
    assert f"Where the log ends, the run is {waiting}" in text


def test_a_finished_run_waits_for_nothing_though_its_console_is_missing(tmp_path):
    names = ["1.15.5-s3-state-at-debug.log"]
    names += [f"{tool}-{what}.log" for tool in ("1.15.5", "opentofu-1.11.5") for what in ("init", "http-state")]
    logs = {name: "".join(line for line in log_text(name).splitlines(True) if line[:2] == "20") for name in names}
    assert ask(stored(tmp_path, logs), "select count(distinct run_id), bool_or(is_open) from time_budget") == [
        (5, False)
    ]


def test_what_holds_the_slot_is_the_blocker_and_not_what_queues_for_it(store):
    run = "run_id = (select run_id from run_overview where path like '%hung-at-parallelism-1%')"
    assert ask(store, f"select distinct blocked_by from wait_chains where {run}") == [("terraform_data.script",)]
    query = f"select kind, is_queued, blocks from unfinished_vertices where {run}"
    assert ask(store, query) == [("resource", False, 12), ("provider", True, 0)]


def test_an_excerpt_of_waits_names_the_end_of_their_chain_unless_the_run_went_on(tmp_path):
    waits = "".join(
        f'2021/02/11 10:20:{second:02} [TRACE] dag/walk: vertex "{vertex}" is waiting for "{dependency}"\n'
        for second in (5, 10)
        for vertex, dependency in (("root", "provider.acme (close)"), ("provider.acme (close)", "acme_db.a"))
    )
    over = "2021/02/11 10:20:12 [INFO] backend/local: plan operation completed\n"
    store = stored(tmp_path, {"hung.log": waits, "over.log": waits + over})
    query = "select parse_filename(path), blocked_by, hops from wait_chains join run_overview using (run_id) order by 3"
    assert ask(store, query) == [("hung.log", "acme_db.a", 1), ("hung.log", "acme_db.a", 2)]


def test_the_workspace_comes_from_the_log_a_prompt_or_a_remote_runs_link(tmp_path):
    plan = "Terraform will perform the following actions:\n\nPlan: 1 to add, 0 to change, 0 to destroy.\n\n"
    logs = {
        "a.log": log_text("1.15.5-locked.log").replace('workspace "default"', 'workspace "prod"'),
        "b.log": f'{plan}Do you want to perform these actions in workspace "staging"?\n',
        "c.log": f"{plan}https://tfe.example.com/app/acme/net-dev/runs/run-4fXq\n",
        "d.log": plan,
    }
    query = "select workspace from runs join sources using (source_id) order by path"
    assert ask(stored(tmp_path, logs), query) == [("prod",), ("staging",), ("net-dev",), (None,)]


def stamped(stamp, lines):
    return "".join(f"{stamp.format(*divmod(second, 60))} {line}\n" for second, line in lines)


CI_JOB = [
    (0, "Initializing the backend..."),
    (2, "Initializing provider plugins..."),
    (2, '- Finding example/acme versions matching "~> 1.0"...'),
    (3, "- Installing example/acme v1.2.3..."),
    (14, "- Installed example/acme v1.2.3 (unauthenticated)"),
    (14, "Terraform has been successfully initialized!"),
    (20, "Acquiring state lock. This may take a few moments..."),
    (110, "acme_db.a: Refreshing state... [id=db-1]"),
    (117, "Terraform will perform the following actions:"),
    (117, "Plan: 1 to add, 0 to change, 0 to destroy."),
    (118, "Do you want to perform these actions?"),
    (128, "acme_disk.b: Creating..."),
    (138, "acme_disk.b: Still creating... [10s elapsed]"),
    (144, "acme_disk.b: Creation complete after 16s [id=d-1]"),
    (146, "Releasing state lock. This may take a few moments..."),
    (147, "Apply complete! Resources: 1 added, 0 changed, 0 destroyed."),
]


STAMPS = {
    "actions": "2025-03-01T02:{:02}:{:02}.1234567Z",
    "jenkins": "[2025-03-01 02:{:02}:{:02}]",
    "plain": "02:{:02}:{:02}",
}


@pytest.fixture(scope="module")
def jobs(tmp_path_factory):
    return stored(tmp_path_factory.mktemp("jobs"), {name: stamped(stamp, CI_JOB) for name, stamp in STAMPS.items()})


@pytest.mark.parametrize(("name", "step"), [("actions", "1 ms"), ("jenkins", "1 s"), ("plain", "1 s")])
def test_a_cis_timestamps_give_a_budget_and_the_profile_says_whose_they_are(jobs, name, step):
    expected = [("install", 12), ("other", 2), ("state_lock", 90), ("plan", 7), ("approval", 10), ("apply", 16)]
    assert sorted(ask(jobs, SECONDS, name)) == sorted([*expected, ("other", 4)])
    text = said("profile", jobs.parent / "logs" / name)
    assert "the wait for the state lock, at most 1 min 30 s (71%)" in text
    assert f"timestamps that the CI or a wrapper put on each line, in steps of {step}." in text


def test_the_consoles_last_elapsed_time_is_a_lower_bound(etl, tmp_path):
    hung = "acme_db.a: Creating...\nacme_db.a: Still creating... [23m50s elapsed]\n"
    hung += "acme_db.a: Still creating... [24m0s elapsed]\n"
    failed = (
        f'{hung}\nError: creating database: timeout\n\n  with acme_db.a,\n  on main.tf line 1, in resource "a" "a":\n'
    )
    assert "waiting for acme_db.a (at least 24 min 0 s so far)" in etl("profile", "-", input=hung).stdout
    assert "acme_db.a  create  after at least 24 min 0 s" in etl("profile", "-", input=failed).stdout
    store = stored(tmp_path, {"hung.log": hung, "failed.log": failed})
    assert ask(store, "select open_ms from unfinished_vertices") == [(1_440_000,)]
    assert ask(store, "select resources, failed, max_ms from walk_latency") == [(2, 2, None)]
