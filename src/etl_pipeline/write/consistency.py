"""Noticing that a table and its ledger no longer belong together, without counting the table's rows."""

from __future__ import annotations

from collections.abc import Collection

from etl_pipeline.config import Source
from etl_pipeline.ledger import Ledger
from etl_pipeline.model.batches import Plan
from etl_pipeline.model.errors import BatchError
from etl_pipeline.write.strategies import strategy_for


def refuse_emptied_table(source: Source, *, is_refresh: bool, is_snapshot: bool) -> None:
    """For a table that somebody has emptied. Only a load that brings all its rows back may go on."""
    if not is_refresh and (strategy_for(source).keeps_versions or not is_snapshot):
        raise BatchError(
            f"The table {source.table} has been emptied, but the ledger says that its rows have loaded, so "
            "they would not load again. Restore the rows, or run a full refresh."
        )


def refuse_unknown_runs(source: Source, unknown: Collection[str]) -> None:
    """Each stored row names the run that wrote it, so the ledger must have all those runs."""
    if unknown:
        first = "drop the table, which loses its history, and " * strategy_for(source).keeps_versions
        raise BatchError(
            f"The ledger is older than the table {source.table}, which has rows of the unknown run "
            f"{min(unknown)}. Restore a ledger that is as new as the table, or {first}run a full refresh."
        )


def refuse_older_ledger(ledger: Ledger, source: Source, run: Plan) -> None:
    """Raises `BatchError` if rows delivered since the last known load name a run that the ledger lacks.

    It is for a source with no key or cursor. Other sources find such runs when they compare their rows with
    the stored ones.
    """
    batches = (batch for batch in run.batches if not (batch.replaces_table or batch.replay))
    deliveries = [each for batch in batches for each in batch.deliveries]
    if deliveries and not (source.key or source.cursor) and ledger.schemas.latest(source.table).has_table:
        after = latest.ended_at if (latest := ledger.history.latest_load()) else None
        waiting = {each.delivered_at for each in deliveries if after and each.delivered_at <= after}
        refuse_unknown_runs(source, ledger.history.unknown_writers(source.table, after, waiting))
