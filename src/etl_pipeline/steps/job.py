"""What every step is given."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from uuid import uuid4

from etl_pipeline.config import Pipeline, Source
from etl_pipeline.connections import Connections


@dataclass(frozen=True)
class Job:
    """One run of one source."""

    pipeline: Pipeline
    source: Source
    connections: Connections
    run_id: str = field(default_factory=lambda: str(uuid4()))

    @property
    def replaces_table(self) -> bool:
        return self.source.mode == "replace"

    @property
    def work(self) -> Path:
        """The run's work area."""
        return self.pipeline.var / "work" / self.run_id
