"""A DAG's Quality tab: its runs, their reports and their Data Docs."""

from __future__ import annotations

from datetime import datetime
from typing import Literal
from urllib.parse import quote

from fastapi import APIRouter, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from etl_pipeline.airflow.console.request_context import HEADERS, NotHereError, RequestContextDep, root
from etl_pipeline.model import limits
from etl_pipeline.report.archive import Archive
from etl_pipeline.steps.health import recent_runs, registry, tries_of_run

router = APIRouter()

_GONE = (
    "There is no such page. A run that found nothing new has none, one that is under way has none yet, "
    f"and only the last {limits.KEPT_RUNS} are kept."
)


@router.get("")
def quality(context: RequestContextDep, before: datetime | None = None) -> Response:
    environment, source = context.environment, context.environment.pipeline.sources.get(context.name)
    store = environment.pages()
    archive = Archive(store, environment.pipeline.name, context.name)
    pages = {"reports": archive.by_run("reports"), "data_docs": archive.by_run("data_docs")}
    status = registry(environment, [source])[0] if source else None
    return context.page(
        "runs.html", source_status=status, runs=recent_runs(environment, context.name, before), **pages
    )


@router.get("/runs/{run_id}/{kind}")
def page_of_run(context: RequestContextDep, run_id: str, kind: Literal["report", "data-docs"]) -> Response:
    store = context.environment.pages()
    pages = Archive(store, context.environment.pipeline.name, context.name).by_run(
        "reports" if kind == "report" else "data_docs"
    )
    # A DAG run that was cleared finds nothing new. Its rows are in the report of an earlier try.
    tries = [run_id] if run_id[:8] in pages else tries_of_run(context.environment, context.name, run_id)
    if not (found := [pages[each[:8]] for each in tries if each[:8] in pages]):
        raise NotHereError(_GONE)
    return RedirectResponse(f"{context.url}/pages/{quote(found[0])}")


@router.get("/pages/{name:path}")
def stored_page(context: RequestContextDep, name: str) -> Response:
    # The stored index lists every source, including those that this user may not see.
    if name == "data_docs/index.html":
        return RedirectResponse(f"{root(context.request)}/")
    store = context.environment.pages()
    content = Archive(store, context.environment.pipeline.name, context.name).has_page(name) and store.get(
        name
    )
    if not content:
        raise NotHereError(_GONE)
    return HTMLResponse(content, headers=HEADERS)
