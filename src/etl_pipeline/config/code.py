"""The user's code that a setting names: a function, as `team.alerts:page`, or a module."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated, Any

from pydantic import AfterValidator

from etl_pipeline.model.errors import ConfigError

_MODULE = r"(?!\d)\w+(\.\w+)*"


def _code_name(given: str) -> str:
    if not re.fullmatch(rf"{_MODULE}:\w+(\.\w+)*", given):
        raise ValueError(f'"{given}" must name a module and a function in it, as in team.alerts:page.')
    return given


def _module_name(given: str) -> str:
    if not re.fullmatch(_MODULE, given) or given.endswith(".py"):
        raise ValueError(f'"{given}" must name a module, as team.expectations does team/expectations.py.')
    return given


CodeName = Annotated[str, AfterValidator(_code_name)]
ModuleName = Annotated[str, AfterValidator(_module_name)]


def import_code(name: str, root: Path) -> Callable[..., Any]:
    """From the environment, the project root, dags/ or plugins/. Never call it while DAGs are parsed."""
    found: Callable[..., Any] = _imported(name, resolve_name, root)
    if not callable(found):
        raise ConfigError(f"{name} is not a function.")
    return found


def import_plugin(name: str, root: Path, folder: Path) -> None:
    """From where `import_code` looks, or from `folder`."""
    _imported(name, import_module, root, folder)


def _imported(name: str, load: Callable[[str], Any], root: Path, *others: Path) -> Any:
    folders = map(str, (root, root / "dags", root / "plugins", *others))
    sys.path += [each for each in folders if each not in sys.path]
    try:
        return load(name)
    except Exception as error:
        raise ConfigError(f"{name} cannot be imported: {type(error).__name__}: {error}.") from error
