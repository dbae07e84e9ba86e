"""The shape of a chunk: a Polars frame with these columns beside the source's own.

A source's column never starts with an underscore, so the names cannot clash.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import polars as pl

from etl_pipeline.model.rejects import Code
from etl_pipeline.model.types import INTEGER, TEXT, TIMESTAMP, ColumnType

# Lineage, stored with every row.
FILE = "_source_file"
LINE = "_source_line"
EXTRACTED_AT = "_extracted_at"
RUN_ID = "_pipeline_run_id"
STEPS = "_transform_steps"
ROW_HASH = "_row_hash"

# Those that a batch's rows share come last, since a table gets them after its rows.
LINEAGE = {ROW_HASH: TEXT, LINE: INTEGER, FILE: TEXT, EXTRACTED_AT: TIMESTAMP, RUN_ID: TEXT, STEPS: TEXT}

# Stored only by the sources that need them.
SOURCE_DATE = "_source_date"  # The date in a dated path.
VALID_FROM, VALID_TO, IS_CURRENT = "_valid_from", "_valid_to", "_is_current"  # In history.
DELETED_AT = "_deleted_at"  # With soft deletes.

RAW = "_raw"  # The record as the file has it.
MALFORMED = "_malformed"  # Why the record could not be split into fields, or null.
PASSED_OVER = "_passed_over"  # What the line is, if it is not a record: a title, a blank.
LIKE_TOTALS = "_like_totals"  # Whether it reads like a row of totals. Only a chunk with one has it.
FIELDS = "_fields"  # A reject's values as text, in a JSON object.
SEALED = "_sealed"  # In a masked source, a reject's clear record and values, encrypted.
IS_DELETE = "_is_delete"  # Whether the row is a delete of its key. Only a source with such rows has it.
ORIGINAL_HASH = "_original_hash"  # On a row to which a fix was applied: the hash of the record as it came.
REJECT_ID = "_reject_id"  # On a row that is a stored reject, while its fix is checked.
CHILDREN = "_children"  # In a source with children, the clear record, which holds them.
REASONS = "_reasons"  # A reject's reasons, in a JSON array. Null on a good row.


REDACTED = "[redacted]"
#: The kind of `passed_over` line that an erased row is.
ERASED = "erased"

#: By type: what Debezium sends for a large value that an update left as it was.
UNAVAILABLE = {"text": "__debezium_unavailable_value", "json": '"__debezium_unavailable_value"'}

#: Polars has no infinite times, so in a chunk the years 0 and 10000, which no file can deliver, stand for
#: -infinity and infinity. These are their first days, counted from 1970 in the unit of each type.
INFINITE_TIMES = {
    "date": (-719_528, 2_932_897),
    "timestamp": (-719_528 * 86_400_000_000, 2_932_897 * 86_400_000_000),
}


@dataclass(frozen=True)
class Fault:
    """One reason that some rows of a chunk share: their positions, and a message for each."""

    code: Code
    column: str | None
    positions: pl.Series
    messages: pl.Series
    #: The rule that was broken, where the code and the column do not say.
    rule: str = ""
    #: Whether it counts only if the batch turns out to miss the rule's `mostly`.
    is_provisional: bool = False

    @property
    def title(self) -> str:
        return rule_title(self.column, self.rule)

    @classmethod
    def where(cls, marked: pl.Series, code: Code, column: str | None, message: str) -> Fault:
        """One message for all the rows that `marked` is true for."""
        positions = marked.arg_true()
        return cls(code, column, positions, pl.repeat(message, len(positions), eager=True))

    def only(self, counts: pl.Series) -> Fault:
        """This fault for fewer rows: those where `counts`, a boolean for each row of the chunk, is true."""
        kept = counts.gather(self.positions)
        return replace(self, positions=self.positions.filter(kept), messages=self.messages.filter(kept))


def rule_title(columns: str | None, description: str) -> str:
    """How a reject names a rule that it broke."""
    return f"{columns}: {description}" if columns else description


def dtype(column_type: ColumnType) -> pl.DataType:
    match column_type.kind:
        case "integer" | "minor_units":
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


def quoted(values: pl.Series, *, is_masked: bool = False) -> pl.Series:
    """Values as a message shows them: in quotes, and cut short if long."""
    if is_masked:
        return pl.repeat("the masked value", len(values), eager=True)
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


def is_among(values: pl.Series, ascending: pl.Series) -> pl.Series:
    """Like `is_in`, but by binary search, so that a long sorted list is cheap to search many times."""
    if ascending.is_empty():
        return values.is_null() & False
    return ascending.gather(ascending.search_sorted(values).clip(0, len(ascending) - 1)) == values
