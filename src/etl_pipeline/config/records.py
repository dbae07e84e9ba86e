"""The settings for files with several types of record, or with fields at fixed positions."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Annotated

from pydantic import AfterValidator, Field, PlainSerializer, PlainValidator

from etl_pipeline.config.fields import Names, Settings


@dataclass(frozen=True)
class Span:
    """Positions from 1, both included."""

    first: int
    last: int

    @classmethod
    def parse(cls, given: object) -> Span:
        match = re.fullmatch(r"0*([1-9][0-9]{0,6})(?: ?- ?([0-9]{1,7}))?", str(given))
        if not match or int(match[2] or match[1]) < int(match[1]):
            raise ValueError(f'"{given}" must be a position from 1, or the first and the last, as in 2-9.')
        return cls(int(match[1]), int(match[2] or match[1]))

    @property
    def length(self) -> int:
        return self.last - self.first + 1

    def __str__(self) -> str:
        return f"{self.first}-{self.last}" if self.length > 1 else str(self.first)


def _filled(starts: tuple[str, ...]) -> tuple[str, ...]:
    if not (starts and all(starts)):
        raise ValueError("cannot be empty.")
    return starts


SpanField = Annotated[
    Span, PlainValidator(Span.parse, json_schema_input_type=str | int), PlainSerializer(str)
]
_Starts = Annotated[Names, AfterValidator(_filled)]


class Records(Settings):
    starts_with: _Starts = ()
    """How a data record begins. Other lines are passed over. Omitted: every line is one."""
    length: int | None = Field(None, ge=1)
    """In fixed_width, the characters of a data record. Omitted: as many as most of a file's have."""
    ragged: bool = False
    """In fixed_width: records differ in length, as when the spaces at their ends were cut off."""


class Trailer(Settings):
    starts_with: _Starts
    """How the trailer begins. A file that does not end with one fails."""
    count: SpanField | None = None
    """Where it has the number of data records. In a csv, this is a field's number."""
    sum: dict[str, SpanField] = Field(default_factory=dict)
    """By column, where it has that column's total."""
