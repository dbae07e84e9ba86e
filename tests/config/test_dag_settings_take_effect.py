"""What the settings do to the DAGs that are built from a file."""

from datetime import UTC, date, datetime, timedelta

import pytest

from etl_pipeline.airflow import build_dags

SOURCE, TRANSFORMS, WATCH = "feed", "etl-shop-sqlite-transforms", "etl-shop-sqlite-watch"


@pytest.fixture
def shop(local):
    return local.configure(dag_id=SOURCE).with_sections(
        pipeline={"name": "Shop", "description": "All of the shop", "owner": "sales", "tags": ["money"]},
        transforms=[{"name": "copy", "sql": "select * from t", "description": "A plain copy"}],
        alerts={"warning": "json://127.0.0.1"},
    )


def dag(project, dag_id=SOURCE):
    return build_dags(project.file.parent)[dag_id]


@pytest.mark.parametrize("dag_id", [SOURCE, TRANSFORMS, WATCH])
def test_every_dag_shows_the_pipelines_owner_tags_and_description(shop, dag_id):
    built = dag(shop.configure(description="The orders"), dag_id)
    assert (built.owner, built.tags) == ("sales", {"etl-pipeline", "Shop", "money"})
    assert "All of the shop" in built.doc_md


def test_a_source_and_a_transform_show_their_own_descriptions(shop):
    source = dag(shop.configure(description="The orders"))
    assert (source.description, "The orders" in source.doc_md) == ("The orders", True)
    assert "A plain copy" in dag(shop, TRANSFORMS).doc_md


def test_the_schedule_is_in_utc_from_the_start_date(shop):
    built = dag(shop.configure(schedule="@weekly", start_date=date(2025, 3, 9)))
    assert (built.timetable.expression, str(built.timetable.timezone)) == ("0 0 * * 0", "UTC")
    assert built.start_date == datetime(2025, 3, 9, tzinfo=UTC)


def test_every_task_has_the_retry_delay_and_doubles_it(shop):
    tasks = dag(shop.configure(retry_delay="2m")).tasks
    assert {(each.retry_delay, each.retry_exponential_backoff) for each in tasks} == {
        (timedelta(minutes=2), 2)
    }


def test_the_transforms_get_the_largest_retries_and_timeouts_of_the_sources(shop):
    other = {"type": "csv", "path": "other.csv", "retry_delay": "5m", "run_timeout": "9h"}
    built = dag(shop.with_sections({"other": other}).configure(retries=7, task_timeout="2h"), TRANSFORMS)
    [task] = built.tasks
    assert (task.retries, task.retry_delay) == (7, timedelta(minutes=5))
    assert (task.execution_timeout, built.dagrun_timeout) == (timedelta(hours=2), timedelta(hours=9))


def test_waiting_for_a_file_does_not_use_up_the_timeouts(shop):
    built = dag(shop.configure(path="in/{{ ds }}.csv", wait_for="6h", run_timeout="1h"))
    assert (built.dagrun_timeout, built.get_task("wait").execution_timeout) == (timedelta(hours=7), None)


@pytest.mark.parametrize(
    ("target", "name"),
    [({"path": "shop.db"}, "Shop.t"), ({"conn_id": "dwh", "schema": "raw"}, "dwh.raw.t")],
)
def test_the_target_names_the_asset(shop, target, name):
    shop.target = target
    assert [asset.name for asset in dag(shop.configure()).get_task("publish").outlets] == [name]


def test_a_schedule_that_never_comes_is_refused(local):
    assert "never comes" in local.configure(schedule="0 0 30 2 *").cli("status").stderr
