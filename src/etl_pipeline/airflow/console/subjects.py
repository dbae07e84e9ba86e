"""Which sources stand behind a DAG: its own, if we built it, or those of its task groups."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from airflow.models import DagTag
from airflow.models.serialized_dag import SerializedDagModel
from airflow.utils.session import create_session
from pydantic import ValidationError
from sqlalchemy import select

from etl_pipeline.airflow.arguments import TAG
from etl_pipeline.airflow.folder import describe_failure, last_owners, placeholder_id, read_file, read_folder
from etl_pipeline.airflow.group_label import GroupLabel
from etl_pipeline.airflow.links import pages_path
from etl_pipeline.airflow.metadata import dag_tags
from etl_pipeline.config import Pipeline
from etl_pipeline.model.errors import ConfigError


@dataclass(frozen=True)
class Subject:
    """The source, or the transforms, that a set of console pages is about."""

    dag_id: str
    #: Empty in a DAG that we built.
    group_id: str
    pipeline: Pipeline
    #: The source's name, or TRANSFORMS.
    name: str

    @property
    def is_child(self) -> bool:
        return "." in self.name

    @property
    def is_database(self) -> bool:
        return self.name in self.pipeline.databases

    def tables(self, pipeline: Pipeline) -> list[Subject]:
        """A subject for each table of a `database` source. `pipeline` must have the known tables."""
        own = pipeline.tables_of(pipeline.source(self.name)) if self.is_database else []
        return [replace(self, pipeline=pipeline, name=each.name) for each in own]

    @property
    def section(self) -> str:
        """What tells its pages from those of the DAG's other sources."""
        return ".".join(filter(None, [self.group_id, self.name.partition(".")[2]]))

    @property
    def path(self) -> str:
        return pages_path(self.dag_id, self.section)


@dataclass(frozen=True)
class BrokenFile:
    """A pipeline file that cannot be read, so that its sources are not known."""

    file: Path
    problem: str
    #: One of the DAGs that it gave, or else the one that stands for it.
    dag_id: str


def subjects_of(folder: Path, may_read: Callable[[str], bool]) -> Iterator[Subject | BrokenFile]:
    """The subjects of the DAGs whose ids pass `may_read`. A source is followed by its children."""
    for each in _loaded_by_dags(folder, may_read):
        yield each
        if isinstance(each, Subject) and (source := each.pipeline.sources.get(each.name)):
            yield from (replace(each, name=child.name) for child in each.pipeline.children_of(source))


def _loaded_by_dags(folder: Path, may_read: Callable[[str], bool]) -> Iterator[Subject | BrokenFile]:
    found = read_folder(folder, dag_tags)
    pipelines = [each for each in found.values() if isinstance(each, Pipeline)]
    built = {dag_id: (each, name) for each in pipelines for dag_id, name in each.dag_ids.items()}
    yield from (Subject(dag_id, "", *own) for dag_id, own in built.items() if own[1] and may_read(dag_id))
    for file, error in found.items():
        if isinstance(error, Exception):
            gave = [dag_id for dag_id, owner in last_owners(folder).items() if owner == file]
            if dag_id := next(filter(may_read, [placeholder_id(folder, file), *gave]), None):
                yield BrokenFile(file, describe_failure(file, error), dag_id)
    for dag_id, label in _labels(lambda dag_id: dag_id not in built and may_read(dag_id)):
        # The DAG may have been parsed on a machine where the folder has another path.
        same = (
            each for each in pipelines if (each.name, each.file.name) == (label.pipeline, label.file.name)
        )
        try:
            pipeline = (
                read_file(label.file) if label.file.is_file() else next(same, None) or read_file(label.file)
            )
            yield Subject(dag_id, label.group, pipeline, pipeline.source(label.source).name)
        except ConfigError as error:
            yield BrokenFile(label.file, str(error), dag_id)


def _labels(is_wanted: Callable[[str], bool]) -> list[tuple[str, GroupLabel]]:
    found = []
    with create_session() as session:
        tagged = session.scalars(select(DagTag.dag_id).where(DagTag.name == TAG)).all()
        for dag_id in sorted(filter(is_wanted, tagged)):
            dag = SerializedDagModel.get_dag(dag_id, session=session)
            for task in dag.tasks if dag else ():
                with suppress(ValidationError):
                    found.append(
                        (dag_id, GroupLabel.model_validate_json(getattr(task, "doc_json", None) or ""))
                    )
    return found
