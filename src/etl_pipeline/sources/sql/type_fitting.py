"""Settles the column types that depend on the values, such as the size of a bare `numeric`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from etl_pipeline.config import ColumnSettings, ColumnType, Source
from etl_pipeline.model.names import fold
from etl_pipeline.model.types import MAX_PRECISION, TEXT
from etl_pipeline.sources.reading import Copying
from etl_pipeline.sources.sql.session import ANY_DECIMAL, Field

_LEAST_SCALE, _JSON = 9, ColumnType("json")
#: Matches the values that PostgreSQL can hold and our types cannot: NaN, years BC and years after 9999.
_UNSUPPORTED_VALUES = {"decimal": "^N", "date": "BC$|^[0-9]{5}", "timestamp": "BC$|^[0-9]{5}"}


class TypeFitter:
    """Call `observe` with each chunk, and then `fitted` for the final types.

    In a copied table, a column with values that our types cannot hold, such as NaN or a date BC, passes
    through as text, unless a setting, a rule or a formula needs it typed.
    """

    def __init__(self, source: Source, fields: Sequence[Field], copying: Copying | None) -> None:
        self._source, self._copying = source, copying
        self.fields = [self._as_configured(each) for each in fields]
        self._digits = {each.name: (0, 0) for each in self.fields if each.type == ANY_DECIMAL}
        self._unsupported: set[str] = set()
        self._unsupported_patterns = {
            each.name: _UNSUPPORTED_VALUES[each.type.kind]
            for each in self.fields
            if each.type and each.type != TEXT and self._may_be_text(each)
        }

    def observe(self, chunk: pl.DataFrame) -> None:
        self._unsupported |= {
            name for name, odd in self._unsupported_patterns.items() if chunk[name].str.contains(odd).any()
        }
        for name, (whole, scale) in self._digits.items():
            self._digits[name] = (
                max(whole, _longest(chunk[name], "^-?0*([0-9]*)")),
                max(scale, _longest(chunk[name], r"\.([0-9]*[1-9])")),
            )

    def fitted(self) -> list[Field]:
        sized = {name: _fitting_type(*each) for name, each in self._digits.items()}
        return [
            _as_text(each)
            if each.name in self._unsupported
            else replace(each, type=sized.get(each.name, each.type))
            for each in self.fields
        ]

    def _as_configured(self, field: Field) -> Field:
        if field.is_nested and fold(field.name) in self._source.json_headers:
            return replace(field, type=_JSON)
        if (settings := self._declared(field)) and (settings.sql_type or settings.type):
            return replace(field, sql_type="bytea" if (settings.sql_type or "").lower() == "bytea" else None)
        stored = (each for each in self._copying.stored if each.header == field.name) if self._copying else ()
        was_text = any((each.type, each.sql_type) == (TEXT, field.exact_type) for each in stored)
        # Only text keeps the zeros that a numeric of no stated size ends in.
        return (
            _as_text(field) if self._may_be_text(field) and (was_text or field.type == ANY_DECIMAL) else field
        )

    def _declared(self, field: Field) -> ColumnSettings | None:
        return next(
            (each for each in self._source.columns.values() if fold(each.header or "") == fold(field.name)),
            None,
        )

    def _may_be_text(self, field: Field) -> bool:
        settings = self._declared(field)
        is_declared = settings and (settings.type or settings.sql_type)
        return bool(
            self._copying
            and field.exact_type
            and not is_declared
            and fold(field.name) not in self._copying.words
        )


def _as_text(field: Field) -> Field:
    return replace(field, type=TEXT, sql_type=field.exact_type)


def _longest(numbers: pl.Series, part: str) -> int:
    return int(numbers.str.extract(part).str.len_bytes().fill_null(0).top_k(1)[0])


def _fitting_type(whole_digits: int, scale: int) -> ColumnType:
    """For a decimal of no stated size. As text, it keeps any number of digits."""
    scale = max(scale, _LEAST_SCALE)
    return TEXT if whole_digits + scale > MAX_PRECISION else ColumnType("decimal", MAX_PRECISION, scale)
