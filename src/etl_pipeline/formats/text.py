"""A file opened as text."""

from __future__ import annotations

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import polars as pl

from etl_pipeline.formats.compression import open_bytes
from etl_pipeline.model import limits
from etl_pipeline.model.errors import BatchError
from etl_pipeline.model.rows import LINE, RAW


@contextmanager
def open_text(path: Path, name: str, encoding: str) -> Iterator[TextIO]:
    """Line ends are left as they are. Failures while reading become a `BatchError`."""
    try:
        with open_bytes(path, name) as data, io.TextIOWrapper(data, encoding, newline="") as file:
            yield file
    except UnicodeError:
        raise _wrong_encoding(name, encoding) from None


def read_top(path: Path, name: str, encoding: str) -> str:
    """The start of a file's text."""
    with open_text(path, name, encoding) as file:
        top = file.read(2**16).removeprefix("\ufeff")
    # UTF-16 with no byte order mark decodes as UTF-8 without an error, and is full of NULs.
    if "\0" in top.partition("\n")[0].partition("\r")[0]:
        raise _wrong_encoding(name, encoding)
    return top


def read_lines(file: TextIO, size: int) -> str:
    """About `size` characters, extended to the next line end. Empty at the end of the file.

    A line longer than MAX_RECORD_CHARS is cut just past that limit, so that the caller refuses it.
    """
    text = file.read(size) + file.readline(limits.MAX_RECORD_CHARS + 1)
    return text if not text or text.endswith(("\n", "\r")) else text + "\n"


def check_lengths(records: pl.DataFrame, name: str) -> None:
    overlong = records.filter(pl.col(RAW).str.len_chars() > limits.MAX_RECORD_CHARS)
    if overlong.height:
        raise too_long(name, overlong[LINE][0])


def too_long(name: str, line: int, advice: str = "") -> BatchError:
    limit = f"{limits.MAX_RECORD_CHARS:,} characters"
    return BatchError(f"{name}, line {line}: the row is longer than the limit of {limit}. {advice}".strip())


def _wrong_encoding(name: str, encoding: str) -> BatchError:
    return BatchError(
        f"{name}: the file is not {encoding} text. Set encoding to the one it was saved in, "
        "such as cp1252, latin-1 or utf-16."
    )
