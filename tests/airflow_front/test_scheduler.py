"""Schedules, backfills waiting and assets, under a real scheduler."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from tests.airflow_front.conftest import deployment, preload, wait_for
from tests.project import RETAIL

pytestmark = pytest.mark.airflow


LATE = """
sources:
  late: {type: csv, path: "late/{{ ds }}.csv", schedule: "@daily", wait_for: 2d, dag_id: late}
transforms:
  - {name: model, sql: select id * 2 as twice from stg_late}
"""


def test_a_backfill_overlaps_a_scheduled_run_and_a_late_file_triggers_its_transforms(
    new_project, public_data, bucket, empty_airflow_database
):
    """One test, since Airflow takes long to start."""
    yesterday = datetime.now(UTC).date() - timedelta(days=1)
    files = sorted((public_data / "online-retail").glob("*.csv"))
    for file in files:
        bucket.put(f"retail/{file.name}", file.read_bytes())
    bucket.put(f"retail/{yesterday}.csv", b"".join(files[0].read_bytes().splitlines(True)[:301]))
    source = {"path": f"{bucket.url}/retail/{{{{ ds }}}}.csv", "conn_id": "landing", **RETAIL}
    project = new_project("postgresql").configure(**source, dag_id="retail", schedule="@daily")
    project.file.with_name("late.yaml").write_text(LATE)

    preload(project.root)
    with deployment(project.root, empty_airflow_database) as airflow:
        airflow.unpause("etl-late-sqlite-transforms")
        airflow.unpause("late")
        wait_for(lambda: airflow.get("dags/late/dagRuns/~/taskInstances?state=deferred")["total_entries"])
        (project.root / "late").mkdir()
        (project.root / "late" / f"{yesterday}.csv").write_text("id\n1\n")

        days = {"from_date": "2010-12-01T00:00:00Z", "to_date": "2010-12-06T00:00:00Z"}
        airflow.backfill("retail", max_active_runs=2, **days)
        runs = airflow.ended_runs("retail", 7)
        assert [run["state"] for run in airflow.ended_runs("late", 1)] == ["success"]
        [built] = airflow.ended_runs("etl-late-sqlite-transforms", 1)

    assert (built["run_type"], built["state"]) == ("asset_triggered", "success")
    with closing(sqlite3.connect(project.root / "var" / "warehouse.db")) as warehouse:
        assert warehouse.execute("select twice from model").fetchall() == [(2,)]

    assert sorted((run["run_type"], run["state"]) for run in runs) == [
        *[("backfill", "success")] * 6,
        ("scheduled", "success"),
    ]
    [scheduled] = [run for run in runs if run["run_type"] == "scheduled"]
    assert any(run["start_date"] < scheduled["end_date"] for run in runs if run is not scheduled)
    assert project.sql("select run_type, interval_start from pipeline_runs where status = 'SKIPPED'") == [
        ("backfill", "2010-12-04 00:00:00+00:00")
    ]

    clean = new_project("postgresql").configure(**source)
    assert clean.run().counts.read == 14_022 + 300
    assert project.rows() == clean.rows()
    rejects = "select file, line, status from pipeline_rejects order by file, line"
    assert project.sql(rejects) == clean.sql(rejects)
