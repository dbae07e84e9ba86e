"""Tells a file's data records from its other types of record, by how each begins."""

from __future__ import annotations

from collections.abc import Sequence

import polars as pl

from etl_pipeline.config import Source
from etl_pipeline.model.rows import RAW


def starts_with(starts: Sequence[str], source: Source) -> pl.Expr:
    """In a CSV file, the first field may be padded or in quotes, and the type 1 is not the type 10."""
    raw = pl.col(RAW)
    if source.type == "fixed_width":
        return pl.any_horizontal(raw.str.starts_with(each) for each in starts)
    bare = raw.str.strip_chars_start(" ").str.replace_all(source.quote or "\0", "", literal=True)
    return bare.str.contains(
        "|".join(f"^{pl.escape_regex(each)}{'([^0-9]|$)' * each.isdigit()}" for each in starts)
    )


def is_of_other_type(source: Source) -> pl.Expr:
    starts = source.records.starts_with
    return ~starts_with(starts, source) if starts else pl.lit(False)
