"""Files on a local or mounted disk."""

from __future__ import annotations

import glob
import os
import re
import shutil
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from uuid import uuid4

from etl_pipeline.model.errors import IncompleteReadError, TransientError
from etl_pipeline.storage.filesystem import WILDCARD, FileSystem, Listed, is_data, unreadable


class Disk(FileSystem):
    def __init__(self, root: Path) -> None:
        self._root = Path(os.path.normpath(root))
        self._prefix = str(self._root).rstrip(os.sep) + os.sep

    def locate(self, path: str) -> str:
        return os.path.normpath(self._root / os.path.expanduser(path))  # noqa: PTH111

    def name(self, location: str) -> str:
        """Relative to the root where the file is under it, so that moving a project changes no name."""
        return "." if location == str(self._root) else location.removeprefix(self._prefix)

    def find(self, name: str) -> Listed:
        """The stamp includes ctime, so it changes even after a write that restores the old mtime."""
        try:
            status = os.stat(name if name.startswith(os.sep) else self._prefix + name)  # noqa: PTH116
        except OSError:
            return Listed(name)
        stamp = f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
        modified = datetime.fromtimestamp(status.st_mtime, UTC)
        return Listed(name) if stat.S_ISDIR(status.st_mode) else Listed(name, status.st_size, stamp, modified)

    def address(self, name: str) -> Path:
        return self._root / name

    def entries(self, folder: str) -> Sequence[str]:
        return sorted(each.name for each in self.address(folder).glob("[!.]*"))

    def get(self, name: str) -> bytes | None:
        with disk():
            try:
                return self.address(name).read_bytes()
            except (FileNotFoundError, IsADirectoryError, NotADirectoryError):
                return None

    def download(self, name: str, copy: Path) -> None:
        try:
            shutil.copyfile(self.address(name), copy)
        except (FileNotFoundError, PermissionError) as error:
            raise unreadable(name, error) from None

    def put(self, name: str, content: bytes | Path) -> None:
        with writing(self.address(name)) as temporary:
            if isinstance(content, Path):
                shutil.copyfile(content, temporary)
                # fsync, because this may be the only copy of rows whose batch is about to commit.
                with temporary.open("rb") as written:
                    os.fsync(written.fileno())
            else:
                temporary.write_bytes(content)

    def claim(self, name: str, content: bytes) -> bool:
        with disk():
            self.address(name).parent.mkdir(parents=True, exist_ok=True)
            try:
                with self.address(name).open("xb") as file:
                    file.write(content)
            except FileExistsError:
                return False
        return True

    def send(self, name: str, other: FileSystem, to: str) -> None:
        other.put(to, self.address(name))

    def remove_file(self, name: str) -> None:
        with disk():
            self.address(name).unlink(missing_ok=True)

    def remove(self, name: str) -> None:
        if (path := self.address(name)).is_dir():
            shutil.rmtree(path, ignore_errors=True)  # Another run may be removing it too.
        else:
            self.remove_file(name)

    def remove_if_empty(self, folder: str) -> None:
        with suppress(OSError):
            self.address(folder).rmdir()

    def _matches(self, pattern: str, *, folders: bool) -> Iterator[Listed]:
        pattern = self.name(self.locate(pattern))
        if (self._root / pattern).exists():  # A name may hold brackets.
            pattern = glob.escape(pattern)
        if re.search(WILDCARD, pattern):
            self._check_folders(pattern)
        # Unlike Path.glob, glob.glob takes absolute patterns and leaves hidden files alone.
        for found in glob.glob(pattern, root_dir=self._root, recursive=True):  # noqa: PTH207
            file = self.find(self.name(os.path.normpath(found)))
            if file.stamp:  # A plain file, the usual case. Building no Path for it keeps large listings fast.
                yield file
                continue
            path = self._root / found
            files = [] if path.is_dir() else [path]
            if folders or path.suffix == ".parquet":
                inside = [each for each in path.rglob("*") if is_data(each.relative_to(path))]
                for folder in (each for each in [path, *inside] if each.is_dir()):
                    self._check_folder(folder)
                files += [each for each in inside if each.is_file()]
            yield from (self.find(self.name(str(file))) for file in files)

    def _check_folders(self, pattern: str) -> None:
        """glob takes a folder that it cannot open for an empty one."""
        for parent in Path(pattern).parents:
            for found in glob.glob(f"{parent}{os.sep}", root_dir=self._root, recursive=True):  # noqa: PTH207
                self._check_folder(self._root / found)
            if not re.search(WILDCARD, str(parent)):
                return

    def _check_folder(self, folder: Path) -> None:
        try:
            os.scandir(folder).close()
        except OSError as error:
            if folder.name != "lost+found":
                evidence = f"this folder cannot be listed: {error.strerror}"
                raise IncompleteReadError(
                    self.name(str(folder)), evidence, "Check its permissions."
                ) from None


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
