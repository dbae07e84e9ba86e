"""The rows of a table as they were before a run changed or deleted them, kept in a table beside it."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

from etl_pipeline.databases.database import Database, TableDefinition
from etl_pipeline.databases.statements import Sql, sql
from etl_pipeline.ledger import Ledger
from etl_pipeline.model import limits
from etl_pipeline.model.names import side_table


def side_tables(table: str) -> list[str]:
    """The tables in which a strategy may remember what the rows of `table` do not show."""
    return [side_table(table, purpose) for purpose in ("tombstones", "sightings", "deliveries")]


@dataclass(frozen=True)
class UndoLog:
    database: Database
    table: str

    @classmethod
    def all_of(cls, database: Database, table: str) -> list[UndoLog]:
        """The undo log of a source's table, and then those of its side tables."""
        return [cls(database, each) for each in (table, *side_tables(table))]

    @property
    def name(self) -> str:
        return side_table(self.table, "undo")

    def keep(self, condition: Sql, run_id: str, ours: Collection[str]) -> None:
        """Keep the rows, `t`, that meet the condition. Columns that the user has added are not `ours`."""
        database, types = self.database, self._columns(ours)
        stored = database.columns(self.name)
        if any(stored.get(name, kind) != kind for name, kind in types.items()):
            self.drop()  # The table was migrated, and no run can be undone across a migration.
            stored = {}
        if stored:
            database.add_columns(self.name, {name: types[name] for name in types if name not in stored})
        else:
            database.create(self.name, TableDefinition({"_changed_by": "text"} | types))
            database.index(self.name, ["_changed_by"])
        self._copy(condition, run_id, list(types))

    def restore(
        self, run_id: str, key: Sequence[str], ours: Collection[str], restorable: Collection[str]
    ) -> tuple[int, int]:
        """Returns the rows put back, and the rows removed. `key` is the table's primary key, if any.

        A row that is still there gets `ours` back, and one that was deleted all that is `restorable`.
        """
        if not (columns := list(self._columns(ours))):
            return 0, 0
        present = self._columns(restorable)
        logged = self.database.columns(self.name) if self.database.has_table(self.name) else ()
        kept = [name for name in logged if name in present]
        self.database.allow_changes(self.table)
        # A row with a key is updated back, so that whatever points to it stays.
        updated = self._update_back(run_id, columns, kept, key) if kept and key else 0
        removed = self._delete_written(run_id)
        return updated + (self._insert_back(run_id, kept, key) if kept else 0), removed

    def has_kept(self, run_id: str) -> bool:
        return self.database.has_table(self.name) and self._has_kept(run_id)

    def later_changers(self, run_id: str) -> set[str]:
        """The runs that changed rows which this one wrote."""
        return self._changers(run_id) if self.database.has_table(self.name) else set()

    def forget(self, run_id: str) -> None:
        if self.database.has_table(self.name):
            self.database.allow_changes(self.name)
            self._delete_kept(run_id)

    def drop(self) -> None:
        if self.database.has_table(self.name):
            self.database.drop(self.name)

    def _columns(self, ours: Collection[str]) -> dict[str, str]:
        columns = self.database.columns(self.table).items()
        return {name: kind for name, kind in columns if name in ours or self.table.startswith("_")}

    @sql
    def _copy(self, condition: Sql, run_id: str, columns: Sequence[str]) -> None: ...
    @sql
    def _insert_back(self, run_id: str, kept: Sequence[str], key: Sequence[str]) -> int: ...
    @sql
    def _update_back(
        self, run_id: str, columns: Sequence[str], kept: Sequence[str], key: Sequence[str]
    ) -> int: ...
    @sql
    def _delete_written(self, run_id: str) -> int: ...
    @sql
    def _delete_kept(self, run_id: str) -> None: ...
    @sql
    def _has_kept(self, run_id: str) -> bool: ...
    @sql
    def _changers(self, run_id: str) -> set[str]: ...


def expire_undo_data(ledger: Ledger, moment: datetime) -> None:
    """Delete the undo data of runs up to this moment, and of runs before the latest few snapshots."""
    for run_id, table in ledger.undo.expired(moment, limits.KEPT_SNAPSHOTS):
        forget_undo_data(ledger, run_id, table)


def forget_undo_data(ledger: Ledger, run_id: str, table: str) -> None:
    for log in UndoLog.all_of(ledger.database, table):
        log.forget(run_id)
    ledger.rejects.forget_undo(run_id)
    ledger.undo.forget(run_id)
    ledger.lake.settle_displaced(run_id, "gone")
