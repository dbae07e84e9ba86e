"""The `target` section."""

from __future__ import annotations

from typing import Any, Literal, Self

from pydantic import Field, SecretStr, model_validator

from etl_pipeline.config.fields import Identifier, SettingError, Settings, check_scheme


class Target(Settings):
    type: Literal["sqlite", "postgresql"] = "sqlite"
    """The kind of database."""
    path: str | None = None
    """The SQLite file. Omitted: var/warehouse.db."""
    conn_id: str | None = None
    """An Airflow connection to PostgreSQL."""
    url: SecretStr | None = None
    """A PostgreSQL URL. ${NAME} is read from the environment."""
    db_schema: Identifier | None = Field(None, alias="schema")
    """The PostgreSQL schema for the tables. Omitted: the connection's default."""
    ledger_schema: Identifier | None = None
    """The PostgreSQL schema for the ledger and the undo data. Omitted: that of the tables."""

    @model_validator(mode="before")
    @classmethod
    def _a_connection_means_postgresql(cls, given: Any) -> Any:
        if isinstance(given, dict) and (given.get("url") or given.get("conn_id")):
            return {"type": "postgresql"} | given
        return given

    @model_validator(mode="after")
    def _has_one_connection(self) -> Self:
        if self.url and self.url.get_secret_value().startswith("sqlite"):
            raise SettingError("is for PostgreSQL. Give a SQLite file as path.", "url")
        if self.url:
            check_scheme(self.url, ("postgresql", "postgres"))
        if self.type == "postgresql" and bool(self.url) == bool(self.conn_id):
            raise ValueError("postgresql needs either conn_id or url.")
        return self
