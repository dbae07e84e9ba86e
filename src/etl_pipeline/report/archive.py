"""Where a source's pages are kept in a store, and for how long."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Literal

from etl_pipeline.model import limits
from etl_pipeline.model.results import RunResult
from etl_pipeline.storage import Store

Kind = Literal["reports", "data_docs", "alerts"]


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
        entry = f"{run.started_at:%Y%m%dT%H%M%S.%f}-{run.run_id[:8]}" + ".html" * (kind == "reports")
        for old in [other for other in self.entries(kind) if other != entry][limits.KEPT_RUNS - 1 :]:
            self.store.remove(f"{self.folder(kind)}/{old}")
        return f"{self.folder(kind)}/{entry}"

    def has_page(self, name: str) -> bool:
        """Whether this is the name of one of the source's own pages."""
        folders = "|".join(re.escape(self.folder(kind)) for kind in ("reports", "data_docs"))
        return bool(re.fullmatch(rf"({folders})(/\w[\w.-]{{0,99}}){{1,2}}\.html", name))
