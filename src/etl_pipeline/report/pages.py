"""Rendering a template into a file."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import Any
from uuid import uuid4

import jinja2


def write_page(file: Path, template: str, **values: Any) -> None:
    write_whole(file, _templates().get_template(template).render(values))


def write_whole(file: Path, text: str) -> None:
    """A reader, or another run that writes the same file, never meets half of it."""
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f".{uuid4().hex}")
    try:
        draft.write_text(text, encoding="utf-8")
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("etl_pipeline.report"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["number"] = "{:,}".format
    environment.filters["moment"] = "{:%Y-%m-%d %H:%M:%S} UTC".format
    return environment
