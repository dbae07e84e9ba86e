"""`type: surrealdb`: the records that a SurrealQL query returns."""

from __future__ import annotations

from etl_pipeline.config.kinds.base import WithChildren, WithDecimalMark, WithQuery, WithUrl


class SurrealDbSettings(WithChildren, WithDecimalMark, WithQuery, WithUrl):
    namespace: str | None = None
    """The [SurrealDB](../guides/surrealdb.md) namespace, which such a source needs."""
    database: str | None = None
    """The SurrealDB database, which such a source needs."""

    def _check(self) -> None:
        self._require("query", "namespace", "database")
        if not (self.url or self.conn_id):
            raise ValueError("a surrealdb source needs url, conn_id or both.")
        self._check_url("wss", "ws", "https", "http", "surrealkv")
