"""Overwriting what the ledger holds of a column in clear, once the column is masked."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import polars as pl

from etl_pipeline.databases.statements import sql
from etl_pipeline.ledger.records import SourceRecords
from etl_pipeline.model.types import INTEGER, TEXT


class ClearValues(SourceRecords):
    """Use it under the source's lock, in a transaction."""

    def overwrite(self, rejects: pl.DataFrame, *, drops_key: bool, drops_parent: bool) -> None:
        """`rejects` has an `id`, and the new text of each column that may hold a value."""
        self.database.create_from("_masked", rejects, dict.fromkeys(rejects.columns, TEXT) | {"id": INTEGER})
        self._overwrite(drops_key, drops_parent)
        self.database.drop("_masked")

    @sql
    def rejects(self, past: int, *, only_unsealed: bool) -> list[dict[str, Any]]:
        """The next page of the source's rejects, after the id `past`."""

    @sql
    def drop_undo_data(self) -> None: ...
    @sql
    def hide_errors(self, table: str, columns: Collection[str]) -> None:
        """Overwrite the stored errors that name one of these columns, since they may quote its values."""

    @sql
    def _overwrite(self, drops_key: bool, drops_parent: bool) -> None: ...
