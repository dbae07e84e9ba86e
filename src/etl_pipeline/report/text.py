"""Counts, paths and a file's own text, as they are shown to a person."""

from __future__ import annotations

import os
from pathlib import Path


def counted(number: int, noun: str) -> str:
    """Such as "1 row" or "1,200 rows". The noun's plural must be made by adding an s."""
    return f"{number:,} {noun}{'s' * (number != 1)}"


def printable(text: str) -> str:
    """Escape control characters, so that text from a file cannot send commands to a terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def short_path(path: Path | str) -> str:
    """A file below the current folder is named from there. Any other path or URL is given in full."""
    return os.path.relpath(path) if isinstance(path, Path) and path.is_relative_to(Path.cwd()) else str(path)
