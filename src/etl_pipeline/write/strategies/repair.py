"""Comparing all of a source's rows with its table by value, in any mode, and mending the differences.

No stored hash is trusted, so a row that was edited by hand shows.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from etl_pipeline.databases.statements import Sql, sql
from etl_pipeline.ledger import Ledger
from etl_pipeline.model.names import side_table
from etl_pipeline.model.results import Counts
from etl_pipeline.model.rows import DELETED_AT, FILE, ROW_HASH
from etl_pipeline.model.verification import Difference, Kind
from etl_pipeline.write.changes import ChangeSet, Write
from etl_pipeline.write.plan import WritePlan
from etl_pipeline.write.strategies import strategy_for
from etl_pipeline.write.strategies.base import Strategy


class Repair(Strategy):
    """`compare` alone changes nothing but temporary tables."""

    def __init__(self, ledger: Ledger, plan: WritePlan) -> None:
        super().__init__(ledger.database, plan)
        self.pipeline, self.source = ledger.pipeline, ledger.source

    @cached_property
    def stored(self) -> dict[str, str]:
        return self.database.columns(self.plan.table)

    @property
    def compared(self) -> list[str]:
        """A table that has only the keys is compared by its hashes."""
        plan = self.plan
        own = (each.name for each in plan.schema.after.columns if each.in_table and each.name not in plan.key)
        return [name for name in own if name not in plan.dropped_columns] + [
            ROW_HASH
        ] * plan.source.is_lake_only

    @cached_property
    def tombstones(self) -> str | None:
        name = side_table(self.plan.table, "tombstones")
        return name if self.plan.source.delete_marker and self.database.has_table(name) else None

    def compare(self) -> tuple[int, Counter[tuple[str, str | None]]]:
        """Returns how many staged rows are surplus copies, and the differences by kind and cause."""
        plan, stage, source = self.plan, self.stage, self.plan.source
        if plan.key and not strategy_for(source).rejects_repeats:
            copies = self._keep_newest(plan.key).superseded
        elif plan.key:
            copies = stage.set_aside(self._later_copies(plan.key))
        else:
            copies = stage.set_aside(self._overlapping()) if source.rereads else 0
            among = [ROW_HASH, *[FILE] * (source.on_changed_file == "replace")]
            copies += stage.set_aside(self._later_copies(among)) if source.is_distinct else 0
        self.database.analyze(stage.name, plan.key or [ROW_HASH])
        self._materialize("_differences", self._by_key() if plan.key else self._by_value())
        return copies, Counter({(kind, cause): rows for kind, cause, rows in self._count()})

    def first(self, kind: Kind, most: int) -> list[Difference]:
        key, found = self.plan.key, []
        for file, line, row_hash, *values in self._first(kind, most):
            columns = [
                name for name, differs in zip(self.compared, values[len(key) :], strict=False) if differs
            ]
            named = dict(zip(key, values, strict=False))
            found.append(Difference(key=named, file=file, line=line, columns=columns, row_hash=row_hash))
        return found

    def classify(self) -> ChangeSet:
        copies, found = self.compare()
        missing, different, extra = (found[kind, None] for kind in ("missing", "different", "extra"))
        rest = self.stage.rows - missing - different
        return ChangeSet(
            counts=Counts(inserted=missing, updated=different, unchanged=rest, superseded=copies),
            writes=list(self._writes()),
            changed_rows=self._repaired_lines(),
            other_keys=self._extra() if extra and self.plan.key else None,
            ended=extra,
            absent=extra,
        )

    def _writes(self) -> Iterator[Write]:
        plan, table, key = self.plan, self.plan.table, self.plan.key
        place = key or [self.database.row_id]
        yield Write(
            "update" if DELETED_AT in plan.types else "delete", table, self._extra(), [DELETED_AT], place
        )
        if self.tombstones:
            yield Write("delete", self.tombstones, self._to_write([True, False]), match=key)
        if key:
            yield Write("update", table, self._to_write([True]), plan.updated_columns, key, is_counted=True)
        yield Write("insert", table, self._to_write([False]), list(plan.types), is_counted=True)

    @sql
    def _overlapping(self) -> Sql: ...
    @sql
    def _by_key(self) -> Sql: ...
    @sql
    def _by_value(self) -> Sql: ...
    @sql
    def _count(self) -> list[tuple[str, str | None, int]]: ...
    @sql
    def _first(self, kind: Kind, most: int) -> list[tuple[Any, ...]]: ...
    @sql
    def _extra(self) -> Sql: ...
    @sql
    def _to_write(self, are_stored: Sequence[bool]) -> Sql:
        """The staged rows that are to be written, by whether the table has a row for each."""

    @sql
    def _repaired_lines(self) -> Sql: ...
