"""A function of the user's that a setting names, as `team.alerts:page`."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated, Any

from pydantic import AfterValidator

from etl_pipeline.model.errors import ConfigError


def _code_name(given: str) -> str:
    if not re.fullmatch(r"(?!\d)\w+(\.\w+)*:\w+(\.\w+)*", given):
        raise ValueError(f'"{given}" must name a module and a function in it, as in team.alerts:page.')
    return given


CodeName = Annotated[str, AfterValidator(_code_name)]


def import_code(name: str, root: Path) -> Callable[..., Any]:
    """From the environment, the project root, dags/ or plugins/. Never call it while DAGs are parsed."""
    sys.path += [str(each) for each in (root, root / "dags", root / "plugins") if str(each) not in sys.path]
    try:
        found: Callable[..., Any] = resolve_name(name)
    except Exception as error:
        raise ConfigError(f"{name} cannot be imported: {type(error).__name__}: {error}.") from error
    if not callable(found):
        raise ConfigError(f"{name} is not a function.")
    return found
