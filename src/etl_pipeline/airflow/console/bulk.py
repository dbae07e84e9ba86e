"""The page that asks before an action is done to all the rejects that match."""

from __future__ import annotations

from typing import Literal

from fastapi import APIRouter, Response

from etl_pipeline.airflow.console.filters import Selected, filters_of, query_of
from etl_pipeline.airflow.console.request_context import Notice, RequestContext, RequestContextDep
from etl_pipeline.ledger.search import RejectSearch
from etl_pipeline.model.rejects import Selection

router = APIRouter()

Action = Literal["replay", "dismiss", "reopen"]

#: A replay runs in the API server, so one request takes no more than this.
MOST_REPLAYED = 10_000


@router.get("/rejects/confirm/{action}")
def ask(context: RequestContextDep, action: Action, selection: Selected) -> Response:
    return confirmation(context, action, selection)


def confirmation(
    context: RequestContext,
    action: Action,
    selection: Selection,
    notice: Notice | None = None,
    note: str = "",
) -> Response:
    selection = selection.narrowed(status="dismissed" if action == "reopen" else "quarantined")
    with context.environment.connect() as database:
        search = RejectSearch(database, context.environment.pipeline.name)
        newest, count = search.page(selection, 1, newest_first=True), search.count(selection)
    closed_at = selection.closed_at and selection.closed_at.isoformat()
    return context.page(
        "confirm.html",
        notice,
        action=action,
        count=count,
        most=MOST_REPLAYED if action == "replay" else count,
        note=note,
        filters=filters_of(selection),
        back=query_of(selection),
        # With the newest id, so that what a load stores meanwhile is left out.
        query=query_of(selection, closed_at=closed_at, up_to=newest and newest[0].id),
    )
