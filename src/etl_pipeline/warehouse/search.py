"""Finding rejects. It only reads, and needs no lock."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from etl_pipeline.model.rejects import Cause, Selection, StoredReject
from etl_pipeline.warehouse.database import Database
from etl_pipeline.warehouse.migrations import stored_format

_PAGE = 10_000
_JSON = ("reasons", "fields", "history")


@dataclass(frozen=True)
class Search:
    database: Database
    pipeline: str

    def causes(self, selection: Selection) -> list[Cause]:
        """By the selection's source, status, code and column. The commonest first."""
        if not stored_format(self.database):
            return []
        rows = self.database.query("rejects.causes", pipeline=self.pipeline, source=selection.source)
        found = (Cause(**dict(zip(Cause.model_fields, row, strict=True))) for row in rows)
        return [
            each for each in found if selection.status in (None, each.status) and selection.admits(each.cause)
        ]

    def page(
        self, selection: Selection, size: int, *, past: int | None = None, newest_first: bool = False
    ) -> list[StoredReject]:
        """`past` is the id of the last one on the page before."""
        if not stored_format(self.database):
            return []
        columns = list(StoredReject.model_fields)
        paging = {"limit": size, "past": past, "newest_first": newest_first}
        rows = self.database.query("rejects.find", columns=columns, **paging, **self.shape(selection))
        return [
            StoredReject.model_validate(
                {
                    name: json.loads(value) if value and name in _JSON else value
                    for name, value in zip(columns, row, strict=True)
                }
            )
            for row in rows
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
        return (reject for page in self.pages(selection) for reject in page)

    def shape(self, selection: Selection) -> dict[str, Any]:
        """What a statement needs in order to select them."""
        is_by_reason = selection.code or selection.column
        causes = {each.cause for each in self.causes(selection)} if is_by_reason else None
        return {"pipeline": self.pipeline, "selection": selection, "causes": causes}
