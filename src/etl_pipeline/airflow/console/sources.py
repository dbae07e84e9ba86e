"""The Sources page. It lists only the sources whose DAGs the user may read."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from airflow.api_fastapi.app import get_auth_manager
from airflow.api_fastapi.auth.managers.models.resource_details import DagDetails
from airflow.api_fastapi.core_api.security import GetUserDep
from fastapi import APIRouter, Request, Response

from etl_pipeline.airflow.console.request_context import page
from etl_pipeline.airflow.console.subjects import BrokenFile, Subject, subjects_of
from etl_pipeline.airflow.console.targets import Answer, ask_targets
from etl_pipeline.airflow.folder import PLACEHOLDER_PREFIX, placeholder_id
from etl_pipeline.airflow.links import pages_path
from etl_pipeline.airflow.metadata import dag_states
from etl_pipeline.config.transforms import TRANSFORMS
from etl_pipeline.model.health import WORST_FIRST, Problem, SourceStatus
from etl_pipeline.steps.health import assess, with_tables_in

router = APIRouter()

#: How long to wait for a target. A program that reads the JSON would rather wait than get no answer.
_PAGE_SECONDS, _JSON_SECONDS = 1.5, 5


@dataclass(frozen=True)
class _Row:
    status: SourceStatus
    #: The path of its pages, below the console's root.
    path: str
    as_of: datetime | None = None


@router.get("/sources.json")
def statuses(request: Request, user: GetUserDep) -> list[SourceStatus]:
    return [each.status for each in _rows(request, user, "", _JSON_SECONDS) if each.status.type != TRANSFORMS]


@router.get("/")
def home(request: Request, user: GetUserDep, dag: str = "", health: str = "", text: str = "") -> Response:
    def has_text(status: SourceStatus) -> bool:
        names = (status.source, status.pipeline, status.dag_id, status.table, status.owner)
        return any(text.strip().casefold() in each.casefold() for each in names)

    rows = [each for each in _rows(request, user, dag, _PAGE_SECONDS) if has_text(each.status)]
    rows.sort(key=lambda each: WORST_FIRST.index(each.status.health))
    counts = Counter(each.status.health for each in rows)
    shown = [each for each in rows if health in ("", each.status.health)]
    return page(
        request,
        "sources.html",
        rows=shown,
        counts=counts,
        filters={"dag": dag, "health": health, "text": text},
    )


def _rows(request: Request, user: GetUserDep, only: str, seconds: float) -> list[_Row]:
    """Each source once for each DAG that loads it, each pipeline's transforms, and each broken file."""
    manager, folder = get_auth_manager(), request.app.state.folder
    allowed = manager.get_authorized_dag_ids(user=user)

    def may_read(dag_id: str) -> bool:
        if only not in ("", dag_id):
            return False
        if dag_id.startswith(PLACEHOLDER_PREFIX) and dag_id not in allowed:  # It may not be parsed yet.
            return manager.is_authorized_dag(method="GET", details=DagDetails(id=dag_id), user=user)
        return dag_id in allowed

    found = list(subjects_of(folder, may_read))
    subjects = [each for each in found if isinstance(each, Subject)]
    pipelines = {each.pipeline.file: each.pipeline for each in subjects}
    placeholders = {file: placeholder_id(folder, file) for file in pipelines if file.is_relative_to(folder)}
    builders = [each.transforms_dag_id for each in pipelines.values() if each.transforms]
    dags = dag_states([*(each.dag_id for each in subjects), *builders, *placeholders.values()])

    rows = [
        _broken(each) for each in {each.file: each for each in found if isinstance(each, BrokenFile)}.values()
    ]
    for each, answer in _with_tables(subjects, ask_targets(subjects, seconds)):
        status = assess(each.pipeline, each.name, answer.facts, dags, in_dag=each.group_id and each.dag_id)
        if (placeholder := placeholders.get(each.pipeline.file)) in dags:
            message = (
                f"Airflow has not built the DAGs of {each.pipeline.file.name}. {placeholder} has the cause."
            )
            status = status.with_problems([Problem(health="broken", message=message), *status.problems])
        rows.append(_Row(status, each.path, answer.as_of))
    return rows


def _with_tables(subjects: Sequence[Subject], answers: Sequence[Answer]) -> Iterator[tuple[Subject, Answer]]:
    """Only its target knows a database's tables."""
    for subject, answer in zip(subjects, answers, strict=True):
        if subject.is_database or subject.name == TRANSFORMS:
            subject = replace(subject, pipeline=with_tables_in(answer.facts, subject.pipeline))
        yield from ((each, answer) for each in [subject, *subject.tables(subject.pipeline)])


def _broken(broken: BrokenFile) -> _Row:
    status = SourceStatus(pipeline=broken.file.stem, source=broken.file.name, dag_id=broken.dag_id)
    return _Row(
        status.with_problems([Problem(health="broken", message=broken.problem)]), pages_path(broken.dag_id)
    )
