"""The console's application. Airflow leaves a plugin open to anyone, so each router is guarded here."""

from __future__ import annotations

from pathlib import Path
from urllib.parse import urlencode

from airflow.api_fastapi.core_api.security import get_user, requires_access_dag
from fastapi import Depends, FastAPI, Request, Response
from fastapi.responses import RedirectResponse

from etl_pipeline.airflow.console import changes, rejects, runs, sources
from etl_pipeline.airflow.console.guards import checked_form, may_run
from etl_pipeline.airflow.console.request_context import NotHereError, SeveralSourcesError, page, root
from etl_pipeline.model.errors import PipelineError


def create_app(folder: Path) -> FastAPI:
    app = FastAPI(dependencies=[Depends(get_user)], openapi_url=None)
    app.state.folder = folder
    may_read = Depends(requires_access_dag("GET"))
    app.include_router(sources.router)
    guards = [may_read, Depends(may_run), Depends(checked_form)]
    for prefix in ("/dags/{dag_id}", "/dags/{dag_id}/groups/{group_id}"):
        for router in (runs.router, rejects.router):
            app.include_router(router, prefix=prefix, dependencies=[may_read])
        app.include_router(changes.router, prefix=prefix, dependencies=guards)
    app.add_exception_handler(SeveralSourcesError, _list_sources)
    app.add_exception_handler(PipelineError, _explain)
    return app


def _list_sources(request: Request, error: Exception) -> Response:
    return RedirectResponse(f"{root(request)}/?{urlencode({'dag': error.args[0]})}", 303)


def _explain(request: Request, error: Exception) -> Response:
    status = 404 if isinstance(error, NotHereError) else 503
    return page(request, "problem.html", status=status, problem=str(error))
