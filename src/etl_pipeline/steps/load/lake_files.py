"""The part of `load` that writes a batch's lake files, durably and out of sight, before it commits."""

from __future__ import annotations

import shutil
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import chain

import polars as pl

from etl_pipeline.conform.values import read_stored
from etl_pipeline.destinations.lake import layout, parquet
from etl_pipeline.destinations.lake.marker import Share
from etl_pipeline.ledger import Ledger
from etl_pipeline.model.batches import Column, LakeFile, Plan
from etl_pipeline.model.errors import BatchError
from etl_pipeline.model.results import BatchResult
from etl_pipeline.model.rows import (
    EXTRACTED_AT,
    FILE,
    IS_DELETE,
    LINE,
    LINEAGE,
    ROW_HASH,
    RUN_ID,
    SOURCE_DATE,
    dtype,
    is_among,
)
from etl_pipeline.model.types import BOOLEAN
from etl_pipeline.steps.job import Job
from etl_pipeline.steps.publish import open_lake
from etl_pipeline.steps.spool import Spool
from etl_pipeline.write.changes import ChangeSet
from etl_pipeline.write.plan import WritePlan
from etl_pipeline.write.quarantine import Quarantine
from etl_pipeline.write.stage import Stage
from etl_pipeline.write.stored_rows import StoredRows
from etl_pipeline.write.strategies import strategy_for
from etl_pipeline.write.unavailable import UnavailableValues

#: The lines of the rows that change the table: by file, and by whether they are final.
_Lines = dict[tuple[str, bool], pl.Series]
_TEXT, _NUMBER = pl.String(), pl.Int64()
_REJECTS = {"reject_id": _NUMBER, "status": _TEXT, "source_file": _TEXT, "source_line": _NUMBER}
_REJECTS |= dict.fromkeys(["raw", "fields", "validation_error", "reasons", "row_hash"], _TEXT)
_REJECTS |= {"attempt_count": _NUMBER, "retry_history": _TEXT}
_ATTEMPTS = {FILE: _TEXT, LINE: _NUMBER, "_attempt_count": _NUMBER, "_retry_history": _TEXT}


class LakeFiles:
    """A key's current row has the latest `_ingestion_timestamp`. So a version that a newer one follows is
    stamped a microsecond earlier, and where that newer one had loaded already, it is published again."""

    def __init__(self, job: Job, run: Plan, plan: WritePlan, ledger: Ledger) -> None:
        self._job, self._run, self._plan, self._ledger = job, run, plan, ledger
        self._source, self._batch, self._now = job.source, plan.batch, datetime.now(UTC)
        self._folder = job.scratch / plan.batch.id
        self._spools: dict[str | None, Spool] = {}
        self._types = {each.name: dtype(each.stored_type) for each in plan.schema.after.columns}
        self._types |= {SOURCE_DATE: pl.Datetime("us", "UTC")} if self._source.dated else {}
        self._types |= {name: dtype(kind) for name, kind in LINEAGE.items()}
        self._types |= {IS_DELETE: pl.Boolean()} if self._source.deletes else {}
        self._time = self._partition_time()

    def hold(self, chunk: pl.DataFrame, is_good: pl.Series) -> None:
        """Keep a chunk's good rows, until the database has said which of them it takes."""
        good = chunk.select(name for name in self._types if name in chunk).filter(is_good)
        if good.height:
            part = self._part(good[FILE][0])
            if part not in self._spools:
                self._spools[part] = Spool.on_disk(self._folder / f"rows-{len(self._spools)}", self._source)
            self._spools[part].add(good)

    def hold_filled(self, unavailable: UnavailableValues) -> None:
        """Keep the rows that came with a marker, as they are in the stage now."""
        types = {name: kind for name, kind in self._plan.types.items() if name in self._types}
        types |= {IS_DELETE: BOOLEAN} if self._source.has_delete_rows else {}
        query, schema = unavailable.filled_rows(types), dict.fromkeys(types, _TEXT)
        for text in self._ledger.database.frames(query, schema) if unavailable.columns else ():
            typed = read_stored(text, [Column(name=name, type=kind) for name, kind in types.items()])
            for rows in typed.drop(RUN_ID).partition_by(FILE):
                self.hold(rows, rows[LINE].is_not_null())

    def stage(self, stage: Stage, changes: ChangeSet, quarantine: Quarantine, result: BatchResult) -> None:
        """Call it once the change set is applied."""
        plan, batch, run_id, catalog = self._plan, self._batch, self._plan.run_id, self._ledger.lake
        if plan.replaces_table or plan.replaces_files:
            files = [(each.batch_id, each.file) for each in plan.replaces_files]
            catalog.displace(run_id, "parked" if plan.is_undoable else "gone", files)
        folder = layout.processed(self._source.name, plan.schema.version, run_id)
        attempts = quarantine.earlier_attempts()
        pages = stage.database.frames(attempts, _ATTEMPTS) if attempts else ()
        retried = pl.concat([pl.DataFrame(schema=_ATTEMPTS), *pages])
        lines = sorted_lines(stage.lines(changes.changed_rows)) if changes.changed_rows else None
        causes: dict[str, Counter[str]] = defaultdict(Counter)
        rejects = self._spool_rejects(quarantine, causes) if result.counts.rejected else {}
        mover = open_lake(self._job)
        parts = dict.fromkeys(self._part(each.file) for each in batch.deliveries)
        for number, part in enumerate(parts):
            out, stem = self._folder / f"out-{number}", f"{batch.id}-{number}"
            rows = chain(self._changed(part, lines), self._restated(changes))
            shaped = (self._shaped(each, retried) for each in rows)
            parquet.write(shaped, out / folder, stem, ["year", "month"])
            for (_, status), spool in (each for each in rejects.items() if each[0][0] == part):
                place = layout.rejected(self._source.name, status, self._now, run_id)
                parquet.write(spool.read(), out / place, stem)
            for path in sorted(out.rglob("*.parquet")):
                name = path.relative_to(out).as_posix()
                file = LakeFile(batch_id=batch.id, run_id=run_id, name=name, source_file=part)
                mover.store.put(mover.staged(file), path)
                catalog.add(file)

        times = {"started_at": self._run.started_at, "ended_at": datetime.now(UTC)}
        share = Share.model_validate(
            {"counts": result.counts, "attempts": result.attempts, "causes": causes} | times
        )
        marker = {"name": f"{folder}/{layout.MARKER}", "metrics": share.model_dump_json()}
        only = next(iter(parts)) if len(parts) == 1 else None
        catalog.add(LakeFile(batch_id=batch.id, run_id=run_id, source_file=only, **marker))

    def close(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _part(self, file: str) -> str | None:
        """In append, a file's rows may later be withdrawn, so they share a lake file with no others."""
        return file if strategy_for(self._source).only_adds_rows and not self._source.key else None

    def _partition_time(self) -> pl.Expr:
        source = self._source
        assert source.lake
        times = {name for name, kind in self._types.items() if kind.is_temporal()}
        stated = source.lake.partition_by and source.refer(source.lake.partition_by)
        if stated and stated not in times:
            raise BatchError(f'lake.partition_by: "{stated}" is not a date or a timestamp with no mask.')
        choices = (stated, source.order_by, source.cursor, SOURCE_DATE, EXTRACTED_AT)
        return pl.col(next(name for name in choices if name and name in times))

    def _changed(self, part: str | None, lines: _Lines | None) -> Iterator[pl.DataFrame]:
        for rows in self._spools[part].read() if part in self._spools else ():
            if lines is None:
                yield rows
                continue
            for is_final in (True, False):
                if (own := lines.get((rows[FILE][0], is_final))) is not None:
                    stamp = self._now - timedelta(microseconds=not is_final)
                    yield rows.filter(is_among(rows[LINE], own)).with_columns(_ingestion_timestamp=stamp)

    def _restated(self, changes: ChangeSet) -> Iterator[pl.DataFrame]:
        """The live row of each of the other keys, or a delete where it has none."""
        plan, last = self._plan, self._batch.deliveries[-1]
        types = {name: kind for name, kind in plan.types.items() if name in self._types}
        stored = StoredRows(self._ledger.database, plan.table, types)
        of_delete = {FILE: last.file, EXTRACTED_AT: last.delivered_at, SOURCE_DATE: last.dated}
        is_delete = pl.col(ROW_HASH).is_null()
        for text in stored.frames(stored.of_keys(changes.other_keys, plan.key)) if changes.other_keys else ():
            rows = read_stored(text, [Column(name=name, type=kind) for name, kind in types.items()])
            yield rows.drop(RUN_ID).with_columns(
                *(
                    pl.when(is_delete).then(pl.lit(of_delete[name])).otherwise(name).alias(name)
                    for name in of_delete
                    if name in rows
                ),
                is_delete.alias(IS_DELETE),
            )

    def _shaped(self, rows: pl.DataFrame, retried: pl.DataFrame) -> pl.DataFrame:
        types = self._types | {"_ingestion_timestamp": pl.Datetime("us", "UTC")}
        absent = {RUN_ID: self._plan.run_id, IS_DELETE: False, "_ingestion_timestamp": self._now}
        rows = rows.with_columns(
            pl.lit(absent.get(name), kind).alias(name) for name, kind in types.items() if name not in rows
        )
        rows = rows.select(pl.col(name).cast(kind) for name, kind in types.items()).join(
            retried, [FILE, LINE], "left", maintain_order="left"
        )
        return rows.select(
            *self._types,
            pl.col("_attempt_count").fill_null(0),
            pl.col("_retry_history").fill_null("[]"),
            _source_file_id=self._file_id(FILE),
            _ingestion_timestamp="_ingestion_timestamp",
            _year=self._time.dt.year().cast(pl.String),
            _month=self._time.dt.month().cast(pl.String).str.zfill(2),
        ).rename(
            {name: f"{name}_" for name in layout.PARTITIONS if name in rows}
            | {"_year": "year", "_month": "month"}
        )

    def _file_id(self, column: str) -> pl.Expr:
        ids = {each.file: each.fingerprint for each in self._batch.deliveries}
        return pl.col(column).replace_strict(ids, default=None, return_dtype=pl.String)

    def _spool_rejects(
        self, quarantine: Quarantine, causes: dict[str, Counter[str]]
    ) -> dict[tuple[str | None, str], Spool]:
        """By part and status. They come mixed, so they wait on disk until their own file is written."""
        spools: dict[tuple[str | None, str], Spool] = {}
        for page in self._ledger.database.frames(quarantine.failures(), _REJECTS):
            page = page.with_columns(
                source_file_id=self._file_id("source_file"), ingestion_timestamp=pl.lit(self._now)
            )
            for (file, status), rows in page.group_by("source_file", "status", maintain_order=True):
                causes[status].update(dict(rows["validation_error"].value_counts().rows()))
                new = Spool.on_disk(self._folder / f"rejects-{len(spools)}", self._source)
                spools.setdefault((self._part(file), status), new).add(rows)
        return spools


def sorted_lines(found: list[tuple[str, bool, str]]) -> _Lines:
    joined = pl.DataFrame(found, {FILE: pl.String, "is_final": pl.Boolean, LINE: pl.String}, orient="row")
    return {
        (str(file), bool(is_final)): part[LINE]
        .str.split(",")
        .explode(empty_as_null=False)
        .cast(pl.Int64)
        .sort()
        for (file, is_final), part in joined.group_by(FILE, "is_final")
    }
