"""What a batch does to its table, and the one place where that is applied."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from etl_pipeline.databases.database import Database
from etl_pipeline.databases.statements import Sql, sql
from etl_pipeline.model.errors import BatchError
from etl_pipeline.model.results import Counts
from etl_pipeline.model.rows import EXTRACTED_AT, FILE
from etl_pipeline.write.plan import WritePlan
from etl_pipeline.write.touched import TouchedKeys
from etl_pipeline.write.undo_log import UndoLog, side_tables


@dataclass(frozen=True)
class Write:
    action: Literal["insert", "update", "delete"]
    #: The source's table, or one of its side tables.
    table: str
    #: A query with the `columns` to write, and with the `match` columns that name the stored rows to change.
    #: A delete with no query takes every row.
    rows: Sql | None = None
    columns: Sequence[str] = ()
    match: Sequence[str] = ()
    #: Whether each row that it writes is one of the batch's inserted or updated rows.
    is_counted: bool = False
    #: Whether it only notes that rows were seen again, which no destination is told.
    is_only_lineage: bool = False


@dataclass(frozen=True)
class ChangeSet:
    """Its queries read temporary tables, which last until the batch is committed."""

    #: The outcome of each good row.
    counts: Counts
    writes: Sequence[Write] = ()
    #: The file and line of each row that changes the table, and `_is_final`: false if a newer version of its
    #: key follows it. None where that is every good row, and each is final.
    changed_rows: Sql | None = None
    #: The keys that it changes whose final state is not in `changed_rows`, such as the keys that a snapshot
    #: lacks.
    other_keys: Sql | None = None
    #: How many live keys it deletes in all, and how many keys it deletes for being absent from a snapshot.
    ended: int = 0
    absent: int = 0
    #: The runs that wrote the stored rows with which it was compared.
    runs_met: set[str] = field(default_factory=set)
    warnings: Sequence[str] = ()


@dataclass(frozen=True)
class Writer:
    """Nothing else changes a source's stored rows, so no change can miss the undo log."""

    database: Database
    plan: WritePlan
    touched: TouchedKeys | None = None

    def apply(self, write: Write) -> int:
        """Returns how many rows the database says that it wrote."""
        if write.action != "insert":
            self.database.allow_changes(write.table)
        if self.touched and write.table == self.plan.table and not write.is_only_lineage:
            if write.action == "insert" and write.rows:
                self.touched.add_coming(write.rows)
            else:
                self.touched.add_stored(self._touched(write))
        if write.action != "insert" and self.plan.is_undoable:
            log = UndoLog(self.database, write.table)
            log.keep(self._touched(write), self.plan.run_id, self.plan.schema.after.restorable)
        statement = {"insert": self._insert, "update": self._update, "delete": self._delete}[write.action]
        if not self.plan.schema.is_adopted:
            return statement(write)
        with self.database.users_search_path():  # For the table's triggers.
            written = statement(write)
        if write.is_counted and self.plan.key and self.plan.order.own and self._has_other_versions(write):
            raise BatchError(
                f"a trigger on {write.table} has changed {self.plan.order.own} in the rows that were "
                "written, so later versions of those rows would look older than the stored ones. Disable "
                "that trigger, or load the source's version into another column."
            )
        return written

    def withdraw(self) -> int:
        """Delete the rows that the batch replaces, before its own are classified. Returns how many."""
        plan = self.plan
        for table in () if plan.meets_rows else filter(self.database.has_table, side_tables(plan.table)):
            if plan.schema.is_new_table or plan.schema.rewrites:
                self.database.drop(table)
            else:
                self.apply(Write("delete", table))
        return self.apply(write) if (write := self.withdrawal) else 0

    @property
    def withdrawal(self) -> Write | None:
        if self.plan.schema.is_new_table:
            return None
        if self.plan.replaces_files:
            return Write("delete", self.plan.table, self._replaced_files(), match=[EXTRACTED_AT, FILE])
        return Write("delete", self.plan.table) if self.plan.replaces_table else None

    @sql
    def touches_rows(self, write: Write) -> bool: ...
    @sql
    def _has_other_versions(self, write: Write) -> bool: ...
    @sql
    def _touched(self, write: Write) -> Sql: ...
    @sql
    def _replaced_files(self) -> Sql: ...
    @sql
    def _insert(self, write: Write) -> int: ...
    @sql
    def _update(self, write: Write) -> int: ...
    @sql
    def _delete(self, write: Write) -> int: ...
