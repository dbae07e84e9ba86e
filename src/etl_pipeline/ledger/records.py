"""What each part of the ledger is built on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from etl_pipeline.databases.database import Database


@dataclass(frozen=True)
class SourceRecords:
    database: Database
    pipeline: str
    source: str

    @property
    def now(self) -> datetime:
        return datetime.now(UTC)

    def put(self, table: str, key: Sequence[str], /, **row: object) -> None:
        self.database.put(table, {"pipeline": self.pipeline, "source": self.source} | row, key)
