"""A team's own DAG and table, under a real scheduler."""

import json
import os
import subprocess
import sys
from urllib.parse import urlsplit

import pytest
import requests

from tests.airflow_front.conftest import deployment, wait_for

pytestmark = [pytest.mark.airflow, pytest.mark.constraints]

THEIRS = """
from pathlib import Path

from airflow.providers.standard.sensors.python import PythonSensor
from airflow.sdk import DAG, task

from etl_pipeline.airflow import source_task_group, table_asset

ROOT = Path(__file__).parents[1]
FILE = ROOT / "dags" / "pipelines" / "test.yaml"

with DAG("nightly", default_args={"retries": 0}):
    ready = PythonSensor(task_id="ready", python_callable=(ROOT / "ready").exists, poke_interval=1)
    ready >> source_task_group(FILE, "feed") >> task(lambda: None, task_id="later")()

with DAG("follower", schedule=[table_asset(FILE, "feed")], is_paused_upon_creation=False):
    task(lambda: None, task_id="follow")()
"""


def test_a_group_loads_an_adopted_table_in_a_pool_and_can_be_cleared(new_project, empty_airflow_database):
    project = new_project("postgresql")
    project.sql(
        "create table t (id int primary key, name varchar(5), at int); insert into t values (1, 'Ann', 5)"
    )
    project.sql("create view names as select name from t")
    project.target = {"conn_id": "saved", "ledger_schema": "ledger"}
    project.configure(
        key="id",
        incremental={"column": "at", "variable": "mark"},
        expect=[{"type": "expect_column_values_to_not_be_null", "column": "name"}],
        airflow={"pool": "warehouse", "on_failure_callback": "team:page"},
    )
    (project.root / "dags" / "theirs.py").write_text(THEIRS)
    (project.root / "team.py").write_text(
        "import pathlib\ndef page(context): pathlib.Path(__file__ + '.paged').touch()"
    )
    project.put("1.csv", "id,name,at\n0,Old,3\n1,Ann,5\n2,Bob,6\n3,Too long,7\n")

    with deployment(project.root, empty_airflow_database) as airflow:
        server = dict(zip(["login", "password", "host", "port", "schema"], _parts(project.url), strict=True))
        airflow.call("POST", "connections", connection_id="saved", conn_type="postgres", **server)
        airflow.call("POST", "variables", key="mark", value="4")
        airflow.call("POST", "pools", name="warehouse", slots=1)
        command = [sys.executable, "-m", "etl_pipeline", "adopt", "--json", "-c", project.file]
        home = {"AIRFLOW_HOME": str(project.root / "var" / "airflow")}
        adopted = subprocess.run(command, env=os.environ | home, capture_output=True, text=True)
        assert json.loads(adopted.stdout)["sources"]["feed"]["watermark"] == "4", (
            adopted.stdout + adopted.stderr
        )

        airflow.unpause("nightly")
        airflow.call("POST", "dags/nightly/dagRuns", dag_run_id="one", logical_date=None)
        (project.root / "ready").touch()
        tasks = airflow.ended_tasks("nightly", "one")
        assert {each["state"] for each in tasks.values()} == {"success"}
        assert (tasks["feed.load"]["pool"], tasks["later"]["pool"]) == ("warehouse", "default_pool")
        assert tasks["later"]["start_date"] > tasks["feed.report"]["end_date"]
        assert project.sql("select name from names order by 1") == [("Ann",), ("Bob",)]
        assert airflow.get("variables/mark")["value"] == "6"
        assert [run["state"] for run in airflow.ended_runs("follower", 1)] == ["success"]

        airflow.call("POST", "dags/nightly/dagRuns/one/clear", dry_run=False)
        states = {name: each["state"] for name, each in airflow.ended_tasks("nightly", "one").items()}
        assert airflow.get("dags/nightly/dagRuns/one")["state"] == "success", states
        assert states["later"] == "success"
        links = airflow.get("dags/nightly/dagRuns/one/taskInstances/feed.load/links")["extra_links"]
        assert "Too long" in _page(airflow, links["Quality report"])
        assert "Too long" in _page(airflow, "/etl-pipeline/dags/nightly/rejects")
        assert "/dags/nightly/groups/feed" in _page(airflow, "/etl-pipeline/")

        airflow.call("POST", "dags/nightly/dagRuns", dag_run_id="idle", logical_date=None)
        tasks = airflow.ended_tasks("nightly", "idle")
        assert (tasks["feed.load"]["state"], tasks["later"]["state"]) == ("skipped", "success")

        project.put("2.csv", "other\nx\n")
        airflow.call("POST", "dags/nightly/dagRuns", dag_run_id="two", logical_date=None)
        assert airflow.ended_tasks("nightly", "two")["later"]["state"] == "upstream_failed"
        assert airflow.get("dags/nightly/dagRuns/two")["state"] == "failed"
        wait_for((project.root / "team.py.paged").exists, 30)

    assert project.sql("select sum(rows_inserted), sum(rows_unchanged) from ledger.pipeline_runs") == [(1, 1)]


def _parts(url):
    parts = urlsplit(url)
    return parts.username, parts.password, parts.hostname, parts.port, parts.path[1:]


def _page(airflow, path):
    response = requests.get(airflow.url + path, headers=airflow.headers)
    assert response.ok, response.text
    return response.text
