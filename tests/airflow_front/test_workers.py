"""The deployment of docker-compose.yaml: Celery workers with no disk in common."""

from pathlib import Path

import pytest
import requests
import yaml

from tests.airflow_front.compose import COMPOSE, compose
from tests.airflow_front.conftest import install, wait_for
from tests.conftest import need
from tests.servers import program

SOURCE = {
    "key": ["id"],
    "columns": {"id": "integer", "n": "integer"},
    "expect": [{"type": "expect_column_values_to_be_between", "column": "n", "min_value": 1}],
}
IMPATIENT = {
    "AIRFLOW__CORE__HOSTNAME_CALLABLE": "os.getcwd",
    "AIRFLOW__CELERY__WORKER_CONCURRENCY": "1",
    "AIRFLOW__SCHEDULER__TASK_INSTANCE_HEARTBEAT_TIMEOUT": "25",
}


@pytest.mark.airflow
def test_two_workers_share_one_file_and_the_run_outlives_one_of_them(new_project, local, bucket, s3):
    need(program("redis-server"), "Redis is not installed")
    for day, size in enumerate(
        [7_000, 1_000, 1_000]
    ):  # Each corrects the one before, so their order matters.
        rows = (f"{day * 500 + number},{(number + day) % 50}\n" for number in range(size))
        bucket.put(f"in/{day}.csv", "id,n\n" + "".join(rows))
    source = SOURCE | {"type": "csv", "path": f"{bucket.url}/in/*.csv", "table": "t"}
    settings = {"conn_id": "storage", "dag_id": "feed", "retry_delay": "1s"}
    local.file.write_text(yaml.safe_dump({"sources": {"feed": source | settings}}))
    install(local.root)
    with (local.root / "dags" / "etl_pipelines.py").open("a") as file:
        file.write("from etl_pipeline.model import limits\nlimits.SHARD_BYTES = 16_000\n")
        file.write("limits.CHUNK_BYTES = 4_000\n")

    with compose(local.root, s3["extra"]["endpoint_url"], **IMPATIENT) as (services, airflow, local.url):

        def tasks():
            return airflow.get("dags/feed/dagRuns/~/taskInstances")["task_instances"]

        def validating():
            running = [
                each for each in tasks() if (each["task_id"], each["state"]) == ("validate", "running")
            ]
            # The first three shards are the parts of the first file.
            return len({each["hostname"] for each in running if each["map_index"] < 3}) == 2

        airflow.unpause("feed")
        airflow.call("POST", "dags/feed/dagRuns", logical_date=None)
        wait_for(validating, seconds=180, pause=0.3)
        services.kill("one")
        [run] = airflow.ended_runs("feed", 1)
        done = tasks()
        assert run["state"] == "success"
        assert {Path(each["hostname"]).name for each in done if each["task_id"] == "extract"} == {
            "one",
            "two",
        }
        assert [each["task_id"] for each in done if each["try_number"] > 1] == ["validate"]
        log = airflow.get(f"dags/feed/dagRuns/{run['dag_run_id']}/taskInstances/load/logs/1")
        assert "0.csv: parts that were validated apart: 3" in str(log)

        clean = new_project("postgresql").configure(**source, conn_id="landing")
        assert clean.run().counts.read == 9_000
        stored = "id, n, _source_file, _source_line, _row_hash"
        assert local.rows(stored) == clean.rows(stored)
        rejects = "select file, line, status from pipeline_rejects order by file, line"
        assert local.sql(rejects) == clean.sql(rejects) != []

        [(run_id,)] = local.sql("select run_id from pipeline_runs")
        report = requests.get(
            f"{airflow.url}/etl-pipeline/dags/feed/runs/{run_id}/report", headers=airflow.headers
        )
        assert "9,000" in report.text
    assert [file for file in local.root.glob("machines/two/var/**/*") if file.is_file()] == []


def test_ports_are_on_loopback_and_each_lasting_service_has_a_health_check():
    services = COMPOSE["services"].values()
    assert {port.rsplit(":", 2)[0] for each in services for port in each.get("ports", ())} == {"127.0.0.1"}
    assert all("healthcheck" in each for each in services if each["restart"] != "no")
