"""Detects a trailer such as `TRL,3,35.75`, which has the fields of a record and would load as one."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence

import polars as pl

from etl_pipeline.config import Source
from etl_pipeline.formats.layout import pass_over
from etl_pipeline.model.batches import Header
from etl_pipeline.model.errors import BatchError
from etl_pipeline.model.rows import LINE, MALFORMED, PASSED_OVER

_SURE_LABEL = r"TRL|TRLR|TRAILER|FTR|FOOTER|EOF|END OF FILE"
#: These may be data, so they need the count of the records beside them.
_LABEL = (
    rf"^[*#]*(?i:{_SURE_LABEL}|T|TR|FT|Z|END|99+|(?:(?:record|row|line)s?[ _]?)?count|records|rows)[*#:]*$"
)
_FIGURE = r"[-+]?[0-9][-0-9.,:/ ]*"


def check_trailer(
    chunks: Iterator[pl.DataFrame], header: Header, name: str, source: Source
) -> Iterator[pl.DataFrame]:
    """Raises `BatchError` for a trailer, unless the `totals` setting says what to do with it."""
    if source.totals == "load" or source.trailer:
        yield from chunks
        return
    fields = [str(position) for position in range(len(header.names))]
    count, labels, held = 0, Counter[str](), list[pl.DataFrame]()
    last: tuple[int, list[str]] | None = None
    for chunk in chunks:
        count += chunk[PASSED_OVER].null_count()
        is_record = chunk[PASSED_OVER].is_null() & chunk[MALFORMED].is_null()
        if len(first_fields := chunk["0"].filter(is_record)):
            yield from held
            is_label, held, last = first_fields.str.contains(_LABEL), [], None
            labels.update(dict(first_fields.filter(is_label).value_counts().rows()))
            if is_label[-1] and labels[first_fields[-1]] == 1:
                line, *values = chunk.select(LINE, *fields).row(is_record.arg_true()[-1])
                last = line, [value for value in values if value]
        if last:
            held.append(chunk)
        else:
            yield chunk

    if last and _is_trailer(last[1], count - 1):
        if not source.totals:
            raise BatchError(
                f"{name}, line {last[0]}: this is a trailer, not a record. Set totals: skip to pass over "
                "it, or totals: load if it is data."
                + " To check its count and totals, set trailer."
                * (source.type == "csv")
            )
        held[0] = pass_over(held[0], pl.col(LINE) == last[0], "trailer")
    yield from held


def _is_trailer(values: Sequence[str], records: int) -> bool:
    label, *figures = values
    if not all(re.fullmatch(_FIGURE, each) for each in figures):
        return False
    counts = [int(each) for each in figures if re.fullmatch("[0-9]{1,18}", each)]
    if re.fullmatch(_SURE_LABEL, label.strip("*#:")):
        return bool(counts) or not figures
    is_row_number = label.isdigit() and int(label[:18]) <= records + 2
    # Some senders count the header and the trailer too.
    return not is_row_number and any(records <= each <= records + 2 for each in counts)
