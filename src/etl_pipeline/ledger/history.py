"""What a source's earlier runs say, for planning, gates, trends and health. It only reads."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Collection
from datetime import datetime
from typing import Any, Literal

from etl_pipeline.databases.statements import sql
from etl_pipeline.ledger.records import SourceRecords
from etl_pipeline.model.batches import Batch
from etl_pipeline.model.results import Counts, PastRun, Tally
from etl_pipeline.model.value import Value

_RECENT = 30

#: All but "any" leave out replays. "that read" also keeps those whose batches failed after reading rows.
RunFilter = Literal["any", "that loaded", "that read"]


def past_run(row: dict[str, Any]) -> PastRun:
    """From a row of `pipeline_runs`, in any format."""
    times = {"started_at": row["start_time"], "ended_at": row["end_time"]}
    counts = Counts(**{name: row[f"rows_{name}"] for name in Counts.model_fields})
    tally = Tally.model_validate(row | {"rules": json.loads(row.get("rules") or "{}")})
    return PastRun(**row, **times, counts=counts, tally=tally)


class Interval(Value):
    interval_start: datetime
    interval_end: datetime
    dag_run_id: str | None


class LatestLoad(Value):
    fingerprint: str
    table_name: str
    replaced_table: bool
    #: Whether the same rows could still change something: it was a backfill, which left the mark alone, or
    #: an earlier run has been undone since, which may have taken away rows that it counted as unchanged.
    is_partial: bool
    ended_at: datetime
    planned_at: datetime
    dated: datetime | None

    def equals(self, batch: Batch) -> bool:
        """Whether loading the batch would only repeat this load."""
        is_same = (self.fingerprint, self.dated) == (batch.fingerprint, batch.dated)
        is_same &= self.table_name == batch.table
        return is_same and (self.replaced_table or not (self.is_partial or batch.replaces_table))

    def is_newer_than(self, batch: Batch, planned_at: datetime | None = None) -> bool:
        """By the dates in their paths, else by when they were planned."""
        if self.dated and batch.dated and self.dated != batch.dated:
            return self.dated > batch.dated
        return planned_at is not None and self.planned_at > planned_at


class RunHistory(SourceRecords):
    def runs(
        self,
        limit: int = _RECENT,
        *,
        before: datetime | None = None,
        prefix: str = "",
        only: RunFilter = "any",
    ) -> list[PastRun]:
        """The newest first. `prefix` is the start of an id."""
        return list(map(past_run, self._find_runs(limit, before, prefix, only)))

    def errors_since(self, since: datetime, run_id: str, batch_id: str) -> dict[str, int]:
        """The rows quarantined since then, by code and column, for each error that this batch adds to.

        Call it once the rejects of the batch are stored.
        """
        total, before = Counter[str](), Counter[str]()
        for cause, rows, earlier in self._causes_since(since, run_id, batch_id):
            for error in () if "DUPLICATE_" in cause else cause.split("; "):
                total[error] += rows
                before[error] += earlier
        return {error: rows for error, rows in total.most_common() if rows > before[error]}

    @sql
    def latest_load(self, *, dated: datetime | None = None) -> LatestLoad | None:
        """The latest committed batch, or the latest of one date. Replays do not count."""

    @sql
    def undone_snapshots(self) -> set[tuple[datetime | None, str]]:
        """The date and the fingerprint of each date's last load, where that was undone."""

    @sql
    def has_loaded_since(self, moment: datetime) -> bool:
        """Whether a run that began after `moment`, and is no backfill, has committed a batch."""

    @sql
    def awaits_a_person(self) -> bool:
        """Whether a load was undone, and nobody has run the source by hand since."""

    @sql
    def tries(self, run_id: str) -> list[str]:
        """The ids of the runs of the same DAG run as this one, the newest first."""

    @sql
    def known_runs(self, run_ids: Collection[str]) -> set[str]: ...
    @sql
    def unknown_writers(self, table: str, after: datetime | None, also_at: Collection[datetime]) -> set[str]:
        """The runs that rows of the table name, but that the ledger does not have.

        Only the rows delivered after `after`, or at one of `also_at`, are looked at.
        """

    @sql
    def failed_intervals(self) -> list[Interval]:
        """The intervals of failed runs that no later run has loaded."""

    @sql
    def failed_dates(self) -> set[datetime]:
        """The dates of the files that failed, and have not loaded since."""

    @sql
    def dates_of_runs(self, run_ids: Collection[str]) -> list[tuple[str, datetime, datetime]]:
        """The first and the last date that each of these runs read, or looked for in vain."""

    @sql
    def last_scheduled_interval(self) -> Interval | None: ...
    @sql
    def first_scheduled_interval(self) -> Interval | None: ...
    @sql
    def latest_config_hash(self) -> str | None: ...
    @sql
    def has_decimal_commas(self) -> bool: ...
    @sql
    def volumes(self, *, is_whole: bool, limit: int = _RECENT) -> list[int]:
        """The rows read by each recent batch that did, or did not, replace the table. Without backfills."""

    @sql
    def newest_data(self) -> datetime | None: ...
    @sql
    def latest_undo(self) -> datetime | None: ...
    @sql
    def _find_runs(self, limit: int, before: datetime | None, prefix: str, only: RunFilter) -> list[Any]: ...
    @sql
    def _causes_since(self, since: datetime, run_id: str, batch_id: str) -> list[tuple[str, int, int]]: ...
