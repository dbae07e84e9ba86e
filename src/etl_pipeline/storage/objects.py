"""What S3, GCS and Azure share: files are keys in one flat list, and a folder is only their prefix."""

from __future__ import annotations

import mimetypes
import re
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from io import BytesIO
from pathlib import Path
from typing import IO

from etl_pipeline.model.errors import BatchError, PipelineError, TransientError
from etl_pipeline.storage.filesystem import Listed, RemoteFileSystem, as_stream

_FOLDER_MARKERS = ("/", "_$folder$")  # The second is Hadoop's.


class NoSuchFileError(BatchError):
    pass


class AlreadyExistsError(BatchError):
    """A write with `must_be_new` found that the file exists."""


class ObjectStorage(RemoteFileSystem):
    """A subclass makes the calls of one service's client, and lets its errors pass to `_errors`."""

    def __init__(self, path: str) -> None:
        super().__init__(path)
        self._bucket = self._base.partition("://")[2]
        #: The path's folder as it is written. In a key, `a//b` is not `a/b`, though people mean either.
        self._written_folder = re.split(r"[*?[{]", path.removeprefix(self._base))[0].rpartition("/")[0] + "/"

    @abstractmethod
    def _errors(self, name: str, verb: str = "read") -> AbstractContextManager[None]:
        """Turns the client's exceptions into ours, with `service_error`."""

    @abstractmethod
    def _list(self, prefix: str, *, is_flat: bool, page_size: int | None = None) -> Iterator[Listed]:
        """The objects under `prefix`, in the order of their keys.

        With `is_flat`, a subfolder is listed in place of its files, with a name that ends in a slash.
        """

    @abstractmethod
    def _read(self, key: str, into: IO[bytes]) -> None: ...

    @abstractmethod
    def _write(self, key: str, content: IO[bytes], media_type: str, *, must_be_new: bool) -> None: ...

    @abstractmethod
    def _delete(self, keys: Sequence[str]) -> None:
        """Delete the objects. A key that does not exist is not an error."""

    def find(self, name: str) -> Listed:
        # Through a listing, so that a file has one stamp however it was found.
        with self._errors(name):
            first = next(self._list(self._key(name), is_flat=False, page_size=1), None)
        return first if first and first.name == name and _is_file(first) else Listed(name)

    def entries(self, folder: str) -> Sequence[str]:
        with self._errors(folder):
            found = [each.name for each in self._list(self._key(f"{folder}/"), is_flat=True)]
        return sorted({name.removeprefix(f"{folder}/").removesuffix("/") for name in found} - {""})

    def get(self, name: str) -> bytes | None:
        with suppress(NoSuchFileError), self._errors(name):
            self._read(self._key(name), content := BytesIO())
            return content.getvalue()
        return None

    def download(self, name: str, copy: Path) -> None:
        with copy.open("wb") as file, self._errors(name):
            self._read(self._key(name), file)

    def put(self, name: str, content: bytes | Path) -> None:
        with as_stream(content) as stream, self._errors(name, "written"):
            self._write(self._key(name), stream, _media_type(name), must_be_new=False)

    def claim(self, name: str, content: bytes) -> bool:
        if self.find(name).stamp:  # Not every service that speaks these protocols heeds the condition.
            return False
        with suppress(AlreadyExistsError), self._errors(name, "written"):
            self._write(self._key(name), BytesIO(content), _media_type(name), must_be_new=True)
            return True
        return False

    def remove_file(self, name: str) -> None:
        with self._errors(name, "removed"):
            self._delete([self._key(name)])

    def remove(self, name: str) -> None:
        with self._errors(name, "removed"):
            names = [each.name for each in self._list(self._key(name), is_flat=False)]
            # Backwards, so that where a folder is an object too, it goes after its files.
            self._delete([self._key(each) for each in reversed(names) if f"{each}/".startswith(f"{name}/")])

    def _walk(self, prefix: str, depth: int | None) -> Iterator[Listed]:
        folder = re.sub("/+", "/", self._written_folder)
        spellings = [prefix, prefix.replace(folder, self._written_folder, prefix.startswith(folder))]
        pending = list(dict.fromkeys(spellings))
        with self._errors(self.name(prefix)):
            for start in pending:
                for found in self._list(start[1:], is_flat=depth == 0):
                    if _is_file(found):
                        yield found
                    elif depth == 0 and start.endswith("/") and found.name == self.name(f"{start}/"):
                        pending += {f"{start}/"}.difference(pending)

    def _key(self, name: str) -> str:
        return name.removeprefix(f"{self._base}/")

    def _name_of(self, key: str) -> str:
        return f"{self._base}/{key}"


def service_error(
    name: str, verb: str, answer: str, status: int, *, is_about_file: bool = True
) -> PipelineError:
    """Our error for a request that the service refused.

    `answer` names the service and its error code. The service's own message is left out, since some quote the
    access key.
    """
    if status >= 500 or status in (408, 429):
        return TransientError(f"{name}: {answer}.")
    if status == 404 and is_about_file:
        return NoSuchFileError(f"{name}: cannot be {verb}: there is no such file. Check path and conn_id.")
    kind = AlreadyExistsError if status in (409, 412) and is_about_file else BatchError
    return kind(f"{name}: cannot be {verb}: {answer}. Check path and conn_id.")


def _is_file(found: Listed) -> bool:
    return not found.name.endswith(_FOLDER_MARKERS)


def _media_type(name: str) -> str:
    return mimetypes.guess_type(name)[0] or "application/octet-stream"
