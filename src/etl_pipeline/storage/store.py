"""A folder that we write to: the work areas, the reports or a lake."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from etl_pipeline.storage.disk import Disk
from etl_pipeline.storage.filesystem import FileSystem


@dataclass(frozen=True)
class Store:
    """Its names are relative to the folder. `FileSystem` says what each method guarantees."""

    filesystem: FileSystem
    #: Empty, or ending in a slash.
    folder: str = ""

    @classmethod
    def on_disk(cls, folder: Path) -> Store:
        return cls(Disk(folder))

    def put(self, name: str, content: bytes | Path) -> None:
        self.filesystem.put(self.folder + name, content)

    def claim(self, name: str, content: bytes) -> bool:
        return self.filesystem.claim(self.folder + name, content)

    def copy(self, name: str, to: str) -> bool:
        return self.filesystem.copy(self.folder + name, self.folder + to)

    def get(self, name: str) -> bytes | None:
        return self.filesystem.get(self.folder + name)

    def list(self, folder: str) -> list[str]:
        return [*self.filesystem.entries((self.folder + folder).removesuffix("/"))]

    def remove(self, name: str) -> None:
        self.filesystem.remove(self.folder + name)
        # Not the top two levels, which other sources may be writing in.
        for parent in PurePosixPath(name).parents[:-3]:
            self.filesystem.remove_if_empty(f"{self.folder}{parent}")

    def locate(self, name: str) -> Path | str:
        """The path or URL, for messages and links."""
        return self.filesystem.address(self.folder + name)
