"""Files on an SFTP server."""

from __future__ import annotations

import errno
import re
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from itertools import takewhile
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit
from uuid import uuid4

import paramiko

from etl_pipeline.model.connections import Connections
from etl_pipeline.model.errors import BatchError, TransientError
from etl_pipeline.storage.filesystem import Listed, RemoteFileSystem, as_stream, unreadable

_TIMEOUT_SECONDS = 60
_MAX_DEPTH = 20  # Symbolic links can form a loop.


class Sftp(RemoteFileSystem):
    # SFTP times are whole seconds, so a file that has just changed could change again within its second.
    stamp_delay = timedelta(seconds=2)

    def __init__(self, path: str, conn_id: str | None, connections: Connections) -> None:
        super().__init__(path)
        with _errors(self._base):
            try:
                self._ssh = connections.ssh(str(conn_id), urlsplit(self._base).hostname)
            except FileNotFoundError:
                raise BatchError(f'The key_file of the connection "{conn_id}" is not there.') from None
            self._sftp = self._ssh.open_sftp()
            self._sftp.get_channel().settimeout(_TIMEOUT_SECONDS)

    def find(self, name: str) -> Listed:
        status = self._status(self.locate(name))
        return _listed(name, status) if status and stat.S_ISREG(status.st_mode) else Listed(name)

    def download(self, name: str, copy: Path) -> None:
        with _errors(name):
            self._sftp.get(self.locate(name), str(copy), max_concurrent_prefetch_requests=64)

    def entries(self, folder: str) -> Sequence[str]:
        with _errors(folder), suppress(FileNotFoundError):
            return sorted(each for each in self._sftp.listdir(self.locate(folder)) if each[0] != ".")
        return []

    def get(self, name: str) -> bytes | None:
        if not self.find(name).stamp:
            return None
        with _errors(name), self._sftp.open(self.locate(name)) as file:
            return bytes(file.read())

    def put(self, name: str, content: bytes | Path) -> None:
        self._rename(self._write_temporary(name, content), name)

    def claim(self, name: str, content: bytes) -> bool:
        temporary = self._write_temporary(name, content)
        with _errors(name, "written"):
            try:
                self._sftp.rename(self.locate(temporary), self.locate(name))  # It never overwrites.
            except OSError:
                self.remove_file(temporary)
                if not self.find(name).stamp:
                    raise
                return False
        return True

    def move(self, name: str, to: str) -> None:
        self._make_folders(to)
        self._rename(name, to)

    def remove_file(self, name: str) -> None:
        with _errors(name, "removed"), suppress(FileNotFoundError):
            self._sftp.remove(self.locate(name))

    def remove(self, name: str) -> None:
        with _errors(name, "removed"), suppress(FileNotFoundError):
            if not stat.S_ISDIR(self._sftp.lstat(self.locate(name)).st_mode):
                self.remove_file(name)
                return
            for entry in self._sftp.listdir(self.locate(name)):
                self.remove(f"{name}/{entry}")
            self._sftp.rmdir(self.locate(name))

    def _write_temporary(self, name: str, content: bytes | Path) -> str:
        """Writes a hidden file beside `name`, and returns its name."""
        self._make_folders(temporary := f"{name.rpartition('/')[0]}/.{uuid4().hex}")
        with as_stream(content) as stream, _errors(name, "written"):
            self._sftp.putfo(stream, self.locate(temporary))
        return temporary

    def _rename(self, name: str, to: str) -> None:
        # Only OpenSSH's extension overwrites, and not every server has it.
        rename = self._sftp.posix_rename if self.find(to).stamp else self._sftp.rename
        with _errors(to, "written"):
            rename(self.locate(name), self.locate(to))

    def _make_folders(self, name: str) -> None:
        folders = map(str, PurePosixPath(self.locate(name)).parents)
        for folder in reversed([*takewhile(lambda each: not self._status(each), folders)]):
            with _errors(self.name(folder), "written"):
                self._sftp.mkdir(folder)

    def close(self) -> None:
        self._ssh.close()

    def _walk(self, prefix: str, depth: int | None) -> Iterator[Listed]:
        folder, _, start = prefix.rpartition("/")
        depth = _MAX_DEPTH if depth is None else depth
        if not self._status(folder or "/"):
            return
        with _errors(self.name(folder)):
            entries = self._sftp.listdir_attr(folder or "/")
        for entry in (each for each in entries if each.filename.startswith(start)):
            location = f"{folder}/{entry.filename}"
            status = self._status(location) if stat.S_ISLNK(entry.st_mode) else entry
            if status and stat.S_ISREG(status.st_mode):
                yield _listed(self.name(location), status)
            elif status and stat.S_ISDIR(status.st_mode) and depth and not entry.filename.startswith("."):
                yield from self._walk(f"{location}/", depth - 1)

    def _status(self, location: str) -> paramiko.SFTPAttributes | None:
        with _errors(self.name(location)):
            try:
                return self._sftp.stat(location)
            except FileNotFoundError:
                return None


def _listed(name: str, status: paramiko.SFTPAttributes) -> Listed:
    if status.st_mtime is None or status.st_size is None:
        raise BatchError(
            f"{name}: the server gives no time or no size for it, so a change to it could not be noticed. "
            "Copy the files to a disk or a bucket, and read them there."
        )
    modified = datetime.fromtimestamp(status.st_mtime, UTC)
    is_fresh = abs(datetime.now(UTC) - modified) < Sftp.stamp_delay
    return Listed(
        name, status.st_size, f"{status.st_size}:{uuid4() if is_fresh else status.st_mtime}", modified
    )


@contextmanager
def _errors(name: str, verb: str = "read") -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError:
        raise BatchError(
            f"{name}: a name in this folder is not UTF-8, so it cannot be listed. Rename it."
        ) from None
    except (paramiko.SSHException, paramiko.SFTPError, EOFError, OSError) as error:
        if isinstance(error, paramiko.AuthenticationException) and not re.search("EOF|timeout", str(error)):
            raise BatchError(
                f"{name}: the server refused the connection's login. Check its user, and its password or key."
            ) from None
        if isinstance(error, paramiko.BadHostKeyException) or "known_hosts" in str(error):
            raise BatchError(
                f"{name}: the server's host key is unknown or has changed. Once you have checked it, put it "
                "in the connection's host_key extra, or in ~/.ssh/known_hosts."
            ) from None
        if isinstance(error, OSError) and error.errno in (errno.ENOENT, errno.EACCES):
            if verb == "read":
                raise unreadable(name, error) from None
            raise BatchError(
                f"{name}: cannot be {verb}: {error.strerror}. Check the login's permissions."
            ) from None
        raise TransientError(f"{name}: SFTP failed: {str(error) or type(error).__name__}") from None
