"""Which schema holds the tables, and which the ledger."""

from __future__ import annotations

from dataclasses import dataclass

from etl_pipeline.databases.database import Database
from etl_pipeline.databases.statements import Sql, sql
from etl_pipeline.model.errors import ConfigError
from etl_pipeline.model.names import LEDGER_TABLES

_OUR_TABLES = f"^({LEDGER_TABLES}|_(pipeline|undo|tombstones|sightings|deliveries)_.*)$"


@dataclass(frozen=True)
class Schemas:
    """The pipelines that load into one schema share one ledger.

    A ledger in a schema of its own notes in `_pipeline_schemas` where each pipeline's tables are, so that
    it is found when the setting changes.
    """

    database: Database
    pipeline: str
    of_tables: str
    of_ledger: str

    def check(self) -> None:
        """Raises `ConfigError` if the tables' ledger is somewhere else, or this one is for other tables."""
        if self.of_ledger != self.of_tables and self._has_ledger(self.of_tables):
            raise self._ledger_is_elsewhere(self.of_tables)
        if (
            self.of_ledger != self.of_tables
            and self._has_ledger(self.of_ledger)
            and self._has_tables_beside()
        ):
            raise self._ledger_is_for_other_tables(self.of_ledger)
        for ledger in self._separate_ledgers():
            served = dict(self._table_schemas(ledger))
            if ledger != self.of_ledger and self.of_tables in served.values():
                raise self._ledger_is_elsewhere(ledger)
            if (
                ledger == self.of_ledger
                and (other := served.get(self.pipeline, self.of_tables)) != self.of_tables
            ):
                raise self._ledger_is_for_other_tables(other)

    def is_elsewhere(self, pipeline: str) -> bool:
        """Whether another pipeline of this ledger has its tables in another schema."""
        if not self.database.has_table("_pipeline_schemas"):
            return False
        return dict(self._table_schemas(self.of_ledger)).get(pipeline, self.of_ledger) != self.of_tables

    def create(self) -> None:
        """Call it inside a transaction, and with the lock of the ledger."""
        for schema in {self.of_tables, self.of_ledger}:
            if not self._exists(schema):
                self._add(schema)
        if self.of_ledger != self.of_tables:
            self.database.command(*self.database.script(self._note()))

    def are_ready(self) -> bool:
        if self.of_ledger == self.of_tables:
            return True
        is_noted = self.database.has_table("_pipeline_schemas") and self.pipeline in dict(
            self._table_schemas(self.of_ledger)
        )
        return is_noted and self._exists(self.of_tables)

    def _ledger_is_for_other_tables(self, schema: str) -> ConfigError:
        message = (
            f"The ledger in the schema {self.of_ledger} is for this pipeline's tables in {schema}, and not "
            f"those in {self.of_tables}. Give each of those schemas its own target.ledger_schema."
        )
        if schema != self.of_ledger:
            message += (
                f" If {schema} was renamed, put its new name in "
                f"{self.of_ledger}._pipeline_schemas.table_schema."
            )
        return ConfigError(message)

    def _ledger_is_elsewhere(self, found: str) -> ConfigError:
        setting = (
            "Leave target.ledger_schema out"
            if found == self.of_tables
            else f"Set target.ledger_schema: {found}"
        )
        move = " ".join(self._move(found, self._tables(found, _OUR_TABLES)).render().split())
        return ConfigError(
            f"The ledger of the tables in {self.of_tables} is in {found}, and not in {self.of_ledger}. "
            f"{setting}. Or move it, for all the pipelines that share it, while none of them runs: {move}"
        )

    @sql
    def _exists(self, schema: str) -> bool: ...
    @sql
    def _add(self, schema: str) -> None: ...
    @sql
    def _has_ledger(self, schema: str) -> bool: ...
    @sql
    def _has_tables_beside(self) -> bool: ...
    @sql
    def _separate_ledgers(self) -> list[str]: ...
    @sql
    def _table_schemas(self, ledger: str) -> list[tuple[str, str]]: ...
    @sql
    def _note(self) -> Sql: ...
    @sql
    def _tables(self, schema: str, pattern: str) -> list[str]: ...
    @sql
    def _move(self, schema: str, tables: list[str]) -> Sql: ...
