"""Comparing a large upsert with the table's hashes while it is read, so that fewer rows are staged.

An unchanged row stays in the client, and a row with a new key is copied straight into the table. Every row
about which there is any doubt is staged, so the change set is the one that the stage alone would give.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import polars as pl

from etl_pipeline.databases.database import Encoded, TableDefinition
from etl_pipeline.databases.statements import Sql, sql
from etl_pipeline.ledger import Ledger
from etl_pipeline.model import limits
from etl_pipeline.model.results import Counts
from etl_pipeline.model.rows import IS_DELETE, LINE, ROW_HASH
from etl_pipeline.write.changes import ChangeSet
from etl_pipeline.write.key_filter import KeyFilter
from etl_pipeline.write.stage import Stage
from etl_pipeline.write.stored_hashes import DIGITS, StoredHashes

#: The key, the line and the version of each row that was found unchanged.
_UNCHANGED = "_unchanged_rows"
#: Reading the stored hashes pays while the table is at most this many times the size of the batch's file.
_LARGEST_TABLE = 12
_PAGES_AT_ONCE = 1_024
#: The kinds of key that Polars and the database write as the same text.
_PLAIN_KEYS = ("text", "integer")


class ClientComparison:
    def __init__(self, ledger: Ledger, stage: Stage, pages: int, *, reads_table: bool) -> None:
        self.database, self.pipeline, self.source = ledger.database, ledger.pipeline, ledger.source
        self.stage, self.plan = stage, (plan := stage.plan)
        # Deletes, the lake and the destinations look for the inserted rows in the stage. And those of a
        # backfill could not be told from the rows that an earlier try of its run took from the same file.
        needs_stage = plan.source.deletes or plan.source.lake or plan.has_destinations or not plan.moves_mark
        self._inserts = not (reads_table or needs_stage)
        self._inserted = self._unchanged = 0
        self._runs: set[int] = set()
        #: How many rows the database says that the table has got in this way.
        self.written = 0
        self._pages, self._stored = pages, StoredHashes(())
        # A copy of a key that the batch has had is staged. So is one that may correct a reject.
        self._seen = KeyFilter()
        self._types = {name: plan.types[name] for name in (*plan.key, LINE, plan.order.own) if name}
        self.database.create(
            _UNCHANGED, TableDefinition(self.database.sql_types(self._types)), temporary=True
        )
        stage.unchanged_table = _UNCHANGED

    @classmethod
    def where_it_pays(cls, ledger: Ledger, stage: Stage, *, reads_table: bool) -> ClientComparison | None:
        """None unless the comparison is both safe and quicker for this batch and its table.

        `reads_table` says that a rule may query the table while the batch is being copied.
        """
        plan, batch, database = stage.plan, stage.plan.batch, ledger.database
        is_large = batch.size >= limits.LARGE_BATCH_BYTES and len(batch.deliveries) == 1
        is_usual = plan.is_delivery and plan.meets_rows and not (batch.is_compared or database.is_dry_run)
        if not (is_large and is_usual) or plan.source.children or plan.source.parent:
            return None
        fits_table = (
            not (plan.schema.is_adopted or plan.schema.changes or plan.native_columns)
            and all(plan.types[name].kind in _PLAIN_KEYS for name in plan.key)
            and database.sql_types(plan.types).items() <= database.columns(plan.table).items()
        )
        size = database.size_if_plain(plan.table) if fits_table else None
        most = min(_LARGEST_TABLE * max(batch.size, limits.MIB), limits.MAX_COMPARED_BYTES)
        return (
            cls(ledger, stage, size.pages, reads_table=reads_table) if size and size.bytes <= most else None
        )

    def read_table(self) -> None:
        """Call it before `sort`."""
        firsts = range(0, self._pages, _PAGES_AT_ONCE)
        pages = (self._stored_rows(first, first + _PAGES_AT_ONCE, DIGITS) for first in firsts)
        self._stored = StoredHashes(chain.from_iterable(pages))
        for keys in self.database.frames(self._rejected_keys(), {"key": pl.String()}):
            self._seen.add(keys.to_series())

    def sort(
        self, chunk: pl.DataFrame, is_good: pl.Series, has_marker: pl.Series
    ) -> tuple[pl.Series, list[tuple[str, Encoded]]]:
        """Marks the rows to stage, and gives what to copy for the other good ones, by table.

        Give it every chunk in turn, on any one thread.
        """
        plan, keys = self.plan, self._key_text(chunk)
        is_first = self._seen.add(keys.str.head(limits.KEY_TEXT_CHARS))
        is_plain = is_good & ~has_marker & is_first & ~chunk.with_columns(_=plan.order.is_future)["_"]
        is_plain &= ~chunk[IS_DELETE].fill_null(False) if IS_DELETE in chunk else True
        is_new, is_same = is_plain & self._inserts, is_plain & False
        if self._stored.runs:
            found = self._stored.find(keys, chunk[ROW_HASH])
            is_new, is_same = is_new & found.is_new, is_plain & found.is_same & (not plan.records_sightings)
            self._runs.update(found.run.filter(is_same).unique())
        self._inserted += int(is_new.sum())
        self._unchanged += int(is_same.sum())

        def parts() -> Iterator[tuple[str, Encoded]]:
            if is_new.any():
                yield plan.table, self.database.encode(self.stage.as_stored(chunk).filter(is_new), plan.types)
            if is_same.any():
                yield (
                    _UNCHANGED,
                    self.database.encode(chunk.select(list(self._types)).filter(is_same), self._types),
                )

        return is_good & ~is_new & ~is_same, list(parts())

    def complete(self) -> None:
        """Call it once the stage is complete.

        A row that skipped the stage is moved into it if its key came again later in the batch, so that the
        copies can be compared.
        """
        if self.stage.may_have_repeats:
            self.database.analyze(self.stage.name, self.plan.key)
            self.database.analyze(_UNCHANGED, self.plan.key)
            inserted, unchanged = self._stage_inserted(), self._stage_unchanged(_UNCHANGED)
            self.stage.rows += inserted + unchanged
            self._inserted -= inserted
            self.written -= inserted
            self._unchanged -= unchanged

    @property
    def rows(self) -> int:
        return self._inserted + self._unchanged

    def added_to(self, changes: ChangeSet) -> ChangeSet:
        counts = changes.counts + Counts(inserted=self._inserted, unchanged=self._unchanged)
        runs = filter(None, (self._stored.runs[number] for number in self._runs))
        return replace(changes, counts=counts, runs_met=changes.runs_met.union(runs))

    def _key_text(self, chunk: pl.DataFrame) -> pl.Series:
        """Each row's key as `pipeline_rejects.row_key` spells it, on one line. Two keys may share a text."""
        parts = (
            pl.col(name).cast(pl.String).str.replace_all("|", "\\|", literal=True) for name in self.plan.key
        )
        text = pl.concat_str(parts, separator=" | ")
        return chunk.select(text.str.replace_all("\n", " ", literal=True)).to_series()

    @sql
    def _stored_rows(self, first: int, end: int, digits: int) -> list[tuple[str | None, str]]: ...
    @sql
    def _rejected_keys(self) -> Sql: ...
    @sql
    def _stage_inserted(self) -> int: ...
    @sql
    def _stage_unchanged(self, unchanged: str) -> int: ...
