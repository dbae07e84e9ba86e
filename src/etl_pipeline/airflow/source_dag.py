"""The DAG of one source."""

from __future__ import annotations

from datetime import UTC, datetime, time, timedelta
from urllib.parse import quote

from airflow.sdk import (
    DAG,
    Asset,
    CronDataIntervalTimetable,
    ExceptionRetryPolicy,
    Param,
    RetryAction,
    RetryRule,
    task,
)

from etl_pipeline.airflow import tasks
from etl_pipeline.airflow.docs import describe_source
from etl_pipeline.airflow.waiting import WaitForFile
from etl_pipeline.config import Pipeline, Source
from etl_pipeline.errors import TransientError

_LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)
_PARAMS = {
    "full_refresh": ("Full refresh", "Rebuild the table from all that the source holds."),
    "force": ("Force", "Let a full refresh go on although files that once loaded are gone."),
    "dry_run": ("Dry run", "Give the real counts and a report, and store nothing."),
}


def source_dag(pipeline: Pipeline, source: Source) -> DAG:
    params = {
        name: Param(False, type="boolean", title=title, description=text)
        for name, (title, text) in _PARAMS.items()
    }
    if source.reads_files:
        params["path"] = Param(
            None, type=["null", "string"], title="One path", description="Load only this file."
        )
    only_transient = ExceptionRetryPolicy(
        rules=[RetryRule(exception=TransientError)], default=RetryAction.FAIL
    )
    dag = DAG(
        dag_id=pipeline.dag_id(source),
        description=source.description or f"Loads {source.name} into {source.table}.",
        doc_md=describe_source(pipeline, source),
        tags={"etl-pipeline", pipeline.name[:100], *pipeline.about.tags},
        # A plain cron string would give data intervals of no width.
        schedule=CronDataIntervalTimetable(source.schedule, "UTC") if source.schedule else None,
        start_date=datetime.combine(source.start_date, time(), UTC) if source.start_date else _LONG_AGO,
        catchup=False,
        max_active_runs=1,
        dagrun_timeout=source.run_timeout + (source.wait_for or timedelta()),
        params=params,
        auto_register=False,
        default_args={
            "owner": pipeline.about.owner,
            "retries": source.retries,
            "retry_delay": source.retry_delay,
            "retry_exponential_backoff": 2,
            "retry_policy": only_transient,
            "execution_timeout": source.task_timeout,
        },
    )
    steps = tasks.Steps(pipeline, source)
    with dag:
        shards = task(steps.plan)()
        if source.wait_for:
            WaitForFile(pipeline=pipeline, source=source, task_id="wait") >> shards
        extracted = task(steps.extract).expand(shard=shards)
        validated = task(steps.validate).expand(shard=extracted)
        loaded = task(multiple_outputs=False)(steps.load)()
        # As teardowns these two run whatever happened, and leave `load` to decide the run's colour.
        published = task(outlets=[table_asset(pipeline, source)])(steps.publish)().as_teardown()
        reported = task(multiple_outputs=False)(steps.report)().as_teardown()
        validated >> loaded >> published >> reported
    return dag


def table_asset(pipeline: Pipeline, source: Source) -> Asset:
    """Named by the connection's id or the pipeline, never by a URL, which may hold a password."""
    target = pipeline.target
    database = target.conn_id or (
        pipeline.sqlite_file.stem if target.type == "sqlite" and not target.path else pipeline.name
    )
    name = ".".join(filter(None, [database, target.db_schema, source.table]))
    return Asset(name=quote(name, safe=" "), uri=f"etl-pipeline://{target.type}/{quote(name)}", group="table")
