"""A `load` task whose worker is shut down."""

import pytest

pytestmark = pytest.mark.airflow

# Added to the DAG file: the process sends itself SIGTERM once, when it has begun to fill its scratch folder.
STOP_ONCE = """
import os, signal, sys
from pathlib import Path

def stop_once(event, arguments):
    if event in ("open", "os.mkdir") and "/data/scratch/" in str(arguments[0]):
        scratch, sent = Path(str(arguments[0]).partition("/scratch/")[0], "scratch"), Path(__file__ + ".sent")
        if scratch.exists() and not sent.exists():
            sent.touch()
            (scratch / "rows").write_text("1,1")
            os.kill(os.getpid(), signal.SIGTERM)

sys.addaudithook(stop_once)
"""


def stopped_once(project, airflow_for, **settings):
    project.sql("create table parents (id bigint)")
    project.sql("insert into parents values (1)")
    project.put("1.csv", "id,parent\n1,1\n")
    columns = {"parent": {"type": "integer", "references": "parents.id"}}
    airflow = airflow_for(project.configure(dag_id="feed", lake="lake", columns=columns, **settings))
    with (project.root / "dags" / "etl_pipelines.py").open("a") as file:
        file.write(STOP_ONCE)
    return airflow


def test_sigterm_fails_the_run_and_removes_the_scratch_folder(project, airflow_for):
    state, tasks = stopped_once(project, airflow_for, retries=0).test("feed")
    assert (state, tasks["load"]) == ("failed", "failed")
    [(status, error)] = project.sql("select status, error from pipeline_runs")
    assert (status, "SIGTERM" in error) == ("FAILED", True)
    assert (list(project.root.glob("var/work/*/data/scratch")), project.has_table()) == ([], False)


def test_a_task_that_sigterm_stopped_is_tried_again(local, airflow_for):
    airflow = stopped_once(local, airflow_for, retries=1, retry_delay="1s")
    assert airflow.test("feed")[0] == "success"
    assert airflow.sql("select try_number from task_instance where task_id = 'load'") == [(2,)]
    assert (local.rows(), local.sql("select status from pipeline_runs")) == ([(1, 1)], [("SUCCEEDED",)])
