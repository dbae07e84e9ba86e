"""What people are told of a batch that has loaded: warnings, drift, and lines in the log."""

from __future__ import annotations

import logging
from collections.abc import Iterator

from etl_pipeline.model.errors import GateError
from etl_pipeline.model.results import BatchResult, Counts
from etl_pipeline.write.plan import WritePlan

log = logging.getLogger(__name__)


def dropped_columns(plan: WritePlan) -> list[str]:
    """The table's columns that the source neither declares nor delivers any more."""
    absent = [set(plan.absent_columns(delivery)) for delivery in plan.batch.deliveries]
    return sorted(set.intersection(*absent) - plan.source.columns.keys()) if plan.is_delivery else []


def drift(plan: WritePlan) -> list[str]:
    found = [] if plan.schema.is_new_table else plan.schema.changes
    found += [f"{each.change}, held" for each in plan.schema.pending()]
    for delivery in plan.batch.deliveries if plan.is_delivery else ():
        found += [f"{name} is missing" for name in plan.absent_columns(delivery)]
        fed = zip(delivery.header.names, delivery.feeds, strict=True)
        found += [f'"{header}" is ignored' for header, name in fed if not name]
    return sorted(set(found))


def cautions(
    plan: WritePlan, counts: Counts, fixes_taken_back: int, ignored: GateError | None
) -> Iterator[str]:
    if ignored:
        yield f"{plan.batch.label} was let through, although {ignored.finding}."
    if fixes_taken_back:
        yield (
            f"The full refresh reads the source anew, which takes back the fixes to {fixes_taken_back:,} "
            "of the rows. Fix those that are quarantined again."
        )
    if plan.deletes_absent and len(plan.batch.deliveries) > 1 and counts.superseded:
        yield (
            f"{plan.batch.label} were read as one snapshot, and share keys. If each is a whole snapshot, "
            "put its date in path, as {{ ds }}."
        )


def log_batch(plan: WritePlan, result: BatchResult) -> None:
    source, columns, counts = plan.source, plan.batch.columns, result.counts
    types = ", ".join(f"{column.name} {column.type}" for column in columns)
    log.info(
        "[EXTRACT] %s: %d rows, %d columns (%s): %s",
        result.file,
        counts.read,
        len(columns),
        source.type,
        types,
    )
    for change, values in result.findings.cleaned.items():
        log.info("[CLEAN] %s: %s: %d values", plan.table, change, values)
    if source.deduplication or counts.superseded:
        method = source.deduplication.method if source.deduplication else "by key"
        log.info("[DEDUP] %s: %d rows removed (%s)", plan.table, counts.superseded, method)
    log.info("[VALIDATE] %s: %d rows rejected", result.file, counts.rejected)
    log.info(
        "[LOAD] %s: %d rows inserted, %d updated (%s)",
        plan.table,
        counts.inserted,
        counts.updated,
        source.mode,
    )
