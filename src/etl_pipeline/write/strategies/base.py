"""What every mode's strategy is, and the steps that several of them take."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from etl_pipeline.config import Source
from etl_pipeline.databases.database import Database
from etl_pipeline.databases.statements import Sql, sql
from etl_pipeline.model.batches import Column
from etl_pipeline.model.errors import BatchError
from etl_pipeline.model.results import Counts
from etl_pipeline.model.rows import IS_DELETE, RAW, SOURCE_DATE
from etl_pipeline.model.text import counted
from etl_pipeline.model.types import BOOLEAN, TEXT, TIMESTAMP
from etl_pipeline.write.changes import ChangeSet, Write
from etl_pipeline.write.plan import WritePlan
from etl_pipeline.write.stage import Stage

#: For a child's batch: the keys of the parents whose children it has, all of them.
PARENTS = "_parents"


class Strategy(ABC):
    """Classifies one batch. It changes no row of the table, and lists its temporary tables in `scratch`."""

    #: Each delivery takes the place of every stored row.
    replaces_table: ClassVar[bool] = False
    #: A stored row is never changed, so one that is read again is known only by its hash.
    only_adds_rows: ClassVar[bool] = False
    #: The first copy of a key stays, and the later ones become rejects.
    rejects_repeats: ClassVar[bool] = False
    #: A row with a new key is only inserted, and one that equals the stored row changes nothing.
    compares_by_key: ClassVar[bool] = False
    #: The older copies of a key load too.
    keeps_versions: ClassVar[bool] = False

    def __init__(self, database: Database, plan: WritePlan) -> None:
        self.database, self.plan = database, plan
        extra = {RAW: TEXT} if self.rejects_repeats else {}
        extra |= {IS_DELETE: BOOLEAN} if plan.source.has_delete_rows else {}
        self.stage = Stage(database, plan, extra, may_be_table=not self.keeps_versions)
        self.scratch = [] if self.stage.is_table else [self.stage.name]

    @classmethod
    def own_columns(cls, source: Source) -> list[Column]:
        """The columns that the table needs beside its data and its lineage."""
        return [Column(name=SOURCE_DATE, type=TIMESTAMP)] if source.dated else []

    @classmethod
    def withdraws_files(cls, source: Source) -> bool:
        """Whether the rows of a file may have to make way for its changed content."""
        return False

    @property
    def may_note_sightings(self) -> bool:
        return self.plan.records_sightings or self.may_have_ties

    @property
    def may_have_ties(self) -> bool:
        """Whether a staged row may yet meet a copy that only the time of delivery sets apart from it."""
        return self.stage.may_have_repeats or self.stage.has_future_rows

    @abstractmethod
    def classify(self) -> ChangeSet: ...

    def create_indexes(self) -> None:
        """Create the indexes that `classify` needs in later batches."""

    def _materialize(self, table: str, query: Sql, joined_on: Sequence[str] = ()) -> None:
        """Keep a query's result in a temporary table, so that the writes cannot change it."""
        self.database.create_as(table, query)
        self.scratch.append(table)
        if joined_on:
            self.database.analyze(table, joined_on)

    def _insert_the_rest(self, set_aside: Counts, runs_met: set[str]) -> ChangeSet:
        stage = self.stage
        write = Write("insert", self.plan.table, self._staged(), list(self.plan.types), is_counted=True)
        return ChangeSet(
            counts=set_aside + Counts(inserted=stage.rows),
            writes=[] if stage.is_table else [write],
            changed_rows=self._changed_rows(()) if set_aside.accounted_for or self.rejects_repeats else None,
            runs_met=runs_met,
        )

    def _keep_newest(self, among: Sequence[str]) -> Counts:
        """Of the staged rows that are equal in these columns, set aside all but the newest."""
        has_repeats = self.stage.may_have_repeats
        return Counts(superseded=self.stage.set_aside(self._older_copies(among)) if has_repeats else 0)

    def _find_absent(self, stored_keys: Sql) -> tuple[bool, list[str]]:
        """Fill `_absent` with the keys that a snapshot lacks, if that can be known. Also returns warnings."""
        if self.plan.source.parent:
            return self._find_removed_children()
        if not self.plan.deletes_absent:
            return False, []
        if not self.plan.ignores_gates and (unknown := self._count_keyless_rejects()):
            return False, [
                f"{self.plan.batch.label}: nothing was deleted, since {unknown:,} rejected rows have no key "
                "that can be read, and may be the missing ones. --ignore-gates deletes in spite of such rows."
            ]
        self._materialize("_absent", self._absent_keys(stored_keys), self.plan.key)
        return True, []

    def _find_removed_children(self) -> tuple[bool, list[str]]:
        """Fill `_absent` with the children that the parents in PARENTS have lost, or whose parent is gone."""
        if not self.plan.is_delivery:
            return False, []
        self._materialize("_absent", self._removed_children(PARENTS), self.plan.key)
        return True, []

    def _refuse_missing_columns(self, outcome: str) -> None:
        """Raises `BatchError` if a file lacks a column that has values in the rows it would update.

        An update replaces the whole row, so those values would become null.
        """
        plan = self.plan
        for delivery in plan.batch.deliveries:
            absent = plan.absent_columns(delivery)
            stored = [name for name in absent if name in plan.types and not plan.dropped_columns]
            # With `table: null`, it is not known whether the rows have a value there.
            unknown = [name for name in absent if name not in plan.types and plan.has_destinations]
            erased = self._count_erased(outcome, stored, delivery.file) if stored else 0
            if erased or unknown:
                is_query = plan.source.type == "sql"
                way = "Select the column in query, as null" if is_query else "Send the column, empty"
                advice = "Run" if plan.source.member else f"{way} if need be, or run"
                where = counted(erased, "stored row") if erased else "the destinations"
                raise BatchError(
                    f"it has no column for {', '.join(stored if erased else unknown)}, and its updates "
                    f"would erase that in {where}. {advice} a full refresh."
                )

    @sql
    def count_live(self) -> int: ...
    @sql
    def current_rows(self) -> Sql:
        """Once the writes are applied: the staged rows that the table has, as `Stage.lines` takes them."""

    @sql
    def _removed_children(self, parents: str) -> Sql: ...
    @sql
    def _staged(self, outcomes: Sequence[str] = ()) -> Sql:
        """All the staged rows, or those to which the table `_outcomes` gives one of these."""

    @sql
    def _changed_rows(self, outcomes: Sequence[str]) -> Sql: ...
    @sql
    def _older_copies(self, among: Sequence[str]) -> Sql: ...
    @sql
    def _later_copies(self, among: Sequence[str]) -> Sql: ...
    @sql
    def _stored_copies(self, among: Sequence[str]) -> Sql: ...
    @sql
    def _runs_met(self, among: Sequence[str]) -> set[str]: ...
    @sql
    def _absent_keys(self, stored_keys: Sql) -> Sql: ...
    @sql
    def _count_keyless_rejects(self) -> int: ...
    @sql
    def _count_erased(self, outcome: str, absent: Sequence[str], file: str) -> int: ...
