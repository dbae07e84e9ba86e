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
from etl_pipeline.model.rejects import Cause, RejectGroup, Selection, StoredReject, file_name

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

    def groups(self, selection: Selection) -> list[RejectGroup]:
        """The counts of rejects by status, cause, rule and file.

        The selection's filters on those are not applied, so that the console can show a count beside each
        other choice. `selection.among` applies them.
        """
        if not (stored := Migrations(self.database).stored_format()):
            return []
        wider = selection.narrowed(**dict.fromkeys(["status", "cause", "code", "column", "rule", "file"]))
        is_counted = stored > 1 and wider == Selection(source=wider.source, run_id=wider.run_id)
        return self._groups(self.selected(wider), is_counted, has_rules=stored > 1)

    def count(self, selection: Selection) -> int:
        return sum(each.rejects for each in selection.among(self.groups(selection)))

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
        allowed: dict[str, set[str]] = {}
        named = set[str]()
        if selection.code or selection.column:
            allowed["cause"] = {each.cause for each in self.causes(selection)}
        if selection.rule or selection.file or selection.text:
            groups = self.groups(Selection(source=selection.source, run_id=selection.run_id))
            fitting, text = selection.among(groups), (selection.text or "").casefold()
            if selection.rule:
                allowed["cause"] = {each.cause for each in fitting}
            if selection.rule and fitting:
                allowed["rules"] = {each.stored_rules for each in fitting}
            if selection.file:
                allowed["file"] = {each.file for each in fitting}
            named = {each.file for each in fitting if text and text in file_name(each.file).casefold()}
        return self._condition(selection, allowed, named)

    @sql
    def _condition(self, wanted: Selection, allowed: dict[str, set[str]], named: set[str]) -> Sql:
        """`allowed` has the values that columns may have, and `named` the files whose name has the text."""

    @sql
    def _groups(self, condition: Sql, is_counted: bool, *, has_rules: bool) -> list[RejectGroup]: ...
    @sql
    def _find(self, condition: Sql, limit: int, past: int | None, newest_first: bool) -> list[Any]: ...
    @sql
    def counts(self, source: str | None) -> list[Cause]: ...
