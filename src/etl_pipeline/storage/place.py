"""Where a source's files are: what a disk, a bucket and an SFTP server have in common."""

from __future__ import annotations

import posixpath
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath

from natsort import natsorted
from wcmatch import glob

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


class Place(ABC):
    """Lists a source's files. Raises `TransientError` for a transient failure, else `BatchError`.

    A path is as the user writes it, a location is absolute and has no scheme, and a name is what lineage
    and messages show.
    """

    @abstractmethod
    def locate(self, path: str) -> str: ...

    @abstractmethod
    def name(self, location: str) -> str: ...

    @abstractmethod
    def find(self, name: str) -> Listed: ...

    @abstractmethod
    def _matches(self, pattern: str, *, folders: bool) -> Iterable[Listed]: ...

    def list(self, pattern: str, *, folders: bool) -> list[Listed]:
        """The files that match, in the order of their names: `day2`, `day2-fixed`, `day10`.

        With `folders`, a folder that matches stands for the files under it. A Parquet folder always does.
        """
        files = {file for file in self._matches(pattern, folders=folders) if "/~$" not in f"/{file.name}"}
        return natsorted(files, key=lambda file: (posixpath.splitext(file.name)[0], file.name))

    def pick(self, pattern: str, path: str) -> Listed:
        """Resolve `--path` or the `path` param, which must be under the source's folder and have its suffix.

        Otherwise anyone who may trigger a run could read any file on the worker.
        """
        located = self.locate(pattern)
        suffix = PurePosixPath(located).suffix
        folder = re.sub(rf"[^/]*({WILDCARD}.*)?$", "", located, count=1)
        if not re.search(WILDCARD, pattern) and not self.find(self.name(located)).stamp and not suffix:
            folder = located
        for wanted in map(PurePosixPath, [self.locate(path), posixpath.normpath(f"{folder}/{path}")]):
            if wanted.is_relative_to(folder) and wanted.match(f"*{suffix}"):
                return self.find(self.name(str(wanted)))
        raise BatchError(f"{path} is not one of this source's files. Give a {suffix} file under {folder}.")


class RemotePlace(Place):
    def __init__(self, path: str) -> None:
        #: The scheme and the bucket or host.
        self._base = "/".join(path.split("/")[:3])

    def locate(self, path: str) -> str:
        return posixpath.normpath("/" + path.removeprefix(self._base).lstrip("/"))

    def name(self, location: str) -> str:
        return self._base + location

    @abstractmethod
    def download(self, name: str, copy: Path) -> None: ...

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _walk(self, prefix: str, depth: int | None) -> Iterable[Listed]:
        """The files whose locations start with `prefix`, at most `depth` folders further down."""

    def _matches(self, pattern: str, *, folders: bool) -> Iterator[Listed]:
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
