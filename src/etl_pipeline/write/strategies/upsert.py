"""`upsert`: the table has the newest copy of each key.

A marked delete leaves a tombstone with its version, so that an older copy cannot bring the key back.
A snapshot needs none, since an older snapshot is skipped whole, and nor do the keys that a log names.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from etl_pipeline.config import Source
from etl_pipeline.databases.database import TableDefinition
from etl_pipeline.databases.statements import Sql, sql
from etl_pipeline.model.batches import Column
from etl_pipeline.model.names import side_table
from etl_pipeline.model.results import Counts
from etl_pipeline.model.rows import DELETED_AT, FILE, LINEAGE
from etl_pipeline.model.types import TIMESTAMP
from etl_pipeline.write.changes import ChangeSet, Write
from etl_pipeline.write.strategies.base import Strategy

#: What a staged row can be to the stored row or the tombstone of its key, and how each is counted.
_COUNTED_AS = {
    "new": "inserted",
    "revived": "inserted",  # Its key's row was deleted softly.
    "changed": "updated",
    "unchanged": "unchanged",
    "seen again": "unchanged",  # It may lend its newer version to the stored row.
    "superseded": "superseded",
    "ends": "deleted",
    "deletes nothing": "deleted",
    "deletes again": "unchanged",  # It lends its newer version to the tombstone.
}
_CHANGES = [outcome for outcome, count in _COUNTED_AS.items() if count in ("inserted", "updated", "deleted")]


class Upsert(Strategy):
    compares_by_key = True

    @classmethod
    def own_columns(cls, source: Source) -> list[Column]:
        is_soft = source.deletes is not None and source.deletes.action == "soft"
        return super().own_columns(source) + [Column(name=DELETED_AT, type=TIMESTAMP)] * is_soft

    @property
    def tombstones(self) -> str | None:
        return side_table(self.plan.table, "tombstones") if self.plan.source.delete_marker else None

    def classify(self) -> ChangeSet:
        plan, database = self.plan, self.database
        counts = self._keep_newest(plan.key)
        if not (plan.meets_rows or plan.source.has_delete_rows):
            return self._insert_the_rest(counts, set())
        if self.tombstones:
            types = {name: plan.staged_type(database, name) for name in self._tombstone_columns}
            database.ensure(self.tombstones, TableDefinition(types, plan.key))
        database.analyze(self.stage.name, plan.key)
        self._materialize("_outcomes", self._compare())
        found, runs = Counter[str](), set[str]()
        for outcome, run_id, rows in self._count_outcomes():
            found[outcome] += rows
            counts += Counts(**{_COUNTED_AS[outcome]: rows})
            runs.update(filter(None, [run_id]))
        if found["changed"]:
            self._refuse_missing_columns("changed")
        knows_absent, warnings = self._find_absent(self._live_keys())
        absent = database.count("_absent") if knows_absent else 0
        return ChangeSet(
            counts=counts,
            writes=list(self._writes(found, absent)),
            changed_rows=self._changed_rows(_CHANGES),
            other_keys=self._absent() if absent else None,
            ended=found["ends"] + absent,
            absent=absent,
            runs_met=runs,
            warnings=warnings,
        )

    def _writes(self, found: Counter[str], absent: int) -> Iterator[Write]:
        plan, table, key = self.plan, self.plan.table, self.plan.key
        is_hard = not (plan.source.deletes and plan.source.deletes.action == "soft")
        deletes = ["ends", "deletes nothing"]
        if absent:
            yield Write("delete" if is_hard else "update", table, self._absent(), [DELETED_AT], key)
        if is_hard and any(found[each] for each in deletes):
            yield Write("delete", table, self._staged(deletes), match=key)
        elif found["ends"]:
            yield Write("update", table, self._staged(["ends"]), [DELETED_AT], key)
        if self.tombstones:
            yield Write("delete", self.tombstones, self._staged([*_CHANGES, "deletes again"]), match=key)
            yield Write(
                "insert", self.tombstones, self._staged([*deletes, "deletes again"]), self._tombstone_columns
            )
        if found["seen again"]:
            yield Write(
                "update",
                table,
                self._sightings(),
                list(dict.fromkeys([*plan.order.terms, FILE])),
                key,
                is_only_lineage=True,
            )
        if found["changed"] or found["revived"]:
            yield Write(
                "update",
                table,
                self._staged(["changed", "revived"]),
                plan.updated_columns,
                key,
                is_counted=True,
            )
        if found["new"]:
            yield Write("insert", table, self._staged(["new"]), list(plan.types), is_counted=True)

    @property
    def _tombstone_columns(self) -> list[str]:
        versions = [name for name in self.plan.order.terms if name not in LINEAGE]
        return list(dict.fromkeys([*self.plan.key, *versions, *LINEAGE]))

    @sql
    def _compare(self) -> Sql: ...
    @sql
    def _count_outcomes(self) -> list[tuple[str, str | None, int]]: ...
    @sql
    def _sightings(self) -> Sql: ...
    @sql
    def _live_keys(self) -> Sql: ...
    @sql
    def _absent(self) -> Sql: ...
