"""The keys whose rows a batch or an undo changes, so that the destinations can be given just those."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from etl_pipeline.databases.database import Database
from etl_pipeline.databases.statements import Sql, sql
from etl_pipeline.model.types import ColumnType


class TouchedKeys:
    """Tell it of each write before that is made. `close` drops its temporary table."""

    name = "_touched_keys"

    def __init__(self, database: Database, table: str, key: Sequence[str]) -> None:
        self.database, self.table, self.key = database, table, key
        self._is_made = False

    def add_stored(self, condition: Sql) -> None:
        """Add the keys of the stored rows that meet the condition, in which the table is `t`."""
        self._add(self._stored(condition))

    def add_coming(self, rows: Sql) -> None:
        """Add the keys of rows that are about to be inserted."""
        self._add(self._coming(rows))

    def deletes(self, types: Mapping[str, ColumnType]) -> Sql | None:
        """The keys that had a row, as text."""
        return self._deletes(types) if self._is_made else None

    def rows(self, types: Mapping[str, ColumnType]) -> Sql | None:
        """All the rows that the keys have now, as text."""
        return self._rows(types) if self._is_made else None

    def close(self) -> None:
        if self._is_made:
            self.database.drop(self.name)

    def _add(self, keys: Sql) -> None:
        if self._is_made:
            self._insert(keys)
        else:
            self.database.create_as(self.name, keys)
        self._is_made = True
        self.database.analyze(self.name, self.key)

    @sql
    def written_by(self, run_id: str) -> Sql:
        """A condition for `add_stored`."""

    @sql
    def kept_for(self, log: str, run_id: str) -> Sql:
        """Rows for `add_coming`: those that an undo puts back."""

    @sql
    def _stored(self, condition: Sql) -> Sql: ...
    @sql
    def _coming(self, rows: Sql) -> Sql: ...
    @sql
    def _insert(self, keys: Sql) -> None: ...
    @sql
    def _deletes(self, types: Mapping[str, ColumnType]) -> Sql: ...
    @sql
    def _rows(self, types: Mapping[str, ColumnType]) -> Sql: ...
