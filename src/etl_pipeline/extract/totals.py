"""Rows of totals, which would double every sum."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from math import isclose

import polars as pl

from etl_pipeline.batches import Header
from etl_pipeline.config import Source
from etl_pipeline.rows import LIKE_TOTALS, LINE, MALFORMED, PASSED_OVER

_WORD = r"(?:(?:grand|sub)[- ]?)?totals?|sum|(?:gesamt|zwischen)?summe|gesamt|totale|totaal|totalt|summ?a"
_CURRENCY = "[A-Z]{3}"
_DETAIL = rf"\(.*\)|{_CURRENCY}|(?i:amount|due|gross|net|sum|value)"
_LABEL = rf"^(?:(?i:{_WORD})(?: (?:{_DETAIL}))?|.+ Total):?$"  # The last is a spreadsheet's own subtotal.
_AMOUNT = r"^[-+(\p{Sc}\s]*[0-9][-0-9.,'\s%)\p{Sc}]*$"
_FAULT = "holds the table's totals. Set totals: skip to pass over it, or totals: load if it is data"

Read = Callable[[], Iterator[pl.DataFrame]]


def mark_totals(read: Read, header: Header, source: Source) -> Iterator[pl.DataFrame]:
    """The chunks that `read` gives, with the rows of totals treated as the source says.

    Where it does not say, the last record is malformed if it alone is labelled so, or if it has no label and
    adds up. Other labelled rows may be one of the table's categories, so they only get LIKE_TOTALS.
    """
    if source.totals == "load":
        yield from read()
        return
    fields = [pl.col(str(position)) for position in range(len(header.names))]
    is_bare = pl.when(fields[0].is_null()).then(pl.coalesce(fields)).str.contains(_AMOUNT).fill_null(False)
    # A footnote below the totals is one value alone, or too short to be split at all.
    is_record = pl.col(PASSED_OVER).is_null() & (
        is_bare | (pl.sum_horizontal(field.is_not_null() for field in fields) > 1)
    )
    held: list[pl.DataFrame] = []
    labels, last = 0, pl.DataFrame()
    for chunk in read():
        labelled = chunk.filter(pl.coalesce(fields).str.contains(_LABEL)).filter(is_record)
        labels += labelled.height
        if (end := chunk.select(is_record.arg_true().last()).item()) is not None:
            yield from held
            held, last = [], chunk[end]
        if labelled.height:
            is_totals = pl.col(LINE).is_in(labelled.filter(_has_only_amounts(fields, skip=1))[LINE].implode())
            chunk = (
                _skip(chunk, is_totals) if source.totals else chunk.with_columns(is_totals.alias(LIKE_TOTALS))
            )
        if held or (end is not None and (labelled.height or last.select(is_bare).item())):
            held.append(chunk)
        else:
            yield chunk

    if held:
        is_last = pl.col(LINE) == last[LINE].item()
        is_sole = labels == 1 and LIKE_TOTALS in held[0] and held[0].filter(is_last)[LIKE_TOTALS].item()
        if is_sole or (
            last.filter(is_bare).filter(_has_only_amounts(fields)).height and _adds_up(last, read, fields)
        ):
            fault = pl.when(is_last).then(pl.lit(_FAULT)).otherwise(MALFORMED).alias(MALFORMED)
            held[0] = _skip(held[0], is_last) if source.totals else held[0].with_columns(fault)
    yield from held


def _skip(chunk: pl.DataFrame, rows: pl.Expr) -> pl.DataFrame:
    return chunk.with_columns(
        pl.when(rows).then(pl.lit("totals")).otherwise(PASSED_OVER).alias(PASSED_OVER),
        pl.when(~rows).then(MALFORMED),
    )


def _has_only_amounts(fields: list[pl.Expr], skip: int = 0) -> pl.Expr:
    """Past a row's first `skip` values. A currency may stand beside them."""
    values = pl.concat_list(fields).list.drop_nulls().list.slice(skip)
    is_amount = pl.element().str.contains(_AMOUNT)
    fits = is_amount | pl.element().str.contains(f"^{_CURRENCY}$")
    return values.list.eval(is_amount).list.any() & values.list.eval(fits).list.all()


def _adds_up(row: pl.DataFrame, read: Read, fields: list[pl.Expr]) -> bool:
    """Whether one of its amounts is the sum of two or more above it, under either decimal mark."""
    readings = (
        field.str.replace_all(f"[^-0-9{mark}]", "").str.replace(",", ".").cast(pl.Float64, strict=False)
        for field in fields
        if row.select(field).item() is not None
        for mark in ".,"
    )
    amounts = [reading.alias(str(number)) for number, reading in enumerate(readings)]
    above = (
        chunk.filter(pl.col(PASSED_OVER).is_null(), fields[0].is_not_null()).select(amounts)
        for chunk in read()
    )
    parts = [(part.sum(), part.count()) for part in above]
    sums, counts = (pl.concat(each).sum().row(0) for each in zip(*parts, strict=True))
    return any(
        stated and count > 1 and isclose(stated, total)
        for stated, total, count in zip(row.select(amounts).row(0), sums, counts, strict=True)
    )
