"""The Sources page. It lists only the sources whose DAGs the user may read."""

from __future__ import annotations

from airflow.api_fastapi.app import get_auth_manager
from airflow.api_fastapi.core_api.security import GetUserDep
from fastapi import APIRouter, Request, Response

from etl_pipeline.airflow.console.request_context import environments, page
from etl_pipeline.steps.health import SourceStatus, registry

router = APIRouter()


@router.get("/sources.json")
def statuses(request: Request, user: GetUserDep) -> list[SourceStatus]:
    allowed, found = get_auth_manager().get_authorized_dag_ids(user=user), []
    for environment in environments(request):
        if sources := [
            each
            for each in environment.pipeline.sources.values()
            if environment.pipeline.dag_id(each) in allowed
        ]:
            found += registry(environment, sources)
    return found


@router.get("/")
def home(request: Request, user: GetUserDep) -> Response:
    return page(request, "sources.html", sources=statuses(request, user))
