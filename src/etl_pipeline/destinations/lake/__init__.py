"""The lake: each change to a table, and each reject, as Parquet files."""

from __future__ import annotations

from dataclasses import dataclass

from etl_pipeline.destinations.lake import marker
from etl_pipeline.destinations.lake.moves import Mover
from etl_pipeline.ledger import Ledger


@dataclass
class Lake:
    mover: Mover
    label: str = "The lake"

    def publish(self, ledger: Ledger) -> None:
        """Move the files that are not where the ledger wants them.

        A run's `_SUCCESS` marker is removed first and written last, so that it never stands beside a
        half-moved run.
        """
        catalog, mover = ledger.lake, self.mover
        due = catalog.begin_moves()
        markers = {run_id: catalog.markers(run_id) for run_id in {file.run_id for file in due}}
        stale = {file.name for file in due if file.metrics}
        for name in stale.union(name for found in markers.values() for name, _ in found):
            mover.store.remove(name)
        # Withdrawals first, so that a reader never counts a row twice.
        for file in sorted(
            (each for each in due if not each.metrics), key=lambda each: each.wanted == "published"
        ):
            mover.move(file)
        for run_id, found in markers.items():
            shares = [marker.Share.model_validate_json(metrics) for _, metrics in found]
            for name in {name for name, _ in found}:
                mover.store.put(name, marker.compose(run_id, shares))
        if due:
            with ledger.database.transaction():
                catalog.end_moves()
        mover.sweep(catalog.parked_batches())
