"""A DAG's Quality tab: its runs, their reports and their Data Docs."""

from __future__ import annotations

from datetime import datetime
from typing import Literal
from urllib.parse import quote

from fastapi import APIRouter, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from etl_pipeline.airflow.console.request_context import HEADERS, NotHereError, Visiting, root
from etl_pipeline.model import limits
from etl_pipeline.report.archive import Archive
from etl_pipeline.steps.health import recent_runs, registry

router = APIRouter()

_GONE = (
    "There is no such page. A run that found nothing new has none, one that is under way has none yet, "
    f"and only the last {limits.KEPT_RUNS} are kept."
)


@router.get("")
def quality(visit: Visiting, before: datetime | None = None) -> Response:
    environment, source = visit.environment, visit.environment.pipeline.sources.get(visit.name)
    store = environment.pages()
    archive = Archive(store, environment.pipeline.name, visit.name)
    pages = {"reports": archive.by_run("reports"), "data_docs": archive.by_run("data_docs")}
    status = registry(environment, [source])[0] if source else None
    return visit.page(
        "runs.html", standing=status, runs=recent_runs(environment, visit.name, before), **pages
    )


@router.get("/runs/{run_id}/{kind}")
def page_of_run(visit: Visiting, run_id: str, kind: Literal["report", "data-docs"]) -> Response:
    store = visit.environment.pages()
    pages = Archive(store, visit.environment.pipeline.name, visit.name).by_run(
        "reports" if kind == "report" else "data_docs"
    )
    if run_id[:8] not in pages:
        raise NotHereError(_GONE)
    return RedirectResponse(f"{visit.url}/pages/{quote(pages[run_id[:8]])}")


@router.get("/pages/{name:path}")
def stored_page(visit: Visiting, name: str) -> Response:
    if name == "data_docs/index.html":  # That one lists every source, whoever may see it.
        return RedirectResponse(f"{root(visit.request)}/")
    store = visit.environment.pages()
    content = Archive(store, visit.environment.pipeline.name, visit.name).holds(name) and store.get(name)
    if not content:
        raise NotHereError(_GONE)
    return HTMLResponse(content, headers=HEADERS)
