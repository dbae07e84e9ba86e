"""The days of a dated source, by month."""

from __future__ import annotations

from calendar import Calendar
from dataclasses import dataclass
from datetime import UTC, date, datetime

from etl_pipeline.ledger import Ledger
from etl_pipeline.ledger.dates import DateStatus

_MONTHS = 3


@dataclass(frozen=True)
class Months:
    #: By the first day of each month, its days in whole weeks from Monday. None stands for another month's.
    days: dict[date, list[date | None]]
    #: A day with several dates, as under an hourly path, is loaded only if all of them are.
    states: dict[date, DateStatus]
    #: The last month of the page before, and of the page after, if there is one.
    earlier: date | None
    later: date | None


def months_up_to(ledger: Ledger, month: date | None) -> Months | None:
    """With no month, up to that of its latest date. None if it has no dates yet."""
    first, last = (each and each.astimezone(UTC).date() for each in ledger.dates.bounds())
    if not (first and last):
        return None
    final = min(max(month or last, first), last).replace(day=1)
    shown = [
        each for back in reversed(range(_MONTHS)) if (each := _shifted(final, -back)) >= first.replace(day=1)
    ]
    start, end = (datetime(each.year, each.month, 1, tzinfo=UTC) for each in (shown[0], _shifted(final, 1)))
    states: dict[date, DateStatus] = {}
    for moment, status in dict(ledger.dates.between(start, end)).items():
        if states.get(day := moment.astimezone(UTC).date(), "loaded") == "loaded":
            states[day] = status
    days = {
        each: [
            day if day.month == each.month else None
            for day in Calendar().itermonthdates(each.year, each.month)
        ]
        for each in shown
    }
    earlier = _shifted(final, -_MONTHS) if first < shown[0] else None
    return Months(days, states, earlier, _shifted(final, _MONTHS) if end.date() <= last else None)


def _shifted(month: date, by: int) -> date:
    year, index = divmod(month.year * 12 + month.month - 1 + by, 12)
    return date(year, index + 1, 1)
