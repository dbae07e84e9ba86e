"""A file's bytes, unwrapped from gzip or zip."""

from __future__ import annotations

import gzip
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any

from etl_pipeline.formats.signatures import SIGNATURE_BYTES, refuse_other_format
from etl_pipeline.model import limits
from etl_pipeline.model.errors import BatchError, IncompleteReadError
from etl_pipeline.storage.filesystem import unreadable

GZIP, ZIP = b"\x1f\x8b", b"PK\x03\x04"
_OTHER_ARCHIVES = r"\.(bz2|xz|zst|7z|rar)$"
_UNPACK = "Unpack it first, or set prepare to a function that does."
_SEND_UNPACKED = "If the data really is that large, have it sent uncompressed."


@contextmanager
def open_bytes(path: Path, name: str) -> Iterator[IO[bytes]]:
    """Open a file, unwrapping gzip or a zip of one file. Failures while reading become a `BatchError`."""
    try:
        with ExitStack() as stack:
            file: Any = stack.enter_context(path.open("rb"))
            if re.search(_OTHER_ARCHIVES, path.name, re.IGNORECASE):
                raise BatchError(f"{name}: only gzip, zip and tar archives can be read. {_UNPACK}")
            if file.peek(8).startswith(GZIP):
                file = stack.enter_context(gzip.open(file))
            elif file.peek(8).startswith(ZIP):
                archive = stack.enter_context(zipfile.ZipFile(file))
                file = stack.enter_context(archive.open(_only_member(archive, name)))
            refuse_other_format(file.peek(SIGNATURE_BYTES), name)
            yield file
    except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile, NotImplementedError) as error:
        raise damaged_archive(name, error) from None
    except OSError as error:
        raise unreadable(name, error) from None


def check_unpacked_size(
    path: Path, name: str, limit: int | None = None, advice: str = _SEND_UNPACKED
) -> None:
    """Refuse a file that unpacks to more than `limit` bytes, or to absurdly more than its own size."""
    with open_bytes(path, name) as file:
        size = path.stat().st_size
        limit = limit or limits.unpacked_bytes(size)
        if isinstance(file, gzip.GzipFile | zipfile.ZipExtFile):
            size = 0
            while size <= limit and (block := file.read(limits.MIB)):
                size += len(block)
    if size > limit:
        raise too_large(name, limit, advice)


def too_large(name: str, limit: int, advice: str = _SEND_UNPACKED) -> BatchError:
    return BatchError(f"{name}: its content is over the limit of {limit // limits.MIB:,} MiB. {advice}")


def damaged_archive(name: str, error: Exception) -> IncompleteReadError:
    cause = str(error).partition("\n")[0]
    return IncompleteReadError(name, f"the archive is damaged or incomplete: {cause}", "Have it sent again.")


def refuse_password(members: Iterable[zipfile.ZipInfo], name: str) -> None:
    if any(each.flag_bits & 1 for each in members):
        raise BatchError(f"{name}: the zip has a password. {_UNPACK}")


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
    refuse_password(members, name)
    return members[0]
