"""Where a source's pages are kept in a store, and for how long."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Literal

from etl_pipeline.model import limits
from etl_pipeline.model.results import RunResult
from etl_pipeline.storage import Store

Kind = Literal["reports", "data_docs", "alerts"]
_PAGES: tuple[Kind, ...] = ("reports", "data_docs")


def entry_name(run: RunResult) -> str:
    return f"{run.started_at:%Y%m%dT%H%M%S.%f}-{run.run_id[:8]}"


@dataclass(frozen=True)
class Archive:
    store: Store
    pipeline: str
    source: str

    def folder(self, kind: Kind) -> str:
        slug = re.sub(r"\W+", "-", self.pipeline).strip("-").lower() or "pipeline"
        return f"{kind}/{slug}/{self.source}"

    def entries(self, kind: Kind) -> list[str]:
        """Each run's report, or its folder of Data Docs. The newest first."""
        return [name for name in reversed(self.store.list(self.folder(kind))) if name[0].isdigit()]

    def by_run(self, kind: Kind) -> dict[str, str]:
        """Each run's report or Data Docs index, by the first 8 characters of its run id."""
        ending = "" if kind == "reports" else "/index.html"
        return {
            name.removesuffix(".html")[-8:]: f"{self.folder(kind)}/{name}{ending}"
            for name in self.entries(kind)
        }

    def make_room(self, kind: Kind, run: RunResult) -> str:
        """Remove the oldest runs, and return the name of this one's entry."""
        own, names = self.entry(kind, run), (f"{self.folder(kind)}/{each}" for each in self.entries(kind))
        for old in [name for name in names if name != own][limits.KEPT_RUNS - 1 :]:
            self.store.remove(old)
        return own

    def entry(self, kind: Kind, run: RunResult) -> str:
        return f"{self.folder(kind)}/{entry_name(run)}" + ".html" * (kind == "reports")

    def remove_pages(self) -> None:
        for kind in _PAGES:
            self.store.remove(self.folder(kind))

    def has_page(self, name: str) -> bool:
        """Whether this is the name of one of the source's own pages."""
        folders = "|".join(re.escape(self.folder(kind)) for kind in _PAGES)
        return bool(re.fullmatch(rf"({folders})(/\w[\w.-]{{0,99}}){{1,2}}\.html", name))
