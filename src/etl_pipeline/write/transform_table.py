"""Putting a transform's result in its table, which stays the same table, with its views and grants."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from etl_pipeline.config.transforms import LoadTable
from etl_pipeline.databases.database import ForeignKey, TableDefinition
from etl_pipeline.ledger import Ledger
from etl_pipeline.ledger.schemas import PendingMigration
from etl_pipeline.model.errors import BatchError
from etl_pipeline.model.rows import EXTRACTED_AT, FILE, LINEAGE, RUN_ID, STEPS
from etl_pipeline.write.transform_result import TransformResult

#: For each SQL type, those whose values it holds.
_HOLDS = {"numeric": ["bigint"], "double precision": ["real"], "real": ["bigint"]}


class TransformTable:
    """The table must have been emptied. Only `publish` writes."""

    def __init__(
        self,
        ledger: Ledger,
        built: TransformResult,
        settings: LoadTable,
        links: Sequence[ForeignKey],
        *,
        may_rewrite: bool,
    ) -> None:
        self._database, self._built, self._settings = ledger.database, built, settings
        self._schemas, self._table = ledger.schemas, settings.name
        self._latest = self._schemas.latest(self._table)
        stored = self._database.columns(self._table)
        self._names = {name.lower(): name for name in stored}
        self._changes: list[str] = []
        self._held: list[tuple[str, dict[str, str | None], bool]] = []
        self._casts: dict[str, str] = {}

        columns = dict(stored)
        for name, own in built.types.items():
            if (kept := self._names.setdefault(name.lower(), name)) not in stored:
                columns[kept] = own
                self._changes.append(f"add {name} {own}")
            elif own and own != stored[kept] and own not in _HOLDS.get(stored[kept], ()):
                change = f"change {name} from {stored[kept] or 'no type'} to {own}"
                is_wider = stored[kept] in ("", *_HOLDS.get(own, ()))
                if (is_wider or may_rewrite) and self._database.can_retype(self._table, kept):
                    columns[kept] = own
                    self._changes.append(change)
                else:
                    self._casts[name] = stored[kept]
                    self._held.append((change, {kept: own}, self._would_lose(name, stored[kept])))
        ours = {column["name"] for column in self._latest.columns} & stored.keys()
        for name in sorted(ours - {self._names[name.lower()] for name in built.types}):
            self._held.append((f"drop {name}", {name: None}, False))
        self._ours = ours | {self._names[name.lower()] for name in built.types}

        lineage = {name: LINEAGE[name] for name in (FILE, EXTRACTED_AT, RUN_ID, STEPS)}
        self._definition = TableDefinition(
            columns | self._database.sql_types(lineage),
            [self._name(each) for each in settings.primary_key],
            [self._name(each) for each in settings.not_null],
            [replace(link, column=self._name(link.column)) for link in links],
        )

    def pending(self) -> Iterator[PendingMigration]:
        """Against the table as it now is."""
        for change, types, _ in self._held:
            now = {**self._database.columns(self._table), **types}
            definition = replace(
                self._definition, columns={name: kind for name, kind in now.items() if kind is not None}
            )
            yield self._schemas.pending(
                self._table, change, definition, self._dump(definition), definition.key
            )

    @property
    def is_blocked(self) -> bool:
        return any(blocks for *_, blocks in self._held)

    def publish(self, lineage: Mapping[str, Any], run_id: str) -> None:
        """Raises `BatchError` unless the table then holds just as many rows as were built."""
        latest, definition, dump = self._latest, self._definition, self._dump(self._definition)
        if not latest.has_table:
            self._database.create(self._table, definition)
            self._schemas.record(self._table, dump, definition.key, "create", run_id)
        elif self._changes or (dump, tuple(definition.key)) != (latest.columns, latest.key_columns):
            self._database.alter(self._table, definition)
            change = "; ".join(self._changes) or "change the constraints"
            self._schemas.record(self._table, dump, definition.key, change, run_id)
        self._built.copy_to(self._table, self._casts, lineage)
        foreign = [[each.column] for each in self._settings.foreign_keys]
        for indexed in [*self._settings.indexes, *foreign]:
            self._database.index(self._table, [self._name(name) for name in indexed])
        if (stored := self._database.count(self._table)) != self._built.rows:
            raise BatchError(
                f"the query gave {self._built.rows:,} rows, but {self._table} has {stored:,} after they "
                "were inserted. Look for a trigger on that table which adds or drops rows."
            )

    def _name(self, spelled: str) -> str:
        return self._names[self._built.column(spelled).lower()]

    def _dump(self, definition: TableDefinition) -> list[dict[str, Any]]:
        parents = {link.column: f"{link.table}.{link.parent_column}" for link in definition.foreign_keys}
        return [
            {
                "name": name,
                "type": kind,
                "not_null": name in definition.not_null,
                "references": parents.get(name),
            }
            for name, kind in definition.columns.items()
            if name in self._ours
        ]

    def _would_lose(self, column: str, stored: str) -> bool:
        try:
            with self._database.transaction():
                return bool(self._built.count_lost(column, stored))
        except BatchError:  # PostgreSQL refuses a value that does not fit.
            return True
