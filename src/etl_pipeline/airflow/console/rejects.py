"""A source's rejects: the list, and the page of one."""

from __future__ import annotations

from typing import Annotated

from fastapi import APIRouter, Depends, Path, Query, Response

from etl_pipeline.airflow.console.request_context import NotHereError, RequestContextDep
from etl_pipeline.ledger import Ledger
from etl_pipeline.ledger.search import RejectSearch
from etl_pipeline.model.rejects import STATES, Selection, State, StoredReject
from etl_pipeline.operations.quarantine import starting_values

router = APIRouter()

_PAGE = 50
_Text = Annotated[str, Query(pattern=r"^[^\x00]*$")]
_Id = Annotated[int | None, Query(ge=1, lt=2**63)]


def _selection(
    context: RequestContextDep,
    status: State = "quarantined",
    cause: _Text = "",
    run: _Text = "",
    text: _Text = "",
    up_to: _Id = None,
) -> Selection:
    given = {"cause": cause or None, "run_id": run or None, "text": text or None}
    return Selection(source=context.job.source.name, status=status, up_to=up_to).narrowed(**given)


def _reject(context: RequestContextDep, reject_id: Annotated[int, Path(ge=1, lt=2**63)]) -> StoredReject:
    selection = Selection(source=context.job.source.name, ids=(reject_id,))
    with context.environment.connect() as database:
        for reject in RejectSearch(database, context.environment.pipeline.name).each(selection):
            return reject
    raise NotHereError(f"{context.name} has no reject {reject_id}.")


Selected = Annotated[Selection, Depends(_selection)]
TheReject = Annotated[StoredReject, Depends(_reject)]


@router.get("/rejects")
def listing(context: RequestContextDep, selection: Selected, past: _Id = None) -> Response:
    with context.environment.connect() as database:
        search = RejectSearch(database, context.environment.pipeline.name)
        causes = search.causes(Selection(source=selection.source))
        found = search.page(selection, _PAGE + 1, past=past, newest_first=True)
    totals = {state: sum(each.rejects for each in causes if each.status == state) for state in STATES}
    shown = {"rejects": found[:_PAGE], "has_more": len(found) > _PAGE, "is_first": past is None}
    return context.page("rejects.html", selection=selection, causes=causes, totals=totals, **shown)


@router.get("/rejects/{reject_id}")
def one(context: RequestContextDep, reject: TheReject) -> Response:
    with context.environment.connect() as database:
        values = starting_values(
            context.job, Ledger(database, context.environment.pipeline.name, context.name), reject
        )
    return context.page("reject.html", reject=reject, values=values)
