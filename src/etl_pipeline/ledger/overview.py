"""All that health needs of any number of sources, in a few statements. It only reads, in any format."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from pydantic import BaseModel

from etl_pipeline.config.transforms import TRANSFORMS
from etl_pipeline.databases.database import Database
from etl_pipeline.databases.statements import sql
from etl_pipeline.ledger.dates import DateStatus
from etl_pipeline.ledger.history import past_run
from etl_pipeline.ledger.migrations import Migrations
from etl_pipeline.ledger.source_tables import known_tables
from etl_pipeline.model.results import PastRun
from etl_pipeline.model.tables import SourceTable

#: A pipeline's name, and a source's.
Owner = tuple[str, str]

_AT_ONCE = 5_000  # A statement takes a limited number of parameters.


class Backlog(BaseModel):
    """The change sets of one table that a destination lacks."""

    table_name: str
    destination: str
    change_sets: int
    #: The number of the first, which is its time.
    oldest: int
    error: str | None


class SourceFacts(BaseModel):
    #: Replays aside: the latest run, and the latest that has ended.
    last_run: PastRun | None = None
    last_ended: PastRun | None = None
    #: When a run last left nothing waiting, or with none, when the first began.
    up_to_date_at: datetime | None = None
    has_loaded: bool = False
    #: When a delivery last loaded.
    loaded_at: datetime | None = None
    #: How many reads in a row have found its API down, and when the last did.
    failures: int | None = None
    failed_at: datetime | None = None
    has_undone_load: bool = False
    has_seen_files: bool = False
    is_held: bool = False
    newest_data: datetime | None = None
    cursor_column: str | None = None
    mark: str | None = None
    open_rejects: int = 0
    commonest_cause: str | None = None
    daily_rejects: int = 0
    owed_dates: dict[datetime, DateStatus] = {}
    last_loaded_date: datetime | None = None
    #: The first load, and the first undo, that changed its table after the last good build began.
    unbuilt_load: datetime | None = None
    unbuilt_undo: datetime | None = None
    #: Of a database: its tables, and how much of its log it held after the last run.
    tables: list[SourceTable] = []
    held_bytes: int | None = None
    backlogs: list[Backlog] = []


@dataclass(frozen=True)
class Overview:
    database: Database

    def of(self, owners: Sequence[Owner], databases: Collection[Owner] = ()) -> dict[Owner, SourceFacts]:
        """The facts of each source. For those in `databases`, also the facts of each of their tables."""
        tables = {owner: known_tables(self.database, *owner) for owner in databases}
        owners = list({*owners, *((owner[0], each.source) for owner in tables for each in tables[owner])})
        found = {owner: SourceFacts() for owner in owners}
        stored, yesterday = Migrations(self.database).stored_format(), datetime.now(UTC) - timedelta(days=1)
        for start in range(0, len(owners) if stored else 0, _AT_ONCE):
            part = owners[start : start + _AT_ONCE]
            rows = self._facts(part, TRANSFORMS, yesterday, has_dates=stored > 1)
            ids = {row[name] for row in rows for name in ("last_run", "last_ended")} - {None}
            runs = {row["run_id"]: past_run(row) for row in self._runs(ids)}
            for row in rows:
                latest = {name: runs.get(row[name]) for name in ("last_run", "last_ended")}
                # A table has no run while the log has no change for it.
                times = filter(None, [row["up_to_date_at"], row.get("checked_at")])
                row["up_to_date_at"] = max(times, default=None)
                found[row["pipeline"], row["source"]] = SourceFacts.model_validate(row | latest)
            for pipeline, source, date, status in self._owed(part) if stored > 1 else ():
                found[pipeline, source].owed_dates[date] = status
            for row in self._backlogs(part) if stored > 1 else ():
                found[row["pipeline"], row["source"]].backlogs.append(Backlog.model_validate(row))
        for owner, own in tables.items():
            found[owner].tables = own
        return found

    @sql
    def _facts(
        self, owners: Sequence[Owner], builder: str, since: datetime, *, has_dates: bool
    ) -> list[dict[str, Any]]: ...
    @sql
    def _runs(self, ids: Collection[str]) -> list[dict[str, Any]]: ...
    @sql
    def _backlogs(self, owners: Sequence[Owner]) -> list[dict[str, Any]]: ...
    @sql
    def _owed(self, owners: Sequence[Owner]) -> list[tuple[str, str, datetime, DateStatus]]: ...
