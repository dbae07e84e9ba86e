"""A source's rejects: the list, and the page of one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, Path, Response

from etl_pipeline.airflow.console.filters import RejectId, Selected, filters_of, query_of
from etl_pipeline.airflow.console.request_context import (
    NotHereError,
    Notice,
    RequestContext,
    RequestContextDep,
)
from etl_pipeline.ledger import Ledger
from etl_pipeline.ledger.search import RejectSearch
from etl_pipeline.model.rejects import STATES, RejectGroup, Selection, StoredReject
from etl_pipeline.operations.quarantine.conflicts import Conflict
from etl_pipeline.operations.quarantine.edits import Changes, editable_columns, editable_text

router = APIRouter()

_PAGE = 50
#: Each filter that has a row of choices, and a group's values for it.
_FACETS: dict[str, Callable[[RejectGroup], Iterable[str]]] = {
    "status": lambda group: [group.status],
    "cause": lambda group: [group.cause],
    "rule": lambda group: set(group.rules),
    "file": lambda group: [group.file],
}


def find_reject(context: RequestContextDep, reject_id: Annotated[int, Path(ge=1, lt=2**63)]) -> StoredReject:
    selection = Selection(source=context.job.source.name, ids=(reject_id,))
    with context.environment.connect() as database:
        for reject in RejectSearch(database, context.environment.pipeline.name).each(selection):
            return reject
    raise NotHereError(f"{context.name} has no reject {reject_id}.")


TheReject = Annotated[StoredReject, Depends(find_reject)]


@router.get("/rejects")
def listing(context: RequestContextDep, selection: Selected, past: RejectId = None) -> Response:
    with context.environment.connect() as database:
        search = RejectSearch(database, context.environment.pipeline.name)
        groups, found = (
            search.groups(selection),
            search.page(selection, _PAGE + 1, past=past, newest_first=True),
        )
    facets = {name: Counter[str]() for name in _FACETS}
    for name, values_of in _FACETS.items():  # Each choice counts what would match if it were chosen.
        for group in selection.narrowed(**{name: None}).among(groups):
            facets[name].update(dict.fromkeys(values_of(group), group.rejects))
    shown = {"rejects": found[:_PAGE], "has_more": len(found) > _PAGE, "is_first": past is None}
    chosen = {"selection": selection, "filters": filters_of(selection), "query": partial(query_of, selection)}
    return context.page("rejects.html", None, states=STATES, facets=facets, **shown, **chosen)


@router.get("/rejects/{reject_id}")
def one(context: RequestContextDep, reject: TheReject, selection: Selected) -> Response:
    return reject_page(context, reject, selection)


def reject_page(
    context: RequestContext,
    reject: StoredReject,
    selection: Selection,
    notice: Notice | None = None,
    *,
    typed: Changes = "",
    note: str = "",
    conflict: Conflict | None = None,
) -> Response:
    """After a refusal, the forms hold what was `typed`, and the `note`."""
    with context.environment.connect() as database:
        names = editable_columns(
            context.job, Ledger(database, context.environment.pipeline.name, context.name)
        )
    cells, text = reject.cells, editable_text(context.job.source, reject)
    edits = typed if isinstance(typed, Mapping) else {}
    return context.page(
        "reject.html",
        notice,
        reject=reject,
        stored={name: cells.get(name, "") for name in names},
        edits=edits,
        text=None if text is None or edits else typed or text,
        note=note,
        conflict=conflict,
        query=query_of(selection),
    )
