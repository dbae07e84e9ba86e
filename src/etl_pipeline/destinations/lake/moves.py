"""Moves lake files to the state that the ledger records for them. Every move is safe to repeat."""

from __future__ import annotations

import posixpath
from collections.abc import Collection
from dataclasses import dataclass

from etl_pipeline.destinations.lake import layout
from etl_pipeline.model.batches import LakeFile
from etl_pipeline.model.errors import PipelineError
from etl_pipeline.storage import Store


@dataclass(frozen=True)
class Mover:
    """Moves one source's files between `_staging/` and their published names."""

    store: Store
    owner: str

    def staged(self, file: LakeFile) -> str:
        return f"{layout.staging(self.owner)}/{file.batch_id}/{file.name}"

    def move(self, file: LakeFile) -> None:
        """Publish, park or remove the file, as `file.wanted` says. Its staged copy stays until `sweep`."""
        if file.wanted == "published":
            if not self.store.copy(self.staged(file), file.name) and not self._exists(file.name):
                raise PipelineError(
                    f"The staged file {self.store.locate(self.staged(file))} is missing, so it cannot be "
                    "published. Run a full refresh to write the lake again."
                )
            return
        if file.wanted == "parked":
            self.store.copy(file.name, self.staged(file))
        self.store.remove(file.name)

    def sweep(self, parked: Collection[str]) -> None:
        """Remove the staging folders of all batches but the `parked` ones, which an undo may need.

        The others have been published, or never committed.
        """
        folder = layout.staging(self.owner)
        for batch_id in self.store.list(folder):
            if batch_id not in parked:
                self.store.remove(f"{folder}/{batch_id}")

    def _exists(self, name: str) -> bool:
        return posixpath.basename(name) in self.store.list(posixpath.dirname(name))
