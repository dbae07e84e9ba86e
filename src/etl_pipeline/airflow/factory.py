"""A folder of pipeline files becomes DAGs."""

from __future__ import annotations

import re
from pathlib import Path

from airflow.sdk import DAG, get_parsing_context, task
from airflow.sdk.exceptions import AirflowFailException

from etl_pipeline.airflow.docs import describe_error
from etl_pipeline.airflow.folder import read_folder
from etl_pipeline.airflow.source_dag import source_dag
from etl_pipeline.airflow.transforms_dag import transforms_dag
from etl_pipeline.airflow.watch_dag import watch_dag
from etl_pipeline.config import Pipeline
from etl_pipeline.model.errors import ConfigError

_CONFIG_ERROR_PREFIX = "etl-config-error-"


def dags_in(folder: Path) -> dict[str, DAG]:
    wanted = get_parsing_context().dag_id  # Inside a task, only its own DAG is worth building.
    # Build every DAG: the error behind a placeholder may only appear while its file's DAGs are built.
    if wanted and wanted.startswith(_CONFIG_ERROR_PREFIX):
        wanted = None
    dags: dict[str, DAG] = {}
    for file, pipeline in read_folder(folder):
        try:
            if isinstance(pipeline, Exception):
                raise pipeline
            built = [_dag(pipeline, *each) for each in pipeline.dag_ids.items() if wanted in (None, each[0])]
        except Exception as error:  # An exception here would disable every DAG of the folder.
            message = str(error) if isinstance(error, ConfigError) else f"{file}: {error!r}"
            built = [_placeholder(file.relative_to(folder), message)]
        dags |= {dag.dag_id: dag for dag in built}
    return dags


def _dag(pipeline: Pipeline, dag_id: str, name: str) -> DAG:
    if not name:
        return watch_dag(pipeline, dag_id)
    return (
        source_dag(pipeline, pipeline.sources[name]) if name in pipeline.sources else transforms_dag(pipeline)
    )


def _placeholder(file: Path, message: str) -> DAG:
    dag = DAG(
        dag_id=_CONFIG_ERROR_PREFIX + re.sub(r"[^\w.-]+", "-", str(file))[:200],
        description=f"{file} cannot be read, so its sources are not loading.",
        doc_md=describe_error(message),
        tags={"etl-pipeline", "config-error"},
        schedule="@once",
        is_paused_upon_creation=False,  # Its one run fails, which puts it on the dashboard in red.
        auto_register=False,
    )
    with dag:

        @task
        def config_error() -> None:
            raise AirflowFailException(message)

        config_error()
    return dag
