"""Staging a batch's rows and merging them into the table, inside the batch's transaction."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import numpy as np
import polars as pl

from etl_pipeline import limits
from etl_pipeline.batches import Batch
from etl_pipeline.config import Source
from etl_pipeline.config.types import TEXT
from etl_pipeline.errors import BatchError
from etl_pipeline.names import index_name
from etl_pipeline.overlap import ahead
from etl_pipeline.results import Counts, Reason
from etl_pipeline.rows import (
    EXTRACTED_AT,
    FILE,
    RAW,
    REASONS,
    ROW_HASH,
    RUN_ID,
    SOURCE_DATE,
    STEPS,
    Code,
    own_columns,
    version_columns,
)
from etl_pipeline.warehouse.database import Encoded
from etl_pipeline.warehouse.ledger import Ledger
from etl_pipeline.warehouse.quarantine import STAGED_REJECTS, Quarantine
from etl_pipeline.warehouse.schema import SchemaChange

_STAGED_ROWS = "_staged_rows"
_CONSTANT = (FILE, EXTRACTED_AT, RUN_ID, STEPS, SOURCE_DATE)  # Within a chunk.


@dataclass(frozen=True)
class Placement:
    """How a batch relates to what the table holds."""

    #: Every stored row makes way for it.
    replaces_table: bool = False
    #: The stored rows of this file make way for it.
    replaces_file: str | None = None
    #: The table's types and key may change.
    may_reshape: bool = False
    #: An earlier delivery may still load after it.
    overtakes: bool = False
    #: A later reading of the same source has loaded, so only a newer version may replace a stored row.
    is_outdated: bool = False


@dataclass(frozen=True)
class Merged:
    """What the database reports that it did. `counts.read` is left for the caller to compare."""

    counts: Counts
    removed: int
    resolved: int


class Merge:
    def __init__(
        self, ledger: Ledger, source: Source, batch: Batch, placement: Placement, run_id: str
    ) -> None:
        self._database, self._source, self._batch = ledger.database, source, batch
        self._placement, self._run_id = placement, run_id
        self._change = SchemaChange(ledger, source, batch.columns, may_reshape=placement.may_reshape)
        types = self._change.after.types
        self._columns = [
            name
            for name in types
            if name in own_columns(source) or any(c.name == name for c in batch.columns)
        ]
        self._quarantine = Quarantine(ledger, source, types, run_id)
        self._key_hashes: list[Any] = []
        self._staged = 0
        # A stored cursor from the future is a mistake, and must not keep its correction out.
        is_by_time = source.cursor and not source.order_by and types[source.cursor].is_time
        self._horizon = datetime.now(UTC) + limits.CLOCK_SLACK if is_by_time else None

        # A repeat in `insert` mode becomes a reject, so there its raw record has to be at hand.
        self._extra = {RAW: TEXT} if source.mode == "insert" else {}
        self._is_direct = self._change.is_new_table and self._database.adds_key_later and not self._extra
        self._stage = source.table if self._is_direct else _STAGED_ROWS
        if self._change.is_new_table:
            self._change.create_table(with_key=not self._is_direct)
        if not self._is_direct:
            self._database.execute(
                "table.create", table=self._stage, columns=types | self._extra, key=(), temporary=True
            )

    def stage(self, chunks: Iterable[pl.DataFrame]) -> None:
        """Each chunk must hold rows of one file only."""
        with closing(ahead(map(self._encode, chunks))) as encoded:
            for parts in encoded:
                for table, rows in parts.items():
                    self._database.copy(table, rows)

    def finish(self) -> Merged:
        removed, resolved = self._make_way()
        self._change.apply(self._run_id)
        known = self._drop_known_rows()
        superseded = self._set_repeats_aside()
        if self._is_direct:
            if self._source.key:
                self._run("table.add_key")
            counts = Counts(inserted=self._database.query("table.count", table=self._stage)[0][0])
        elif self._source.mode == "upsert" and not (
            self._change.is_new_table or self._placement.replaces_table
        ):
            counts = self._upsert(self._staged - superseded)
        else:
            counts = Counts(inserted=self._run("merge.insert"))

        counts += self._quarantine.store(self._batch.id)
        # After storing: in a full refresh, a reject and its correction share the batch.
        resolved += self._quarantine.resolve_corrected(self._stage)
        self._database.execute("table.drop", table=STAGED_REJECTS)
        if self._source.mode == "append" and self._source.cursor:
            self._index([self._source.cursor])
        if not self._is_direct:
            self._database.execute("table.drop", table=self._stage)
        counts += Counts(superseded=superseded, unchanged=known)
        return Merged(counts, removed, resolved)

    def _encode(self, chunk: pl.DataFrame) -> dict[str, Encoded]:
        is_good = chunk[REASONS].is_null()
        parts = {} if is_good.all() else {STAGED_REJECTS: self._quarantine.encode(chunk.filter(~is_good))}
        if is_good.any():
            rows = chunk.select(*self._columns, *self._extra).filter(is_good)
            parts[self._stage] = self._database.encode(
                rows, constant=[name for name in _CONSTANT if name in rows]
            )
            self._staged += rows.height
            if self._source.key:
                self._key_hashes.append(rows.select(self._source.key).hash_rows().to_numpy())
        return parts

    def _make_way(self) -> tuple[int, int]:
        """Take out what the batch replaces. Returns the rows removed and the rejects resolved."""
        file = self._placement.replaces_file
        if not (file or self._placement.replaces_table):
            return 0, 0
        removed = 0
        if not self._change.is_new_table:
            removed = self._run("merge.withdraw_file", file=file) if file else self._run("table.empty")
        if removed and not self._staged:
            raise BatchError(
                f"it has no good rows, so it may not replace the {removed:,} in {self._source.table}."
            )
        return removed, self._quarantine.resolve_replaced(file)

    def _drop_known_rows(self) -> int:
        """Where no upsert would tell, take out the rows that an earlier window brought. Returns how many."""
        if not self._source.rereads or self._source.mode not in ("append", "insert"):
            return 0
        has_rows = not (self._change.is_new_table or self._placement.replaces_table)
        if not has_rows and len(self._batch.deliveries) == 1:
            return 0
        self._database.analyze(self._stage, [ROW_HASH, *self._source.key])
        return self._run("merge.drop_known", has_rows=has_rows)

    def _index(self, columns: list[str]) -> None:
        self._run("table.index", index=index_name(self._source.table, columns), indexed=columns)

    def _set_repeats_aside(self) -> int:
        """Leave one staged row for each key. Returns how many were superseded."""
        repeats = self._has_repeated_key()
        if self._source.mode != "insert":
            return self._run("merge.drop_losers", against="batch") if repeats else 0
        messages = {"table": "this key has already loaded"}
        if repeats:
            messages["batch"] = "an earlier row of the batch has this key"
        for against, message in messages.items():
            reason = Reason(code=Code.DUPLICATE_KEY, column=", ".join(self._source.key), message=message)
            if self._run("merge.reject_losers", against=against, reasons=f"[{reason.model_dump_json()}]"):
                self._run("merge.drop_losers", against=against)
        return 0

    def _has_repeated_key(self) -> bool:
        """Equal keys have equal hashes, so most batches are spared the database's far slower sort."""
        if not self._key_hashes:
            return False
        hashes, self._key_hashes = np.concatenate(self._key_hashes), []
        hashes.sort()
        return bool((hashes[1:] == hashes[:-1]).any())

    def _upsert(self, staged: int) -> Counts:
        self._database.analyze(self._stage, self._source.key)
        known, unchanged, stale = self._database.query("merge.compare", **self._shape)[0]
        superseded = self._run("merge.drop_stale") if stale else 0
        if unchanged and self._placement.overtakes:
            self._run("merge.reconfirm")
        self._refuse_to_erase()
        written = self._run("merge.upsert")
        inserted = min(staged - known, written)
        return Counts(
            inserted=inserted, updated=written - inserted, unchanged=unchanged, superseded=superseded
        )

    def _refuse_to_erase(self) -> None:
        """An update replaces a whole row, so a file that lacks a column would empty it unasked."""
        [delivery] = self._batch.deliveries
        absent = [
            each.name
            for each in self._batch.columns
            if each.header is not None and each.name not in delivery.feeds
        ]
        if not absent or self._source.type in (
            "json",
            "api",
        ):  # There, leaving a key out is a way to write null.
            return
        if erased := self._database.query("merge.count_erased", absent=absent, **self._shape)[0][0]:
            raise BatchError(
                f"it has no column for {', '.join(absent)}, and its updates would erase that in {erased:,} "
                "stored rows. Send it with the column, empty if need be, or run a full refresh."
            )

    def _run(self, statement: str, **shape: Any) -> int:
        return self._database.execute(statement, **self._shape, **shape)

    @property
    def _shape(self) -> dict[str, Any]:
        return {
            "table": self._source.table,
            "stage": self._stage,
            "rejects": STAGED_REJECTS,
            "columns": self._columns,
            "key": self._source.key,
            "versions": version_columns(self._source),
            "cursor": self._source.cursor,
            "horizon": self._horizon,
            "is_outdated": self._placement.is_outdated,
            "dated": SOURCE_DATE in self._columns,
            "first_wins": self._source.mode == "insert",
        }
