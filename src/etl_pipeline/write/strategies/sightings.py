"""The side tables in which `history` remembers the events that start no version.

`_sightings_<table>` has the deletes, the keys whose rows a snapshot had but could not load, and the times
that a version was seen again. `_deliveries_<table>` numbers a dated source's batches in the order of loading.
One sighting stands for all the deliveries from `_first` to `_last`, so a key that is sent unchanged each day
keeps one row. A snapshot in which a key has no event lacked it, so that needs no row at all.
"""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime

from etl_pipeline.databases.database import Database
from etl_pipeline.databases.statements import sql
from etl_pipeline.model.names import side_table
from etl_pipeline.model.value import Value


class Snapshot(Value):
    date: datetime
    #: None where this stands for all earlier dates too: they loaded, or were skipped, before there was a log.
    fingerprint: str | None


@dataclass(frozen=True)
class SightingLog:
    database: Database
    table: str

    @property
    def sightings(self) -> str:
        return side_table(self.table, "sightings")

    @property
    def deliveries(self) -> str:
        return side_table(self.table, "deliveries")

    def snapshots(self) -> list[Snapshot]:
        """Those that the table has been given, in the order of loading."""
        has_log = self.database.has_table(self.deliveries)
        return self._logged_snapshots() if has_log else self._unlogged_snapshots()

    @sql
    def next_number(self) -> int: ...
    @sql
    def note_unlogged_snapshots(self) -> None: ...
    @sql
    def _logged_snapshots(self) -> list[Snapshot]: ...
    @sql
    def _unlogged_snapshots(self) -> list[Snapshot]: ...
