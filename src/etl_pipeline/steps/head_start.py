"""Validating the next small batch while the last one is being committed."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import pairwise

import polars as pl

from etl_pipeline.model import limits
from etl_pipeline.model.batches import Batch
from etl_pipeline.model.results import Findings
from etl_pipeline.steps.load import RowsOf


class HeadStart:
    """A `RowsOf`. It works on a guess of the next batch, which counts only if `load` asks for just that."""

    def __init__(self, rows_of: RowsOf, batches: Sequence[Batch]) -> None:
        self._rows_of, self._thread = rows_of, ThreadPoolExecutor(1)
        self._next = {
            one.id: other for one, other in pairwise(batches) if other.size <= limits.SMALL_BATCH_BYTES
        }
        self._guess: tuple[Batch, Findings, list[pl.DataFrame], Future[None]] | None = None

    def __call__(self, batch: Batch, findings: Findings) -> Generator[pl.DataFrame]:
        if (chunks := self._take(batch, findings)) is None:
            yield from self._rows_of(batch, findings)
        self._start_after(batch)  # Only now, so that no two threads run the user's code or the rules.
        yield from chunks or ()

    def close(self) -> None:
        self._thread.shutdown()

    def _start_after(self, batch: Batch) -> None:
        if coming := self._next.get(batch.id):
            coming = coming.model_copy(update={"fixes": batch.fixes, "erased": batch.erased})
            findings, chunks = Findings(), list[pl.DataFrame]()
            work = self._thread.submit(lambda: chunks.extend(self._rows_of(coming, findings)))
            self._guess = (coming, findings, chunks, work)

    def _take(self, batch: Batch, findings: Findings) -> list[pl.DataFrame] | None:
        """None also if the guess has failed. Read again, the batch fails where and as it usually would."""
        guess, self._guess = self._guess, None
        if not guess:
            return None
        guessed, found, chunks, work = guess
        if work.exception() or guessed != batch:
            return None
        vars(findings).update(vars(found))
        return chunks
