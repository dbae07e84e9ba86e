"""How the core reaches what a `conn_id` names, without importing Airflow."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    import psycopg


class Connections(Protocol):
    def postgres(self, conn_id: str) -> psycopg.Connection[Any]:
        """A new connection, which the caller closes. Raises `ConfigError` for an unknown id."""
