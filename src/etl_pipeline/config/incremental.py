"""A source's `incremental` setting."""

from __future__ import annotations

import re
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer, PlainValidator

from etl_pipeline.config.api import SentIn
from etl_pipeline.config.fields import Settings, TimeFormat, parse_duration


def _lookback(given: object) -> int | timedelta:
    return int(str(given)) if str(given).isdecimal() else parse_duration(given)


Lookback = Annotated[
    int | timedelta, PlainValidator(_lookback, json_schema_input_type=int | str), PlainSerializer(str)
]


def parse_mark(given: str) -> str:
    """As the ledger spells a mark. A time with no offset is in UTC."""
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
    """The cursor: an integer, date or timestamp that grows as rows are added or changed."""
    lookback: Lookback = 0
    """How far behind the mark each run starts: a duration, or a number for an integer cursor."""
    initial: Annotated[str, AfterValidator(parse_mark)] | None = None
    """Where the first run and a full refresh start. Omitted: at the beginning."""
    variable: str | None = None
    """An Airflow Variable that gets a copy of the mark."""
    param: str | None = None
    """The request parameter that tells an API where to start."""
    end_param: str | None = None
    """The request parameter that tells an API where a backfill ends."""
    sent_in: SentIn | None = Field(None, alias="in")
    """Where those two go: query or body. Omitted: where paging's param goes."""
    param_format: TimeFormat | None = None
    """How those two are written. Omitted: as the column's format, else ISO 8601."""


def _shorthand(given: Any) -> Any:
    return {"column": given} if isinstance(given, str) else given


IncrementalField = Annotated[
    Incremental, BeforeValidator(_shorthand, json_schema_input_type=Incremental | str)
]
