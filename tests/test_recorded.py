"""Real runs of configurations with known sleeps and known bugs."""

import pytest
from support import ask, held_open


@pytest.fixture(scope="module")
def store(corpus_store):
    with held_open(corpus_store):
        yield corpus_store


def of(store, name, columns, relation, rest=""):
    runs = "select run_id from runs join sources using (source_id) where parse_filename(path) in ($1, $1 || '.xz')"
    return ask(store, f"select {columns} from {relation} where run_id in ({runs}) {rest}", name)


def test_the_samples_answer_which_eval_node_precedes_an_eof(sample_store):
    assert ask(sample_store, "from eval_before_eof") == [
        ("EvalApply", "apply", None, 4, 4, 4 / 9),
        (None, "refresh", "not_in_release", 3, 3, 3 / 9),
        (None, "apply", "not_in_release", 2, 2, 2 / 9),
    ]
    assert ask(sample_store, "select distinct reported_by from provider_failures where eval_node is not null") == [
        ("EvalApplyPost",)
    ]


def test_latency_leaves_out_the_wait_for_a_slot(store, sample_store):
    visits = of(
        store,
        "terraform-1.15.5-slow-apply.log",
        "round(duration_ms / 1000), round(wait_ms / 1000), round(work_ms / 1000)",
        "resource_timings",
        "and walk = 'apply' order by 1",
    )
    assert visits == [(1, 0, 1), (2, 1, 1), (3, 2, 1), (4, 3, 1)]
    query = "select round(p50_ms / 1000) from walk_latency where (walk, resource_type) = ('apply', 'time_sleep')"
    assert ask(sample_store, query) == [(1,)]


@pytest.mark.parametrize("name", ["terraform-0.12.31-provider-panic.log", "terraform-1.15.5-provider-panic.log"])
def test_one_death_with_a_culprit_and_two_victims(store, name):
    assert of(store, name, "plugin, cause, rpc", "provider_failures") == [("random", "panic", "ApplyResourceChange")]
    assert of(store, name, "resource_type, role", "failed_resources", "order by all") == [
        ("random_id", "culprit"),
        ("random_string", "victim"),
        ("random_string", "victim"),
    ]
    assert of(store, name, "count(*)", "errors") == [(3,)]
    assert of(store, name, "count(*)", "in_flight_at_crash") == [(3,)]


@pytest.mark.parametrize(
    ("name", "failures"),
    [
        ("1.3.9-two-killed.log", [("external", "killed", "read", None), ("time", "killed", "apply", None)]),
        ("0.12.31-sigquit.log", [("time", "signal_dump", "apply", "EvalApply")]),
        ("0.12.31-panic-at-info.log", [("random", "connection_lost", "apply", "EvalApply")]),
        ("1.15.5-panic.jsonl", [("random", "panic", "apply", None)]),
        ("1.9.8-panic-console.txt", [("random", "panic", "apply", None)]),
        ("0.12.31-interrupted.log", []),
        ("0.11.14-apply.log", []),
    ],
)
def test_provider_failures(store, name, failures):
    assert of(store, name, "plugin, cause, operation, eval_node", "provider_failures", "order by all") == failures


@pytest.mark.parametrize(
    ("name", "runs"),
    [
        ("0.12.31-panic-at-info.log", [("0.12.31", "apply", "crash")]),
        ("0.12.31-interrupted.log", [("0.12.31", "apply", "interrupted")]),
        ("0.12.31-recovered.txt", [("0.12.31", "apply", "error")]),
        ("1.14.9-hung.log", [("1.14.9", "apply", "unknown")]),
        ("1.5.7-ui.jsonl", [("1.5.7", "apply", "success")]),
        ("1.5.7-terragrunt.txt", [("1.5.7", "init", "success")] * 2 + [("1.5.7", "apply", "success")] * 2),
    ],
)
def test_runs(store, name, runs):
    assert of(store, name, "version, command, outcome", "runs", "order by first_line") == runs


@pytest.mark.parametrize(
    ("name", "walk", "path"),
    [
        (
            "0.11.14-apply.log",
            "apply",
            [
                ("time_sleep.metrics", 1),
                ("module.search.null_resource.auth", 2),
                ("module.search.module.cache.time_sleep.archive", 3),
                ("random_id.queue", 0),
            ],
        ),
        (
            "0.12.31-data-chain.log",
            "refresh",
            [
                ("module.first.data.external.this", 2),
                ("module.second.module.inner.data.external.this", 3),
                ("data.external.last", 1),
            ],
        ),
        (
            "1.9.8-modules.log",
            "apply",
            [
                ("module.net[1].time_sleep.this", 2),
                ('module.app["eu.green"].module.db.time_sleep.this', 3),
                ('module.app["eu.green"].module.web.time_sleep.this', 1),
                ("time_sleep.final", 1),
            ],
        ),
        (
            "opentofu-1.9.1-replace.log",
            "apply",
            [("time_sleep.replaced", 2), ("time_sleep.cbd", 1), ("time_sleep.cbd", 2), ("time_sleep.replaced", 3)],
        ),
    ],
)
def test_the_critical_path_follows_dependencies_and_not_the_slowest_resource(store, name, walk, path):
    assert (
        of(store, name, "address, round(work_ms / 1000)", "critical_path", f"and walk = '{walk}' order by position")
        == path
    )


def test_instances_are_tied_to_their_containers(store):
    relation = "vertices join (select vertex_id as container_id, name as container from vertices) using (container_id)"
    assert of(
        store, "1.9.8-modules.log", "distinct container", relation, "and name = 'module.net[1].time_sleep.this'"
    ) == [("module.net.time_sleep.this (expand)",)]


def test_a_call_that_both_sides_log_is_one_row(store):
    calls = of(
        store,
        "1.9.8-before.log",
        "seen_by, resource_type, round(duration_ms / 1000)",
        "rpcs",
        "and rpc = 'ApplyResourceChange' order by all",
    )
    assert calls == [("both", "time_sleep", 1)] * 3 + [("both", "time_sleep", 2)]
    assert of(store, "1.9.8-before.log", "count(*)", "rpcs", "and rpc = 'GetProviderSchema'") == [(1,)]


def test_the_json_stream_times_resources_to_the_millisecond(store):
    rows = of(
        store,
        "1.5.7-ui.jsonl",
        "walk, round(work_ms / 1000), resolution_ms",
        "resource_timings",
        "and address = 'time_sleep.web'",
    )
    assert rows == [("apply", 4, 1)]


def test_a_requested_dump_counts_equal_stacks_together(store):
    name, buckets = "0.12.31-sigquit.log", "goroutine_buckets join panics using (panic_id)"
    assert of(store, name, "sum(goroutines), any_value(signature)", buckets) == [(14, "requested dump")]
    # Two resources were sleeping.
    assert of(store, name, "goroutines, state", buckets, "and stack like '%resourceTimeSleepCreate%'") == [(2, "sleep")]


def test_a_core_panic_names_its_vertex_which_did_not_finish(store):
    name = "opentofu-1.11.5-core-panic-in-walk.log"
    assert of(store, name, "address, role", "failed_resources") == [("null_resource.search", "culprit")]
    assert of(store, name, "address, work_ms", "resource_timings", "and status = 'panicked'") == [
        ("null_resource.search", None)
    ]
    assert of(store, name, "count(*)", "goroutines join panics using (panic_id)") == [(1,)]


def test_a_recovered_panic_is_read_from_a_wrapped_diagnostic(store):
    assert of(store, "0.12.31-recovered.txt", "kind, message, top_frame", "panics") == [
        ("recovered", "strings: negative Repeat count", "strings.Repeat")
    ]


def test_a_hung_run_names_the_end_of_its_waiting_chain(store):
    assert of(store, "1.14.9-hung.log", "name, blocks", "unfinished_vertices") == [("time_sleep.stuck", 7)]
    assert of(store, "1.14.9-hung.log", "blocked_by, hops", "wait_chains", "and vertex = 'time_sleep.last'") == [
        ("time_sleep.stuck", 4)
    ]


def test_an_error_is_attached_to_the_eval_step_of_its_vertex(store):
    relation = "eval_steps join vertices using (vertex_id, run_id)"
    assert of(store, "0.13.7-panic.log", "eval_node, address", relation, "and error is not null") == [
        ("EvalApplyPost", "random_id.bad")
    ]
