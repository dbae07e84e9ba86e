"""Recognises a file of the wrong format by its first bytes, so that the error can say what it is."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from etl_pipeline.model.errors import BatchError

SIGNATURE_BYTES = 512

_TEXT = rb"(?:\xef\xbb\xbf)?\s*"
# RFC 9580: a message starts with a session key packet. That is its tag, its length and its version.
_PGP_KEY_PACKET = rb"(?:\x84.|\x85..|\xc1[\x00-\xbf]|\xc1[\xc0-\xdf].)[\x03\x06]"
_PGP_PASSWORD_PACKET = rb"[\x8c\xc3][\x04-\x7f][\x04-\x06]"
_SIGNATURES = {
    rb"|".join([_TEXT + rb"-----BEGIN PGP MESSAGE", _PGP_KEY_PACKET, _PGP_PASSWORD_PACKET]): (
        "is encrypted with PGP. Set decrypt"
    ),
    _TEXT + rb"-----BEGIN PGP SIGNED|\xa3[\x01-\x03]|\x90\x0d\x03": "is signed with PGP. Set decrypt.signer",
    rb"age-encryption\.org/|-----BEGIN (?:AGE ENCRYPTED|PKCS7|CMS)|Salted__|U2FsdGVkX1|PARE\x15": (
        "is encrypted. Decrypt it first, or set prepare to a function that does"
    ),
    _TEXT + rb"(?i:<!doctype|<html|<\?xml|<table)": (
        "is HTML or XML, not a table. Check whether an error page was saved in its place"
    ),
    rb"%PDF-": "is a PDF, not a table",
    rb"version https://git-lfs": "is a Git LFS pointer. Fetch the file itself",
    rb"Obj\x01|ARROW1\0": "is Avro or Arrow. Convert it to Parquet first",
    rb"SQLite format 3\0": "is a SQLite database. Set type: sql",
    rb"BZh[1-9]1AY&SY|\xfd7zXZ\0|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a|\x1f\x8b|.{257}ustar[ \0]": (
        "is an archive that cannot be read as it is. Unpack it first, or set prepare to a function that does"
    ),
}
_OWN_TYPES = {rb"PAR1\x15": "parquet", rb"\xd0\xcf\x11\xe0": "excel"}


def refuse_other_format(start: bytes, name: str, own_type: str = "") -> None:
    known = {
        mark: f"is of another type. Set type: {kind}" for mark, kind in _OWN_TYPES.items() if kind != own_type
    }
    for signature, finding in (_SIGNATURES | known).items():
        if re.match(signature, start, re.DOTALL):
            raise BatchError(f"{name}: the file {finding}.")


@contextmanager
def naming_other_format(path: Path, name: str, own_type: str) -> Iterator[None]:
    """Replaces a reader's `BatchError` with a plainer one, where the file is of another format."""
    try:
        yield
    except BatchError:
        with suppress(OSError), path.open("rb") as file:
            refuse_other_format(file.read(SIGNATURE_BYTES), name, own_type)
        raise
