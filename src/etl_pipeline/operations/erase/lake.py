"""The part of `erase` that finds a subject in the lake's files, and writes them anew without it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from io import BytesIO

import polars as pl
import pyarrow.parquet

from etl_pipeline.destinations.lake import layout
from etl_pipeline.ledger import Ledger
from etl_pipeline.model.batches import LakeFile
from etl_pipeline.operations.erase.rejects import RejectFinder
from etl_pipeline.operations.erase.subject import Subject
from etl_pipeline.steps.job import Job
from etl_pipeline.steps.publish import open_lake
from etl_pipeline.storage.disk import writing

_REJECT_COLUMNS = {"source_file": "file", "validation_error": "cause", "retry_history": "history"}


@dataclass(frozen=True)
class LakeCopy:
    file: LakeFile
    #: The file's path in the lake, or in staging, where it waits to be published or restored by an undo.
    name: str

    @property
    def has_rejects(self) -> bool:
        return self.file.name.startswith("quarantine/")


class LakeCopies:
    def __init__(self, job: Job, ledger: Ledger, subject: Subject, rejects: RejectFinder) -> None:
        self._job, self._subject, self._rejects = job, subject, rejects
        self._mover, files = open_lake(job), ledger.lake.parquet_files()
        self._copies = [
            LakeCopy(each, name) for each in files for name in (each.name, self._mover.staged(each))
        ]

    def add_keys(self) -> None:
        """Give the subject the keys found in the lake, which alone may hold a row's old version."""
        for copy, rows in self._read(self._copies):
            if copy.has_rejects:
                self._rejects.add_keys(rows, are_masked=True)
            else:
                self._subject.add_keys(rows.filter(self._subject.has_value(rows)))

    def find(self) -> dict[LakeCopy, int]:
        """The files that hold the subject's rows, each with the number of those rows."""
        counts = ((copy, int(self._matches(copy, rows).sum())) for copy, rows in self._read(self._copies))
        return {copy: count for copy, count in counts if count}

    def rewrite(self, copy: LakeCopy) -> None:
        """Write the file again without the subject's rows.

        It keeps its name, even if no row is left, so that the ledger's list of files stays right.
        """
        store = self._mover.store
        table = pyarrow.parquet.ParquetFile(BytesIO(store.get(copy.name) or b"")).read()
        is_erased = self._matches(copy, self._named(copy, pl.DataFrame(table)))
        with writing(file := self._job.scratch / "rewritten.parquet") as draft:
            pyarrow.parquet.write_table(table.filter((~is_erased).to_arrow()), draft)
        store.put(copy.name, file)

    def _matches(self, copy: LakeCopy, rows: pl.DataFrame) -> pl.Series:
        if copy.has_rejects:
            return self._rejects.matches(rows, are_masked=True)
        found = self._subject.matches(rows)
        self._subject.add_texts(rows.filter(found))
        return found

    def _read(self, copies: list[LakeCopy]) -> Iterator[tuple[LakeCopy, pl.DataFrame]]:
        for copy in copies:
            if (content := self._mover.store.get(copy.name)) and (rows := pl.read_parquet(content)).height:
                yield copy, self._named(copy, rows)

    def _named(self, copy: LakeCopy, rows: pl.DataFrame) -> pl.DataFrame:
        if copy.has_rejects:
            return rows.rename(_REJECT_COLUMNS).with_columns(batch_id=pl.lit(copy.file.batch_id))
        return rows.rename({f"{name}_": name for name in layout.PARTITIONS}, strict=False)
