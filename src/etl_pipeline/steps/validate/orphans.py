"""Looking for each row's parents. It runs inside `load`, since they may change until the lock is held."""

from __future__ import annotations

from collections.abc import Iterator

import polars as pl

from etl_pipeline.config.secret import Secret
from etl_pipeline.conform.masks import mask
from etl_pipeline.databases.database import Database
from etl_pipeline.model.batches import Batch
from etl_pipeline.model.errors import TransientError
from etl_pipeline.model.rejects import Code
from etl_pipeline.model.results import Findings
from etl_pipeline.model.rows import IS_DELETE, REASONS, ROW_HASH, Fault, quoted
from etl_pipeline.steps.job import Job
from etl_pipeline.steps.spool import Spool
from etl_pipeline.steps.validate.reasons import mark_faults
from etl_pipeline.write.references import ParentTable


def mark_orphans(
    job: Job,
    batch: Batch,
    chunks: Iterator[pl.DataFrame],
    database: Database,
    findings: Findings,
    *,
    skips_bad_rows: bool = False,
) -> Iterator[pl.DataFrame]:
    """The chunks are read to their end first, since a row's parent may be further down the same file."""
    source, own = job.source, own_parents(job)
    types = {column.name: column.stored_type for column in batch.columns}
    parents = {name: job.pipeline.parent(reference) for name, reference in source.references.items()}
    for parent in parents.values():
        if parent.source and not database.has_table(parent.table):
            raise TransientError(
                f"The source {parent.source.name}, a parent of {source.name}, has not loaded."
            )
    names = {*parents, *own.values()} & types.keys()
    masks = {name: kind for name, kind in source.masks.items() if name in names}

    def links_in(chunk: pl.DataFrame) -> pl.DataFrame:
        """As the table would store them. A delete needs no parent, and is none."""
        is_good = pl.col(REASONS).is_null()
        is_asked = (is_good | (not skips_bad_rows)) & (~pl.col(IS_DELETE) if IS_DELETE in chunk else True)
        stored = mask(chunk.select(*names, ROW_HASH), masks, Secret()) if masks else chunk
        return chunk.with_columns(stored.select(names)).select(
            pl.when(is_asked).then(pl.col(names)), _is_good=is_good
        )

    def unknown(name: str, values: pl.Series) -> pl.Series:
        if not values.count() or (name in own and batch.replaces_table):  # The stored rows are about to go.
            return values.drop_nulls().unique()
        return ParentTable(database, parents[name]).lacks(values, types[name])

    with Spool.temporary(job) as spool:
        links = []
        for chunk in chunks:
            spool.add(chunk)
            links.append(links_in(chunk).unique())
        linked = pl.concat(links).unique()
        missing = _not_in_the_batch(
            linked, {name: unknown(name, linked[name]) for name in parents if name in types}, own
        )
        for chunk in spool.read():
            found = links_in(chunk)
            yield mark_faults(
                chunk, [_fault(job, found[name], values) for name, values in missing.items()], findings
            )


def own_parents(job: Job) -> dict[str, str]:
    """The references that point into the source's own table, each with the column that it points to."""
    parents = {name: job.pipeline.parent(reference) for name, reference in job.source.references.items()}
    return {name: parent.column for name, parent in parents.items() if parent.table == job.source.table}


def left_behind(job: Job, database: Database) -> Iterator[str]:
    """A warning for each source whose loaded rows point to rows that this one no longer has."""
    for child in job.pipeline.all_sources.values():
        for name, reference in child.references.items():
            parent = job.pipeline.parent(reference)
            is_linked = parent.table == job.source.table and name in database.columns(child.table)
            if is_linked and (found := ParentTable(database, parent).orphans_in(child.table, name)):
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


def _fault(job: Job, values: pl.Series, missing: pl.Series) -> Fault:
    name, is_orphan = values.name, values.is_in(missing.implode())
    shown = quoted(values.filter(is_orphan), is_masked=name in job.source.masks)
    return Fault(Code.ORPHAN, name, is_orphan.arg_true(), shown + f" is not in {job.source.references[name]}")
