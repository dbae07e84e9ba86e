"""The ledger's format, and the ordered steps that bring an older ledger up to it."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import UTC, datetime

from etl_pipeline.databases.database import Database
from etl_pipeline.databases.statements import Sql, sql
from etl_pipeline.model.errors import ConfigError

#: Each format has a file, `format_<number>.sql`, that leads to it from the one before.
FORMAT = 2


@dataclass(frozen=True)
class Migrations:
    database: Database

    def stored_format(self) -> int:
        """0 where there is no ledger yet. Raises `ConfigError` for a ledger from a later release."""
        version = self._latest() if self.database.has_table("pipeline_format") else 0
        if version > FORMAT:
            raise ConfigError(
                f"The ledger has format {version}, and this release reads {FORMAT}. Upgrade etl-pipeline."
            )
        return version

    def apply(self) -> None:
        database = self.database
        if self.stored_format() == FORMAT and database.is_ready_for_ledger():
            return
        with database.lock("ledger"), database.transaction(), database.creating_ledger():
            for version in range(self.stored_format() + 1, FORMAT + 1):
                database.command(*database.script(Sql(f"ledger/format_{version}.sql", "migration", self, {})))
                database.put("pipeline_format", {"version": version, "applied_at": datetime.now(UTC)})

    @sql
    def _latest(self) -> int: ...
