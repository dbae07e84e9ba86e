"""The part of `load` that looks for each row's parents, which may have changed since `validate`."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from etl_pipeline.model.batches import Batch
from etl_pipeline.model.errors import TransientError
from etl_pipeline.model.rejects import Code
from etl_pipeline.model.results import Findings
from etl_pipeline.model.rows import IS_DELETE, REASONS, Fault, quoted
from etl_pipeline.steps.job import Job
from etl_pipeline.steps.spool import Spool
from etl_pipeline.steps.validate.evidence import keep_evidence
from etl_pipeline.steps.validate.reasons import mark_faults
from etl_pipeline.warehouse.database import Database
from etl_pipeline.warehouse.references import lack_parents, orphans_in


def mark_orphans(
    job: Job, batch: Batch, chunks: Iterator[pl.DataFrame], database: Database, findings: Findings
) -> Iterator[pl.DataFrame]:
    """The chunks are read to their end first, since a row's parent may be further down the same file."""
    source = job.source
    parents = {name: job.pipeline.parent(reference) for name, reference in source.references.items()}
    types = {column.name: column.stored_type for column in batch.columns}
    for parent in parents.values():
        if parent.source and not database.has_table(parent.table):
            raise TransientError(
                f"The source {parent.source.name}, a parent of {source.name}, has not loaded."
            )
    own = {name: parent.column for name, parent in parents.items() if parent.table == source.table}

    def unknown(name: str, values: pl.Series) -> pl.Series:
        if name in own and batch.replaces_table:  # The stored rows are about to go.
            return values.drop_nulls().unique()
        return lack_parents(database, values, types[name], parents[name])

    with tempfile.TemporaryDirectory(prefix="etl-pipeline-") as folder:
        spool, links = Spool.on_disk(Path(folder), source), []
        for chunk in chunks:
            spool.add(chunk)
            judged = _without_deletes(chunk)
            links.append(
                judged.select(
                    *{*parents, *own.values()} & types.keys(), _is_good=pl.col(REASONS).is_null()
                ).unique()
            )
        linked = pl.concat(links).unique()
        missing = {name: unknown(name, linked[name]) for name in parents if name in types}
        missing = _not_in_the_batch(linked, missing, own)
        for chunk in spool.read():
            faults = [_fault(job, chunk, name, values) for name, values in missing.items()]
            yield keep_evidence(mark_faults(chunk, faults, findings), source)


def left_behind(job: Job, database: Database) -> Iterator[str]:
    """A warning for each source whose loaded rows point to rows that this one no longer has."""
    for child in job.pipeline.sources.values():
        for name, reference in child.references.items():
            parent = job.pipeline.parent(reference)
            is_linked = parent.table == job.source.table and name in database.columns(child.table)
            if is_linked and (found := orphans_in(database, child.table, name, parent)):
                yield (
                    f"{sum(rows for _, rows in found):,} loaded rows of {child.table} now have no parent in "
                    f"{reference}. A full refresh of {child.name} quarantines them."
                )


def _not_in_the_batch(
    linked: pl.DataFrame, missing: dict[str, pl.Series], own: dict[str, str]
) -> dict[str, pl.Series]:
    """`missing`, less the parents that the batch itself brings. A parent that is an orphan is none."""
    loading, still = linked.filter("_is_good"), dict(missing)
    while own:
        for name in own.keys() & missing.keys():
            brought = loading.get_column(own[name], default=pl.Series()).cast(pl.String)
            still[name] = missing[name].filter(~missing[name].cast(pl.String).is_in(brought.implode()))
        is_orphan = pl.any_horizontal(False, *(pl.col(name).is_in(still[name].implode()) for name in still))
        fewer = loading.filter(~is_orphan.fill_null(False))
        if fewer.height == loading.height:
            break
        loading = fewer
    return still


def _without_deletes(chunk: pl.DataFrame) -> pl.DataFrame:
    return chunk.filter(~pl.col(IS_DELETE)) if IS_DELETE in chunk else chunk


def _fault(job: Job, chunk: pl.DataFrame, name: str, missing: pl.Series) -> Fault:
    is_orphan = chunk[name].is_in(missing.implode())
    if IS_DELETE in chunk:
        is_orphan &= ~chunk[IS_DELETE]
    shown = quoted(chunk[name].filter(is_orphan), is_masked=name in job.source.masks)
    return Fault(Code.ORPHAN, name, is_orphan.arg_true(), shown + f" is not in {job.source.references[name]}")
