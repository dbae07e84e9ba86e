"""Where a source's pages are kept in a store, and for how long."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from etl_pipeline.model import limits
from etl_pipeline.model.errors import TransientError
from etl_pipeline.model.results import RunResult
from etl_pipeline.storage import Store

Kind = Literal["reports", "data_docs", "alerts"]
_PAGES: tuple[Kind, ...] = ("reports", "data_docs")
#: In a run's folder of Data Docs. It also says where the run's validation results are.
SUMMARY = "summary.json"
#: The folder, beside the reports, for validation results that the team's GX project cannot store.
_RESULTS = "validations"


def entry_name(run: RunResult) -> str:
    return f"{run.started_at:%Y%m%dT%H%M%S.%f}-{run.run_id[:8]}"


@dataclass(frozen=True)
class Archive:
    store: Store
    pipeline: str
    source: str
    #: The validation results store of the team's Great Expectations project.
    project_results: Store | None = None

    def folder(self, kind: Kind) -> str:
        slug = re.sub(r"\W+", "-", self.pipeline).strip("-").lower() or "pipeline"
        return f"{kind}/{slug}/{self.source}"

    @property
    def preview(self) -> str:
        """The report of the latest preview."""
        return f"{self.folder('reports')}/preview.html"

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
            self._remove(old)
        return own

    def entry(self, kind: Kind, run: RunResult) -> str:
        return f"{self.folder(kind)}/{entry_name(run)}" + ".html" * (kind == "reports")

    def remove_pages(self) -> None:
        for entry in self.entries("data_docs"):
            self._remove(f"{self.folder('data_docs')}/{entry}")
        for kind in _PAGES:
            self.store.remove(self.folder(kind))

    def put_result(self, name: str, content: bytes) -> None:
        """Store a validation result. Its run's summary must list the folder of `name` under "results"."""
        if self.project_results:
            with suppress(TransientError):  # The project is read-only.
                return self.project_results.put(name, content)
        return self.store.put(f"{_RESULTS}/{name}", content)

    def result_folders(self, entry: str) -> Iterator[tuple[Store, str]]:
        """Where the validation results of a run's folder of Data Docs may be."""
        for folder in json.loads(self.store.get(f"{entry}/{SUMMARY}") or "{}").get("results", ()):
            yield self.store, f"{_RESULTS}/{folder}"
            if self.project_results:
                yield self.project_results, folder

    def _remove(self, entry: str) -> None:
        for store, folder in () if entry.endswith(".html") else self.result_folders(entry):
            store.remove(folder)
        self.store.remove(entry)

    def has_page(self, name: str) -> bool:
        """Whether this is the name of one of the source's own pages."""
        folders = "|".join(re.escape(self.folder(kind)) for kind in _PAGES)
        return bool(re.fullmatch(rf"({folders})(/\w[\w.-]{{0,99}}){{1,2}}\.html", name))
