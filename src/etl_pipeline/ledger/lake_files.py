"""`pipeline_lake_files`: where each of the lake's files is, and where it should be.

A file is `staged` when its batch commits. It is wanted `published`; or `parked`, while the run that took its
place can be undone; or `gone`.
"""

from __future__ import annotations

from etl_pipeline.databases.statements import sql
from etl_pipeline.ledger.records import SourceRecords
from etl_pipeline.model.batches import LakeFile


class LakeCatalog(SourceRecords):
    def add(self, file: LakeFile) -> None:
        self.put("pipeline_lake_files", (), **dict(file), state="staged")

    def begin_moves(self) -> list[LakeFile]:
        """The files that are not where they should be. They stay due until `end_moves`, whatever happens."""
        if due := self._due():
            self._set_state(is_moving=True)
        return due

    def end_moves(self) -> None:
        self._set_state(is_moving=False)
        self._forget_gone()

    @sql
    def displace(self, run_id: str, wanted: str, batches: list[tuple[str | None, str]] | None) -> None:
        """Record that the run replaces published files, which are now `wanted` parked or gone.

        `batches` has pairs of a batch id and a source file, whose lake files are meant. None means all the
        source's.
        """

    @sql
    def settle_displaced(self, run_id: str, wanted: str) -> None: ...
    @sql
    def withdraw(self, run_id: str) -> None: ...
    @sql
    def markers(self, run_id: str) -> list[tuple[str, str]]:
        """For each of the run's batches that is in the lake: the name of its marker, and its metrics."""

    @sql
    def parquet_files(self) -> list[LakeFile]: ...
    @sql
    def parked_batches(self) -> set[str]: ...
    @sql
    def _due(self) -> list[LakeFile]: ...
    @sql
    def _set_state(self, *, is_moving: bool) -> None: ...
    @sql
    def _forget_gone(self) -> None: ...
