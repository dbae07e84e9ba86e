"""What does not belong in the body of a table that was laid out for people."""

from __future__ import annotations

from collections.abc import Iterator

import polars as pl

from etl_pipeline.batches import Header
from etl_pipeline.rows import LINE, MALFORMED, PASSED_OVER, RAW

_TOTAL = r"(?i)^(?:(?:grand )?totals?|sum|summe|gesamt|gesamtsumme|totale|totaal|totalt|suma|summa):?$"
_AMOUNT = r"^[-+(\p{Sc}\s]*[0-9][-0-9.,'\s%)\p{Sc}]*$"


def without_stray_values(rows: pl.DataFrame, header: Header) -> pl.DataFrame:
    """Drop the fields past the last header, and mark as malformed each record that has a value there."""
    unnamed = [name for name in rows.columns if name.isdigit() and int(name) >= len(header.names)]
    stray = pl.any_horizontal(pl.col(unnamed).is_not_null()) if unnamed else pl.lit(False)
    fault = pl.when(stray & pl.col(PASSED_OVER).is_null()).then(pl.lit("has a value under no header"))
    return rows.with_columns(fault.alias(MALFORMED)).drop(unnamed)


def mark_totals(chunks: Iterator[pl.DataFrame], header: Header) -> Iterator[pl.DataFrame]:
    """Mark as malformed a last record that reads "Total" and amounts, which would double every sum.

    Where several rows read so, Total is one of the table's categories, and they all stay.
    """
    fields = [pl.col(str(position)) for position in range(len(header.names))]
    # A footnote below the totals is one value alone, or too short to be split at all.
    is_record = pl.col(PASSED_OVER).is_null() & (
        pl.sum_horizontal(field.is_not_null() for field in fields) > 1
    )
    held: list[pl.DataFrame] = []
    totals = 0
    for chunk in chunks:
        labelled = chunk.filter(pl.coalesce(fields).str.contains(_TOTAL)).filter(is_record)
        totals += labelled.height
        if held and chunk.filter(is_record).height:
            yield from held
            held = []
        ends_in_total = (
            totals == 1 and labelled.height and labelled[LINE][0] == chunk.filter(is_record)[LINE][-1]
        )
        if held or (ends_in_total and _holds_amounts(labelled.drop(LINE, RAW, MALFORMED, PASSED_OVER))):
            held.append(chunk)
        else:
            yield chunk
    for chunk in held:
        is_total = is_record & (pl.col(LINE) == pl.col(LINE).filter(is_record).max())
        fault = pl.when(is_total).then(pl.lit("holds the table's totals")).otherwise(MALFORMED)
        yield chunk.with_columns(fault.alias(MALFORMED))


def _holds_amounts(row: pl.DataFrame) -> bool:
    values = pl.Series(row.row(0), dtype=pl.String).drop_nulls().slice(1)
    return bool(len(values) and values.str.contains(_AMOUNT).all())
