"""Runs the function that a source's `clean` names, and checks that it returns the same rows and columns."""

from __future__ import annotations

import polars as pl

from etl_pipeline.config import Source
from etl_pipeline.config.code import import_code, running_code
from etl_pipeline.model.errors import BatchError, listed
from etl_pipeline.model.rows import LINE


def run_clean(text: pl.DataFrame, source: Source) -> pl.DataFrame:
    """The function gets the source's columns and LINE, all as text. LINE puts the rows back in order."""
    name = str(source.clean)
    declared = [each for each, settings in source.columns.items() if not settings.compute]
    text = text.with_columns(pl.lit(None, pl.String).alias(each) for each in declared if each not in text)
    own = [each for each in text.columns if not each.startswith("_")]
    given = text.select(*own, pl.col(LINE).cast(pl.String))
    function = import_code(name, source.root)
    with running_code(name, shows_messages=not source.is_sealed):
        returned = function(given.clone())
        if isinstance(returned, pl.LazyFrame):
            returned = returned.collect()
        if not hasattr(returned, "columns"):
            raise TypeError(f"it must return the frame, and returned {type(returned).__name__}")
        cleaned = pl.DataFrame(returned).cast(pl.String)

    if cleaned.height != given.height:
        raise BatchError(
            f"{name} was given {given.height:,} rows and returned {cleaned.height:,}. clean may not lose "
            "or add rows. To keep a row out, write an expectation that quarantines it."
        )
    if lost := [each for each in given.columns if each not in cleaned]:
        raise BatchError(f"{name} must return every column that it is given, and left out {listed(lost)}.")
    if added := [each for each in cleaned.columns if each not in given]:
        raise BatchError(
            f"{name} added {listed(added)}. clean may only change values. For a new column, use compute."
        )
    if not cleaned[LINE].equals(given[LINE]):
        if not cleaned[LINE].sort().equals(given[LINE].sort()):
            raise BatchError(
                f"{name} changed {LINE}, or lost some rows and doubled others. "
                f"Return each row once, with the {LINE} that it was given."
            )
        cleaned = given.select(LINE).join(cleaned, on=LINE, maintain_order="left")
    return text.with_columns(cleaned.select(each for each in own if each not in source.parent_key))
