"""The shape of a chunk: a Polars frame with these columns beside the source's own.

A source's column never starts with an underscore, so the names cannot clash.
"""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum

import polars as pl

from etl_pipeline.config import ColumnType, Source

# Lineage, stored with every row.
FILE = "_source_file"
LINE = "_source_line"
EXTRACTED_AT = "_extracted_at"
RUN_ID = "_pipeline_run_id"
STEPS = "_transform_steps"
ROW_HASH = "_row_hash"

LINEAGE = {
    FILE: ColumnType("text"),
    LINE: ColumnType("integer"),
    EXTRACTED_AT: ColumnType("timestamp"),
    RUN_ID: ColumnType("text"),
    STEPS: ColumnType("text"),
    ROW_HASH: ColumnType("text"),
}

SOURCE_DATE = "_source_date"  # The date in a dated path. Only such a source's table has it.

RAW = "_raw"  # The record as the file has it.
MALFORMED = "_malformed"  # Why the record could not be split into fields, or null.
PASSED_OVER = "_passed_over"  # What the line is, if it is not a record: a title, a blank.
FIELDS = "_fields"  # A reject's values as text, in a JSON object.
REASONS = "_reasons"  # A reject's reasons, in a JSON array. Null on a good row.


class Code(StrEnum):
    MALFORMED_ROW = "MALFORMED_ROW"
    MISSING_VALUE = "MISSING_VALUE"
    BAD_TYPE = "BAD_TYPE"
    EXPECTATION_FAILED = "EXPECTATION_FAILED"
    DUPLICATE_KEY = "DUPLICATE_KEY"
    DUPLICATE_FAILURE = "DUPLICATE_FAILURE"


@dataclass(frozen=True)
class Fault:
    """One reason that some rows of a chunk share: their positions, and a message for each."""

    code: Code
    column: str | None
    positions: pl.Series
    messages: pl.Series
    #: The rule that was broken, where the code and the column do not say.
    rule: str = ""


def own_columns(source: Source) -> dict[str, ColumnType]:
    """The columns that a source's table has beside its data."""
    return LINEAGE | ({SOURCE_DATE: ColumnType("timestamp")} if source.dated else {})


def version_columns(source: Source) -> list[str]:
    """What says which copy of a key is newer, before the time of delivery does."""
    if not source.key or source.mode == "insert":
        return []
    return list(filter(None, [source.order_by or source.cursor, SOURCE_DATE if source.dated else None]))


def dtype(column_type: ColumnType) -> pl.DataType:
    match column_type.kind:
        case "integer":
            return pl.Int64()
        case "float":
            return pl.Float64()
        case "decimal":
            return pl.Decimal(column_type.precision, column_type.scale)
        case "boolean":
            return pl.Boolean()
        case "date":
            return pl.Date()
        case "timestamp":
            return pl.Datetime("us", "UTC")
        case "text" | "json":
            return pl.String()


def quoted(values: pl.Series) -> pl.Series:
    """Values as a message shows them: in quotes, and cut short if long."""
    text = pl.first().cast(pl.String)
    ending = pl.when(text.str.len_chars() > 80).then(pl.lit('…"')).otherwise(pl.lit('"'))
    shown = ('"' + text.str.head(80) + ending).fill_null("an empty value")
    return storable(values.to_frame().select(shown).to_series())


def storable(text: pl.Series) -> pl.Series:
    """Text with each NUL, which PostgreSQL cannot store, shown as its symbol."""
    return text.str.replace_all("\0", "\u2400", literal=True)


def patch(values: pl.Series, where: pl.Series, replacements: pl.Series) -> pl.Series:
    """`values`, with `replacements` at the positions that `where` marks.

    This lets the few odd values of a chunk take a slow path while the rest take a quick one.
    """
    return values.clone().scatter(where.arg_true(), replacements) if len(replacements) else values
