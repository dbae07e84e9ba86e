"""Paths and a file's own text, as they are shown to a person."""

from __future__ import annotations

import os
from pathlib import Path


def printable(text: str) -> str:
    """Escape control characters, so that text from a file cannot send commands to a terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def short_path(path: Path | str) -> str:
    """A file below the current folder is named from there. Any other path or URL is given in full."""
    return os.path.relpath(path) if isinstance(path, Path) and path.is_relative_to(Path.cwd()) else str(path)
