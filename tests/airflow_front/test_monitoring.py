"""Lineage and alerts, as Airflow runs them."""

import json

import pytest

from tests.servers import PASSWORD, http_server

pytestmark = pytest.mark.airflow


def test_openlineage_is_told_of_inputs_outputs_and_quality(new_project, airflow_for):
    project = new_project("postgresql")
    project.put("1.csv", "id,n\n1,5\n2,0\n3,\n")
    rule = {"type": "expect_column_values_to_be_between", "column": "n", "min_value": 1}
    airflow = airflow_for(project.configure(dag_id="feed", expect=[rule]))
    file = project.root / "events.jsonl"
    transport = {"type": "file", "log_file_path": str(file), "append": True}
    airflow.environment["AIRFLOW__OPENLINEAGE__TRANSPORT"] = json.dumps(transport)
    assert airflow.test("feed")[0] == "success"

    events = map(json.loads, file.read_text().splitlines())
    [event] = [
        each for each in events if (each["job"]["name"], each["eventType"]) == ("feed.load", "COMPLETE")
    ]
    [read], [written] = event["inputs"], event["outputs"]
    assert (read["namespace"], read["name"]) == ("file", str(project.root / "in" / "*.csv"))
    metrics = read["inputFacets"]["dataQualityMetrics"]
    assert (metrics["rowCount"], metrics["columnMetrics"]["n"]["nullCount"]) == (3, 1)
    [verdict] = read["inputFacets"]["dataQualityAssertions"]["assertions"]
    assert (verdict["assertion"], verdict["column"], verdict["success"]) == (rule["type"], "n", False)
    assert written["name"].endswith(".public.t")
    assert written["outputFacets"]["outputStatistics"]["rowCount"] == 2
    assert PASSWORD not in file.read_text()


def test_the_watch_reports_a_stall_and_a_run_that_cannot_be_planned_reports_itself(local, airflow_for):
    with http_server() as hook:
        hook.answer = lambda _: {}
        url = hook.url.replace("http", "json")
        local.with_sections(alerts={"critical": [url], "warning": [url]})
        local.load("id\n1\n", dag_id="feed", schedule="@hourly")
        local.sql(
            "update pipeline_runs set start_time = '2020-01-01 00:00:00+00:00', end_time = '2020-01-01 00:00:01+00:00'"
        )
        airflow = airflow_for(local)
        assert airflow.test("etl-test-sqlite-watch") == ("success", {"watch": "success"})
        local.configure(columns={"id": {"type": "text", "mask": "hash"}})  # With no secret.
        assert airflow.test("feed")[0] == "failed"
    stall, failure = (json.loads(request.body)["message"] for request in hook.requests)
    assert "No run has succeeded" in stall
    assert "could not be planned" in failure


BRANCHING = """
from pathlib import Path

from airflow.sdk import DAG, task

from etl_pipeline.airflow import source_task_group

with DAG("theirs", params={"go": False}):
    go = task.short_circuit(lambda params: params["go"], task_id="go", ignore_downstream_trigger_rules=False)()
    go >> source_task_group(Path(__file__).parent / "pipelines" / "test.yaml", "feed") >> task(lambda: None, task_id="later")()
"""


def test_a_group_that_is_skipped_raises_no_alert_and_one_that_fails_links_to_its_pages(local, airflow_for):
    with http_server() as server:
        server.answer = lambda _: ""
        local.with_sections(alerts={"critical": server.url.replace("http", "json")}).put("1.csv", "")
        (local.root / "dags" / "theirs.py").write_text(BRANCHING)
        airflow = airflow_for(local)
        airflow.environment["AIRFLOW__API__BASE_URL"] = server.url
        state, tasks = airflow.test("theirs")
        assert (state, tasks["later"], server.requests) == ("success", "skipped", [])
        assert airflow.test("theirs", go=True)[0] == "failed"
        assert "/etl-pipeline/dags/theirs/groups/feed/runs/" in json.loads(server.requests[0].body)["message"]
