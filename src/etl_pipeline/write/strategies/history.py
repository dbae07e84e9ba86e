"""`history`: every version of a key, with the interval in which it held, whatever the order of arrival.

A key's events are its stored versions, what the `SightingLog` remembers, and the batch's rows. For each key
that the batch may change they are sorted into a timeline, in which equal rows that follow one another are one
version. The table is then brought in line with that.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from etl_pipeline.config import Source
from etl_pipeline.databases.database import TableDefinition
from etl_pipeline.databases.statements import Sql, sql
from etl_pipeline.model.batches import Column
from etl_pipeline.model.errors import BatchError
from etl_pipeline.model.names import side_table
from etl_pipeline.model.results import Counts
from etl_pipeline.model.rows import (
    EXTRACTED_AT,
    FILE,
    IS_CURRENT,
    ROW_HASH,
    RUN_ID,
    SOURCE_DATE,
    VALID_FROM,
    VALID_TO,
)
from etl_pipeline.model.types import BOOLEAN, INTEGER, TEXT, TIMESTAMP
from etl_pipeline.write.changes import ChangeSet, Write
from etl_pipeline.write.order import VersionOrder
from etl_pipeline.write.strategies.base import Strategy
from etl_pipeline.write.strategies.sightings import SightingLog
from etl_pipeline.write.undo_log import UndoLog

_INTERVAL = {VALID_FROM: TIMESTAMP, VALID_TO: TIMESTAMP, IS_CURRENT: BOOLEAN}
_DELIVERY = dict.fromkeys([SOURCE_DATE, EXTRACTED_AT, "_last_extracted_at"], TIMESTAMP)
_DELIVERY |= {"_number": INTEGER, FILE: TEXT, "_fingerprint": TEXT, "_is_complete": BOOLEAN, RUN_ID: TEXT}


class History(Strategy):
    keeps_versions = True

    @classmethod
    def own_columns(cls, source: Source) -> list[Column]:
        return super().own_columns(source) + [
            Column(name=name, type=kind) for name, kind in _INTERVAL.items()
        ]

    @property
    def log(self) -> SightingLog:
        return SightingLog(self.database, self.plan.table)

    @property
    def timeline_order(self) -> VersionOrder:
        """Snapshots follow one another by their own times, since an absent key has no `order_by`."""
        order = self.plan.order
        return replace(order, own=None, within_file=order.own) if self.plan.source.is_snapshot else order

    @property
    def event_columns(self) -> list[str]:
        return list(dict.fromkeys([*self.plan.key, *self.timeline_order.terms, FILE, ROW_HASH, VALID_FROM]))

    @cached_property
    def number(self) -> int | None:
        """The batch's number among the deliveries. Only one that is all of one date gets one."""
        dates = {each.dated for each in self.plan.batch.deliveries}
        return self.log.next_number() if self.plan.is_delivery and len(dates) == 1 and all(dates) else None

    def classify(self) -> ChangeSet:
        plan, stage, source = self.plan, self.stage, self.plan.source
        self._create_log()
        for table in (plan.table, self.log.sightings):  # A dry run may copy them, which moves their rows.
            self.database.allow_changes(table)
        self.database.analyze(stage.name, plan.key)
        # Copies that nothing but their lines tell apart held for no time at all.
        instant = [] if source.is_snapshot else list(plan.order.terms)[:-1]
        counts = self._keep_newest(list(dict.fromkeys([*plan.key, *instant])))
        is_complete, warnings = self._find_absent(self._keys_in_force())
        has_stale_rows = plan.loses_ties or (source.is_snapshot and bool(plan.order.own))
        writes = [Write("insert", self.log.deliveries, self._delivery(is_complete), list(_DELIVERY))] * bool(
            self.number
        )
        if plan.deletes_absent and self.number:
            self._materialize("_unread", self._unread_keys(has_stale_rows))
            writes.append(Write("insert", self.log.sightings, self._unread(), [*self.event_columns, "_kind"]))
        if has_stale_rows:
            counts += Counts(superseded=stage.set_aside(self._stale_rows()))
            if plan.retries and source.is_snapshot:
                self._move_to_end_of_snapshot()
        if not (plan.meets_rows or source.has_delete_rows or stage.may_have_repeats):
            first = self._insert_the_rest(counts, set())
            return ChangeSet(first.counts, [*first.writes, *writes], first.changed_rows, warnings=warnings)

        self._materialize("_keys", self._changing_keys(is_complete), plan.key)
        self._materialize("_events", self._events(is_complete), plan.key)
        if source.is_snapshot and source.dated:
            self._add_implied_absences()
        self._materialize("_timeline", self._timeline(), [*plan.key, "_origin", "_outcome"])
        self._materialize("_reopened", self._reopened_versions())
        self._materialize("_outcomes", self._outcomes(), ["_outcome"])
        found = Counter(dict(self._count_outcomes()))
        if found["updated"]:
            self._refuse_missing_columns("updated")
        ended, absent = self._count_ended()
        return ChangeSet(
            counts=counts + Counts(**found),
            writes=[*self._writes(), *writes],
            changed_rows=self._changed_events(),
            other_keys=self._other_keys(),
            ended=ended,
            absent=absent,
            runs_met=self._runs_met(plan.key) | self._runs_in_timeline(),
            warnings=warnings,
        )

    def create_indexes(self) -> None:
        self.database.index(self.plan.table, self.plan.key, only=IS_CURRENT)
        self.database.index(self.plan.table, self.plan.key)

    def _writes(self) -> Iterator[Write]:
        """A key has one current row at any moment, so the old one goes or is closed first."""
        table, sightings, columns = self.plan.table, self.log.sightings, list(self.plan.types)
        place, event = [*self.plan.key, self.database.row_id], [*self.event_columns, "_kind"]
        yield Write("delete", table, self._stored_versions(are_kept=False), match=place)
        yield Write("update", table, self._stored_versions(are_kept=True), list(_INTERVAL), place)
        yield Write("insert", table, self._new_versions(), columns, is_counted=True)
        yield Write("insert", table, self._reopened(), columns)
        yield Write("insert", sightings, self._events_to_remember(), event)
        if self.may_note_sightings:
            if self.number:
                yield Write("update", sightings, self._continued_sightings(), ["_last"], [*place, ROW_HASH])
            yield Write("insert", sightings, self._new_sightings(), [*event, "_first", "_last"])

    def _create_log(self) -> None:
        """For a table that has loaded without one, the log starts with what its rows and tombstones show."""
        database, log, plan = self.database, self.log, self.plan
        types = {name: plan.staged_type(database, name) for name in self.event_columns}
        types |= database.sql_types({"_kind": TEXT, "_first": INTEGER, "_last": INTEGER, RUN_ID: TEXT})
        if list(database.columns(log.sightings)) not in ([], list(types)):
            self._forget_log()
        is_late_start = plan.meets_rows and not database.has_table(log.sightings)
        database.ensure(log.sightings, TableDefinition(types))
        database.index(log.sightings, [*plan.key, ROW_HASH])
        if plan.order.is_dated and not database.has_table(log.deliveries):
            database.create(log.deliveries, TableDefinition(database.sql_types(_DELIVERY)))
            if plan.meets_rows:
                log.note_unlogged_snapshots()
        if is_late_start:
            tombstones = side_table(plan.table, "tombstones")
            has_versions = {*plan.key, *self.timeline_order.terms} <= database.columns(tombstones).keys()
            self._start_log(tombstones if has_versions else None)

    def _forget_log(self) -> None:
        """Drop the sightings, because the settings now order the versions by other columns than they have."""
        if self.timeline_order.own and self._is_out_of_order():
            raise BatchError(
                f"sorted by {self.timeline_order.own}, the versions in {self.plan.table} would be in "
                "another order than the one in which they are stored. Change order_by or the cursor back, "
                "or set table to a new name and run a full refresh."
            )
        for table in filter(self.database.has_table, (self.log.sightings, self.log.deliveries)):
            self.database.drop(table)
            UndoLog(self.database, table).drop()

    @sql
    def _is_out_of_order(self) -> bool: ...
    @sql
    def _start_log(self, tombstones: str | None) -> None: ...
    @sql
    def _delivery(self, is_complete: bool) -> Sql: ...
    @sql
    def _keys_in_force(self) -> Sql: ...
    @sql
    def _stale_rows(self) -> Sql: ...
    @sql
    def _move_to_end_of_snapshot(self) -> None:
        """A replayed row that is not stale is newer than the copies in all of its snapshot's files."""

    @sql
    def _unread_keys(self, has_stale_rows: bool) -> Sql: ...
    @sql
    def _unread(self) -> Sql: ...
    @sql
    def _changing_keys(self, is_complete: bool) -> Sql: ...
    @sql
    def _events(self, is_complete: bool) -> Sql: ...
    @sql
    def _add_implied_absences(self) -> None: ...
    @sql
    def _timeline(self) -> Sql: ...
    @sql
    def _outcomes(self) -> Sql: ...
    @sql
    def _count_outcomes(self) -> list[tuple[str, int]]: ...
    @sql
    def _count_ended(self) -> tuple[int, int]: ...
    @sql
    def _runs_in_timeline(self) -> set[str]: ...
    @sql
    def _stored_versions(self, *, are_kept: bool) -> Sql: ...
    @sql
    def _new_versions(self) -> Sql: ...
    @sql
    def _reopened_versions(self) -> Sql: ...
    @sql
    def _reopened(self) -> Sql: ...
    @sql
    def _events_to_remember(self) -> Sql: ...
    @sql
    def _continued_sightings(self) -> Sql: ...
    @sql
    def _new_sightings(self) -> Sql: ...
    @sql
    def _changed_events(self) -> Sql: ...
    @sql
    def _other_keys(self) -> Sql: ...
