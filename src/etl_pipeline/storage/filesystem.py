"""What a disk, a bucket and an SFTP server have in common, for input and output alike."""

from __future__ import annotations

import posixpath
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from io import BytesIO
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import IO, ClassVar

from etl_pipeline.model.errors import BatchError

WILDCARD = r"[*?[]"


@dataclass(frozen=True)
class Listed:
    """A file as a folder's listing describes it."""

    name: str
    size: int = 0
    #: Changes whenever the content may have. Empty for a file that is not there.
    stamp: str = ""
    modified: datetime = datetime.min.replace(tzinfo=UTC)  # noqa: RUF009


class FileSystem(ABC):
    """Raises `TransientError` for a failure that may pass, and `BatchError` for any other.

    A path is as the user writes it, a location is absolute and has no scheme, and a name is what lineage
    and messages show.
    """

    #: For this long after a write, a file gets a different stamp each time that it is listed.
    stamp_delay: ClassVar[timedelta] = timedelta()

    @abstractmethod
    def locate(self, path: str) -> str: ...

    @abstractmethod
    def name(self, location: str) -> str: ...

    def address(self, name: str) -> Path | str:
        return name

    @abstractmethod
    def find(self, name: str) -> Listed:
        """The file's size, stamp and time. Its stamp is empty if there is no such file."""

    @abstractmethod
    def entries(self, folder: str) -> Sequence[str]:
        """What is directly in a folder, files and folders alike, in order, and without the folder's name."""

    @abstractmethod
    def get(self, name: str) -> bytes | None:
        """The file's content, or None if there is no such file."""

    @abstractmethod
    def download(self, name: str, copy: Path) -> None: ...

    @abstractmethod
    def put(self, name: str, content: bytes | Path) -> None:
        """Write atomically: a reader sees the whole file or none of it."""

    @abstractmethod
    def claim(self, name: str, content: bytes) -> bool:
        """Create the file unless it exists. Of several concurrent callers, exactly one gets True."""

    def copy(self, name: str, to: str) -> bool:
        """Copy a file within this file system. False if there is no such file."""
        if exists := bool(self.find(name).stamp):
            self.send(name, self, to)
        return exists

    def send(self, name: str, other: FileSystem, to: str) -> None:
        """Copy a file to any file system, by way of this machine."""
        with TemporaryDirectory() as folder:
            self.download(name, copy := Path(folder, "copy"))
            other.put(to, copy)

    def move(self, name: str, to: str) -> None:
        """After a crash the file may have both names, but never neither."""
        if self.copy(name, to):
            self.remove_file(name)

    @abstractmethod
    def remove_file(self, name: str) -> None:
        """Remove a file, if it exists."""

    @abstractmethod
    def remove(self, name: str) -> None:
        """Remove a file, or a folder with all that it holds, if it exists."""

    def remove_if_empty(self, folder: str) -> None: ...

    def close(self) -> None: ...

    @abstractmethod
    def _matches(self, pattern: str, *, folders: bool) -> Iterable[Listed]: ...

    def list(self, pattern: str, *, folders: bool) -> list[Listed]:
        """The files that match, in the order of their names: `day2`, `day2-fixed`, `day10`.

        With `folders`, a folder that matches stands for the files under it. A Parquet folder always does.
        """
        from natsort import natsorted  # A process that only parses DAGs is spared this import.

        files = {file for file in self._matches(pattern, folders=folders) if "/~$" not in f"/{file.name}"}
        return natsorted(files, key=lambda file: (posixpath.splitext(file.name)[0], file.name))

    def folder_of(self, pattern: str) -> str:
        """The location of the folder that holds every file that `pattern` can match."""
        located = self.locate(pattern)
        if (
            re.search(WILDCARD, pattern)
            or PurePosixPath(located).suffix
            or self.find(self.name(located)).stamp
        ):
            return re.sub(rf"[^/]*({WILDCARD}.*)?$", "", located, count=1)
        return located

    def pick(self, pattern: str, path: str) -> Listed:
        """Resolve `--path` or the `path` param, which must be under the source's folder and have its suffix.

        Otherwise anyone who may trigger a run could read any file on the worker.
        """
        suffix, folder = PurePosixPath(self.locate(pattern)).suffix, self.folder_of(pattern)
        for wanted in map(PurePosixPath, [self.locate(path), posixpath.normpath(f"{folder}/{path}")]):
            if wanted.is_relative_to(folder) and wanted.match(f"*{suffix}"):
                return self.find(self.name(str(wanted)))
        raise BatchError(f"{path} is not one of this source's files. Give a {suffix} file under {folder}.")


class RemoteFileSystem(FileSystem):
    def __init__(self, path: str) -> None:
        #: The scheme and the bucket or host.
        self._base = "/".join(path.split("/")[:3])

    def locate(self, path: str) -> str:
        return posixpath.normpath("/" + path.removeprefix(self._base).lstrip("/"))

    def name(self, location: str) -> str:
        return self._base + location

    @abstractmethod
    def _walk(self, prefix: str, depth: int | None) -> Iterable[Listed]:
        """The files whose locations start with `prefix`, at most `depth` folders further down."""

    def _matches(self, pattern: str, *, folders: bool) -> Iterator[Listed]:
        from wcmatch import glob

        pattern = self.locate(pattern)
        prefix = re.split(WILDCARD, pattern)[0]
        folders = folders or pattern.endswith(".parquet")
        depth = None if folders or "**" in pattern else pattern.removeprefix(prefix).count("/")
        matcher = glob.compile(pattern, flags=glob.GLOBSTAR | glob.FORCEUNIX)
        for file in self._walk(prefix, depth):
            location = PurePosixPath(self.locate(file.name))
            matching_folders = (each for each in location.parents if folders and matcher.match(str(each)))
            if matcher.match(str(location)) or any(
                is_data(location.relative_to(each)) for each in matching_folders
            ):
                yield file


def is_data(inside_folder: PurePosixPath | Path) -> bool:
    """False for hidden files, and for markers and scraps such as Spark's _SUCCESS and _temporary."""
    return not any(part.startswith((".", "_")) for part in inside_folder.parts)


def unreadable(name: str, error: OSError) -> BatchError:
    return BatchError(f"{name}: cannot be read: {error.strerror or error}. Check the source's path.")


def as_stream(content: bytes | Path) -> IO[bytes]:
    return content.open("rb") if isinstance(content, Path) else BytesIO(content)
