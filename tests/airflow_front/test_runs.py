"""Generated DAGs, run by Airflow."""

import json
import shutil
from decimal import Decimal

import pytest

from tests.gx_project import MOST, assert_same_failing_rows, make_project
from tests.project import RETAIL
from tests.servers import PASSWORD, free_port

pytestmark = pytest.mark.airflow

STEPS = ["plan", "extract", "validate", "load", "publish", "report"]
GREEN = dict.fromkeys(STEPS, "success")
NOTHING_NEW = dict.fromkeys(STEPS, "skipped") | {"plan": "success"}


@pytest.mark.parametrize("database", ["postgresql"])
def test_online_retail_loads_once(project, public_data, airflow_for):
    for file in (public_data / "online-retail").glob("*.csv"):
        shutil.copy(file, project.root / "in")
    project.target = {"conn_id": "warehouse"}
    airflow = airflow_for(project.configure(dag_id="retail", schedule="0 2 * * *", **RETAIL))

    def totals():
        [(rows, amount)] = project.sql("select count(*), sum(amount) from t")
        return (
            rows,
            round(amount, 2),
            project.sql("select count(*) from pipeline_rejects where status = 'quarantined'")[0][0],
        )

    assert airflow.test("retail", "2010-12-07T02:00:00+00:00") == ("success", GREEN)
    assert totals() == (9_697, Decimal("180601.97"), 4_325)
    assert PASSWORD not in airflow.log
    [interval] = project.sql("select interval_start, interval_end from pipeline_runs")
    assert interval == ("2010-12-06 02:00:00+00:00", "2010-12-07 02:00:00+00:00")

    shutil.copy(project.root / "in" / "2010-12-01.csv", project.root / "in" / "renamed.csv")
    assert airflow.test("retail") == ("success", NOTHING_NEW)
    assert totals() == (9_697, Decimal("180601.97"), 4_325)
    [(event,)] = airflow.sql("select extra from asset_event")
    assert json.loads(event)["inserted"] == 9_697


def test_a_bad_file_leaves_the_run_red_is_not_retried_and_stops_no_other(local, airflow_for):
    local.put("bad.csv", "other\nx\n")
    local.put("good.csv", "id\n1\n")
    airflow = airflow_for(local.configure(dag_id="feed", key="id"))
    assert airflow.test("feed") == ("failed", GREEN | {"load": "failed"})
    assert airflow.sql("select max(try_number) from task_instance") == [(1,)]
    assert local.values("id") == [1]
    assert "no column matches" in next(local.root.glob("var/reports/*/*/*.html")).read_text()


def test_the_trigger_params_reach_the_run(local, airflow_for):
    local.load("id\n1\n")
    local.put("2.csv", "id\n2\n")
    airflow = airflow_for(local.configure(dag_id="feed"))
    assert airflow.test("feed", full_refresh=True, dry_run=True) == (
        "success",
        GREEN | {"publish": "skipped"},
    )
    assert "2 rows read for t: 2 inserted" in airflow.log
    local.put("3.csv", "id\n3\n")
    assert airflow.test("feed", path="3.csv") == ("success", GREEN)
    assert local.values("id") == [1, 3]


@pytest.mark.parametrize("database", ["postgresql"])
def test_a_teams_own_suite_fails_the_rows_that_great_expectations_fails(project, airflow_for):
    theirs = make_project(project)
    airflow = airflow_for(project.configure(dag_id="feed", suite_parameters={"most": 1, "first": 900}))
    assert airflow.test("feed", suite_parameters={"most": MOST}, first=3) == ("success", GREEN)
    assert_same_failing_rows(project, theirs)
    assert list(project.root.glob("gx/uncommitted/validations/shop/orders/*/*/*.json"))


def test_a_database_that_is_down_is_tried_again(local, airflow_for):
    local.target = {"url": f"postgresql://etl:{PASSWORD}@127.0.0.1:{free_port()}/none"}
    airflow = airflow_for(local.configure(dag_id="feed", retries=1, retry_delay="1s"))
    state, tasks = airflow.test("feed")
    assert (state, tasks["plan"]) == ("failed", "failed")
    assert airflow.sql("select try_number from task_instance where task_id = 'plan'") == [(2,)]
    assert PASSWORD not in airflow.log


def test_a_lake_that_cannot_be_published_leaves_the_run_red(local, airflow_for):
    local.put("1.csv", "id\n1\n")
    (local.root / "lake").mkdir()
    (local.root / "lake" / "processed").write_text("A file, where a folder should be.")
    airflow = airflow_for(local.configure(dag_id="feed", lake="lake", retries=0))
    assert airflow.test("feed") == ("failed", GREEN | {"publish": "failed", "report": "failed"})
