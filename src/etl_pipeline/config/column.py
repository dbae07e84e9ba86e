"""One entry under a source's `columns`."""

from __future__ import annotations

import re
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    model_validator,
)

from etl_pipeline.config.fields import (
    ColumnReference,
    SettingError,
    Settings,
    TimeFormat,
    TimeZone,
)
from etl_pipeline.config.formula import parse_formula
from etl_pipeline.config.records import SpanField
from etl_pipeline.model.types import TypeField

DecimalMark = Literal[".", ","]


def _sql_type(given: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][\w. ]*(\( ?\d+ ?(, ?-?\d+ ?)?\))?[A-Za-z ]*(\[\])*", given):
        raise ValueError(f'"{given}" is not the name of a type, such as uuid, "numeric(50,2)" or "text[]".')
    return given


class ColumnSettings(Settings):
    type: TypeField | None = None
    """Omitted: inferred from the first batch."""
    sql_type: Annotated[str, AfterValidator(_sql_type)] | None = None
    """The column's type in PostgreSQL, such as uuid or "varchar(20)". SQLite ignores it."""
    header: str | None = Field(None, alias="from")
    """The column's header in the file, where it is not the column's name."""
    at: SpanField | None = None
    """In fixed_width, its first and last position, from 1, such as 2-9."""
    required: bool = False
    """The header must be there, and a row with no value is quarantined."""
    compute: str | None = None
    """A formula over other columns, such as `quantity * unit_price`."""
    format: TimeFormat | None = None
    """How dates are written: a strptime pattern, epoch_seconds and the like, or spreadsheet_serial."""
    decimal_mark: DecimalMark | None = None
    """The mark between a number's whole part and its fraction."""
    implied_decimals: int | None = Field(None, ge=1, le=18)
    """How many of a number's last digits are decimals, where it is written with no mark."""
    timezone: TimeZone | None = None
    """The zone of timestamps that have no offset. Omitted: UTC."""
    currency: str | None = None
    """For minor_units: an ISO 4217 code, or the column that holds it. Omitted: the column currency."""
    references: ColumnReference | None = None
    """The parent, as source.column. A row whose value is not there is quarantined as ORPHAN."""
    mask: Literal["hash", "last4", "redact", "none"] | None = None
    """What is stored in the value's place. A column computed from a masked one must say, if only none."""

    @model_validator(mode="after")
    def _settings_fit_the_type(self) -> Self:
        if self.compute is not None:
            parse_formula(self.compute)
            if self.header:
                raise SettingError("a column has either from or compute, not both.", "from")
            if not (self.type and self.type.kind in ("integer", "decimal", "float", "date", "text")):
                raise SettingError("needs a type: integer, decimal(p,s), float, date or text.", "compute")
        if self.sql_type and self.mask not in (None, "none"):
            raise SettingError("cannot go with mask, since a masked value is text.", "sql_type")
        if self.currency and not (self.type and self.type.kind == "minor_units"):
            raise SettingError("needs type: minor_units.", "currency")
        if self.format and not (self.type and self.type.is_time):
            raise SettingError("needs type: date or type: timestamp.", "format")
        if self.timezone and not (self.type and self.type.kind == "timestamp"):
            raise SettingError("needs type: timestamp.", "timezone")
        if self.decimal_mark and not (self.type and self.type.is_number):
            raise SettingError("needs a type: integer, decimal(p,s) or float.", "decimal_mark")
        if self.compute and (self.at or self.implied_decimals):
            raise SettingError("is not read from the file, so it has no at or implied_decimals.", "compute")
        if self.implied_decimals and not (self.type and self.type.is_number and self.type.kind != "integer"):
            raise SettingError("needs a type: decimal(p,s), float or minor_units.", "implied_decimals")
        return self


def type_shorthand(given: Any) -> Any:
    if not isinstance(given, dict):
        return {"type": given}
    # Inside braces YAML splits decimal(18,2) at its comma, into a value and a key.
    if re.fullmatch(r"\w+\(\s*\d+", str(given.get("type"))):
        for key in given:
            if re.fullmatch(r"\d+\s*\)", key):
                return {k: v for k, v in given.items() if k != key} | {"type": f"{given['type']},{key}"}
    if any(key.count(")") > key.count("(") for key in given):
        raise ValueError('inside { }, put quotes around a value that holds a comma: compute: "round(x, 2)".')
    return given


Declaration = Annotated[
    ColumnSettings,
    BeforeValidator(type_shorthand, json_schema_input_type=ColumnSettings | TypeField | None),
]
