"""The Sources page. It lists only the sources whose DAGs the user may read."""

from __future__ import annotations

from itertools import groupby

from airflow.api_fastapi.app import get_auth_manager
from airflow.api_fastapi.core_api.security import GetUserDep
from fastapi import APIRouter, Request, Response

from etl_pipeline.airflow.console.request_context import environment_for, page
from etl_pipeline.airflow.console.subjects import subjects_of
from etl_pipeline.config.transforms import TRANSFORMS
from etl_pipeline.steps.health import SourceStatus, registry

router = APIRouter()


@router.get("/sources.json")
def statuses(request: Request, user: GetUserDep) -> list[SourceStatus]:
    return [status for status, _ in _listed(request, user, None)]


@router.get("/")
def home(request: Request, user: GetUserDep, dag: str | None = None) -> Response:
    return page(request, "sources.html", sources=_listed(request, user, dag))


def _listed(request: Request, user: GetUserDep, only: str | None) -> list[tuple[SourceStatus, str]]:
    """Each source once for each DAG that loads it, with the path of its pages."""
    allowed = get_auth_manager().get_authorized_dag_ids(user=user)
    subjects = subjects_of(request.app.state.folder, allowed & {only} if only else allowed)
    found = []
    for _, group in groupby(
        (each for each in subjects if each.name != TRANSFORMS), lambda each: each.pipeline.file
    ):
        alike = list(group)
        pipeline = alike[0].pipeline
        states = registry(environment_for(pipeline), [pipeline.source(each.name) for each in alike])
        found += [
            (status.model_copy(update={"dag_id": each.dag_id}), each.path)
            for status, each in zip(states, alike, strict=True)
        ]
    return found
