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
    Names,
    SettingError,
    Settings,
    TimeFormat,
    TimeZone,
)
from etl_pipeline.config.formula import parse_formula
from etl_pipeline.config.records import SpanField
from etl_pipeline.model.names import fold
from etl_pipeline.model.types import TypeField

DecimalMark = Literal[".", ","]


def _sql_type(given: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][\w. ]*(\( ?\d+ ?(, ?-?\d+ ?)?\))?[A-Za-z ]*(\[\])*", given):
        raise ValueError(f'"{given}" is not the name of a type, such as uuid, "numeric(50,2)" or "text[]".')
    return given


class ColumnSettings(Settings):
    type: TypeField | None = None
    """The column's [type](pipeline-file.md#types), such as `integer` or `"decimal(18,2)"`. By default it is
    inferred from the first batch that has the column."""
    sql_type: Annotated[str, AfterValidator(_sql_type)] | None = None
    """The column's type in PostgreSQL, such as `uuid` or `"varchar(20)"`. SQLite ignores it. See
    [PostgreSQL's own types](pipeline-file.md#postgresqls-own-types)."""
    header: str | None = Field(None, alias="from")
    """The column's header in the file, if that differs from the column's name."""
    aliases: Names = ()
    """In a `csv` or `excel` source, other headers that the column has in some files, as after a sender has
    renamed it. A file that lacks the usual header is read from the first of these that it has."""
    at: SpanField | None = None
    """In a `fixed_width` source, the column's first and last position, counted from 1, such as `2-9`."""
    required: bool = False
    """Fail a file that lacks this header, and quarantine a row that has no value here."""
    compute: str | None = None
    """A [formula](pipeline-file.md#formulas) that gives the value, such as `quantity * unit_price`. It needs
    a `type`."""
    format: TimeFormat | None = None
    """How dates and times are written. Give a strptime pattern such as `"%d/%m/%Y"`, or `epoch_seconds`,
    `epoch_milliseconds`, `epoch_microseconds` or `spreadsheet_serial`."""
    decimal_mark: DecimalMark | None = None
    """The mark between a number's whole part and its fraction, `"."` or `","`."""
    implied_decimals: int | None = Field(None, ge=1, le=18)
    """How many of a number's last digits are decimals, when it is written with no mark. With `2`, the text
    `250` loads as 2.50."""
    timezone: TimeZone | None = None
    """The time zone of timestamps that have no offset. By default it is UTC. A `Z` in `format` means UTC
    whatever you set here. A time that the zone skips or repeats when its clocks change is quarantined."""
    currency: str | None = None
    """For the type `minor_units`, an ISO 4217 code or the name of the column that holds one. Withdrawn codes
    such as `HRK` work too. By default the code is read from the column `currency`."""
    references: ColumnReference | None = None
    """The parent column, such as `customers.id`. A row whose value is not there is quarantined as an `ORPHAN`
    until its parent arrives. See [References](shaping.md#references)."""
    mask: Literal["hash", "last4", "redact", "none"] | None = None
    """Hide the value with `hash`, `last4` or `redact`. A column that is computed from a masked one must state
    a mask too, which may be `none`. See [Masks](shaping.md#masks)."""

    def has_header(self, header: str) -> bool:
        """Whatever its letter case, spacing and punctuation."""
        return fold(header) in map(fold, [self.header or "", *self.aliases])

    @model_validator(mode="after")
    def _settings_fit_the_type(self) -> Self:
        if self.compute is not None:
            parse_formula(self.compute)
            if self.header:
                raise SettingError("a column has either from or compute, not both.", "from")
            if self.aliases:
                raise SettingError("a column has either aliases or compute, not both.", "aliases")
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
