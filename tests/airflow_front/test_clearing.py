"""What people do in Airflow's UI after a run, under a real scheduler. One test, since it is slow to start."""

from datetime import UTC, datetime
from urllib.parse import quote

import pytest
import requests

from tests.airflow_front.conftest import deployment, preload, wait_for

pytestmark = pytest.mark.airflow

STEPS = ["plan", "extract", "validate", "load", "publish", "report"]
OTHERS = """
sources:
  waiting: {type: csv, path: "waiting/{{ ds }}.csv", dag_id: waiting}
  follower: {type: csv, path: "in/*.csv", dag_id: follower, schedule: {assets: [warehouse.stg_waiting]}}
transforms:
  - {name: model, sql: select * from stg_waiting}
"""
BROKEN = "etl-config-error-broken.yaml"


def test_clearing_backfilling_again_and_mending(local, empty_airflow_database):
    local.configure(
        path="in/{{ ds }}.csv", schedule="@daily", dag_id="feed", airflow={"end_date": "2024-01-05"}
    )
    local.put("2024-01-01.csv", "id\n1\n")
    local.file.with_name("others.yaml").write_text(OTHERS)
    (broken := local.file.with_name("broken.yaml")).write_text("sources: {a: {type: csv, pth: x}}")
    (local.root / "waiting").mkdir()
    for day in (1, 2, 3):
        (local.root / "waiting" / f"2024-01-0{day}.csv").write_text(f"id\n{day}\n")

    preload(local.root)
    with deployment(local.root, empty_airflow_database) as airflow:

        def health():
            found = requests.get(f"{airflow.url}/etl-pipeline/sources.json", headers=airflow.headers).json()
            return {each["source"]: each["health"] for each in found}

        def backfill():
            day = {"from_date": "2024-01-01T00:00:00Z", "to_date": "2024-01-01T12:00:00Z"}
            made = airflow.backfill("feed", reprocess_behavior="completed", **day)
            wait_for(lambda: airflow.get(f"backfills/{made}")["completed_at"])
            [run] = airflow.get("dags/feed/dagRuns?run_type=backfill")["dag_runs"]
            return run["dag_run_id"]

        def is_green(run_id):
            states = {
                name: each["state"] for name, each in airflow.ended_tasks("feed", quote(run_id)).items()
            }
            return (
                "failed" not in states.values()
                and airflow.get(f"dags/feed/dagRuns/{quote(run_id)}")["state"] == "success"
            )

        for dag_id in ("feed", "waiting", "follower"):
            airflow.unpause(dag_id)
        airflow.call("POST", "dags/waiting/dagRuns", logical_date=datetime.now(UTC).isoformat())
        airflow.ended_runs(BROKEN, 1)
        broken.write_text("sources: {a: {type: csv, path: x, kye: id}}")

        run_id = backfill()
        assert is_green(run_id)
        for step in reversed(STEPS):
            airflow.call(
                "POST",
                "dags/feed/clearTaskInstances",
                dry_run=False,
                only_failed=False,
                dag_run_id=run_id,
                task_ids=[step],
                include_downstream=step in ("plan", "load"),
            )
            assert is_green(run_id), step
        assert is_green(backfill())
        links = airflow.get(f"dags/feed/dagRuns/{quote(run_id)}/taskInstances/load/links")["extra_links"]
        assert (
            "2024-01-01.csv"
            in requests.get(airflow.url + links["Quality report"], headers=airflow.headers).text
        )

        assert [run["state"] for run in airflow.ended_runs("follower", 1)] == ["success"]
        latest = max(airflow.ended_runs(BROKEN, 2), key=lambda run: run["run_after"])["dag_run_id"]
        assert "kye" in str(
            airflow.get(f"dags/{BROKEN}/dagRuns/{quote(latest)}/taskInstances/config_error/logs/1")
        )

        airflow.call("PATCH", "dags/feed", is_paused=True)
        behind = dict.fromkeys(["waiting", "follower"], "behind")
        assert health() == {"broken.yaml": "broken", "feed": "paused", **behind}
        airflow.unpause("etl-others-sqlite-transforms")
        airflow.call("POST", "dags/etl-others-sqlite-transforms/dagRuns", logical_date=None)
        wait_for(lambda: health()["waiting"] == "ok")

    assert (local.values("id"), local.sql("select id from model order by 1")) == ([1], [(1,), (2,), (3,)])
