"""Labels stay on a log for as long as the store has it."""

import gzip

import pytest
from commands import etl
from support import ask, log_text, write_logs

import pipeline

CORE = log_text("terraform-1.5.7-core-panic.log")
TOFU = log_text("opentofu-1.11.5-core-panic.log")
LABELS = "select parse_filename(path), key, value from labels left join sources using (source_id) order by all"


def test_labels_go_on_what_is_stored_or_known_and_outlast_growth_rotation_and_a_rebuild(tmp_path):
    store, logs = tmp_path / "store", write_logs(tmp_path / "logs", {"tf.log": CORE, "notes": "Not a log.\n"})
    etl("ingest", logs, "--label", "env=dev", "--label", "filter=a=b", store=store)
    assert ask(store, LABELS) == [("tf.log", "env", "dev"), ("tf.log", "filter", "a=b")]

    assert pipeline.ingest(logs, store=store, labels={"env": "prod"}).known == 1
    pipeline.ingest(write_logs(logs, {"tf.log": CORE + TOFU}), store=store, labels={"filter": ""})
    (logs / "tf.log").unlink()
    pipeline.ingest(write_logs(logs, {"tf.log.1.gz": gzip.compress((CORE + TOFU + CORE).encode())}), store=store)
    etl("rebuild", store=store)
    assert ask(store, LABELS) == [("tf.log.1.gz", "env", "prod"), ("tf.log.1.gz", "filter", "")]

    etl("forget", logs, store=store)
    assert ask(store, LABELS) == []


def test_a_bad_label_stores_nothing(tmp_path):
    logs = write_logs(tmp_path / "logs", {"tf.log": CORE})
    for label in ("prod", "=prod"):
        done = etl("ingest", logs, "--label", label, store=tmp_path / "store", check=False)
        assert done.returncode == 2 and "is not KEY=VALUE" in done.stderr
    with pytest.raises(pipeline.EtlError, match="printable text"):
        pipeline.ingest(logs, store=tmp_path / "store", labels={"build": 7})
    assert not (tmp_path / "store").exists()
