"""A source's `incremental` setting."""

from __future__ import annotations

import re
from datetime import UTC, datetime, timedelta
from typing import Annotated

from pydantic import AfterValidator, Field, PlainSerializer, PlainValidator

from etl_pipeline.config.api import SentIn
from etl_pipeline.config.fields import Settings, TimeFormat, parse_duration, short_for


def _lookback(given: object) -> int | timedelta:
    return int(str(given)) if str(given).isdecimal() else parse_duration(given)


Lookback = Annotated[
    int | timedelta, PlainValidator(_lookback, json_schema_input_type=int | str), PlainSerializer(str)
]


def parse_mark(given: str) -> str:
    """A mark that a user typed, in the form that the ledger stores. A time with no offset is in UTC."""
    if re.fullmatch(r"-?[0-9]+", given := given.strip()):
        return str(int(given))
    try:
        moment = datetime.fromisoformat(given)
    except ValueError:
        raise ValueError(
            f'"{given:.80}" is not a mark. Write an integer, a date or a time, such as 2025-01-31T12:00:00Z.'
        ) from None
    if len(given) <= 10:
        return moment.date().isoformat()
    return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC).isoformat()


class Incremental(Settings):
    column: str
    """The cursor, which is an integer, date or timestamp column that grows as rows are added or changed."""
    lookback: Lookback = 0
    """How far behind the mark each run starts, to catch rows that commit late. Give a duration such as `10m`,
    or a number for an integer cursor."""
    initial: Annotated[str, AfterValidator(parse_mark)] | None = None
    """The integer, date or time at which the first run and a full refresh start. By default they read
    everything."""
    variable: str | None = None
    """The name of an Airflow Variable that gets a copy of the mark."""
    param: str | None = None
    """The request parameter that tells an API where to start, such as `updated_since`."""
    end_param: str | None = None
    """The request parameter that tells an API where a backfill ends."""
    sent_in: SentIn | None = Field(None, alias="in")
    """Whether `param` and `end_param` are sent in the `query` or the `body`. By default they go where
    `paging.param` goes."""
    param_format: TimeFormat | None = None
    """How the values of `param` and `end_param` are written. By default it is the column's `format`, or else
    ISO 8601."""


IncrementalField = Annotated[Incremental, short_for("column", Incremental)]
