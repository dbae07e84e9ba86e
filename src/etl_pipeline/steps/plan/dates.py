"""The part of `plan` that says which dates of a dated path a run reads."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from etl_pipeline.config import Source
from etl_pipeline.ledger.history import Interval, RunHistory
from etl_pipeline.model.batches import RunOptions

_BEGINNING = datetime(1000, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Backlog:
    """What earlier runs have left for later ones."""

    #: The first date that the schedule ran for. It owes the dates that it missed, and files that came late.
    since: datetime | None = None
    #: The dates of the runs and the files that failed, and have not loaded since.
    failed: set[datetime] = field(default_factory=set)

    @classmethod
    def of(cls, source: Source, history: RunHistory) -> Backlog:
        first = history.first_scheduled_interval()
        of_runs = {date for each in history.failed_intervals() for date in _dates_of(source, each)}
        return cls(_dates_of(source, first)[0] if first else None, of_runs | history.failed_dates())


@dataclass(frozen=True)
class Dates:
    """A run reads every date from `first` to `last`, and those that `failed`."""

    first: datetime
    last: datetime
    failed: set[datetime] = field(default_factory=set)

    def __contains__(self, date: datetime) -> bool:
        return self.first <= date <= self.last or date in self.failed

    @property
    def span(self) -> tuple[datetime, datetime]:
        return min([self.first, *self.failed]), max([self.last, *self.failed])


def own_dates(source: Source, options: RunOptions) -> list[datetime]:
    """Empty for a run that is not bound to an interval."""
    start, end = options.interval_start, options.interval_end
    if not (source.dated and start and end) or options.full_refresh or options.path:
        return []
    return _dates_of(source, Interval(interval_start=start, interval_end=end, dag_run_id=options.dag_run_id))


def dates_to_read(own: list[datetime], options: RunOptions, backlog: Backlog) -> Dates:
    """A backfill, or a run for a date that somebody chose, reads its own dates alone."""
    if not (options.trigger == "scheduled" or options.is_for_now):
        return Dates(own[0], own[-1])
    since = (backlog.since or own[0]) if options.has_timetable else _BEGINNING
    return Dates(min(own[0], since), own[-1], backlog.failed)


def _dates_of(source: Source, interval: Interval) -> list[datetime]:
    dated, start, end = source.dated, interval.interval_start, interval.interval_end
    assert dated
    if not interval.dag_run_id:  # --from and --to are the path's own dates.
        return dated.dates(start, end)
    # A path's date is what a clock in the schedule's zone shows, and is kept as that time in UTC.
    start, end = (
        each.astimezone(ZoneInfo(source.schedule_timezone)).replace(tzinfo=UTC) for each in (start, end)
    )
    # The interval of a run at 02:00 reaches into the next day, whose file is the next run's.
    return [dated.floor(end)] if dated.is_of_run_date else dated.dates(start, dated.floor(end))
