"""The DAG that watches a pipeline's sources."""

from __future__ import annotations

from datetime import timedelta

from airflow.sdk import DAG, task
from airflow.sdk.exceptions import AirflowFailException

from etl_pipeline.airflow.docs import describe_watch
from etl_pipeline.airflow.parts import DEFAULT_START_DATE, tags
from etl_pipeline.airflow.tasks import environment_of
from etl_pipeline.config import Pipeline


def watch_dag(pipeline: Pipeline, dag_id: str) -> DAG:
    dag = DAG(
        dag_id=dag_id,
        description=f"Alerts when a source of {pipeline.name} has stalled, and sends its lag.",
        doc_md=describe_watch(pipeline),
        tags=tags(pipeline),
        schedule="*/5 * * * *",
        start_date=DEFAULT_START_DATE,
        catchup=False,
        max_active_runs=1,
        is_paused_upon_creation=False,  # It changes no data, and is of no use while it is paused.
        auto_register=False,
        default_args={"owner": pipeline.about.owner, "execution_timeout": timedelta(minutes=4)},
    )
    with dag:

        @task
        def watch() -> None:
            from etl_pipeline.steps import monitor

            if send_errors := monitor.watch(environment_of(pipeline)):
                raise AirflowFailException("\n".join(send_errors))

        watch()
    return dag
