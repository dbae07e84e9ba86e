"""Putting a transform's result in its table, which stays the same table, with its views and grants."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from etl_pipeline.config.transforms import LoadTable
from etl_pipeline.model.errors import BatchError
from etl_pipeline.model.rows import EXTRACTED_AT, FILE, LINEAGE, RUN_ID, STEPS
from etl_pipeline.warehouse.built import Built
from etl_pipeline.warehouse.database import Link, Shape
from etl_pipeline.warehouse.ledger import Ledger
from etl_pipeline.warehouse.versions import Held, Versions

#: For each SQL type, those whose values it holds.
_HOLDS = {"numeric": ["bigint"], "double precision": ["real"], "real": ["bigint"]}


class Publication:
    """The table must have been emptied. Only `publish` writes."""

    def __init__(
        self, ledger: Ledger, built: Built, settings: LoadTable, links: Sequence[Link], *, may_reshape: bool
    ) -> None:
        self._database, self._built, self._settings = ledger.database, built, settings
        self._versions, self._table = Versions(ledger, settings.name), settings.name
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
                if (is_wider or may_reshape) and self._database.can_retype(self._table, kept):
                    columns[kept] = own
                    self._changes.append(change)
                else:
                    self._casts[name] = stored[kept]
                    self._held.append((change, {kept: own}, self._would_lose(name, stored[kept])))
        ours = {column["name"] for column in self._versions.columns} & stored.keys()
        for name in sorted(ours - {self._names[name.lower()] for name in built.types}):
            self._held.append((f"drop {name}", {name: None}, False))
        self._ours = ours | {self._names[name.lower()] for name in built.types}

        lineage = {name: LINEAGE[name] for name in (FILE, EXTRACTED_AT, RUN_ID, STEPS)}
        self._shape = Shape(
            columns | self._database.sql_types(lineage),
            [self._name(each) for each in settings.primary_key],
            [self._name(each) for each in settings.not_null],
            [replace(link, column=self._name(link.column)) for link in links],
        )

    def held(self) -> list[Held]:
        """Against the table as it now is."""
        found = []
        for change, types, blocks in self._held:
            now = {**self._database.columns(self._table), **types}
            shape = replace(
                self._shape, columns={name: kind for name, kind in now.items() if kind is not None}
            )
            found.append(
                Held(change, self._versions.migration(change, shape, self._dump(shape), shape.key), blocks)
            )
        return found

    @property
    def is_blocked(self) -> bool:
        return any(blocks for *_, blocks in self._held)

    def publish(self, lineage: Mapping[str, Any], run_id: str) -> None:
        """Raises `BatchError` unless the table then holds just as many rows as were built."""
        versions, shape, dump = self._versions, self._shape, self._dump(self._shape)
        if not versions.has_table:
            self._database.create(self._table, shape)
            versions.record(dump, shape.key, "create", run_id)
        elif self._changes or (dump, tuple(shape.key)) != (versions.columns, versions.key):
            self._database.reshape(self._table, shape)
            versions.record(dump, shape.key, "; ".join(self._changes) or "change the constraints", run_id)
        columns = list(self._built.types)
        self._built.run(
            "transform.fill", table=self._table, columns=columns, casts=self._casts, lineage=lineage
        )
        foreign = [[each.column] for each in self._settings.foreign_keys]
        for indexed in [*self._settings.indexes, *foreign]:
            self._database.index(self._table, [self._name(name) for name in indexed])
        if (stored := self._database.query("table.count", table=self._table)[0][0]) != self._built.rows:
            raise BatchError(
                f"{self._built.rows:,} rows were built, but the table has {stored:,}. Has it a trigger?"
            )

    def _name(self, spelled: str) -> str:
        return self._names[self._built.column(spelled).lower()]

    def _dump(self, shape: Shape) -> list[dict[str, Any]]:
        parents = {link.column: f"{link.table}.{link.parent_column}" for link in shape.links}
        return [
            {"name": name, "type": kind, "not_null": name in shape.not_null, "references": parents.get(name)}
            for name, kind in shape.columns.items()
            if name in self._ours
        ]

    def _would_lose(self, column: str, stored: str) -> bool:
        try:
            with self._database.transaction():
                own = self._built.types[column]
                return bool(
                    self._built.ask("transform.count_lost", column=column, stored=stored, own=own)[0][0]
                )
        except BatchError:  # PostgreSQL refuses a value that does not fit.
            return True
