"""The DAG of one source."""

from __future__ import annotations

from datetime import UTC, datetime, time, timedelta

from airflow.sdk import (
    DAG,
    CronDataIntervalTimetable,
    Param,
    task,
)

from etl_pipeline.airflow import tasks
from etl_pipeline.airflow.docs import describe_source
from etl_pipeline.airflow.links import link_to_pages
from etl_pipeline.airflow.parts import DEFAULT_START_DATE, flags, source_outlets, tags, task_defaults
from etl_pipeline.airflow.waiting import WaitForFile
from etl_pipeline.config import Pipeline, Source


def source_dag(pipeline: Pipeline, source: Source) -> DAG:
    steps = tasks.SourceTasks(pipeline, source)
    params = flags("full_refresh", "force", "dry_run", "ignore_gates")
    if source.reads_files:
        params["path"] = Param(
            None, type=["null", "string"], title="One path", description="Load only this file."
        )
    dag = DAG(
        dag_id=pipeline.dag_id(source),
        description=source.description or f"Loads {source.name} into {source.table}.",
        doc_md=describe_source(pipeline, source),
        tags=tags(pipeline),
        # A plain cron string would give data intervals of no width.
        schedule=CronDataIntervalTimetable(source.schedule, "UTC") if source.schedule else None,
        start_date=datetime.combine(source.start_date, time(), UTC)
        if source.start_date
        else DEFAULT_START_DATE,
        catchup=False,
        max_active_runs=1,
        dagrun_timeout=source.run_timeout + (source.wait_for or timedelta()),
        params=params,
        on_failure_callback=steps.on_failure if pipeline.alerts else None,
        auto_register=False,
        default_args=task_defaults(pipeline, source.retries, source.retry_delay, source.task_timeout),
    )
    with dag:
        shards = task(steps.plan)()
        if source.wait_for:
            WaitForFile(pipeline=pipeline, source=source, task_id="wait") >> shards
        extracted = task(steps.extract).expand(shard=shards)
        validated = task(steps.validate).expand(shard=extracted)
        loaded = task(multiple_outputs=False)(steps.load)()
        # `publish` and `report` are teardown tasks, so they also run after a failure. Only `report` has
        # on_failure_fail_dagrun: with it on `publish`, Airflow would stop counting `load` in the run's state.
        # That is why `report` fails when the lake could not be published.
        published = task(outlets=source_outlets(pipeline, source))(steps.publish)().as_teardown()
        reported = task(multiple_outputs=False)(steps.report)().as_teardown(on_failure_fail_dagrun=True)
        validated >> loaded >> published >> reported
        for each in (loaded, reported):
            link_to_pages(each, has_rules=source.has_rules)
    return dag
