"""Which sources stand behind a DAG: its own, if we built it, or those of its task groups."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from airflow.models import DagTag
from airflow.models.serialized_dag import SerializedDagModel
from airflow.utils.session import create_session
from pydantic import ValidationError
from sqlalchemy import select

from etl_pipeline.airflow.arguments import TAG
from etl_pipeline.airflow.folder import read_file, read_folder
from etl_pipeline.airflow.group_label import GroupLabel
from etl_pipeline.airflow.links import pages_path
from etl_pipeline.airflow.metadata import dag_tags
from etl_pipeline.config import Pipeline
from etl_pipeline.model.errors import ConfigError


@dataclass(frozen=True)
class Subject:
    """What a set of pages is about."""

    dag_id: str
    #: Empty in a DAG that we built.
    group_id: str
    pipeline: Pipeline
    #: The source's name, or TRANSFORMS.
    name: str

    @property
    def path(self) -> str:
        return pages_path(self.dag_id, self.group_id)


def subjects_of(folder: Path, dag_ids: Collection[str]) -> Iterator[Subject]:
    pipelines = [each for each in read_folder(folder, dag_tags).values() if isinstance(each, Pipeline)]
    built = {dag_id: (each, name) for each in pipelines for dag_id, name in each.dag_ids.items()}
    yield from (
        Subject(dag_id, "", *found) for dag_id, found in built.items() if dag_id in dag_ids and found[1]
    )
    for dag_id, label in _labels(set(dag_ids) - built.keys()):
        with suppress(ConfigError):
            # The DAG may have been parsed on a machine where the folder has another path.
            same = (
                each for each in pipelines if (each.name, each.file.name) == (label.pipeline, label.file.name)
            )
            pipeline = (
                read_file(label.file) if label.file.is_file() else next(same, None) or read_file(label.file)
            )
            yield Subject(dag_id, label.group, pipeline, pipeline.source(label.source).name)


def _labels(dag_ids: set[str]) -> list[tuple[str, GroupLabel]]:
    found = []
    with create_session() as session:
        tagged = session.scalars(select(DagTag.dag_id).where(DagTag.name == TAG)) if dag_ids else ()
        for dag_id in sorted(dag_ids.intersection(tagged)):
            dag = SerializedDagModel.get_dag(dag_id, session=session)
            for task in dag.tasks if dag else ():
                with suppress(ValidationError):
                    found.append(
                        (dag_id, GroupLabel.model_validate_json(getattr(task, "doc_json", None) or ""))
                    )
    return found
