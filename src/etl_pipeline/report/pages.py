"""Rendering a template."""

from __future__ import annotations

from functools import cache
from typing import Any

import jinja2

from etl_pipeline.config.fields import spell_duration
from etl_pipeline.model.text import counted


def render(template: str, **values: Any) -> bytes:
    return templates().get_template(template).render(values).encode(errors="replace")


@cache
def templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("etl_pipeline.report"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["number"] = "{:,}".format
    environment.filters["counted"] = counted
    environment.filters["percent"] = lambda share: "<0.1%" if 0 < share < 0.05 else f"{share:.1f}%"
    environment.filters["moment"] = "{:%Y-%m-%d %H:%M:%S} UTC".format
    environment.filters["duration"] = spell_duration
    return environment
