import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from apprise.plugins import pagerduty

from etl_pipeline.airflow import build_dags
from etl_pipeline.steps.monitor import monitor, watch
from tests.servers import PASSWORD, free_port, http_server


class Hook:
    def __init__(self, server):
        self.server, server.answer = server, lambda _: ""
        self.urls = {name: f"{server.url.replace('http', 'json')}/{name}" for name in ("critical", "warning")}

    def take(self):
        """What has come since the last call: each as its route, its name and whether it is a recovery."""
        self.last = [json.loads(each.body) | {"route": each.path[1:]} for each in self.server.requests]
        self.server.requests.clear()
        return [
            f"{each['route']}: {each['title'].rpartition(': ')[2]}{' recovered' * (each['type'] == 'success')}"
            for each in self.last
        ]


@pytest.fixture
def hook():
    with http_server() as server:
        yield Hook(server)


def rows(good, bad=0, start=0):
    return "n\n" + "".join(f"{start + at}\n" for at in range(good)) + "x\n" * bad


def age(project, **by):
    for table in ("pipeline_runs", "pipeline_batches"):
        project.sql(f"update {table} set end_time = '{datetime.now(UTC) - timedelta(**by)}'")


def test_a_failure_is_sent_once_with_its_report_and_then_its_recovery(local, hook):
    local.with_sections(alerts=hook.urls).refusal("other\n1\n", "1.csv", key=["n"])
    local.run()
    assert hook.take() == ["critical: failed"]
    message, link = hook.last[0]["message"].splitlines()
    assert 'no column matches "n"' in message and Path(link).is_file()
    local.load(rows(1), "1.csv")
    local.run()
    assert hook.take() == ["critical: failed recovered"]


def test_a_halt_the_reject_rate_and_the_days_rejects(project, hook):
    project.with_sections(alerts=hook.urls).configure(columns={"n": "integer"})
    project.load(rows(99, 1))
    assert hook.take() == []
    project.refusal(rows(1, 100))
    assert hook.take() == ["critical: halted"]
    project.run(ignore_gates=True)
    assert hook.take() == ["critical: halted recovered", "warning: reject rate", "critical: daily rejects"]
    project.load(rows(100, start=200))
    assert hook.take() == ["warning: reject rate recovered"]
    age(project, hours=25)
    for _ in range(2):
        watch(project.job().environment)
    assert hook.take() == ["critical: daily rejects recovered"]


def test_odd_volume_and_each_new_drift(local, hook):
    local.with_sections(alerts=hook.urls).configure(new_columns="ignore")
    for number, size in enumerate([100, 100, 100, 20, 90]):
        local.load(rows(size, start=1000 * number))
    assert hook.take() == ["warning: volume", "warning: volume recovered"]
    local.with_sections(alerts=hook.urls | {"mute": ["volume"]})
    for content in ("n,a\n1,1\n", "n,a\n2,1\n", "n,b\n3,1\n", "n\n4\n"):
        local.load(content)
    assert hook.take() == ["warning: schema drift"] * 2 + ["warning: schema drift recovered"]
    assert '"b" is ignored' in hook.last[1]["message"]


def test_a_slow_run(local, hook):
    *_, usual = (local.load(rows(20, start=100 * number)) for number in range(4))
    environment = local.with_sections(alerts=hook.urls).job().environment
    slow = usual.model_copy(update={"ended_at": usual.ended_at + timedelta(minutes=5)})
    for result in (
        slow,
        slow,
        usual.model_copy(update={"ended_at": usual.started_at + timedelta(milliseconds=1)}),
    ):
        monitor(environment, result)
    assert hook.take() == [
        "warning: duration",
        "warning: throughput",
        "warning: duration recovered",
        "warning: throughput recovered",
    ]


@pytest.mark.parametrize("kept_on", ["disk", "s3"])
def test_watches_that_race_send_a_lag_once(local, hook, bucket, kept_on):
    storage = {"reports": bucket.url, "conn_id": "landing"} if kept_on == "s3" else {}
    local.with_sections(alerts=hook.urls, storage=storage).load(rows(1), schedule="@hourly")
    environment = replace(local.job().environment, console="http://127.0.0.1/etl-pipeline")
    age(local, minutes=119)
    assert (watch(environment), hook.take()) == ([], [])
    age(local, minutes=121)
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(watch, [environment] * 4)) == [[]] * 4
    assert hook.take() == ["critical: lag"]
    assert hook.last[0]["message"].endswith("/etl-pipeline/dags/etl-feed-sqlite-hourly")
    local.run()
    assert hook.take() == ["critical: lag recovered"]


def test_stale_data_and_a_target_that_is_down(local, hook):
    local.with_sections(alerts=hook.urls).load(rows(1))
    local.sql("update pipeline_batches set newest_data = '2020-01-01 00:00:00+00:00'")
    watch(local.configure(gates={"freshness": "1d"}).job().environment)
    local.load(rows(2))
    assert hook.take() == ["critical: stale", "critical: stale recovered"]
    local.target = {"url": f"postgresql://etl:{PASSWORD}@127.0.0.1:{free_port()}/none"}
    local.configure().run()
    watch(local.job().environment)
    assert hook.take() == ["critical: failed", "critical: unreachable"]
    assert PASSWORD not in str(hook.last)


def test_an_address_that_refuses_is_tried_again_and_the_other_is_not(local, hook, monkeypatch, caplog):
    caplog.set_level("DEBUG")
    monkeypatch.setenv("TOKEN", PASSWORD)
    hook.server.answer = lambda request: (500, {}, "") if PASSWORD in request.path else ""
    local.with_sections(alerts={"warning": [hook.urls["warning"], hook.urls["critical"] + "/${TOKEN}"]})
    result = local.try_load("")
    assert "The alert failed could not be sent" in result.warnings[-1]
    assert PASSWORD not in str(result.warnings) + caplog.text
    hook.take()
    hook.server.answer = lambda _: ""
    for _ in range(2):
        local.run()
    assert hook.take() == [f"critical/{PASSWORD}: failed"]


def test_a_recovery_resolves_the_incident_in_pagerduty(local, hook, monkeypatch):
    monkeypatch.setitem(pagerduty.PAGERDUTY_API_LOOKUP, "us", hook.server.url)
    local.with_sections(alerts={"critical": "pagerduty://integration@key"}).refusal("", "1.csv")
    local.load(rows(1), "1.csv")
    events = [json.loads(each.body) for each in hook.server.requests]
    if "action" not in pagerduty.NotifyPagerDuty.template_args:  # As under Airflow's constraints.
        assert [each["event_action"] for each in events] == ["trigger"]
        return
    opened, closed = events
    assert (opened["event_action"], closed["event_action"]) == ("trigger", "resolve")
    assert (opened["dedup_key"], opened["payload"]["severity"]) == (closed["dedup_key"], "critical")


def test_check_names_an_address_that_cannot_be_read(local):
    done = local.with_sections(alerts={"warning": f"slak://{PASSWORD}"}).cli("check")
    assert (done.exit_code, "the slak address" in done.stdout, PASSWORD in done.output) == (2, True, False)


def test_the_watch_sends_what_a_run_could_not(local, hook):
    hook.server.answer = lambda _: (503, {}, "")
    local.with_sections(alerts=hook.urls).refusal("other\n1\n", key=["n"])
    hook.take()
    hook.server.answer = lambda _: ""
    assert [watch(local.job().environment) for _ in range(2)] == [[], []]
    assert hook.take() == ["critical: failed"]


def test_a_failure_is_sent_although_its_note_cannot_be_kept(local, hook):
    (local.root / "blocked").write_text("A file, where a folder should be.")
    local.with_sections(alerts=hook.urls, storage={"reports": "blocked"}).refusal("other\n1\n", key=["n"])
    assert hook.take() == ["critical: failed"]


def test_what_a_wrong_address_missed_does_not_haunt_the_right_one(local, hook):
    local.with_sections(alerts={"critical": f"json://127.0.0.1:{free_port()}"}).refusal(
        "x\n1\n", "1.csv", key=["n"]
    )
    local.with_sections(alerts=hook.urls).load(rows(1), "1.csv")
    assert (watch(local.job().environment), hook.take()) == ([], [])


def test_a_run_that_airflow_times_out_is_reported_by_its_dag(local, hook):
    local.with_sections(alerts=hook.urls).configure(dag_id="feed")
    on_failure = build_dags(local.file.parent)["feed"].on_failure_callback
    on_failure({"reason": "task_failure"})  # Which the report task has told of.
    assert hook.take() == []
    on_failure({"reason": "timed_out"})
    assert hook.take() == ["critical: failed"]


def test_a_path_that_never_matches_is_incomplete_until_a_file_comes(local, hook):
    local.with_sections(alerts=hook.urls).run()
    assert hook.take() == ["warning: incomplete"]
    assert "No file has ever been ready" in hook.last[0]["message"]
    local.load(rows(1))
    assert hook.take() == ["warning: incomplete recovered"]


def test_transforms_that_stay_behind_are_sent_by_the_watch(local, hook):
    local.load(rows(1))
    local.with_sections(alerts=hook.urls, transforms=[{"name": "m", "sql": "select n from t"}])
    watch(local.job().environment)
    assert hook.take() == []
    age(local, hours=2)
    watch(local.job().environment)
    assert [each.partition(": ")[2] for each in hook.take()] == ["behind"]
