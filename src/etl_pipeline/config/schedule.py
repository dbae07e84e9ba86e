"""Cron schedules, and the word for one in a DAG's id."""

from __future__ import annotations

import re
from datetime import datetime, timedelta

from croniter import CroniterBadDateError, croniter

_PRESETS = {
    "hourly": "0 * * * *",
    "daily": "0 0 * * *",
    "weekly": "0 0 * * 0",
    "monthly": "0 0 1 * *",
    "yearly": "0 0 1 1 *",
}

_FREQUENCIES = {
    r"\* \* \* \* \*": "minutely",
    r"\*/(\d+) \* \* \* \*": r"every-\1m",
    r"\d+ \* \* \* \*": "hourly",
    r"\d+ \*/(\d+) \* \* \*": r"every-\1h",
    r"\d+ \d+ \* \* \*": "daily",
    r"\d+ \d+ \* \* (1-5|mon-fri)": "weekdays",
    r"\d+ \d+ \* \* \w+": "weekly",
    r"\d+ \d+ \w+ \* \*": "monthly",
    r"\d+ \d+ \w+ \w+ \*": "yearly",
}


def to_cron(schedule: str) -> str:
    """The five-field form of a cron string or a preset such as `@daily`."""
    cron = _PRESETS.get(schedule.lower().removeprefix("@"), " ".join(schedule.split()))
    if len(cron.split()) != 5 or not croniter.is_valid(cron):
        presets = ", ".join(f"@{preset}" for preset in _PRESETS)
        raise ValueError(f'"{schedule}" is not a schedule. Use cron, such as "0 2 * * *", or {presets}.')
    try:
        croniter(cron).get_next()
    except CroniterBadDateError:
        raise ValueError(f'"{schedule}" names a day that never comes. Omit it to run by hand only.') from None
    return cron


def frequency(cron: str | None) -> str:
    if cron is None:
        return "manual"
    for pattern, word in _FREQUENCIES.items():
        if match := re.fullmatch(pattern, cron.lower()):
            return match.expand(word)
    return "scheduled"


def span(cron: str, moment: datetime, periods: int) -> timedelta:
    """The length of `periods` consecutive periods of the schedule, from the one that contains `moment`."""
    ticks = croniter(cron, moment)
    first = last = ticks.get_prev(datetime)
    for _ in range(periods):
        last = ticks.get_next(datetime)
    return last - first
