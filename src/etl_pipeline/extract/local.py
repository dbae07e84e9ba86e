"""Files on a local or mounted disk."""

from __future__ import annotations

import glob
import hashlib
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from natsort import natsorted

from etl_pipeline.errors import BatchError


@dataclass(frozen=True)
class LocalFile:
    root: Path
    #: Relative to `root` where the file is under it, so that moving a project changes no name.
    name: str

    @classmethod
    def at(cls, root: Path, path: str) -> LocalFile:
        root, full = Path(os.path.normpath(root)), Path(os.path.normpath(root / path))
        return cls(root, str(full.relative_to(root) if full.is_relative_to(root) else full))

    @property
    def path(self) -> Path:
        return self.root / self.name

    def measure(self) -> tuple[int, str]:
        """The size, and a stamp that changes with every write, even one that puts back an old date."""
        try:
            status = self.path.stat()
        except OSError as error:
            raise unreadable(self.name, error) from None
        return status.st_size, f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"

    def sha256(self) -> str:
        try:
            with self.path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
        except OSError as error:
            raise unreadable(self.name, error) from None


def list_files(root: Path, pattern: str) -> list[LocalFile]:
    """The files of a path, folder or glob, in the order of their names: `day2`, `day2-fixed`, `day10`."""
    pattern = os.path.expanduser(pattern)  # noqa: PTH111
    is_glob = re.search(r"[*?[]", pattern) and not (root / pattern).exists()
    # Unlike Path.glob, glob.glob takes absolute patterns and leaves hidden files alone.
    found = glob.glob(pattern, root_dir=root, recursive=True) if is_glob else [pattern]  # noqa: PTH207
    files = set()
    for path in (root / each for each in found):
        if not path.is_dir():
            files |= set() if is_glob and path.name.startswith("~$") else {LocalFile.at(root, str(path))}
        elif not is_glob or path.suffix == ".parquet":
            files |= {LocalFile.at(root, str(inner)) for inner in _data_files(path)}
    return natsorted(files, key=lambda file: (file.name.removesuffix(file.path.suffix), file.name))


def _data_files(folder: Path) -> Iterator[Path]:
    """Not hidden files, markers such as Spark's _SUCCESS, or the lock files of open workbooks."""
    for path in folder.rglob("*"):
        if path.is_file() and not any(
            part.startswith((".", "_", "~$")) for part in path.relative_to(folder).parts
        ):
            yield path


def pick_file(root: Path, pattern: str, path: str) -> LocalFile:
    """The one file that a run was asked for. Whoever may trigger a run may not read just any file."""
    pattern_file, wanted = LocalFile.at(root, os.path.expanduser(pattern)), LocalFile.at(root, path)  # noqa: PTH111
    folder = LocalFile.at(root, re.sub(r"[^/]*([*?[].*)?$", "", pattern_file.name, count=1))
    suffix = pattern_file.path.suffix
    if pattern_file.path.is_dir():
        folder, suffix = pattern_file, ""
    if not wanted.path.is_relative_to(folder.path):
        wanted = LocalFile.at(root, str(folder.path / path))
    if wanted.path.is_relative_to(folder.path) and (not suffix or wanted.path.match(f"*{suffix}")):
        return wanted
    raise BatchError(f"{path} is not one of this source's files. Give a {suffix} file under {folder.path}.")


def unreadable(name: str, error: OSError) -> BatchError:
    return BatchError(f"{name}: cannot be read: {error.strerror or error}. Check the source's path.")
