"""The part of `load` that halts a batch which is past one of its source's limits."""

from __future__ import annotations

from datetime import UTC, datetime
from statistics import mean

from etl_pipeline.config import Source
from etl_pipeline.config.fields import spell_duration
from etl_pipeline.model.batches import Batch, Plan
from etl_pipeline.model.errors import GateError
from etl_pipeline.model.results import Counts, Findings
from etl_pipeline.steps.freshness import staleness
from etl_pipeline.warehouse.deletes import count_live
from etl_pipeline.warehouse.merge import Merged
from etl_pipeline.warehouse.past import Past
from etl_pipeline.warehouse.stage import Stage

_USUAL_REJECT_RATE, _FEW_REJECTS = 80, 100
_USUAL_DELETE_RATE, _FEW_DELETES = 50, 10
_FEW_BATCHES, _FEW_ROWS = 3, 10


def check(plan: Plan, stage: Stage, merged: Merged, findings: Findings, past: Past) -> None:
    """Raises `GateError`. Call it when the batch is merged, and not yet committed."""
    try:
        if not stage.batch.replay:
            _check_all(plan, stage, merged, findings, past)
    except GateError as error:
        if not plan.options.ignore_gates:
            raise
        findings.ignored_gate = error.gate
        findings.warnings.append(f"{stage.batch.label} was let through, although {error.finding}.")


def _check_all(plan: Plan, stage: Stage, merged: Merged, findings: Findings, past: Past) -> None:
    source, batch = stage.source, stage.batch
    _check_reject_rate(source, merged.counts.quarantined, findings.read)
    if merged.counts.quarantined:
        _check_errors(source, plan, batch, past)
    if source.gates.freshness and findings.read and not plan.options.is_backfill:
        stored = None if batch.replaces_table else past.newest_data()
        if finding := staleness(source, findings.newest, plan.newest, stored):
            raise GateError(finding, "freshness")
    _check_deletes(stage, merged)


def odd_volume(plan: Plan, batch: Batch, counts: Counts, past: Past) -> str | None:
    """A warning, if the batch is over half as large again as the usual one, or under half of it."""
    if batch.replay or plan.options.is_backfill or plan.options.full_refresh:
        return None
    if len(earlier := past.volumes(is_whole=batch.replaces_table)) >= _FEW_BATCHES:
        usual = mean(earlier)
        if abs(counts.read - usual) > max(usual / 2, _FEW_ROWS):
            return f"{batch.label}: odd volume: {counts.read:,} rows, where the usual is {usual:,.0f}."
    return None


def _check_reject_rate(source: Source, quarantined: int, read: int) -> None:
    stated = source.gates.max_reject_rate
    limit = _USUAL_REJECT_RATE if stated is None else stated
    if quarantined >= (_FEW_REJECTS if stated is None else 1) and 100 * quarantined > limit * read:
        finding = f"{quarantined:,} of its {read:,} rows would be quarantined, which is over {limit:g}%"
        raise GateError(finding, "max_reject_rate")


def _check_errors(source: Source, plan: Plan, batch: Batch, past: Past) -> None:
    most, window = source.gates.max_same_error, source.gates.error_window
    if most is None:
        return
    for error, rows in past.errors_since(datetime.now(UTC) - window, plan.run_id, batch.id).items():
        if rows > most:
            finding = f"it would make {rows:,} rows with {error} within {spell_duration(window)}"
            raise GateError(f"{finding}, which is over {most:,}", "max_same_error")


def _check_deletes(stage: Stage, merged: Merged) -> None:
    stated = stage.source.gates.max_delete_rate
    if merged.ended < (_FEW_DELETES if stated is None else 1):
        return
    before = count_live(stage) + merged.ended - merged.counts.inserted
    if 100 * merged.ended > before * (_USUAL_DELETE_RATE if stated is None else stated):
        finding = f"it would delete {merged.ended:,} of the {before:,} rows in {stage.source.table}"
        raise GateError(finding, "max_delete_rate")
