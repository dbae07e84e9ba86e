"""The filters on a source's rejects, as the query of a console address."""

from __future__ import annotations

from datetime import datetime
from typing import Annotated
from urllib.parse import urlencode

from fastapi import Depends, Query

from etl_pipeline.airflow.console.request_context import RequestContextDep
from etl_pipeline.model.rejects import Selection, State

_Text = Annotated[str, Query(pattern=r"^[^\x00]*$")]
RejectId = Annotated[int | None, Query(ge=1, lt=2**63)]


def _selection(
    context: RequestContextDep,
    status: State = "quarantined",
    cause: _Text = "",
    rule: _Text = "",
    file: _Text = "",
    run: _Text = "",
    text: _Text = "",
    closed_at: datetime | None = None,
    up_to: RejectId = None,
) -> Selection:
    given = {"cause": cause, "rule": rule, "file": file.strip(), "run_id": run, "text": text.strip()}
    selection = Selection(source=context.job.source.name, status=status, closed_at=closed_at, up_to=up_to)
    return selection.narrowed(**{name: value or None for name, value in given.items()})


Selected = Annotated[Selection, Depends(_selection)]


def filters_of(selection: Selection) -> dict[str, str]:
    """The filters that a person chose, by their names in a query."""
    chosen = selection.model_dump(mode="json", include={"status", "cause", "rule", "file", "text"})
    return {name: value for name, value in (chosen | {"run": selection.run_id}).items() if value}


def query_of(selection: Selection, **changes: object) -> str:
    return "?" + urlencode(
        {name: value for name, value in (filters_of(selection) | changes).items() if value}
    )
