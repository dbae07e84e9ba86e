"""The types that a column can have."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Annotated, Literal, cast, get_args

from pydantic import PlainSerializer, PlainValidator, WithJsonSchema

from etl_pipeline.model.errors import did_you_mean

Kind = Literal["text", "integer", "float", "decimal", "minor_units", "boolean", "date", "timestamp", "json"]

MAX_PRECISION = 38
_PLAIN = [kind for kind in get_args(Kind) if kind != "decimal"]
_DECIMAL = r"decimal\(\s*(\d+)\s*,\s*(\d+)\s*\)"


@dataclass(frozen=True)
class ColumnType:
    kind: Kind
    precision: int = 0
    scale: int = 0

    @classmethod
    def parse(cls, text: object) -> ColumnType:
        if isinstance(text, ColumnType):
            return text
        spelled = str(text).strip().lower()
        if spelled in _PLAIN:
            return cls(cast(Kind, spelled))
        if match := re.fullmatch(_DECIMAL, spelled):
            precision, scale = int(match[1]), int(match[2])
            if not (1 <= precision <= MAX_PRECISION and scale <= precision):
                raise ValueError(f"in decimal(p,s), p is 1 to {MAX_PRECISION} and s is at most p.")
            return cls("decimal", precision, scale)
        choices = [*_PLAIN, "decimal(18,2)"]
        raise ValueError(f'"{text}" is not a type ({", ".join(choices)}).{did_you_mean(spelled, choices)}')

    @property
    def is_number(self) -> bool:
        return self.kind in ("integer", "float", "decimal", "minor_units")

    @property
    def is_time(self) -> bool:
        return self.kind in ("date", "timestamp")

    def widens(self, other: ColumnType) -> bool:
        """Whether this type holds the same kind of numbers as `other`, with more room."""
        if self == other or self.kind != "decimal" or other.kind not in ("integer", "decimal"):
            return False
        has_room = self.precision - self.scale >= other.precision - other.scale
        return self.scale >= other.scale and (has_room or self.precision == MAX_PRECISION)

    def __str__(self) -> str:
        return f"decimal({self.precision},{self.scale})" if self.kind == "decimal" else self.kind


TEXT, INTEGER, BOOLEAN, TIMESTAMP = map(ColumnType.parse, ["text", "integer", "boolean", "timestamp"])

TYPE_SCHEMA = {"anyOf": [{"enum": _PLAIN}, {"type": "string", "pattern": f"^{_DECIMAL}$"}]}

#: A `ColumnType` in a model, read from and written as its name.
TypeField = Annotated[
    ColumnType, PlainValidator(ColumnType.parse), PlainSerializer(str), WithJsonSchema(TYPE_SCHEMA)
]
