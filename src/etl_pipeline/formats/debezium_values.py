"""Debezium's encodings of decimals and times."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from etl_pipeline.formats.json_text import unquote
from etl_pipeline.model.types import MAX_PRECISION, TEXT, ColumnType

BASE64 = r'^"(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{4}|[A-Za-z0-9+/]{3}=|[A-Za-z0-9+/]{2}==)"$'
#: A decimal of no stated size brings its scale along.
_SCALE, _VALUE = r'\s*"scale"\s*:\s*-?[0-9]+\s*', r'\s*"value"\s*:\s*"[^"]*"\s*'
SCALED = rf"^\{{(?:{_SCALE},{_VALUE}|{_VALUE},{_SCALE})\}}$"
_INTEGER = r"^-?[0-9]+$"
_PLAIN = {"boolean": "boolean", "float": "float", "double": "float", "array": "json"}
_PLAIN |= dict.fromkeys(["int8", "int16", "int32", "int64"], "integer") | dict.fromkeys(
    ["float32", "float64"], "float"
)
#: By the last part of a logical type's name: how many digits of a second its number counts.
_UNITS = {"": 3, "Micro": 6, "Nano": 9}
#: What stands for PostgreSQL's infinite timestamps.
_INFINITIES = {"9223372036825200000": "infinity", "-9223372036832400000": "-infinity"}


@dataclass(frozen=True)
class Encoding:
    """`digits` is a decimal's scale, or for a time, how many digits of a second its number counts."""

    kind: str
    digits: int = 0

    def decode(self, values: pl.Series) -> pl.Series:
        """Decode JSON values into JSON strings. A value that is not in this encoding stays as it is."""
        if self.kind == "decimal":
            text = _decimals(values, self.digits)
        else:
            text = _times(values.set(~values.str.contains(_INTEGER), None), self.kind, self.digits)
        return ('"' + text + '"').fill_null(values)


def type_and_encoding(field: dict[str, Any]) -> tuple[ColumnType | None, Encoding | None]:
    """The column type and the encoding for one field of an event's schema."""
    name, parameters = str(field.get("name") or "").rpartition(".")[2], field.get("parameters") or {}
    if name == "Decimal":
        scale = int(parameters.get("scale", 0))
        precision = int(parameters.get("connect.decimal.precision", MAX_PRECISION))
        fits = 0 <= scale <= precision <= MAX_PRECISION
        return ColumnType("decimal", precision, scale) if fits else TEXT, Encoding("decimal", scale)
    if name == "VariableScaleDecimal":
        return None, Encoding("decimal")
    if name in ("Date", "IsoDate"):
        return ColumnType("date"), Encoding("date")
    for unit, digits in (_UNITS | {"Zoned": 3, "Iso": 3}).items():
        if name in (f"{unit}Timestamp", f"{unit}Time"):
            is_moment = name.endswith("stamp")
            return ColumnType("timestamp") if is_moment else TEXT, Encoding(
                "timestamp" if is_moment else "time", digits
            )
    if field.get("type") in ("struct", "map"):
        return None, None
    return ColumnType.parse("json" if name == "Json" else _PLAIN.get(str(field.get("type")), "text")), None


def _times(counts: pl.Series, kind: str, digits: int) -> pl.Series:
    number = counts.cast(pl.Int64, strict=False)
    if kind == "date":
        days = number.set(~number.is_between(-719_162, 2_932_896), None)  # The years 1 to 9999.
        return days.cast(pl.Int32).cast(pl.Date).cast(pl.String)
    if kind == "time":
        size = number.abs() // 10**digits
        parts = [part.cast(pl.String).str.zfill(2) for part in (size // 3600, size // 60 % 60, size % 60)]
        fraction = _fraction(number.abs(), digits)
        clock: pl.Series = counts.str.extract("^(-?)") + parts[0] + ":" + parts[1] + ":" + parts[2] + fraction
        return clock
    seconds, fraction = number // 10**digits, _fraction(number, digits)
    seconds = seconds.set(~seconds.is_between(-62_135_596_800, 253_402_300_799), None)
    moments: pl.Series = (
        (seconds * 1_000).cast(pl.Datetime("ms")).dt.strftime("%Y-%m-%dT%H:%M:%S") + fraction + "Z"
    )
    return moments.fill_null(counts.replace_strict(_INFINITIES, default=None, return_dtype=pl.String))


def _fraction(number: pl.Series, digits: int) -> pl.Series:
    """The part of a time after its seconds, such as ".25". Empty for a whole second."""
    rest = (number % 10**digits).cast(pl.String).str.zfill(digits)
    fraction: pl.Series = ("." + rest).str.strip_chars_end("0").str.strip_suffix(".")
    return fraction


def _decimals(values: pl.Series, scale: int) -> pl.Series:
    is_scaled = values.str.contains(SCALED)
    encoded = values.str.extract(r'"value"\s*:\s*("[^"]*")').zip_with(is_scaled, values)
    whole = _integers(unquote(encoded.set(~encoded.str.contains(BASE64), None)))
    scales = values.str.extract(r'"scale"\s*:\s*(-?[0-9]+)').cast(pl.Int64, strict=False).fill_null(scale)
    number, places = pl.col("whole"), pl.col("scale")
    digits = number.str.strip_prefix("-").str.zfill(places.clip(0, 20_000) + 1)
    cut = digits.str.len_bytes() - places
    text = (
        pl.when(places > 0)
        .then(digits.str.head(cut) + "." + digits.str.slice(cut))
        .otherwise(digits + pl.lit("").str.zfill((-places).clip(0, 20_000)))
    )
    return (
        pl.DataFrame({"whole": whole, "scale": scales}).select(number.str.extract("^(-?)") + text).to_series()
    )


def _integers(encoded: pl.Series) -> pl.Series:
    """Decode base64 of a big-endian two's complement integer into its digits. Null if it is over 31 bytes."""
    digits = encoded.str.decode("base64", strict=False).bin.encode("hex")
    digits = digits.set(digits.str.len_bytes() > 62, None)
    is_negative = digits.str.contains("^[89a-f]").fill_null(False)
    padded = digits.str.pad_start(64, "f").zip_with(is_negative, digits.fill_null("").str.pad_start(64, "0"))
    lowest_first = np.frombuffer(bytes.fromhex(padded.str.join().item()), np.uint8).reshape(-1, 32)[:, ::-1]
    numbers = pa.Array.from_buffers(
        pa.decimal256(76, 0), len(digits), [None, pa.py_buffer(lowest_first.tobytes())]
    )
    return pl.Series(numbers.cast(pa.string())).set(digits.is_null(), None)
