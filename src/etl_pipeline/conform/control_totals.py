"""Checks the count and the totals in a file's trailer against every record, the bad ones included."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Context, Decimal

import polars as pl

from etl_pipeline.config import ColumnSettings, Source
from etl_pipeline.config.records import Span
from etl_pipeline.conform.cleaning import with_decimal_mark
from etl_pipeline.conform.numbers import NumberSpelling, to_number
from etl_pipeline.formats.fixed_width import field_at
from etl_pipeline.formats.layout import pass_over
from etl_pipeline.formats.record_types import starts_with
from etl_pipeline.model.batches import Delivery
from etl_pipeline.model.errors import BatchError, IncompleteReadError, did_you_mean
from etl_pipeline.model.rows import LINE, MALFORMED, PASSED_OVER, RAW
from etl_pipeline.model.types import ColumnType

_EXACT, _WIDE = Context(prec=80), ColumnType("decimal", 38, 10)
_ADVICE = "Have the file sent again. If the file is right, correct trailer.{} in the pipeline file."


def check_control_totals(
    chunks: Iterator[pl.DataFrame], delivery: Delivery, source: Source
) -> Iterator[pl.DataFrame]:
    """Yield the chunks, with the trailer marked as passed over.

    After the last chunk, raises `BatchError` if the trailer is missing or disagrees with the records.
    """
    assert source.trailer
    is_data = pl.col(PASSED_OVER).is_null()
    may_be_trailer = starts_with(source.trailer.starts_with, source) & (
        is_data | (pl.col(PASSED_OVER) == "other record")
    )
    totals = [
        _ControlTotal(source, delivery, source.refer(name), span) for name, span in source.trailer.sum.items()
    ]
    count, held, last = 0, list[pl.DataFrame](), None

    def release() -> Iterator[pl.DataFrame]:
        nonlocal count
        while held:
            records = (chunk := held.pop(0)).filter(is_data)
            count += records.height
            for total in totals:
                total.add(records)
            yield chunk

    for chunk in chunks:
        # Only the last such line is the trailer, so a chunk is held back until a later one has a record.
        found = chunk.select(LINE, RAW, is_data, is_trailer=may_be_trailer)
        if (found := found.filter(pl.col(PASSED_OVER) | pl.col("is_trailer"))).height:
            yield from release()
            last = found.tail(1)
        held.append(chunk)
    if last is None or not last["is_trailer"].item():
        evidence = (
            f"it does not end with a trailer that starts with {' or '.join(source.trailer.starts_with)}"
        )
        raise IncompleteReadError(delivery.file, evidence, _ADVICE.format("starts_with"))
    held[:] = [pass_over(each, pl.col(LINE) == last[LINE].item(), "trailer") for each in held]
    yield from release()

    where = f"{delivery.file}, line {last[LINE].item()}"
    if span := source.trailer.count:
        stated = last.select(_field(source, delivery, span).cast(pl.Int64, strict=False)).item()
        if stated is None:
            raise BatchError(f"{where}: the trailer has no count at {span}. Check trailer.count.")
        if stated != count:
            raise BatchError(
                f"{where}: the trailer's count is {stated:,}, and the file has {count:,} "
                f"record{'s' * (count != 1)}. {_ADVICE.format('count')}"
            )
    for total in totals:
        total.check(last, where)


def _field(source: Source, delivery: Delivery, span: Span) -> pl.Expr:
    """The field at `span`, taken from RAW. The trailer and malformed records are never split into fields."""
    if not (delimiter := delivery.header.delimiter):
        return field_at(span)
    quote = source.quote or "\0"
    q, d = pl.escape_regex(quote), pl.escape_regex(delimiter)
    fields = pl.col(RAW).str.extract_all(rf"(?: *{q}[^{q}]*{q} *|[^{d}]*)(?:{d}|$)")
    return fields.list.get(span.first - 1, null_on_oob=True).str.strip_chars(f" {delimiter}{quote}")


@dataclass
class _ControlTotal:
    """One column's sum. Without a `decimal_mark`, it is summed with both marks, and either sum may match."""

    source: Source
    delivery: Delivery
    name: str
    span: Span
    sums: dict[str, Decimal] = field(default_factory=dict)
    #: By decimal mark, how many values are not numbers, and the line of the first.
    unreadable: dict[str, tuple[int, int]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.name not in self.delivery.feeds:
            advice = did_you_mean(self.name, filter(None, self.delivery.feeds))
            raise BatchError(
                f'{self.delivery.file}: trailer.sum names "{self.name}", '
                f"and the file has no such column.{advice}"
            )
        self._column = self.source.columns.get(self.name, ColumnSettings())
        self.sums = dict.fromkeys(self._column.decimal_mark or self.source.decimal_mark or ".,", Decimal())

    def add(self, records: pl.DataFrame) -> None:
        position = self.delivery.feeds.index(self.name)
        text = records[str(position)]
        if self.delivery.header.delimiter and records[MALFORMED].count():
            unsplit = _field(self.source, self.delivery, Span(position + 1, position + 1))
            text = records.select(
                pl.coalesce(str(position), pl.when(pl.col(MALFORMED).is_not_null()).then(unsplit))
            ).to_series()
        for mark in self.sums:
            numbers = self._numbers(text, mark)
            self.sums[mark] = _EXACT.add(self.sums[mark], Decimal(numbers.sum()))
            if len(lines := records[LINE].filter(numbers.is_null() & text.str.contains(r"\S"))):
                count, first = self.unreadable.get(mark, (0, lines[0]))
                self.unreadable[mark] = count + len(lines), first

    def check(self, trailer: pl.DataFrame, where: str) -> None:
        text = trailer.select(_field(self.source, self.delivery, self.span)).to_series()
        stated = {mark: number for mark in self.sums if (number := self._numbers(text, mark)[0]) is not None}
        if not stated:
            raise BatchError(
                f"{where}: the trailer has no total at {self.span}. Check trailer.sum.{self.name}."
            )
        unreadable = {mark: self.unreadable.get(mark, (0, 0)) for mark in stated}
        fewest, line = min(unreadable.values())
        marks = [mark for mark in stated if unreadable[mark][0] == fewest]
        if any(stated[mark] == self.sums[mark] for mark in marks):
            return
        theirs, ours = _with_same_decimals(stated[marks[0]], self.sums[marks[0]], self._column)
        figures = (
            "differs from the sum of the records"
            if self.name in self.source.masks
            else f"is {theirs}, and the records add up to {ours}"
        )
        cause = f" The value in line {line} is not a number." if fewest else ""
        advice = _ADVICE.format(f"sum.{self.name}")
        raise BatchError(f"{where}: the trailer's total of {self.name} {figures}.{cause} {advice}")

    def _numbers(self, text: pl.Series, mark: str) -> pl.Series:
        return to_number(NumberSpelling(mark).plain(with_decimal_mark(text, self._column)), _WIDE)


def _with_same_decimals(stated: Decimal, total: Decimal, column: ColumnSettings) -> tuple[str, str]:
    """Both numbers with the column's decimals, or with more if one of them needs more: 99.01 and 99.00."""
    needed = (-int(each.normalize(_EXACT).as_tuple().exponent) for each in (stated, total))
    places = max(column.implied_decimals or 0, column.type.scale if column.type else 0, *needed)
    return f"{stated:.{places}f}", f"{total:.{places}f}"
