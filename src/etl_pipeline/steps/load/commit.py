"""The part of `load` that is one batch's transaction: stage, merge, check, and move the progress on."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime

import polars as pl

from etl_pipeline.conform.values import convert
from etl_pipeline.model.batches import Batch, Plan
from etl_pipeline.model.errors import BatchError, did_you_mean, listed
from etl_pipeline.model.results import BatchResult, Counts, Findings
from etl_pipeline.model.rows import FILE, LINE, REASONS
from etl_pipeline.steps.job import Job
from etl_pipeline.steps.load import gates
from etl_pipeline.steps.load.bookkeeping import found_by, record_progress
from etl_pipeline.steps.load.lake_files import LakeFiles
from etl_pipeline.steps.load.orphans import left_behind, mark_orphans
from etl_pipeline.steps.load.placing import place
from etl_pipeline.steps.overlap import ahead
from etl_pipeline.steps.pending_migrations import announce_held
from etl_pipeline.warehouse.catalogue import Catalogue
from etl_pipeline.warehouse.desk import Desk
from etl_pipeline.warehouse.evolution import SchemaChange
from etl_pipeline.warehouse.journal import Journal
from etl_pipeline.warehouse.ledger import Ledger
from etl_pipeline.warehouse.merge import Merge
from etl_pipeline.warehouse.past import Past
from etl_pipeline.warehouse.quarantine import Quarantine
from etl_pipeline.warehouse.stage import Stage

log = logging.getLogger(__name__)


class _LossError(BatchError):
    """A value that the table's own type would not keep."""


def merge_batch(
    job: Job, plan: Plan, batch: Batch, chunks: Iterator[pl.DataFrame], ledger: Ledger, result: BatchResult
) -> BatchResult:
    """`result`, whose findings fill as the chunks are read, with what became of the rows."""
    source, database, findings = job.source, ledger.database, result.findings
    placement = place(job, plan, batch, ledger)
    change = SchemaChange(ledger, source, batch.columns, may_reshape=placement.may_reshape)

    def announce(absent: list[str]) -> list[str]:
        dry_run = plan.options.dry_run
        return [
            announce_held(job.environment, source.table, each, dry_run=dry_run)
            for each in change.held(absent)
        ]

    if change.is_blocked:
        raise BatchError(" ".join(announce([])))
    journal = Journal(ledger)
    if change.rewrites:  # What was kept would no longer fit, and may be what a new mask is to hide.
        journal.expire(datetime.now(UTC))
        for images in journal.images(source.table):
            images.drop()
    placement = replace(placement, is_undoable=bool(job.pipeline.retention.undo) and not change.rewrites)
    stage = Stage(ledger, source, batch, change, placement, plan.run_id)
    desk = Desk(ledger, plan.run_id if placement.is_undoable else None)
    quarantine = Quarantine(desk, source, stage.types, plan)
    merge = Merge(stage, change, quarantine)
    lake = LakeFiles(job, plan, batch, change) if source.lake and not plan.options.dry_run else None
    if source.references:
        chunks = mark_orphans(job, batch, chunks, database, findings)
    stored = (_as_stored(chunk, batch, change) for chunk in chunks)
    encoded = (merge.encode(lake.hold(chunk) if lake else chunk) for chunk in stored)
    try:
        # Looking for parents uses the connection, which only this thread may.
        with closing(encoded if source.references else ahead(encoded)) as parts:
            merge.copy(parts)
    except _LossError as error:
        raise BatchError(" ".join([str(error), *announce([])])) from None
    if not batch.replay:
        _check_points(findings, Past(ledger))
    merged = merge.finish(plan.run_id, ignore_gates=plan.options.ignore_gates)

    counts = merged.counts + Counts(
        read=findings.read, superseded=findings.superseded, behind_mark=findings.behind_mark
    )
    if counts.accounted_for != counts.read:
        raise BatchError(
            f"{counts.read:,} rows were read, but the database accounts for {counts.accounted_for:,}, "
            f"so nothing was committed. Is there a trigger or a rule on {source.table}?"
        )
    gates.check(plan, stage, merged, findings, Past(ledger))

    _index(job, stage)
    dropped = [] if batch.replay else _dropped(job, batch)
    odd_volume = gates.odd_volume(plan, batch, counts, Past(ledger))
    findings.warnings += [*merged.warnings, *announce(dropped), *filter(None, [odd_volume])]
    findings.warnings += _cautions(stage, change, counts)
    if merged.removed or merged.ended:
        findings.warnings += left_behind(job, database)
    if placement.is_undoable:
        journal.record(batch.id, found_by(plan, stage, change, counts, ledger))
    if not batch.replay:
        record_progress(plan, stage, findings, ledger)
    _log(job, batch, findings, counts)
    outcome: dict[str, object] = {"counts": counts, "removed": merged.removed, "resolved": merged.resolved}
    outcome |= {"attempts": quarantine.attempts(batch, counts), "odd_volume": odd_volume}
    result = result.model_copy(update={"status": "succeeded", "drift": _drift(job, batch, change), **outcome})
    if lake and merged.written:
        with closing(lake):
            lake.stage(Catalogue(ledger), placement, merged.written, result)
    return result


def _as_stored(chunk: pl.DataFrame, batch: Batch, change: SchemaChange) -> pl.DataFrame:
    """With each column whose new type is held in the type that the table has."""
    for column in (column for column in batch.columns if column.name in change.kept):
        values, is_lost = convert(chunk[column.name], column.type, change.kept[column.name])
        if (lost := chunk.filter(is_lost & chunk[REASONS].is_null())).height:
            file, line, value = lost.select(FILE, LINE, pl.col(column.name).cast(pl.String)).row(0)
            raise _LossError(
                f'{file}, line {line}: {column.name} has "{value:.80}", which would be lost in the '
                f"table's {change.kept[column.name]}."
            )
        chunk = chunk.with_columns(values)
    return chunk


def _check_points(findings: Findings, past: Past) -> None:
    assumed = findings.columns_spelled(is_assumed=True)
    if assumed and (findings.columns_spelled(decimal_mark=",") or past.has_decimal_commas()):
        raise BatchError(
            f"the points in {assumed[0]} may mark decimals or thousands, since this source has shown decimal "
            f'commas. Set columns.{assumed[0]}.decimal_mark to "." or ",".'
        )


def _dropped(job: Job, batch: Batch) -> list[str]:
    """The table's columns that the source neither declares nor delivers any more."""
    absent = [set(batch.absent_from(delivery, job.source)) for delivery in batch.deliveries]
    return sorted(set.intersection(*absent) - job.source.columns.keys())


def _drift(job: Job, batch: Batch, change: SchemaChange) -> list[str]:
    found = [
        *([] if change.is_new_table else change.changes),
        *(f"{each.change}, held" for each in change.held()),
    ]
    for delivery in () if batch.replay else batch.deliveries:
        found += [f"{name} is missing" for name in batch.absent_from(delivery, job.source)]
        fed = zip(delivery.header.names, delivery.feeds, strict=True)
        found += [f'"{header}" is ignored' for header, name in fed if not name]
    return sorted(set(found))


def _index(job: Job, stage: Stage) -> None:
    source = job.source
    indexes = [list(map(source.refer, each)) for each in job.pipeline.load_table(source.table).indexes]
    for name in {name for columns in indexes for name in columns} - stage.types.keys():
        raise BatchError(
            f'load: {source.table} has no column "{name}" to index.{did_you_mean(name, stage.types)}'
        )
    for columns in indexes:
        stage.database.index(source.table, columns)


def _cautions(stage: Stage, change: SchemaChange, counts: Counts) -> Iterator[str]:
    batch, deletes = stage.batch, stage.source.deletes
    if change.newly_masked:
        yield (
            f"Earlier rejects and reports may still show {listed(change.newly_masked)} in clear. "
            "Delete the old pages, and let retention.rejects drop the rejects."
        )
    if deletes and deletes.absent and len(batch.deliveries) > 1 and counts.superseded:
        yield (
            f"{batch.label} were read as one snapshot, and share keys. If each is a whole snapshot, "
            "put its date in path, as {{ ds }}."
        )


def _log(job: Job, batch: Batch, findings: Findings, counts: Counts) -> None:
    source = job.source
    types = ", ".join(f"{column.name} {column.type}" for column in batch.columns)
    log.info(
        "[EXTRACT] %s: %d rows, %d columns (%s): %s",
        batch.label,
        counts.read,
        len(batch.columns),
        source.type,
        types,
    )
    for change, values in findings.cleaned.items():
        log.info("[CLEAN] %s: %s: %d values", source.table, change, values)
    if source.deduplication or counts.superseded:
        method = source.deduplication.method if source.deduplication else "by key"
        log.info("[DEDUP] %s: %d rows removed (%s)", source.table, counts.superseded, method)
    log.info("[VALIDATE] %s: %d rows rejected", batch.label, counts.rejected)
    log.info(
        "[LOAD] %s: %d rows inserted, %d updated (%s)",
        source.table,
        counts.inserted,
        counts.updated,
        source.mode,
    )
