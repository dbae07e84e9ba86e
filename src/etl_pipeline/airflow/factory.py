"""A folder of pipeline files becomes DAGs."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from airflow.sdk import DAG, get_parsing_context, task, timezone
from airflow.sdk.exceptions import AirflowFailException

from etl_pipeline.airflow.arguments import DEFAULT_START_DATE, TAG
from etl_pipeline.airflow.docs import describe_error
from etl_pipeline.airflow.folder import (
    PLACEHOLDER_PREFIX,
    describe_failure,
    placeholder_id,
    read_folder,
    remember_owners,
)
from etl_pipeline.airflow.metadata import dag_tags
from etl_pipeline.airflow.source_dag import source_dag
from etl_pipeline.airflow.transforms_dag import transforms_dag
from etl_pipeline.airflow.verify_dag import verify_dag
from etl_pipeline.airflow.watch_dag import watch_dag
from etl_pipeline.config import Pipeline


def dags_in(folder: Path, default_args: Mapping[str, Any]) -> dict[str, DAG]:
    wanted = get_parsing_context().dag_id  # Inside a task, only its own DAG is worth building.
    found = read_folder(folder, dag_tags if wanted else None)
    if not wanted:
        remember_owners(folder, found)
    # Build every DAG: the error behind a placeholder may only appear while its file's DAGs are built.
    if wanted and wanted.startswith(PLACEHOLDER_PREFIX):
        wanted = None
    dags: dict[str, DAG] = {}
    for file, pipeline in found.items():
        try:
            if isinstance(pipeline, Exception):
                raise pipeline
            built = [
                _dag(pipeline, *each, default_args)
                for each in pipeline.dag_ids.items()
                if wanted in (None, each[0])
            ]
        except Exception as error:  # An exception here would disable every DAG of the folder.
            built = [_placeholder(folder, file, describe_failure(file, error))]
        dags |= {dag.dag_id: dag for dag in built}
    return dags


def _dag(pipeline: Pipeline, dag_id: str, name: str, default_args: Mapping[str, Any]) -> DAG:
    if name in pipeline.sources:
        dag = source_dag(pipeline, pipeline.sources[name], default_args)
    elif verified := pipeline.verify_dag_ids.get(dag_id):
        dag = verify_dag(pipeline, dag_id, verified, default_args)
    else:
        dag = transforms_dag(pipeline, default_args) if name else watch_dag(pipeline, dag_id, default_args)
    dag.validate()  # type: ignore[no-untyped-call]
    return dag


def _placeholder(folder: Path, file: Path, message: str) -> DAG:
    from airflow.timetables.events import EventsTimetable  # The SDK's cannot be serialized in 3.3.2.

    saved_at = datetime.fromtimestamp(file.lstat().st_ctime, UTC)
    dag = DAG(
        dag_id=placeholder_id(folder, file),
        description=f"{file.relative_to(folder)} cannot be read, so its sources are not loading.",
        doc_md=describe_error(message),
        tags={TAG, "config-error"},
        # It runs each time that the file is saved, and fails, which puts it on the dashboard in red.
        schedule=EventsTimetable([timezone.coerce_datetime(saved_at)], description="When the file is saved"),
        start_date=DEFAULT_START_DATE,
        catchup=True,
        is_paused_upon_creation=False,
        auto_register=False,
    )
    with dag:

        @task
        def config_error() -> None:
            raise AirflowFailException(message)

        config_error()
    return dag
