"""The part of `load` that writes a batch's lake files, durably and out of sight, before it commits."""

from __future__ import annotations

import shutil
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import chain

import polars as pl

from etl_pipeline.conform.values import read_stored
from etl_pipeline.destinations.lake import layout, parquet
from etl_pipeline.destinations.lake.marker import Share
from etl_pipeline.model.batches import Batch, LakeFile, Plan
from etl_pipeline.model.errors import BatchError
from etl_pipeline.model.results import BatchResult
from etl_pipeline.model.rows import (
    EXTRACTED_AT,
    FILE,
    IS_DELETE,
    LINE,
    LINEAGE,
    REASONS,
    RUN_ID,
    SOURCE_DATE,
    dtype,
)
from etl_pipeline.steps.job import Job
from etl_pipeline.steps.publish import open_lake
from etl_pipeline.steps.spool import Spool
from etl_pipeline.warehouse.catalogue import Catalogue
from etl_pipeline.warehouse.evolution import SchemaChange
from etl_pipeline.warehouse.stage import Placement
from etl_pipeline.warehouse.written import Written


class LakeFiles:
    def __init__(self, job: Job, plan: Plan, batch: Batch, change: SchemaChange) -> None:
        self._job, self._plan, self._batch, self._change = job, plan, batch, change
        self._source, self._now = job.source, datetime.now(UTC)
        self._folder = job.scratch / batch.id
        self._spools: dict[str | None, Spool] = {}
        self._types = {each.name: dtype(each.stored_type) for each in change.after.columns}
        self._types |= {SOURCE_DATE: pl.Datetime("us", "UTC")} if self._source.dated else {}
        self._types |= {name: dtype(kind) for name, kind in LINEAGE.items()}
        self._types |= {IS_DELETE: pl.Boolean()} if self._source.deletes else {}
        self._time = self._partition_time()

    def hold(self, chunk: pl.DataFrame) -> pl.DataFrame:
        """Keep a chunk's good rows, until the database has said which of them it takes."""
        good = chunk.select(name for name in self._types if name in chunk).filter(chunk[REASONS].is_null())
        if good.height:
            part = self._part(good[FILE][0])
            if part not in self._spools:
                self._spools[part] = Spool.on_disk(self._folder / f"rows-{len(self._spools)}", self._source)
            self._spools[part].add(good)
        return chunk

    def stage(
        self, catalogue: Catalogue, placement: Placement, written: Written, result: BatchResult
    ) -> None:
        batch, run_id = self._batch, self._plan.run_id
        if placement.replaces_table or placement.replaces_file:
            catalogue.displace(run_id, placement.replaces_file, is_undoable=placement.is_undoable)
        folder = layout.processed(self._source.name, self._change.version, run_id)
        retried = catalogue.retried(batch) if batch.replay else None
        causes: dict[str, Counter[str]] = defaultdict(Counter)
        rejects = self._spool_rejects(catalogue, causes) if result.counts.rejected else {}

        mover = open_lake(self._job)
        parts = dict.fromkeys(self._part(each.file) for each in batch.deliveries)
        for number, part in enumerate(parts):
            out, stem = self._folder / f"out-{number}", f"{batch.id}-{number}"
            rows = chain(self._accepted(part, written), self._absent(written))
            shaped = (self._shaped(each, retried) for each in rows)
            parquet.write(shaped, out / folder, stem, ["year", "month"])
            for (_, status), spool in (each for each in rejects.items() if each[0][0] == part):
                place = layout.rejected(self._source.name, status, self._now, run_id)
                parquet.write(spool.read(), out / place, stem)
            for path in sorted(out.rglob("*.parquet")):
                name = path.relative_to(out).as_posix()
                file = LakeFile(batch_id=batch.id, run_id=run_id, name=name, source_file=part)
                mover.store.put(mover.staged(file), path)
                catalogue.add(file)

        times = {"started_at": self._plan.started_at, "ended_at": datetime.now(UTC)}
        share = Share.model_validate(
            {"counts": result.counts, "attempts": result.attempts, "causes": causes} | times
        )
        marker = {"name": f"{folder}/{layout.MARKER}", "metrics": share.model_dump_json()}
        only = next(iter(parts)) if len(parts) == 1 else None
        catalogue.add(LakeFile(batch_id=batch.id, run_id=run_id, source_file=only, **marker))

    def close(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _part(self, file: str) -> str | None:
        """In append, a file's rows may later be withdrawn, so they share a lake file with no others."""
        return file if self._source.mode == "append" else None

    def _partition_time(self) -> pl.Expr:
        source = self._source
        assert source.lake
        times = {name for name, kind in self._types.items() if kind.is_temporal()}
        stated = source.lake.partition_by and source.refer(source.lake.partition_by)
        if stated and stated not in times:
            raise BatchError(f'lake.partition_by: "{stated}" is not a date or a timestamp with no mask.')
        choices = (stated, source.order_by, source.cursor, SOURCE_DATE, EXTRACTED_AT)
        return pl.col(next(name for name in choices if name and name in times))

    def _accepted(self, part: str | None, written: Written) -> Iterator[pl.DataFrame]:
        for rows in self._spools[part].read() if part in self._spools else ():
            if written.lines is None:
                yield rows
            elif (lines := written.lines.get(rows[FILE][0])) is not None:
                nearest = lines.search_sorted(rows[LINE]).clip(0, len(lines) - 1)
                yield rows.filter(lines.gather(nearest) == rows[LINE])

    def _absent(self, written: Written) -> Iterator[pl.DataFrame]:
        if written.absent_keys is not None:
            last = self._batch.deliveries[-1]
            about = {
                FILE: last.file,
                EXTRACTED_AT: last.delivered_at,
                SOURCE_DATE: last.dated,
                IS_DELETE: True,
            }
            keys = read_stored(written.absent_keys, self._change.after.columns)
            yield keys.with_columns(pl.lit(value).alias(name) for name, value in about.items())

    def _shaped(self, rows: pl.DataFrame, retried: pl.DataFrame | None) -> pl.DataFrame:
        absent = {RUN_ID: self._plan.run_id, IS_DELETE: False}
        rows = rows.with_columns(
            pl.lit(absent.get(name), kind).alias(name)
            for name, kind in self._types.items()
            if name not in rows
        ).select(pl.col(name).cast(kind) for name, kind in self._types.items())
        first_time = {"_attempt_count": pl.lit(0, pl.Int64), "_retry_history": pl.lit("[]")}
        rows = (
            rows.with_columns(**first_time) if retried is None else rows.join(retried, [FILE, LINE], "left")
        )
        return rows.with_columns(
            _source_file_id=self._file_id(FILE),
            _ingestion_timestamp=pl.lit(self._now),
            _year=self._time.dt.year().cast(pl.String),
            _month=self._time.dt.month().cast(pl.String).str.zfill(2),
        ).rename(
            {name: f"{name}_" for name in layout.PARTITIONS if name in rows}
            | {"_year": "year", "_month": "month"}
        )

    def _file_id(self, column: str) -> pl.Expr:
        ids = {each.file: each.fingerprint for each in self._batch.deliveries}
        return pl.col(column).replace_strict(ids, return_dtype=pl.String)

    def _spool_rejects(
        self, catalogue: Catalogue, causes: dict[str, Counter[str]]
    ) -> dict[tuple[str | None, str], Spool]:
        """By part and status. They come mixed, so they wait on disk until their own file is written."""
        spools: dict[tuple[str | None, str], Spool] = {}
        for page in catalogue.rejects(self._plan.run_id, self._batch):
            page = page.with_columns(
                source_file_id=self._file_id("source_file"), ingestion_timestamp=pl.lit(self._now)
            )
            for (file, status), rows in page.group_by("source_file", "status", maintain_order=True):
                causes[status].update(dict(rows["validation_error"].value_counts().rows()))
                new = Spool.on_disk(self._folder / f"rejects-{len(spools)}", self._source)
                spools.setdefault((self._part(file), status), new).add(rows)
        return spools
