"""The console's application. Airflow leaves a plugin open to anyone, so each router is guarded here."""

from __future__ import annotations

from pathlib import Path
from urllib.parse import urlencode

from airflow.api_fastapi.core_api.security import get_user, requires_access_dag
from fastapi import Depends, FastAPI, HTTPException, Request, Response
from fastapi.exception_handlers import http_exception_handler
from fastapi.responses import RedirectResponse

from etl_pipeline.airflow.console import bulk, changes, rejects, runs, sources
from etl_pipeline.airflow.console.guards import checked_form, may_run
from etl_pipeline.airflow.console.request_context import (
    NotHereError,
    SeveralSourcesError,
    airflow_root,
    page,
    root,
)
from etl_pipeline.airflow.console.webhooks import create_webhooks
from etl_pipeline.model.errors import PipelineError


def create_app(folder: Path) -> FastAPI:
    app = FastAPI(dependencies=[Depends(get_user)], openapi_url=None)
    app.state.folder = folder
    may_read = Depends(requires_access_dag("GET"))
    app.include_router(sources.router)
    guards = [may_read, Depends(may_run), Depends(checked_form)]
    for prefix in ("/dags/{dag_id}", "/dags/{dag_id}/groups/{group_id}"):
        for router in (runs.router, bulk.router, rejects.router):
            app.include_router(router, prefix=prefix, dependencies=[may_read])
        app.include_router(changes.router, prefix=prefix, dependencies=guards)
    app.mount("/webhooks", create_webhooks(folder))  # A mounted app gets none of this one's dependencies.
    app.add_exception_handler(SeveralSourcesError, _list_sources)
    app.add_exception_handler(PipelineError, _explain)
    app.add_exception_handler(HTTPException, _refuse)
    return app


def _list_sources(request: Request, error: Exception) -> Response:
    return RedirectResponse(f"{root(request)}/?{urlencode({'dag': error.args[0]})}", 303)


async def _refuse(request: Request, error: Exception) -> Response:
    """A browser gets the login page, or a page that says why not. A program gets the status, and JSON."""
    assert isinstance(error, HTTPException)
    if "text/html" not in request.headers.get("accept", ""):
        return await http_exception_handler(request, error)
    if error.status_code == 401 or error.detail == "Invalid JWT token":
        wanted = request.url.path + f"?{request.url.query}" * bool(request.url.query)
        after = urlencode({"next": wanted if request.method == "GET" else f"{root(request)}/"})
        return RedirectResponse(f"{airflow_root(request)}/api/v2/auth/login?{after}", 303)
    problem = "Your role does not allow that for this DAG." if error.detail == "Forbidden" else error.detail
    return page(request, "problem.html", status=error.status_code, problem=problem)


def _explain(request: Request, error: Exception) -> Response:
    status = 404 if isinstance(error, NotHereError) else 503
    return page(request, "problem.html", status=status, problem=str(error))
