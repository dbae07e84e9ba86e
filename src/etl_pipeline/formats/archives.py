"""Zip and tar archives, each of whose files is a delivery of its own."""

from __future__ import annotations

import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from natsort import natsorted

from etl_pipeline.formats.compression import GZIP, ZIP, damaged_archive, refuse_password, too_large
from etl_pipeline.model import limits
from etl_pipeline.model.errors import BatchError, listed

_COMPRESSED, _TAR_NAME = (GZIP, b"BZh", b"\xfd7zXZ"), r"\.(tgz|tar\.\w+)(\.(pgp|gpg|asc))?$"
_WORKBOOK_PARTS = {"[Content_Types].xml", "mimetype"}
_DAMAGE_ERRORS = (
    EOFError,
    zlib.error,
    lzma.LZMAError,
    tarfile.TarError,
    zipfile.BadZipFile,
    NotImplementedError,
)


@dataclass(frozen=True)
class Member:
    name: str
    size: int
    open: Callable[[], Any]


@dataclass(frozen=True)
class Archive:
    #: Without folders and hidden files, in the order in which they are stored.
    members: list[Member]

    def chosen(self, pattern: str | None, name: str) -> list[Member]:
        """The files that the `members` pattern selects. Raises `BatchError` if that is unclear."""
        wanted = (pattern or "*").lower()
        members = [each for each in self.members if fnmatchcase(f"/{each.name.lower()}", f"*/{wanted}")]
        held = listed(natsorted(each.name for each in self.members), 5) or "nothing"
        if not members:
            raise BatchError(
                f"{name}: the archive has no file to read: it holds {held}."
                + f' None matches members: "{pattern}".' * bool(pattern)
            )
        if not pattern and len({PurePosixPath(each.name).suffix.lower() for each in members}) > 1:
            raise BatchError(
                f'{name}: it holds files of several kinds: {held}. Set members, as in members: "*.csv".'
            )
        if len({each.name for each in members}) < len(members):
            raise BatchError(f"{name}: the archive has two files with the same name. Have it packed again.")
        return members


@contextmanager
def open_archive(path: Path, name: str) -> Iterator[Archive | None]:
    """Yields None unless the file is a zip or tar archive. A workbook is a zip, but is not counted as one.

    If reading a member inside the block shows damage, that is raised as a `BatchError`.
    """
    with path.open("rb") as file:
        start = file.read(262)
    try:
        if start.startswith(ZIP):
            with zipfile.ZipFile(path) as packed:
                if _WORKBOOK_PARTS.intersection(packed.namelist()):
                    yield None
                    return
                files = [each for each in packed.infolist() if not each.is_dir()]
                refuse_password(files, name)
                members = [
                    Member(each.filename, each.file_size, partial(packed.open, each)) for each in files
                ]
                yield _within_limits(members, path, name)
        elif start.endswith(b"ustar") or (
            start.startswith(_COMPRESSED) and re.search(_TAR_NAME, name.lower())
        ):
            with tarfile.open(path) as tar:
                members = [
                    Member(each.name.removeprefix("./"), each.size, partial(tar.extractfile, each))
                    for each in _files_of(tar, path, name)
                ]
                yield _within_limits(members, path, name)
        else:
            yield None
    except _DAMAGE_ERRORS as error:
        raise damaged_archive(name, error) from None


def _files_of(tar: tarfile.TarFile, path: Path, name: str) -> Iterator[tarfile.TarInfo]:
    for each in tar:
        _refuse_over_limit(each.offset_data + each.size, path, name)
        if each.isfile():
            yield each
    # tarfile takes a cut between two files for the end, which has two blocks of zeros.
    assert tar.fileobj
    tar.fileobj.seek(tar.offset)
    if tar.fileobj.read(2 * tarfile.BLOCKSIZE) != bytes(2 * tarfile.BLOCKSIZE):
        raise tarfile.ReadError("its end is missing")


def _within_limits(members: list[Member], path: Path, name: str) -> Archive:
    _refuse_over_limit(sum(each.size for each in members), path, name)
    shown = [each for each in members if not PurePosixPath(each.name).name.startswith((".", "~$"))]
    if len(shown) > limits.MAX_MEMBERS:
        raise BatchError(f"{name}: it holds over {limits.MAX_MEMBERS:,} files, which is the limit. Split it.")
    return Archive(shown)


def _refuse_over_limit(size: int, path: Path, name: str) -> None:
    if size > (limit := limits.unpacked_bytes(path.stat().st_size)):
        raise too_large(name, limit)
