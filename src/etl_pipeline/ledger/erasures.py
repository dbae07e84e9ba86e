"""`pipeline_erasures`, and the digests by which erased rows are kept out. Neither holds a value."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby

import polars as pl

from etl_pipeline.config.secret import Secret
from etl_pipeline.databases.statements import sql
from etl_pipeline.ledger.records import SourceRecords
from etl_pipeline.model.batches import Erased
from etl_pipeline.model.errors import BatchError, ConfigError
from etl_pipeline.model.types import TEXT


class ErasureLog(SourceRecords):
    def in_force(self) -> tuple[Erased, ...]:
        """Raises `BatchError` unless the secret is the one under which the digests were made."""
        if not (marks := self._secret_marks()):
            return ()
        try:
            is_same = marks == {Secret().mark}
        except ConfigError:
            is_same = False
        if not is_same:
            raise BatchError(
                f"Rows of {self.source} have been erased, and ETL_PIPELINE_SECRET is missing or is not the "
                "one that was used then. Set it to that secret: without it, they would load again."
            )
        return self.digests_of(None)

    def digests_of(self, erasure_id: str | None) -> tuple[Erased, ...]:
        """With None, those of all the source's erasures."""
        return tuple(
            Erased(columns=tuple(names.split(",")), digests=frozenset(digest for _, digest in found))
            for names, found in groupby(self._digests(erasure_id), lambda each: each[0])
        )

    def record(
        self, erasure_id: str, column: str, by: str, *, rows: int, rejects: int, lake_rows: int
    ) -> None:
        who = {"erased_by": by, "erased_at": self.now, "secret_mark": Secret().mark}
        counts = {"rows_erased": rows, "rejects_erased": rejects, "lake_rows_erased": lake_rows}
        self.put("pipeline_erasures", (), erasure_id=erasure_id, column_name=column, **who, **counts)

    def add_digests(self, erasure_id: str, erased: Sequence[Erased]) -> None:
        types = {"column_names": TEXT, "digest": TEXT}
        pairs = [(",".join(each.columns), digest) for each in erased for digest in each.digests]
        self.database.create_from(
            "_digests", pl.DataFrame(pairs, dict.fromkeys(types, pl.String), orient="row"), types
        )
        self._add_digests(erasure_id)
        self.database.drop("_digests")

    @sql
    def of_digest(self, column: str, digest: str) -> str | None:
        """The id of an earlier erasure by that value."""

    @sql
    def set_finished(self, erasure_id: str, *, is_finished: bool) -> None: ...
    @sql
    def add_counts(self, erasure_id: str, *, rows: int, rejects: int) -> None: ...
    @sql
    def reject_texts(self, past: int) -> list[tuple[int, str, str, str, str | None, str | None, str, str]]:
        """The next page of rejects: id, batch, file, raw, fields, sealed, cause and history."""

    @sql
    def forget_undone_rejects(self) -> None:
        """Remove the undo data of rejects that are gone."""

    @sql
    def messages(self, table: str, key: str, column: str) -> list[tuple[str, str]]: ...
    @sql
    def set_message(self, table: str, key: str, column: str, row: str, text: str) -> None: ...
    @sql
    def _secret_marks(self) -> set[str]: ...
    @sql
    def _digests(self, erasure_id: str | None) -> list[tuple[str, str]]: ...
    @sql
    def _add_digests(self, erasure_id: str) -> None: ...
