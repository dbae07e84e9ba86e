"""The part of `load` that halts a batch which is past one of its source's limits."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import UTC, datetime
from statistics import mean

from etl_pipeline.config import Source
from etl_pipeline.config.fields import spell_duration
from etl_pipeline.ledger.history import RunHistory
from etl_pipeline.model.errors import GateError
from etl_pipeline.model.results import Counts
from etl_pipeline.steps.freshness import staleness
from etl_pipeline.write.changes import ChangeSet
from etl_pipeline.write.plan import WritePlan
from etl_pipeline.write.strategies.base import Strategy

_USUAL_REJECT_RATE, _FEW_REJECTS = 80, 100
_USUAL_DELETE_RATE, _FEW_DELETES = 50, 10
_FEW_BATCHES, _FEW_ROWS = 3, 10


def check(
    strategy: Strategy,
    changes: ChangeSet,
    counts: Counts,
    newest: Sequence[datetime | None],
    past: RunHistory,
) -> GateError | None:
    """Raises `GateError`, or returns it if gates are ignored. `newest` has the times of the run's data."""
    plan, source = strategy.plan, strategy.plan.source
    if not plan.is_delivery:
        return None
    try:
        _check_reject_rate(source, counts.quarantined, counts.read - counts.behind_mark)
        if counts.quarantined:
            _check_errors(plan, past)
        if source.gates.freshness and counts.read and plan.moves_mark:
            stored = None if plan.starts_afresh else past.newest_data()
            if finding := staleness(source, *newest, stored):
                raise GateError(finding, "freshness")
        _check_deletes(strategy, changes.ended, is_allowed=source.allow_empty and not counts.read)
    except GateError as error:
        if plan.ignores_gates:
            return error
        raise
    return None


def odd_volume(plan: WritePlan, counts: Counts, past: RunHistory) -> str | None:
    """A warning, if the batch is over half as large again as the usual one, or under half of it."""
    batch = plan.batch
    if plan.checks_volume and len(earlier := past.volumes(is_whole=batch.replaces_table)) >= _FEW_BATCHES:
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


def _check_errors(plan: WritePlan, past: RunHistory) -> None:
    most, window = plan.source.gates.max_same_error, plan.source.gates.error_window
    if most is None:
        return
    for error, rows in past.errors_since(datetime.now(UTC) - window, plan.run_id, plan.batch.id).items():
        if rows > most:
            finding = f"it would make {rows:,} rows with {error} within {spell_duration(window)}"
            raise GateError(f"{finding}, which is over {most:,}", "max_same_error")


def _check_deletes(strategy: Strategy, ended: int, *, is_allowed: bool) -> None:
    stated = strategy.plan.source.gates.max_delete_rate
    if stated == 100 or ended < (_FEW_DELETES if stated is None else 1) or (is_allowed and stated is None):
        return
    before = strategy.count_live()
    if 100 * ended > before * (_USUAL_DELETE_RATE if stated is None else stated):
        finding = f"it would delete {ended:,} of the {before:,} rows in {strategy.plan.table}"
        raise GateError(finding, "max_delete_rate")
