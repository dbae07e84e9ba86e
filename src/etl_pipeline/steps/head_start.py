"""Validating the next small batch while the last one is being committed."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from itertools import islice, pairwise

import polars as pl

from etl_pipeline.model.batches import Batch
from etl_pipeline.model.results import Findings
from etl_pipeline.steps.load import RowsOf

_Validated = tuple[list[pl.DataFrame], Findings]
_MAX_CHUNKS = 2


class HeadStart:
    """A `RowsOf`. It works on a guess of the next batch, which counts only if `load` asks for just that."""

    def __init__(self, rows_of: RowsOf, batches: Sequence[Batch]) -> None:
        self._rows_of, self._thread = rows_of, ThreadPoolExecutor(1)
        self._next = {one.id: other for one, other in pairwise(batches) if other.is_small}
        self._guess: tuple[Batch, Future[_Validated | None]] | None = None

    def __call__(self, batch: Batch, findings: Findings) -> Generator[pl.DataFrame]:
        if (chunks := self._take(batch, findings)) is None:
            yield from self._rows_of(batch, findings)
        self._start_after(batch)  # Only now, so that no two threads run the rules.
        yield from chunks or ()

    def close(self) -> None:
        self._thread.shutdown()

    def _start_after(self, batch: Batch) -> None:
        if coming := self._next.get(batch.id):
            coming = coming.model_copy(update={"fixes": batch.fixes, "erased": batch.erased})
            self._guess = (coming, self._thread.submit(self._validate, coming))

    def _validate(self, batch: Batch) -> _Validated | None:
        """None if it unpacks to more than it seemed to."""
        with closing(self._rows_of(batch, findings := Findings())) as stream:
            chunks = list(islice(stream, _MAX_CHUNKS + 1))
        return (chunks, findings) if len(chunks) <= _MAX_CHUNKS else None

    def _take(self, batch: Batch, findings: Findings) -> list[pl.DataFrame] | None:
        """None also if the guess has failed. Read again, the batch fails where and as it usually would."""
        if not self._guess:
            return None
        (guessed, work), self._guess = self._guess, None
        if work.exception() or guessed != batch or not (done := work.result()):
            return None
        findings.take_over(done[1])
        return done[0]
