"""Rejects: storing a batch's own, resolving earlier ones, and listing them."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

import polars as pl

from etl_pipeline.config import ColumnType, Source
from etl_pipeline.config.types import TEXT
from etl_pipeline.results import Counts, Reason, Reject
from etl_pipeline.rows import (
    EXTRACTED_AT,
    FIELDS,
    FILE,
    LINE,
    LINEAGE,
    RAW,
    REASONS,
    ROW_HASH,
    SEALED,
    Code,
    version_columns,
)
from etl_pipeline.warehouse.database import Database, Encoded, Shape
from etl_pipeline.warehouse.ledger import Ledger
from etl_pipeline.warehouse.migrations import stored_format

STAGED_REJECTS = "_staged_rejects"
_FLAG = ColumnType("boolean")
_PAGE = 10_000


class Quarantine:
    """The quarantine as one batch sees it, inside that batch's transaction."""

    def __init__(self, ledger: Ledger, source: Source, types: Mapping[str, ColumnType], run_id: str) -> None:
        self._database, self._source, self._run_id = ledger.database, source, run_id
        self._version = next(iter(version_columns(source)), None)
        self._version_type = types[self._version] if self._version else TEXT
        self._shape: dict[str, Any] = ledger.owner | {
            "rejects": STAGED_REJECTS,
            "key": source.key,
            "version": self._version,
            "keeps_least": source.keeps_least,
            "rereads": source.rereads,
        }
        columns = {name: types[name] for name in source.key}
        columns |= {name: LINEAGE[name] for name in (FILE, LINE, EXTRACTED_AT, ROW_HASH)}
        columns |= {RAW: TEXT, FIELDS: TEXT, REASONS: TEXT, SEALED: TEXT}
        self._copied = [name for name in columns if name != SEALED or source.masks]
        columns |= {"_version": self._version_type, "_condemned": _FLAG, "_is_known": _FLAG}
        self._database.create(STAGED_REJECTS, Shape(self._database.sql_types(columns)), temporary=True)

    def encode(self, rejects: pl.DataFrame) -> Encoded:
        """Rejects, ready to be copied into STAGED_REJECTS."""

        def mentions(field: str, value: str) -> pl.Expr:
            # Quotes inside a message are escaped, so this can match nothing but the field itself.
            return pl.col(REASONS).str.contains(f'"{field}":"{value}"', literal=True)

        marks = {"_condemned": mentions("code", Code.DUPLICATE_KEY)}
        if self._version:
            # A version that is itself at fault says nothing about which copy is newer.
            marks["_version"] = pl.when(~mentions("column", self._version)).then(self._version)
        return self._database.encode(rejects.select(*self._copied, **marks))

    def store(self, batch_id: str) -> Counts:
        """Copy the staged rejects into the ledger. Those of an earlier window are `unchanged`."""
        known = self._database.execute("quarantine.mark_known", **self._shape) if self._source.rereads else 0
        if self._source.key:
            repeat = Reason(
                code=Code.DUPLICATE_FAILURE, column=None, message="the same row has failed before"
            )
            self._database.execute(
                "quarantine.condemn_repeats", reason=repeat.model_dump_json(), **self._shape
            )
        quarantined, condemned = (
            self._database.execute(
                "quarantine.store",
                status=status,
                history=f"[{self._event(status)}]",
                run_id=self._run_id,
                batch_id=batch_id,
                now=datetime.now(UTC),
                **self._shape,
            )
            for status in ("quarantined", "condemned")
        )
        return Counts(quarantined=quarantined, condemned=condemned, unchanged=known)

    def resolve_corrected(self, stage: str) -> int:
        """Resolve the open rejects whose key has a good row in `stage`, no older than they are."""
        has_keys = self._source.key or self._source.rereads
        if not (has_keys and self._database.query("quarantine.any_open", **self._shape)):
            return 0
        event = self._event("resolved", "a corrected delivery loaded")
        return self._database.execute(
            "quarantine.resolve_corrected",
            stage=stage,
            event=event,
            version_type=self._version_type,
            **self._shape,
        )

    def resolve_replaced(self, file: str | None) -> int:
        """Resolve the open rejects of a file that is being replaced, or of the whole source."""
        event = self._event("resolved", "its file was replaced" if file else "the table was replaced")
        return self._database.execute("quarantine.resolve_all", file=file, event=event, **self._shape)

    def _event(self, status: str, note: str | None = None) -> str:
        event = {"at": datetime.now(UTC).isoformat(), "status": status, "run_id": self._run_id}
        return json.dumps(event | ({"note": note} if note else {}))


def list_rejects(
    database: Database, pipeline: str, *, source: str | None, status: str | None
) -> Iterator[Reject]:
    """In the order in which they were stored, a page at a time."""
    if not stored_format(database):
        return
    after = 0
    while rows := database.query(
        "quarantine.list", pipeline=pipeline, source=source, status=status, after=after, limit=_PAGE
    ):
        for *values, reasons in rows:
            yield Reject.model_validate(
                dict(zip(Reject.model_fields, [*values, json.loads(reasons)], strict=True))
            )
        after = rows[-1][0]
