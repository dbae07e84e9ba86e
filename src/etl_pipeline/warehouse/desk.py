"""Changing stored rejects. Every change comes through here, which keeps their counts right."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import polars as pl

from etl_pipeline.model.rejects import Event, Selection
from etl_pipeline.model.rows import dtype
from etl_pipeline.model.types import TEXT, ColumnType
from etl_pipeline.warehouse.database import Shape
from etl_pipeline.warehouse.ledger import Ledger
from etl_pipeline.warehouse.search import Search

_CHOSEN, _EDITS = "_chosen", "_edits"


@dataclass(frozen=True)
class Edit:
    id: int
    fields: str
    sealed: str | None
    event: str


def event(action: str, **details: str | None) -> str:
    """An entry for a reject's history, as JSON that PostgreSQL can store."""
    storable = {name: text and text.replace("\0", "\u2400") for name, text in details.items()}
    entry = Event.model_validate({"at": datetime.now(UTC), "action": action, **storable})
    return entry.model_dump_json(exclude_none=True)


@dataclass(frozen=True)
class Desk:
    """Use it under the source's lock, in a transaction. The methods return how many rejects they changed."""

    ledger: Ledger
    #: The run that makes the changes, if it may be undone.
    run_id: str | None = None

    @contextmanager
    def changing(self, choice: str, **shape: Any) -> Iterator[int]:
        """Inside, `_chosen` has the ids that this statement gives, and those rejects may be changed."""
        self.run(choice, **shape)
        [(chosen,)] = self.ledger.database.query("table.count", table=_CHOSEN)
        if chosen:
            self.ledger.database.analyze(_CHOSEN, ["id"])
            self.run("rejects.count_chosen", sign=-1)
            if self.run_id:
                self.run("rejects.remember", run_id=self.run_id)
        yield chosen
        if chosen:
            self.run("rejects.count_chosen", sign=1)
        self.run("table.drop", table=_CHOSEN)

    def change(self, choice: str, statement: str, **shape: Any) -> int:
        with self.changing(choice, **shape) as chosen:
            return chosen and self.run(statement, **shape)

    def run(self, statement: str, **shape: Any) -> int:
        return self.ledger.database.execute(
            statement, **self.ledger.owner | {"now": datetime.now(UTC)} | shape
        )

    def dismiss(self, selection: Selection, by: str, note: str | None) -> int:
        closing = {"status": "dismissed", "event": event("dismiss", by=by, note=note)}
        return self.change(
            "rejects.choose_selected",
            "rejects.close",
            **self._shape(selection, status="quarantined"),
            **closing,
        )

    def edit(self, edits: Sequence[Edit]) -> None:
        database = self.ledger.database
        types = {"id": ColumnType("integer")} | dict.fromkeys(("fields", "sealed", "event"), TEXT)
        database.create(_EDITS, Shape(database.sql_types(types)), temporary=True)
        rows = pl.DataFrame(list(map(vars, edits)), {name: dtype(kind) for name, kind in types.items()})
        database.copy(_EDITS, database.encode(rows, types))
        self.change("rejects.choose_edited", "rejects.edit", edits=_EDITS)
        self.run("table.drop", table=_EDITS)

    def drop_closed(self, before: datetime, *, rereads: bool) -> int:
        return self.change("rejects.choose_expired", "rejects.delete", moment=before, rereads=rereads)

    def drop_of_run(self, run_id: str) -> int:
        return self.change(
            "rejects.choose_selected", "rejects.delete", **self._shape(Selection(run_id=run_id))
        )

    def put_back(self, run_id: str, by: str) -> int:
        """Give each reject that this run changed the state that it had."""
        entry = event("undo", by=by, run_id=run_id)
        return self.change("rejects.choose_remembered", "rejects.restore", run_id=run_id, event=entry)

    def _shape(self, selection: Selection, **conditions: object) -> dict[str, Any]:
        search = Search(self.ledger.database, self.ledger.pipeline)
        return search.shape(selection.narrowed(source=self.ledger.source, **conditions))
