"""The DAG of one source."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from airflow.sdk import DAG, Asset, CronDataIntervalTimetable

from etl_pipeline.airflow.arguments import DEFAULT_START_DATE, dag_arguments
from etl_pipeline.airflow.docs import describe_source
from etl_pipeline.airflow.source_group import add_source_tasks
from etl_pipeline.airflow.tasks import SourceTasks
from etl_pipeline.config import Pipeline, Source


def source_dag(pipeline: Pipeline, source: Source, default_args: Mapping[str, Any]) -> DAG:
    start = datetime.combine(
        source.start_date or DEFAULT_START_DATE, time(), ZoneInfo(source.schedule_timezone)
    )
    arguments = dag_arguments(
        pipeline,
        source.airflow,
        description=source.description or f"Loads {source.name} into {source.table}.",
        doc_md=describe_source(pipeline, source),
        schedule=_schedule(source),
        start_date=start,
        dagrun_timeout=source.run_timeout + (source.wait_for or timedelta()),
        on_failure_callback=SourceTasks(pipeline, source).on_failure if pipeline.alerts else None,
        default_args=dict(default_args),
    )
    with DAG(pipeline.dag_id(source), **arguments) as dag:
        add_source_tasks(dag, pipeline, source)
    return dag


def _schedule(source: Source) -> Any:
    if isinstance(source.schedule, str):  # A plain cron string would give data intervals of no width.
        return CronDataIntervalTimetable(source.schedule, source.schedule_timezone)
    return source.schedule and [
        Asset.ref(uri=each) if "://" in each else Asset.ref(name=each) for each in source.schedule.assets
    ]
