"""Detects rows of totals, which would double every sum if they were loaded as data."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from math import isclose

import polars as pl

from etl_pipeline.config import Source
from etl_pipeline.formats.layout import pass_over
from etl_pipeline.model.batches import Header
from etl_pipeline.model.rows import LIKE_TOTALS, LINE, MALFORMED, PASSED_OVER

_WORD = r"(?:(?:grand|sub)[- ]?)?totals?|sum|(?:gesamt|zwischen)?summe|gesamt|totale|totaal|totalt|summ?a"
_CURRENCY = "[A-Z]{3}"
_LABEL = rf"^(?i:{_WORD})(?: (?:\(.*\)|{_CURRENCY}|(?i:amount|due|gross|net|sum|value)))?:?$"
#: What stands around a group's name in the label of its subtotal.
_AROUND_GROUP = rf"(?i)^(?:{_WORD}):? (?:for )?| (?:{_WORD}):?$"
_AMOUNT = rf"^[-+(\p{{Sc}}\s]*[0-9][-0-9.,'\s%)\p{{Sc}}]*(?:{_CURRENCY})?$"
_FILLER = rf"^(?:{_CURRENCY}|\p{{Pd}}+)$"
_FAULT = "holds the table's totals. For later files, set totals: skip, or totals: load if such rows are data"

Read = Callable[[], Iterator[pl.DataFrame]]


def mark_totals(read: Read, header: Header, source: Source) -> Iterator[pl.DataFrame]:
    """The chunks that `read` gives, with rows of totals handled as the `totals` setting says.

    Without that setting, the last record is marked malformed if it is the only one labelled as a total, or if
    it has no label and equals the sum of the rows above. Other labelled rows may be real categories, so they
    are only flagged LIKE_TOTALS.
    """
    if source.totals == "load":
        yield from read()
        return
    finder = _TotalsFinder([pl.col(str(position)) for position in range(len(header.names))])
    buffered: list[pl.DataFrame] = []
    for chunk in read():
        totals, has_records = finder.scan(chunk)
        if has_records:
            yield from buffered
            buffered = []
        if len(totals):
            is_totals = pl.col(LINE).is_in(totals.implode())
            if source.totals:
                chunk = pass_over(chunk, is_totals, "totals")
            else:
                chunk = chunk.with_columns(is_totals.alias(LIKE_TOTALS))
        if buffered or (has_records and finder.may_end_in_totals):
            buffered.append(chunk)
        else:
            yield chunk

    if buffered and finder.ends_in_totals(read):
        is_last = pl.col(LINE) == finder.last[LINE].item()
        fault = pl.when(is_last).then(pl.lit(_FAULT)).otherwise(MALFORMED).alias(MALFORMED)
        buffered[0] = (
            pass_over(buffered[0], is_last, "totals") if source.totals else buffered[0].with_columns(fault)
        )
    yield from buffered


class _TotalsFinder:
    """Looks for totals chunk by chunk, and remembers the last record that it saw."""

    def __init__(self, fields: list[pl.Expr]) -> None:
        self._fields, self._first = fields, pl.coalesce(fields)
        self._is_unlabelled = (
            pl.when(fields[0].is_null()).then(self._first).str.contains(_AMOUNT).fill_null(False)
        )
        # A footnote below the totals is one value alone, or too short to be split at all.
        self._is_record = pl.col(PASSED_OVER).is_null() & (
            self._is_unlabelled | (pl.sum_horizontal(field.is_not_null() for field in fields) > 1)
        )
        self._labels, self._ends_labelled = 0, False
        #: The latest record.
        self.last = pl.DataFrame()

    @property
    def may_end_in_totals(self) -> bool:
        return self._ends_labelled or bool(self.last.filter(self._is_unlabelled).height)

    def scan(self, chunk: pl.DataFrame) -> tuple[pl.Series, bool]:
        """The chunk's lines that are labelled as totals, and whether it has any record."""
        records, totals = chunk.filter(self._is_record).select(LINE, *self._fields), chunk[LINE].clear()
        if records.is_empty():
            return totals, False
        if records.select(self._first.str.contains(f"(?i){_WORD}").any()).item():
            group = self._first.str.replace(_AROUND_GROUP, "").str.to_lowercase()
            follows_its_group = self._first.str.contains(_AROUND_GROUP) & pl.any_horizontal(
                field.shift().str.to_lowercase() == group for field in self._fields
            )
            labelled = (pl.concat([self.last, records]) if self.last.height else records).filter(
                self._first.str.contains(_LABEL) | follows_its_group, pl.col(LINE) >= records[LINE][0]
            )
            self._labels += labelled.height
            totals = labelled.filter(self._has_only_amounts(skip=1))[LINE]
        self.last = records.tail(1)
        self._ends_labelled = self.last[LINE].item() in totals
        return totals, True

    def ends_in_totals(self, read: Read) -> bool:
        if self._ends_labelled:
            return self._labels == 1
        return bool(self.last.filter(self._has_only_amounts()).height) and self._adds_up(read)

    def _has_only_amounts(self, skip: int = 0) -> pl.Expr:
        """True if a row's values after the first `skip` are amounts, apart from currency codes and dashes."""
        values = pl.concat_list(self._fields).list.drop_nulls().list.slice(skip)
        is_amount = pl.element().str.contains(_AMOUNT)
        fits = is_amount | pl.element().str.contains(_FILLER)
        return values.list.eval(is_amount).list.any() & values.list.eval(fits).list.all()

    def _adds_up(self, read: Read) -> bool:
        """Whether each of the last record's amounts is the sum of two or more above it."""
        again = _TotalsFinder(self._fields)
        fields = [field for field in self._fields if self.last.select(field.str.contains(_AMOUNT)).item()]
        amounts = [
            field.str.replace_all(f"[^-0-9{mark}]", "")
            .str.replace(",", ".")
            .cast(pl.Float64, strict=False)
            .name.suffix(mark)
            for field in fields
            for mark in ".,"
        ]
        sums, counts = [], []
        for chunk in read():
            is_totals = pl.col(LINE).is_in(again.scan(chunk)[0].implode())
            above = chunk.filter(self._is_record, ~self._is_unlabelled, ~is_totals).select(amounts)
            sums.append(above.sum())
            counts.append(above.count())
        found = (pl.concat(parts).sum().row(0) for parts in (sums, counts))
        fits = [
            bool(stated) and count > 1 and isclose(stated, total)
            for stated, total, count in zip(self.last.select(amounts).row(0), *found, strict=True)
        ]
        return all(fits[::2]) or all(fits[1::2])  # Under either decimal mark.
