"""The part of `extract` that decrypts a file, and takes an archive apart."""

from __future__ import annotations

import shutil
from collections.abc import Container, Generator
from contextlib import closing, nullcontext
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from natsort import natsorted

from etl_pipeline.config import Source
from etl_pipeline.formats.archives import open_archive
from etl_pipeline.formats.pgp import Keyring, open_keyring
from etl_pipeline.sources import fingerprint
from etl_pipeline.steps.job import Job
from etl_pipeline.storage.disk import disk
from etl_pipeline.storage.filesystem import unreadable


@dataclass(frozen=True)
class Content:
    #: The file's name, and for one of an archive's several members, a slash and the member's.
    name: str
    size: int
    fingerprint: str
    is_member: bool = False


def unpack(job: Job, path: Path, name: str, known: Container[str]) -> list[Content]:
    """What a file holds. Content that is not the file itself is left at `unpacked_path`.

    The fingerprint is that of the decrypted content, since PGP never encrypts it twice in the same way.
    A zip's members are fingerprinted too. Ledger format 1 hashed the zip itself, so a zip whose own hash is
    `known` is not taken apart.
    """
    source = job.source
    try:
        with path.open("rb") as file:
            is_zip = file.read(2) == b"PK"
    except OSError as error:
        raise unreadable(name, error) from None
    whole = fingerprint(path, name, source) if is_zip and not source.decrypt else None
    if whole and whole in known:
        return [Content(name, path.stat().st_size, whole)]
    folder = job.copies / uuid4().hex
    try:
        with disk(), open_keyring(source, job.connections) if source.decrypt else nullcontext() as keyring:
            found = []
            with closing(_layers(source, path, name, folder, keyring)) as layers:
                for inner, copy, is_member in layers:
                    digest = whole if whole and copy == path else fingerprint(copy, inner, source)
                    found.append(Content(inner, copy.stat().st_size, digest, is_member))
                    if copy != path:
                        copy.replace(unpacked_path(job, digest))
    finally:
        shutil.rmtree(folder, ignore_errors=True)
    return natsorted(found, key=lambda each: each.name) if len(found) > 1 else found


def unpacked_path(job: Job, fingerprint: str) -> Path:
    return job.copies / f"{fingerprint}.unpacked"


def _layers(
    source: Source, path: Path, name: str, folder: Path, keyring: Keyring | None
) -> Generator[tuple[str, Path, bool]]:
    """An archive may hold encrypted files, and an encrypted file may hold an archive."""
    is_left_to_prepare = source.prepare and not (source.members or keyring)
    with nullcontext() if is_left_to_prepare else open_archive(path, name) as archive:
        if archive:
            for member in archive.chosen(source.members, name):
                with member.open() as packed, (copy := _new_file(folder)).open("wb") as file:
                    shutil.copyfileobj(packed, file)
                is_alone = len(archive.members) == 1 and source.type != "parquet"  # Its folders are columns.
                inner = name if is_alone else f"{name}/{member.name}"
                yield inner, _decrypted(copy, inner, folder, keyring) if keyring else copy, True
            return
    if keyring:
        yield from _layers(source, _decrypted(path, name, folder, keyring), name, folder, None)
    else:
        yield name, path, False


def _decrypted(path: Path, name: str, folder: Path, keyring: Keyring) -> Path:
    keyring.decrypt(path, name, copy := _new_file(folder))
    return copy


def _new_file(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    return folder / uuid4().hex
