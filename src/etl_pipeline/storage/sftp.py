"""Files on an SFTP server."""

from __future__ import annotations

import errno
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import urlsplit
from uuid import uuid4

import paramiko

from etl_pipeline.model.connections import Connections
from etl_pipeline.model.errors import BatchError, TransientError
from etl_pipeline.storage.place import Listed, RemotePlace, unreadable

_TIMEOUT_SECONDS = 60
_MAX_DEPTH = 20  # Symbolic links can form a loop.


class SftpPlace(RemotePlace):
    def __init__(self, path: str, conn_id: str, connections: Connections) -> None:
        super().__init__(path)
        with _errors(self._base):
            try:
                self._ssh = connections.ssh(conn_id, urlsplit(self._base).hostname)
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
    # SFTP times are whole seconds, so a file modified just now could change again with the same mtime. Give
    # it a random stamp, so that the next run reads it again.
    is_fresh = abs(datetime.now(UTC) - modified) < timedelta(seconds=2)
    return Listed(
        name, status.st_size, f"{status.st_size}:{uuid4() if is_fresh else status.st_mtime}", modified
    )


@contextmanager
def _errors(name: str) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError:
        raise BatchError(
            f"{name}: a name in this folder is not UTF-8, so it cannot be listed. Rename it."
        ) from None
    except (paramiko.SSHException, paramiko.SFTPError, EOFError, OSError) as error:
        if isinstance(error, paramiko.AuthenticationException) and not re.search("EOF|timeout", str(error)):
            raise BatchError(f"{name}: the server refused the connection's login.") from None
        if isinstance(error, paramiko.BadHostKeyException) or "known_hosts" in str(error):
            raise BatchError(
                f"{name}: the server's host key is unknown or has changed. Once you have checked it, put it "
                "in the connection's host_key extra, or in ~/.ssh/known_hosts."
            ) from None
        if isinstance(error, OSError) and error.errno in (errno.ENOENT, errno.EACCES):
            raise unreadable(name, error) from None
        raise TransientError(f"{name}: SFTP failed: {str(error) or type(error).__name__}") from None
