"""The asset events of orphans that load in their parent's DAG run."""

import json

import pytest

pytestmark = pytest.mark.airflow


def events(airflow):
    """The events so far: each one's asset, and the rows that it says were inserted."""
    found = airflow.sql("select name, asset_event.extra from asset_event join asset on asset.id = asset_id")
    return sorted((name, json.loads(extra)["inserted"]) for name, extra in found)


@pytest.mark.parametrize("database", ["postgresql"])
def test_a_parents_run_emits_the_event_of_each_table_whose_orphans_loaded(project, airflow_for, monkeypatch):
    def child_of(parent, name):
        columns = {"parent": {"type": "integer", "references": f"{parent}.id"}}
        return {"type": "csv", "path": f"in/{name}.txt", "table": name, "columns": columns}

    project.put("orders.txt", "id,parent\n10,1\n20,2\n21,2\n30,3\n")
    project.put("lines.txt", "id,parent\n100,10\n200,20\n")
    project.put("notes.txt", "id,parent\n1,1\n2,99\n")
    children = {"orders": "feed", "lines": "orders", "notes": "feed"}
    project.target = {"conn_id": "warehouse"} if project.url else {}
    project.with_sections({name: child_of(parent, name) for name, parent in children.items()})
    airflow = airflow_for(project.configure(dag_id="feed"))
    monkeypatch.setenv("AIRFLOW_CONN_WAREHOUSE", project.url or "")
    project.load("id\n1\n")

    project.put("2.csv", "id\n2\n")
    assert airflow.test("feed")[0] == "success"
    first = [("warehouse.lines", 1), ("warehouse.orders", 2), ("warehouse.t", 1)]
    assert events(airflow) == first

    # The run finds no new file, so only the child's table changes.
    project.sql("insert into t (id) values (3)")
    assert airflow.test("feed")[0] == "success"
    assert events(airflow) == sorted([*first, ("warehouse.orders", 1)])

    state, tasks = airflow.test("feed")
    assert (state, tasks["publish"], len(events(airflow))) == ("success", "skipped", 4)
