"""Airflow's own settings, schedules and task groups, in the DAGs as they are built."""

import os
import sys
from datetime import UTC, datetime, timedelta

import pytest
from airflow.sdk import DAG, Asset, Param, TaskGroup, task

from etl_pipeline.airflow import build_dags, source_task_group, table_asset
from etl_pipeline.model.errors import ConfigError

STEPS = ["plan", "extract", "validate", "load", "publish", "report"]


@pytest.fixture
def shop(local):
    transforms = [{"name": "copy", "sql": "select * from t"}]
    return local.configure(dag_id="feed").with_sections(
        transforms=transforms, alerts={"warning": "json://127.0.0.1"}
    )


def build(project, **arguments):
    """As the DAG processor does: one DAG that cannot be serialized would disable them all."""
    from airflow.serialization.serialized_objects import DagSerialization

    dags = build_dags(project.file.parent, **arguments)
    for dag in dags.values():
        DagSerialization.from_dict(DagSerialization.to_dict(dag))
    return dags


def test_settings_reach_every_task_and_the_dag(shop):
    tasks = {"pool": "warehouse", "queue": "etl", "priority_weight": 7, "executor_config": {"cpu": 0.5}}
    access = {"Analysts": ["can_read"], "Ops": {"DAG Runs": ["can_create"]}}
    shop.configure(
        path="{{ ds }}.csv",
        wait_for="1h",
        airflow=tasks | {"tags": "gold", "max_active_runs": 3, "access_control": access},
    )
    dag = build(shop)["feed"]
    assert [{name: getattr(each, name) for name in tasks} for each in dag.tasks] == [tasks] * 7
    assert (dag.max_active_runs, dag.tags) == (3, {"etl-pipeline", "test", "gold"})
    assert dag.access_control == {"Analysts": {"DAGs": {"can_read"}}, "Ops": {"DAG Runs": {"can_create"}}}


def test_the_files_defaults_reach_the_transforms_and_the_watch_waits_in_no_pool(shop):
    defaults = {"airflow": {"pool": "warehouse", "queue": "etl", "access_control": {"Ops": "can_read"}}}
    dags = build(shop.with_sections(defaults=defaults))
    found = {
        dag.tasks[0].task_id: (dag.tasks[0].pool, dag.tasks[0].queue, list(dag.access_control))
        for dag in dags.values()
    }
    shared = ("warehouse", "etl", ["Ops"])
    assert found == {"plan": shared, "build": shared, "watch": ("default_pool", "etl", ["Ops"])}


def test_default_args_beat_our_defaults_and_yield_to_the_file(shop):
    given = {
        "retries": 9,
        "retry_delay": timedelta(hours=1),
        "pool": "theirs",
        "queue": "theirs",
        "owner": "data",
    }
    dag = build(shop.configure(retry_delay="2m", airflow={"queue": "ours"}), default_args=given)["feed"]
    found = {(each.retries, each.retry_delay, each.pool, each.queue, each.owner) for each in dag.tasks}
    assert found == {(9, timedelta(minutes=2), "theirs", "ours", "data")}


def test_a_callback_is_imported_only_when_it_is_called_and_by_check(shop, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (shop.root / "team_alerts.py").write_text("def page(context):\n    context['paged'] = True\n")
    [callback] = (
        build(shop.configure(airflow={"on_failure_callback": "team_alerts:page"}))["feed"]
        .get_task("load")
        .on_failure_callback
    )
    assert "team_alerts" not in sys.modules
    callback(context := {})
    assert context == {"paged": True}
    done = shop.configure(airflow={"on_failure_callback": "team_alerts:pge"}).cli("check", "--offline")
    assert (done.exit_code, "team_alerts:pge cannot be imported" in done.stdout) == (2, True)


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("airflow: {pol: x}", 'airflow.pol: unknown key. Did you mean "pool"?'),
        ("airflow: {executor: Nowhere}", 'airflow.executor: "Nowhere" is not among'),
        ("airflow: {on_failure_callback: page}", "as in team.alerts:page"),
        ("airflow: {access_control: {Ops: [can_fly]}}", "can_read"),
        ("airflow: {catchup: true}", "needs start_date"),
        ("schedule: {assets: []}", "schedule.assets"),
        ("schedule_timezone: Berlin", "not a time zone"),
    ],
)
def test_a_bad_setting_disables_only_its_file(shop, setting, words):
    shop.file.with_name("bad.yaml").write_text(
        f"sources:\n  a:\n    type: csv\n    path: a.csv\n    {setting}\n"
    )
    dags = build(shop)
    assert "feed" in dags
    assert all(each in dags["etl-config-error-bad.yaml"].doc_md for each in ("bad.yaml, line 5", words))


def test_a_schedule_keeps_its_local_time_across_daylight_saving(shop):
    from airflow.serialization.encoders import coerce_to_core_timetable

    dag = build(shop.configure(schedule="0 6 * * *", schedule_timezone="Europe/Berlin"))["feed"]
    interval = coerce_to_core_timetable(dag.timetable).infer_manual_data_interval(
        run_after=datetime(2025, 3, 30, 12, tzinfo=UTC)
    )
    assert tuple(interval) == (datetime(2025, 3, 29, 5, tzinfo=UTC), datetime(2025, 3, 30, 4, tzinfo=UTC))


def test_a_schedule_on_assets_and_the_assets_of_our_tables(shop):
    dags = build(shop.configure(dag_id=None, schedule={"assets": ["orders", "s3://landing/x"]}))
    dag = dags["etl-feed-sqlite-assets"]
    assert list(dag.timetable.asset_condition.objects) == [
        Asset.ref(name="orders"),
        Asset.ref(uri="s3://landing/x"),
    ]
    assert [table_asset(shop.file, "feed")] == dag.get_task("publish").outlets
    assert [table_asset(shop.file, "copy")] == dags["etl-test-sqlite-transforms"].tasks[0].outlets


def test_several_groups_share_a_dag_and_leave_its_params_alone(shop):
    shop.with_sections({"other": {"type": "csv", "path": "x.csv", "retries": 1}})
    with DAG("theirs", params={"path": Param("mine")}, default_args={"retries": 5}) as dag:
        later = task(lambda: None, task_id="later")()
        source_task_group(shop.file, "feed") >> later
        with TaskGroup("outer", default_args={"retries": 6}):
            source_task_group(shop.file, "other")
            source_task_group(shop.file, "feed", group_id="again")
    groups = {"feed": 5, "outer.other": 1, "outer.again": 6}
    assert set(dag.task_ids) == {
        "later",
        *(f"{group}.{step}" for group in groups for step in [*STEPS, "done"]),
    }
    assert {group: dag.get_task(f"{group}.load").retries for group in groups} == groups
    assert (dag.get_task("later").upstream_task_ids, dag.params["path"], "feed_path" in dag.params) == (
        {"feed.done"},
        "mine",
        True,
    )
    with DAG("wrong"), pytest.raises(ConfigError, match='Did you mean "feed"'):
        source_task_group(shop.file, "fed")


@pytest.mark.parametrize("remembers", [True, False])
def test_a_new_file_cannot_take_the_id_of_a_dag(shop, remembers):
    if remembers:
        build(shop)
    new = shop.file.with_name("a_new.yaml")
    new.write_text("sources:\n  other: {type: csv, path: x.csv, dag_id: feed}\n")
    os.utime(new if remembers else shop.file, (0, 0))  # With a memory, even a file that looks older is new.
    dags = build(shop)
    assert "test" in dags["feed"].tags
    assert (
        'line 2: sources.other: the DAG id "feed" is taken by test.yaml'
        in dags["etl-config-error-a_new.yaml"].doc_md
    )
    if remembers:
        shop.file.write_text("sources: [")
        assert "feed" not in build(shop)
