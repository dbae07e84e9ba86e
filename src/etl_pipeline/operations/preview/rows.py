"""The part of `preview` that reads the loaded rows and the open rejects, as frames of one shape."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import chain, groupby

import polars as pl
from pydantic_core import to_json

from etl_pipeline.conform.values import read_stored
from etl_pipeline.ledger import Ledger
from etl_pipeline.model.batches import Column
from etl_pipeline.model.rejects import Code, Reason, Selection
from etl_pipeline.model.rows import (
    EXTRACTED_AT,
    FILE,
    IS_DELETE,
    LINE,
    LINEAGE,
    REASONS,
    REJECT_ID,
    SOURCE_DATE,
    dtype,
)
from etl_pipeline.steps.job import Job
from etl_pipeline.steps.replay import typed_rows
from etl_pipeline.write.stored_rows import StoredRows

#: A reject's reasons as they are stored. Null on a loaded row.
WAS = "_was"
#: Whether a reject has, today, a fault that is no rule's: a type, a missing value or a missing parent.
IS_FAULTY = "_is_faulty"

_REASONS = pl.List(pl.Struct(dict.fromkeys(Reason.model_fields, pl.String)))


class PreviewRows:
    """Reads the rows between `start` and `end`.

    A row's time is its cursor, or else the date in its path, or else when it was delivered.
    """

    def __init__(
        self,
        job: Job,
        ledger: Ledger,
        needed: Sequence[Column],
        columns: Sequence[Column],
        start: datetime | None,
        end: datetime | None,
    ) -> None:
        self._job, self._ledger, self._start, self._end = job, ledger, start, end
        self._columns = [
            *needed,
            *(Column(name=name, type=LINEAGE[name]) for name in (FILE, LINE, EXTRACTED_AT)),
        ]
        times = {each.name for each in columns if each.type.is_time} | {SOURCE_DATE, EXTRACTED_AT}
        clocks = times & ledger.database.columns(job.source.table).keys()
        self._clock = next(name for name in (job.source.cursor, SOURCE_DATE, EXTRACTED_AT) if name in clocks)
        #: How many loaded rows and rejects have been read so far.
        self.loaded = self.rejects = 0

    def by_chunk(self) -> Iterator[Iterable[pl.DataFrame]]:
        """Groups of any size, for rules that judge each row by itself. Any thread may go through a group."""
        yield from ([rows] for rows in self._rejects())
        yield from (map(self._typed, [text]) for text in self._loaded(by_delivery=False))

    def by_delivery(self) -> Iterator[Iterable[pl.DataFrame]]:
        """A group for each file or answer."""
        waiting: dict[object, list[pl.DataFrame]] = {}
        for delivery, rows in _deliveries(self._rejects()):
            waiting.setdefault(delivery, []).append(rows)
        for delivery, parts in groupby(
            _deliveries(map(self._typed, self._loaded(by_delivery=True))), lambda each: each[0]
        ):
            yield chain((rows for _, rows in parts), waiting.pop(delivery, ()))
        yield from waiting.values()

    def _loaded(self, *, by_delivery: bool) -> Iterator[pl.DataFrame]:
        types = {each.name: each.type for each in self._columns if by_delivery or each.name != EXTRACTED_AT}
        stored = StoredRows(self._ledger.database, self._job.source.table, types)
        for text in stored.frames(stored.between(str(self._clock), self._start, self._end, by_delivery)):
            self.loaded += text.height
            yield text

    def _typed(self, text: pl.DataFrame) -> pl.DataFrame:
        extra = {WAS: pl.lit(None, _REASONS), IS_FAULTY: pl.lit(False), IS_DELETE: pl.lit(False)}
        return read_stored(text, self._columns).with_columns(**extra)

    def _rejects(self) -> Iterator[pl.DataFrame]:
        """The open rejects, typed by today's settings. A malformed one has no values, and is only counted."""
        job, source = self._job, self._job.source
        for page in self._ledger.rejects.search.pages(Selection(source=source.name, status="quarantined")):
            self.rejects += sum(each.fields is None for each in page if not (self._start or self._end))
            # By way of JSON, since Polars is slow to take lists of dicts.
            reasons = pl.Series([to_json(each.reasons).decode() for each in page]).str.json_decode(_REASONS)
            was = pl.DataFrame({REJECT_ID: [each.id for each in page], WAS: reasons})
            code, column = pl.element().struct["code"], pl.element().struct["column"]
            is_orphan = (code == Code.ORPHAN) & column.is_in(list(source.references))
            is_faulty = pl.col(REASONS).is_not_null() | pl.col(WAS).list.eval(is_orphan).list.any()
            for typed in typed_rows(job, self._ledger, page):
                rows = typed.filter(self._is_in_window()).join(was, REJECT_ID)
                self.rejects += rows.height
                yield rows.select(
                    *(pl.col(each.name).cast(dtype(each.type)) for each in self._columns),
                    WAS,
                    is_faulty.alias(IS_FAULTY),
                    pl.col(IS_DELETE) if IS_DELETE in rows else pl.lit(False).alias(IS_DELETE),
                )

    def _is_in_window(self) -> pl.Expr:
        time, is_inside = pl.col(str(self._clock)).cast(pl.Datetime("us", "UTC")), pl.lit(True)
        is_inside &= time >= self._start if self._start else True
        return is_inside & (time < self._end if self._end else True)


def _deliveries(frames: Iterable[pl.DataFrame]) -> Iterator[tuple[object, pl.DataFrame]]:
    for rows in frames:
        yield from rows.group_by(EXTRACTED_AT, FILE, maintain_order=True)
