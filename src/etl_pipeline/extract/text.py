"""A file opened as text."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from etl_pipeline import limits
from etl_pipeline.errors import BatchError
from etl_pipeline.extract.local import unreadable

ENCODING_ADVICE = "Set encoding to the one it was saved in, such as cp1252, latin-1 or utf-16."


@contextmanager
def open_text(path: Path, name: str, encoding: str) -> Iterator[TextIO]:
    """Line ends are left as they are. Failures while reading become a `BatchError`."""
    try:
        with path.open(encoding=encoding, newline="") as file:
            yield file
    except UnicodeError:
        raise BatchError(f"{name}: the file is not {encoding} text. {ENCODING_ADVICE}") from None
    except OSError as error:
        raise unreadable(name, error) from None


def read_lines(file: TextIO, size: int) -> str:
    """About `size` characters, up to and with a line end. Empty at the end of the file.

    A line longer than the limit on a record is cut just past it, for the caller to refuse.
    """
    text = file.read(size) + file.readline(limits.MAX_RECORD_CHARS + 1)
    return text if not text or text.endswith(("\n", "\r")) else text + "\n"


def too_long(name: str, line: int, advice: str) -> BatchError:
    limit = f"{limits.MAX_RECORD_CHARS:,} characters"
    return BatchError(f"{name}, line {line}: the row is longer than the limit of {limit}. {advice}")
