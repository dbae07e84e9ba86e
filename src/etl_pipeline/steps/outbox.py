"""A table's change sets on their way to its destinations.

Each is written to shared storage before the transaction that records it commits, and stays there until every
destination has it. Where all of the table is to be sent, only that fact is recorded.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from uuid import uuid4

import polars as pl

from etl_pipeline.config import ColumnType, Source
from etl_pipeline.config.transforms import Transform
from etl_pipeline.conform.values import read_stored
from etl_pipeline.databases.statements import Sql
from etl_pipeline.destinations import open_table
from etl_pipeline.destinations.lake import layout
from etl_pipeline.destinations.replica import Replica
from etl_pipeline.destinations.table import Change, Types, dtypes
from etl_pipeline.ledger import Ledger
from etl_pipeline.ledger.change_sets import StoredChangeSet
from etl_pipeline.ledger.schemas import Schema
from etl_pipeline.model.batches import Column
from etl_pipeline.model.errors import BatchError
from etl_pipeline.model.rows import LINEAGE
from etl_pipeline.model.types import MAX_PRECISION
from etl_pipeline.steps.job import Environment
from etl_pipeline.steps.spool import Spool
from etl_pipeline.storage import Store
from etl_pipeline.write.stored_rows import StoredRows
from etl_pipeline.write.touched import TouchedKeys


class Outbox:
    """Use it under the lock of the ledger's source."""

    def __init__(self, environment: Environment, ledger: Ledger, owner: Source | Transform) -> None:
        self._environment, self._ledger, self._log = environment, ledger, ledger.change_sets
        self.destinations = environment.pipeline.destinations_of(owner)
        self._is_built = isinstance(owner, Transform)
        self._table, self.name = (
            (owner.name,) * 2 if isinstance(owner, Transform) else (owner.table, owner.destination_table)
        )
        #: False where the target has only the keys, so that no row can be sent from there.
        self.has_values = isinstance(owner, Transform) or not owner.is_lake_only
        self._folder = f"changes/{layout.owner(ledger.pipeline, ledger.source)}/{self.name}"

    @property
    def has_table(self) -> bool:
        return self._ledger.database.has_table(self._table)

    @property
    def owns_table(self) -> bool:
        """False while the ledger has the table under another source's name, as after a rename."""
        ledger, owner = self._ledger, self._ledger.schemas.find(self._table)
        return not owner or (owner.pipeline, owner.source) == (ledger.pipeline, ledger.source)

    def types(self) -> dict[str, ColumnType]:
        """The columns that the destinations get."""
        if not self._is_built:
            return columns_of(self._ledger.schemas.latest(self._table).pinned)
        stored = StoredRows(database := self._ledger.database, self._table, {})
        return {
            each.name: ColumnType("decimal", MAX_PRECISION, min(max(stored.most_decimals(each.name), 9), 30))
            if each.cast_to == "numeric"
            else LINEAGE.get(each.name, each.type)
            for each in database.describe(self._table)
        }

    def draft(self, types: Types) -> Draft:
        return Draft(self._store, f"{self._folder}/{uuid4().hex}", types)

    def record(self, draft: Draft, *, replaces: bool = False) -> None:
        if draft.rows.chunks or draft.deletes.chunks or replaces:
            counts = {"rows": draft.rows.chunks, "deletes": draft.deletes.chunks}
            stored = StoredChangeSet(folder=draft.folder, types=dict(draft.types), replaces=replaces)
            self._log.add(self.name, stored.model_copy(update=counts | {"version": self._version()}))

    def record_whole(self) -> None:
        """Also for a table with no destination, whose changes are not kept."""
        if self.destinations:
            self._log.add(self.name, StoredChangeSet(replaces=True, version=self._version()))
        else:
            self._log.forget(self.name)

    def record_deletes(self, values: pl.DataFrame) -> None:
        """Of the rows that have one of these rows' values in all of its columns."""
        if not self.destinations:
            return self.record_whole()
        (draft := self.draft(self.types())).delete(values)
        return self.record(draft)

    def record_keys(self, touched: TouchedKeys, types: Types) -> None:
        """Call it once the writes are made."""
        draft = self.draft(types)
        draft.delete(self.stored_keys(touched, types))
        for rows in self.stored(touched.rows(types), types):
            draft.add(rows)
        self.record(draft)

    def stored_keys(self, touched: TouchedKeys, types: Types) -> pl.DataFrame:
        key = {name: types[name] for name in touched.key}
        return pl.concat([pl.DataFrame(schema=dtypes(key)), *self.stored(touched.deletes(key), key)])

    def stored(self, query: Sql | None, types: Types) -> Iterator[pl.DataFrame]:
        """A query's text in these types. Raises `BatchError` for a value that does not fit its own."""
        columns = [Column(name=name, type=kind) for name, kind in types.items()]
        for text in self._ledger.database.frames(query, dict.fromkeys(types, pl.String())) if query else ():
            rows = read_stored(text, columns)
            for name in (each for each in types if rows[each].null_count() > text[each].null_count()):
                raise BatchError(
                    f"{self._table}.{name} has a value that does not fit {types[name]}. Round or cast it."
                )
            yield rows

    def all_rows(self, types: Types) -> Iterator[pl.DataFrame]:
        with self._ledger.database.transaction(writes=False):
            yield from self.stored(StoredRows(self._ledger.database, self._table, types).all(), types)

    def replicas(self, run_id: str = "") -> list[Replica]:
        pipeline, connections = self._environment.pipeline, self._environment.connections
        return [
            Replica(
                name,
                open_table(pipeline.destinations[name], self.name, pipeline.root, connections),
                self,
                run_id,
            )
            for name in self.destinations
        ]

    def start(self) -> None:
        """For a table that has loaded with no destination, or that a migration has changed since."""
        if self.destinations and self._is_unrecorded(self._latest()):
            self.record_whole()

    def _latest(self) -> StoredChangeSet | None:
        return next(reversed(self._log.all(self.name)), None)

    def _is_unrecorded(self, latest: StoredChangeSet | None) -> bool:
        return (not latest or (self.has_values and latest.version != self._version())) and self.has_table

    def _version(self) -> int:
        found = None if self._is_built else self._ledger.schemas.find(self._table)
        return found.version if found else 0

    def is_behind(self) -> bool:
        if not self.destinations:
            return False
        latest, positions = self._latest(), self._log.positions(self.name)
        return self._is_unrecorded(latest) or not all(
            latest and name in positions and positions[name].change_set == latest.number
            for name in self.destinations
        )

    def sweep(self) -> None:
        """Remove the change sets that every destination has, and the files of those that never committed."""
        if not (change_sets := self._log.all(self.name) if self.destinations else []):
            return
        positions = self._log.positions(self.name)
        least = min(positions[name].change_set if name in positions else 0 for name in self.destinations)
        # Nobody needs what came before the table was last replaced.
        least = max([least, *(each.number - 1 for each in change_sets if each.replaces)])
        waiting = [each for each in change_sets if each.number > least]
        # A change set from before the source was renamed is in the folder of its old name.
        folders = {each.folder for each in change_sets if each.folder}
        folders |= {f"{self._folder}/{each}" for each in self._store.list(self._folder)}
        for folder in folders - {each.folder for each in waiting}:
            self._store.remove(folder)
        self._log.drop_before(self.name, (waiting or change_sets[-1:])[0].number)

    # For a `Replica`.

    def is_at_hand(self, change_set: StoredChangeSet) -> bool:
        parts = {"rows": change_set.rows, "deletes": change_set.deletes}
        found = (
            len(self._store.list(f"{change_set.folder}/{part}")) >= chunks for part, chunks in parts.items()
        )
        return bool(change_set.folder) and all(found)

    def read(self, change_set: StoredChangeSet) -> Change:
        rows, deletes = (
            Spool(self._store, f"{change_set.folder}/{part}", None, getattr(change_set, part))
            for part in ("rows", "deletes")
        )
        return Change(
            change_set.number, change_set.types, change_set.replaces, next(deletes.read(), None), rows.read
        )

    def whole(self, number: int) -> Change:
        if not self.has_values:
            raise BatchError(
                "its table is missing, or has other columns or partitions, and table: null keeps no values "
                "to fill it with. Run a full refresh, unless the table is only out of reach."
            )
        types = self.types()
        # Copied first, since a destination's library may ask for them on a thread of its own.
        rows = Spool(self._store, f"{self._folder}/{uuid4().hex}", None)
        for frame in self.all_rows(types):
            rows.add(frame)
        return Change(number, types, True, None, rows.read)

    @cached_property
    def _store(self) -> Store:
        return self._environment.work_store()


class Draft:
    """A change set's files, while they are written."""

    def __init__(self, store: Store, folder: str, types: Types) -> None:
        self.folder, self.types = folder, types
        self.rows, self.deletes = (Spool(store, f"{folder}/{part}", None) for part in ("rows", "deletes"))

    def add(self, rows: pl.DataFrame) -> None:
        if rows.height:
            columns = dtypes(self.types).items()
            self.rows.add(
                rows.select(
                    pl.col(name).cast(kind) if name in rows else pl.lit(None, kind).alias(name)
                    for name, kind in columns
                )
            )

    def delete(self, values: pl.DataFrame) -> None:
        """Call it once."""
        if (whole := values.drop_nulls().unique()).height:
            self.deletes.add(whole.cast({name: dtypes(self.types)[name] for name in whole.columns}))


def columns_of(schema: Schema) -> dict[str, ColumnType]:
    """All of a source's, also those that its table does not keep."""
    return {each.name: each.stored_type for each in schema.all_columns} | LINEAGE
