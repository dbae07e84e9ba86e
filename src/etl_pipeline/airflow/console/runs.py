"""A DAG's Quality tab: its runs, their reports and their Data Docs."""

from __future__ import annotations

from datetime import date, datetime
from typing import Literal
from urllib.parse import quote

from fastapi import APIRouter, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from etl_pipeline.airflow.console.request_context import (
    HEADERS,
    NotHereError,
    Notice,
    RequestContextDep,
    root,
)
from etl_pipeline.model import limits
from etl_pipeline.model.errors import PipelineError
from etl_pipeline.model.results import PastRun
from etl_pipeline.operations.undo import preview_undo
from etl_pipeline.steps.health import registry
from etl_pipeline.steps.health.calendar import months_up_to

router = APIRouter()

_GONE = f"Only the pages of the last {limits.KEPT_RUNS} runs are kept, and none from before a mask was added."


@router.get("")
def quality(
    context: RequestContextDep, before: datetime | None = None, month: date | None = None
) -> Response:
    environment, source = context.environment, context.environment.pipeline.all_sources.get(context.name)
    archive = environment.archive(context.name)
    shown: dict[str, object] = {kind: archive.by_run(kind) for kind in ("reports", "data_docs")}
    with environment.viewing(context.name) as ledger:
        runs = ledger.history.runs(before=before) if ledger else []
        if ledger and source and source.dated:
            dates = ledger.history.dates_of_runs([each.run_id for each in runs])
            shown |= {"calendar": months_up_to(ledger, month), "dates": {each[0]: each[1:] for each in dates}}
    subject = context.subject
    [status] = registry(environment, [context.name], in_dag=subject.group_id and subject.dag_id)
    return context.page("runs.html", None, source_status=status, runs=runs, **shown)


@router.get("/runs/{run_id}/undo")
def ask_to_undo(context: RequestContextDep, run_id: str) -> Response:
    try:
        run, afterwards = preview_undo(context.environment, run_id, context.job.source.name)
    except PipelineError as error:
        return context.page("undo.html", Notice("FAIL", [str(error)]))
    return context.page("undo.html", run=run, afterwards=afterwards)


@router.get("/runs/{run_id}/{kind}")
def page_of_run(context: RequestContextDep, run_id: str, kind: Literal["report", "data-docs"]) -> Response:
    archive = context.environment.archive(context.name)
    pages = archive.by_run("reports" if kind == "report" else "data_docs")
    if name := pages.get(run_id[:8]):
        return RedirectResponse(f"{context.url}/pages/{quote(name)}")
    with context.environment.viewing(context.name) as ledger:
        # A DAG run that was cleared finds nothing new. Its rows are in the report of an earlier try.
        tries = ledger.history.tries(run_id) if ledger else []
        run = next(iter(ledger.history.runs(1, prefix=run_id)), None) if ledger else None
    for name in filter(None, (pages.get(each[:8]) for each in tries)):
        return RedirectResponse(f"{context.url}/pages/{quote(name)}")
    has_report = run_id[:8] in archive.by_run("reports")
    return context.page(
        "problem.html",
        status=404,
        problem=_why_no_page(run, kind, has_report),
        run=run,
        has_report=has_report,
    )


def _why_no_page(run: PastRun | None, kind: str, has_report: bool) -> str:
    if not run or run.status == "RUNNING":
        return "This run has no pages yet, or never reached the ledger."
    if run.status == "SKIPPED":
        return "This run found nothing new, so it has no pages."
    if run.error and not run.tally.rules:
        stage = "any rule ran, so it has no Data Docs" if kind == "data-docs" else "it could write a report"
        return f"This run failed before {stage}:\n{run.error}"
    return "No rule ran in this run, so it has no Data Docs." if has_report else _GONE


@router.get("/pages/{name:path}")
def stored_page(context: RequestContextDep, name: str) -> Response:
    # The stored index lists every source, including those that this user may not see.
    if name == "data_docs/index.html":
        return RedirectResponse(f"{root(context.request)}/")
    archive = context.environment.archive(context.name)
    content = archive.has_page(name) and archive.store.get(name)
    if not content:
        raise NotHereError(f"There is no such page. {_GONE}")
    return HTMLResponse(content, headers=HEADERS)
