"""The DAG that watches a pipeline's sources."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from airflow.sdk import DAG, task
from airflow.sdk.exceptions import AirflowFailException

from etl_pipeline.airflow.arguments import dag_arguments, task_arguments
from etl_pipeline.airflow.docs import describe_watch
from etl_pipeline.airflow.tasks import environment_of
from etl_pipeline.config import Pipeline


def watch_dag(pipeline: Pipeline, dag_id: str, default_args: Mapping[str, Any]) -> DAG:
    # It must run when loads cannot, so it waits in no pool of theirs, and is never paused or caught up.
    arguments = dag_arguments(pipeline, pipeline.defaults.airflow)
    arguments |= {
        "catchup": False,
        "is_paused_upon_creation": False,
        "max_consecutive_failed_dag_runs": 0,
    }
    of_task = {**default_args, **task_arguments(pipeline, None, default_args)}
    of_task |= {"pool": None, "pool_slots": 1, "retries": 0, "execution_timeout": timedelta(minutes=4)}
    with DAG(
        dag_id,
        description=f"Alerts when a source of {pipeline.name} has stalled, and sends its lag.",
        doc_md=describe_watch(pipeline),
        schedule="*/5 * * * *",
        default_args=of_task,
        **arguments,
    ) as dag:

        @task
        def watch() -> None:
            from etl_pipeline.steps import monitor

            if send_errors := monitor.watch(environment_of(pipeline)):
                raise AirflowFailException("\n".join(send_errors))

        watch()
    return dag
