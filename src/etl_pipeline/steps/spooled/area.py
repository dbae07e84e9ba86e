"""What one task of a run leaves in the work area for another."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar
from uuid import uuid4

import polars as pl
from pydantic import BaseModel

from etl_pipeline.config import Source
from etl_pipeline.model.errors import BatchError, ConfigError
from etl_pipeline.model.results import Findings
from etl_pipeline.steps.spool import Spool
from etl_pipeline.steps.validate.parts import PartFindings
from etl_pipeline.storage import Store
from etl_pipeline.storage.disk import disk

_Kept = TypeVar("_Kept", bound=BaseModel)


class Outcome(BaseModel):
    """Written after a spool's last chunk. A spool without it does not count."""

    #: Each try has a folder of its own, since a worker that was given up for lost may still be writing.
    folder: str
    chunks: int = 0
    findings: Findings = Findings()
    error: str | None = None
    #: What else the chunks depend on. Once that has changed, they do not count.
    basis: str = ""
    #: Of a part of a file: what was found in it, and which reading of the file it is a part of.
    part: PartFindings | None = None
    reading: str = ""


@dataclass(frozen=True)
class SharedArea:
    store: Store
    name: str
    source: Source

    def read(self, name: str, kind: type[_Kept]) -> _Kept | None:
        content = self.store.get(f"{self.name}/{name}.json")
        return kind.model_validate_json(content) if content else None

    def write(self, name: str, value: BaseModel) -> None:
        self.store.put(f"{self.name}/{name}.json", value.model_dump_json().encode())

    def remove(self, name: str) -> None:
        self.store.remove(f"{self.name}/{name}")

    def fill(self, name: str, chunks: Callable[[Outcome], Iterator[pl.DataFrame]], basis: str = "") -> None:
        """A bad batch is not this task's failure: its error is kept, for `load` to record."""
        outcome = Outcome(folder=f"{self.name}/{name}/{uuid4().hex}", basis=basis)
        spool = Spool(self.store, outcome.folder, self.source)
        try:
            with disk():
                for chunk in chunks(outcome):
                    spool.add(chunk)
        except (BatchError, ConfigError) as error:
            outcome.error = str(error)
        outcome.chunks = spool.chunks
        self.write(name, outcome)

    def outcome(self, name: str, basis: str = "") -> Outcome | None:
        outcome = self.read(name, Outcome)
        return outcome if outcome and outcome.basis == basis else None

    def chunks(self, outcome: Outcome, which: slice = slice(None)) -> Iterator[pl.DataFrame]:
        if outcome.error:
            raise BatchError(outcome.error)
        yield from Spool(self.store, outcome.folder, self.source, outcome.chunks).read(which)
