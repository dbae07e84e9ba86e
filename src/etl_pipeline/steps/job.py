"""What every step is given."""

from __future__ import annotations

from dataclasses import dataclass

from etl_pipeline.config import Pipeline, Source
from etl_pipeline.connections import Connections


@dataclass(frozen=True)
class Job:
    pipeline: Pipeline
    source: Source
    connections: Connections

    @property
    def replaces_table(self) -> bool:
        return self.source.mode == "replace"
