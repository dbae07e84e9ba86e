"""Finds repeated headers and stray values in the body of a CSV file or a sheet."""

from __future__ import annotations

import re

import polars as pl

from etl_pipeline.config import Source
from etl_pipeline.model.batches import Header
from etl_pipeline.model.errors import BatchError
from etl_pipeline.model.names import fold, snake_case
from etl_pipeline.model.rows import LINE, MALFORMED, PASSED_OVER

_LEFTOVER_CHARACTERS = '\ufeff" '  # What can surround the first header where two files were concatenated.


def without_stray_values(rows: pl.DataFrame, header: Header) -> pl.DataFrame:
    """Drop the fields past the last header, and mark as malformed each record that has a value there."""
    unnamed = [name for name in rows.columns if name.isdigit() and int(name) >= len(header.names)]
    stray = pl.any_horizontal(pl.col(unnamed).is_not_null()) if unnamed else pl.lit(False)
    fault = pl.when(stray & pl.col(PASSED_OVER).is_null()).then(pl.lit("has a value under no header"))
    return rows.with_columns(fault.alias(MALFORMED)).drop(unnamed)


def mark_headers(rows: pl.DataFrame, header: Header, file: str, source: Source) -> pl.DataFrame:
    """Mark repeats of the header as passed over, ignoring case and spacing.

    Raises `BatchError` for a repeat with its columns in another order, because the rows below it would load
    into the wrong columns.
    """
    # Headers that are single letters or numbers could also be data, so those must match exactly.
    has_word_names = any(re.search(r"[^\W\d]{2}", name) for name in header.names)
    names = [fold(name) if has_word_names else name for name in header.names]
    spellings = {
        spelling: name
        for given, name in zip(header.names, names, strict=True)
        for spelling in (_spellings(given) if has_word_names else [given])
    }

    def spelled(position: int) -> pl.Expr:
        text = pl.col(str(position)).fill_null("").str.strip_chars(_LEFTOVER_CHARACTERS)
        return text.str.to_lowercase() if has_word_names else text

    if len(names) < 2 or (alike := rows.filter(spelled(0).is_in(list(spellings)))).is_empty():
        return rows
    alike = alike.filter(pl.col(PASSED_OVER).is_null(), pl.col(MALFORMED).is_null()).select(
        LINE, *(spelled(at).replace_strict(spellings, default=None) for at in range(len(names)))
    )
    is_same = [pl.col(str(at)) == name for at, name in enumerate(names)]
    is_moved = pl.any_horizontal(~same & (pl.col(str(at)) != "") for at, same in enumerate(is_same))
    found = pl.concat_list(pl.exclude(LINE)).list.set_intersection(sorted(set(names) - {""})).list.len()
    if (
        has_word_names
        and not source.header_row
        and (moved := alike.filter(is_moved, 2 * found > len(names))).height
    ):
        raise BatchError(
            f"{file}, line {moved[LINE][0]}: the header stands here again, with its columns in another "
            f"order. Split the file at this line. If the line is data, set header_row: {header.line}."
        )
    return pass_over(rows, pl.col(LINE).is_in(alike.filter(is_same)[LINE].implode()), "repeated header")


def pass_over(rows: pl.DataFrame, where: pl.Expr, kind: str) -> pl.DataFrame:
    """Mark the lines as passed over. That clears MALFORMED, which applies only to records."""
    return rows.with_columns(
        pl.when(where).then(pl.lit(kind)).otherwise(PASSED_OVER).alias(PASSED_OVER),
        pl.when(~where).then(MALFORMED),
    )


def _spellings(name: str) -> set[str]:
    return {name.lower(), fold(name), snake_case(name), snake_case(name).replace("_", " ")}
