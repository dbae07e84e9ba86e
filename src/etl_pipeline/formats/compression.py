"""A file's bytes, unwrapped from gzip or zip."""

from __future__ import annotations

import gzip
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any

from etl_pipeline.formats.signatures import SIGNATURE_BYTES, refuse_other_format
from etl_pipeline.model import limits
from etl_pipeline.model.errors import BatchError, IncompleteReadError
from etl_pipeline.storage.filesystem import unreadable

_GZIP, _ZIP = b"\x1f\x8b", b"PK\x03\x04"
_OTHER_ARCHIVES = r"\.(bz2|xz|zst|7z|rar)$"


@contextmanager
def open_bytes(path: Path, name: str) -> Iterator[IO[bytes]]:
    """Failures while reading become a `BatchError`."""
    try:
        with ExitStack() as stack:
            file: Any = stack.enter_context(path.open("rb"))
            if re.search(_OTHER_ARCHIVES, path.name, re.IGNORECASE):
                raise BatchError(
                    f"{name}: of the archives, gzip, zip and tar are read. Unpack it first, or with prepare."
                )
            if file.peek(8).startswith(_GZIP):
                file = stack.enter_context(gzip.open(file))
            elif file.peek(8).startswith(_ZIP):
                archive = stack.enter_context(zipfile.ZipFile(file))
                file = stack.enter_context(archive.open(_only_member(archive, name)))
            refuse_other_format(file.peek(SIGNATURE_BYTES), name)
            yield file
    except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile, NotImplementedError) as error:
        evidence = f"the archive is damaged or incomplete: {error}"
        raise IncompleteReadError(name, evidence, "Have it sent again.") from None
    except OSError as error:
        raise unreadable(name, error) from None


def check_unpacked_size(path: Path, name: str, limit: int | None = None, advice: str = "") -> None:
    """Refuse a file that unpacks to more than `limit` bytes, or to absurdly more than its own size."""
    with open_bytes(path, name) as file:
        size = path.stat().st_size
        limit = limit or limits.unpacked_bytes(size)
        if isinstance(file, gzip.GzipFile | zipfile.ZipExtFile):
            size = 0
            while size <= limit and (block := file.read(limits.MIB)):
                size += len(block)
    if size > limit:
        advice = advice or "Send it unpacked if it is real."
        raise BatchError(f"{name}: its content is over the limit of {limit // limits.MIB:,} MiB. {advice}")


def _only_member(archive: zipfile.ZipFile, name: str) -> zipfile.ZipInfo:
    if "[Content_Types].xml" in archive.namelist():
        raise BatchError(f"{name}: the file is of another type. Set type: excel.")
    members = [
        member
        for member in archive.infolist()
        if not member.is_dir() and not PurePosixPath(member.filename).name.startswith(".")
    ]
    if len(members) != 1:
        listed = ", ".join(member.filename for member in members[:5]) or "nothing"
        raise BatchError(f"{name}: this zip is read as one file, and holds {listed}. Set members.")
    if members[0].flag_bits & 1:
        raise BatchError(f"{name}: the zip has a password. Unpack it first.")
    return members[0]
