"""A folder of pipeline files becomes DAGs. One file's fault never reaches another's."""

from __future__ import annotations

import re
from pathlib import Path

from airflow.sdk import DAG, get_parsing_context, task
from airflow.sdk.exceptions import AirflowFailException

from etl_pipeline.airflow.docs import describe_error
from etl_pipeline.airflow.source_dag import source_dag
from etl_pipeline.airflow.transforms_dag import transforms_dag
from etl_pipeline.config import Pipeline, load_pipeline
from etl_pipeline.errors import ConfigError

_BROKEN = "etl-config-error-"


def dags_in(folder: Path) -> dict[str, DAG]:
    if not folder.is_dir():
        raise ConfigError(f"There is no folder {folder} to read pipeline files from.")
    wanted = get_parsing_context().dag_id  # Inside a task, only its own DAG is worth building.
    if wanted and wanted.startswith(_BROKEN):  # Its fault may show only when its file's DAGs are built.
        wanted = None
    dags: dict[str, DAG] = {}
    claims: dict[str, Path] = {}
    for file in sorted(folder.rglob("[!.]*")):
        if file.suffix.lower() not in (".yaml", ".yml") or "/." in f"/{file.relative_to(folder)}":
            continue
        try:
            pipeline = load_pipeline(file)
            _claim(pipeline, claims)
            sources = [each for each in pipeline.sources.values() if wanted in (None, pipeline.dag_id(each))]
            built = [source_dag(pipeline, source) for source in sources]
            if pipeline.transforms and wanted in (None, pipeline.transforms_dag_id):
                built.append(transforms_dag(pipeline))
        except Exception as error:  # An exception here would disable every DAG of the folder.
            message = str(error) if isinstance(error, ConfigError) else f"{file}: {error!r}"
            built = [_placeholder(file.relative_to(folder), message)]
        dags |= {dag.dag_id: dag for dag in built}
    return dags


def _claim(pipeline: Pipeline, claims: dict[str, Path]) -> None:
    """Raises `ConfigError` if an earlier file has one of this one's DAG ids."""
    ids = {pipeline.dag_id(source): source.setting for source in pipeline.sources.values()}
    ids |= {pipeline.transforms_dag_id: "transforms"} if pipeline.transforms else {}
    for dag_id, name in ids.items():
        if dag_id in claims:
            raise ConfigError(
                f'{pipeline.file}: {name}: the DAG id "{dag_id}" is taken by {claims[dag_id].name}. '
                "Rename the source or the pipeline, or set dag_id."
            )
    claims |= dict.fromkeys(ids, pipeline.file)


def _placeholder(file: Path, message: str) -> DAG:
    dag = DAG(
        dag_id=_BROKEN + re.sub(r"[^\w.-]+", "-", str(file))[:200],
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
