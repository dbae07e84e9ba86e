"""`type: sql`: one query or one table of a database."""

from __future__ import annotations

from etl_pipeline.config.kinds.base import WithQuery, WithUrl


class WithSqlConnection(WithUrl):
    def _check(self) -> None:
        if bool(self.url) == bool(self.conn_id):
            raise ValueError(f"a {self.type} source needs either url or conn_id.")
        self._check_url("postgresql", "postgres", "mysql", "mariadb", "sqlite")


class SqlSettings(WithQuery, WithSqlConnection):
    source_table: str | None = None
    """The table to read, in place of a `query`. (`table` names the table to load into.)"""

    def _check(self) -> None:
        if bool(self.query) == bool(self.source_table):
            raise ValueError(
                "a sql source needs either query or source_table. (table names the table to load into.)"
            )
