"""Finding a pipeline's rejects. It only reads, and needs no lock."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

from etl_pipeline.databases.database import Database
from etl_pipeline.databases.statements import Sql, sql
from etl_pipeline.ledger.migrations import Migrations
from etl_pipeline.model.rejects import Cause, Selection, StoredReject

_PAGE = 10_000
_JSON = ("reasons", "fields", "history")


@dataclass(frozen=True)
class RejectSearch:
    database: Database
    pipeline: str

    def causes(self, selection: Selection) -> list[Cause]:
        """By the selection's source, status, code and column. The commonest first."""
        found = self.counts(selection.source) if Migrations(self.database).stored_format() else []
        return [
            each for each in found if selection.status in (None, each.status) and selection.admits(each.cause)
        ]

    def page(
        self, selection: Selection, size: int, *, past: int | None = None, newest_first: bool = False
    ) -> list[StoredReject]:
        """`past` is the id of the last one on the page before."""
        if not Migrations(self.database).stored_format():
            return []
        rows = self._find(self.selected(selection), size, past, newest_first)
        return [
            StoredReject(**row | {name: json.loads(row[name] or "null") for name in _JSON}) for row in rows
        ]

    def pages(self, selection: Selection) -> Iterator[list[StoredReject]]:
        """In the order in which they were stored."""
        if selection.ids is not None:
            ids = sorted(set(selection.ids))
            for start in range(0, len(ids), _PAGE):
                yield self.page(selection.narrowed(ids=ids[start : start + _PAGE]), _PAGE)
            return
        past = None
        while page := self.page(selection, _PAGE, past=past):
            yield page
            past = page[-1].id

    def each(self, selection: Selection) -> Iterator[StoredReject]:
        return chain.from_iterable(self.pages(selection))

    def selected(self, selection: Selection) -> Sql:
        """The selection, as a condition on `pipeline_rejects r`."""
        is_by_reason = selection.code or selection.column
        return self._condition(
            selection, {each.cause for each in self.causes(selection)} if is_by_reason else None
        )

    @sql
    def _condition(self, wanted: Selection, causes: set[str] | None) -> Sql: ...
    @sql
    def _find(self, condition: Sql, limit: int, past: int | None, newest_first: bool) -> list[Any]: ...
    @sql
    def counts(self, source: str | None) -> list[Cause]: ...
