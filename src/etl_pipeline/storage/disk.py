"""A store on disk."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from etl_pipeline.model.errors import TransientError


@dataclass(frozen=True)
class DiskStore:
    root: Path

    def put(self, name: str, content: bytes | Path) -> None:
        with writing(self.root / name) as temporary:
            if isinstance(content, Path):
                shutil.copyfile(content, temporary)
                # fsync, because this may be the only copy of rows whose batch is about to commit.
                with temporary.open("rb") as written:
                    os.fsync(written.fileno())
            else:
                temporary.write_bytes(content)

    def claim(self, name: str, content: bytes) -> bool:
        with disk():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            try:
                with (self.root / name).open("xb") as file:
                    return bool(file.write(content))
            except FileExistsError:
                return False

    def copy(self, name: str, to: str) -> bool:
        if exists := (self.root / name).is_file():
            self.put(to, self.root / name)
        return exists

    def get(self, name: str) -> bytes | None:
        with disk():
            try:
                return (self.root / name).read_bytes()
            except (FileNotFoundError, IsADirectoryError, NotADirectoryError):
                return None

    def list(self, folder: str) -> list[str]:
        return sorted(each.name for each in (self.root / folder).glob("[!.]*"))

    def remove(self, name: str) -> None:
        with disk():
            if (path := self.root / name).is_dir():
                shutil.rmtree(path, ignore_errors=True)  # Another run may be removing it too.
            else:
                path.unlink(missing_ok=True)
            # Remove parent folders that are now empty, except the top two levels, which other sources may be
            # writing in.
            for folder in Path(name).parents[:-3]:
                with suppress(OSError):
                    (self.root / folder).rmdir()

    def locate(self, name: str) -> Path:
        return self.root / name


@contextmanager
def writing(file: Path) -> Iterator[Path]:
    """Yields a temporary path, which is renamed to `file` if the block succeeds."""
    temporary = file.with_name(f".{uuid4().hex}")
    with disk():
        file.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield temporary
            temporary.replace(file)
        finally:
            temporary.unlink(missing_ok=True)


@contextmanager
def disk() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise TransientError(f"The disk cannot be used: {error}") from error
