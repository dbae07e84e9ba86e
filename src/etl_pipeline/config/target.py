"""The `target` section."""

from __future__ import annotations

from typing import Any, Literal, Self

from pydantic import Field, SecretStr, model_validator

from etl_pipeline.config.fields import Identifier, SettingError, Settings, check_scheme


class Target(Settings):
    type: Literal["sqlite", "postgresql"] = "sqlite"
    """The kind of database. With `conn_id` or `url`, the default is `postgresql`."""
    path: str | None = None
    """The SQLite file. By default it is `var/warehouse.db`."""
    conn_id: str | None = None
    """The id of an Airflow connection to PostgreSQL."""
    url: SecretStr | None = None
    """A PostgreSQL URL, in place of `conn_id`. Write `${NAME}` to read it, or its password, from the
    environment."""
    db_schema: Identifier | None = Field(None, alias="schema")
    """The PostgreSQL schema for the tables. By default it is the connection's default schema."""
    ledger_schema: Identifier | None = None
    """The PostgreSQL schema for the [ledger](ledger.md#in-a-schema-of-its-own) and the undo data. By default
    they go beside the tables."""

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
