"""The ledger's format, and the ordered steps that bring an older ledger up to it."""

from __future__ import annotations

from datetime import UTC, datetime

from etl_pipeline.model.errors import ConfigError
from etl_pipeline.warehouse.database import Database

#: Each format has a file, `sql/format_<number>.sql`, that leads to it from the one before.
FORMAT = 1


def stored_format(database: Database) -> int:
    """0 where there is no ledger yet. Raises `ConfigError` for a ledger from a later release."""
    version: int = database.query("ledger.format")[0][0] if database.has_table("pipeline_format") else 0
    if version > FORMAT:
        raise ConfigError(
            f"The ledger has format {version}, and this release reads {FORMAT}. Upgrade etl-pipeline."
        )
    return version


def migrate(database: Database) -> None:
    if stored_format(database) == FORMAT:
        return
    with database.lock("ledger"), database.transaction():
        database.make_room()
        for version in range(stored_format(database) + 1, FORMAT + 1):
            database.execute_script(f"format_{version}.migration")
            row = {"version": version, "applied_at": datetime.now(UTC)}
            database.execute("ledger.put", table="pipeline_format", row=row, key=())
