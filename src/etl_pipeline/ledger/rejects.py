"""Changing stored rejects. Every change goes through `changing`, which keeps their counts and undo data."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime

import polars as pl

from etl_pipeline.databases.statements import Sql, sql
from etl_pipeline.ledger.records import SourceRecords
from etl_pipeline.ledger.search import RejectSearch
from etl_pipeline.model.batches import Fix
from etl_pipeline.model.rejects import Event, Selection, State
from etl_pipeline.model.types import INTEGER, TEXT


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
class RejectStore(SourceRecords):
    """Use it under the source's lock, in a transaction. The methods return how many rejects they changed."""

    #: The run that makes the changes, if it may be undone.
    undoable_run: str | None = None

    @property
    def search(self) -> RejectSearch:
        return RejectSearch(self.database, self.pipeline)

    @contextmanager
    def changing(self, ids: Sql) -> Iterator[int]:
        """Inside, the table `_chosen` has the ids that the query gives, and those rejects may be changed."""
        self.database.create_as("_chosen", ids)
        if chosen := self.database.count("_chosen"):
            self.database.analyze("_chosen", ["id"])
            self._count_chosen(sign=-1)
            self._group_chosen(sign=-1)
            if self.undoable_run:
                self._keep_chosen()
        yield chosen
        if chosen:
            self._count_chosen(sign=1)
            self._group_chosen(sign=1)
            self._drop_empty_groups()
        self.database.drop("_chosen")

    def close(self, ids: Sql, status: State, entry: str, *, drops_edits: bool = False) -> int:
        """A resolved reject that is still marked as edited is a fix, and applies whenever its row is read."""
        with self.changing(ids) as chosen:
            return chosen and self._close_chosen(status, entry, drops_edits)

    def reopen(self, ids: Sql, entry: str) -> int:
        """Reopen these dismissed rejects, unless a later delivery has replaced their file or table."""
        with self.changing(self._not_replaced(ids)) as chosen:
            return chosen and self._reopen_chosen(entry)

    def delete(self, ids: Sql) -> int:
        with self.changing(ids) as chosen:
            return chosen and self._delete_chosen()

    def ids(self, selection: Selection) -> Sql:
        return self._where(self.search.selected(selection.narrowed(source=self.source)))

    def edit(self, edits: Sequence[Edit]) -> None:
        rows = pl.DataFrame(list(map(vars, edits)), schema_overrides={"sealed": pl.String})
        self.database.create_from("_edits", rows, dict.fromkeys(rows.columns, TEXT) | {"id": INTEGER})
        with self.changing(self._edited_ids()):
            self._edit_chosen()
        self.database.drop("_edits")

    def restore(self, run_id: str, by: str) -> int:
        """Give each reject that this run changed the state that it had."""
        with self.changing(self._ids_changed_by(run_id)) as chosen:
            return chosen and self._restore_chosen(run_id, event("undo", by=by, run_id=run_id))

    @sql
    def expired_ids(self, closed_before: datetime, keeps: Sequence[State], *, keeps_fixes: bool) -> Sql: ...
    @sql
    def fixes(self, deliveries: Sequence[datetime]) -> list[Fix]:
        """The fixes in force: all, or those of the files delivered at these times.

        Those of the newest batch come first, in the order of its rows.
        """

    @sql
    def fix_ids(self) -> Sql: ...
    @sql
    def later_changers(self, run_id: str) -> set[str]:
        """The runs that changed a reject after this one did."""

    @sql
    def forget_undo(self, run_id: str) -> None: ...
    @sql
    def last_closed(self) -> datetime | None: ...
    @sql
    def _where(self, condition: Sql) -> Sql: ...
    @sql
    def _edited_ids(self) -> Sql: ...
    @sql
    def _ids_changed_by(self, run_id: str) -> Sql: ...
    @sql
    def _count_chosen(self, sign: int) -> None: ...
    @sql
    def _group_chosen(self, sign: int) -> None: ...
    @sql
    def _drop_empty_groups(self) -> None: ...
    @sql
    def _not_replaced(self, ids: Sql) -> Sql: ...
    @sql
    def _reopen_chosen(self, entry: str) -> int: ...
    @sql
    def _keep_chosen(self) -> None: ...
    @sql
    def _close_chosen(self, status: State, entry: str, drops_edits: bool) -> int: ...
    @sql
    def _delete_chosen(self) -> int: ...
    @sql
    def _edit_chosen(self) -> None: ...
    @sql
    def _restore_chosen(self, run_id: str, entry: str) -> int: ...
