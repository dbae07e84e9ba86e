"""The user's code that a setting names: a function, as `team.alerts:page`, or a module."""

from __future__ import annotations

import os
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated, Any

from pydantic import AfterValidator

from etl_pipeline.model.errors import BatchError, ConfigError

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
    """Import a function from the environment, the project root, dags/ or plugins/.

    Never call this while DAGs are parsed: the user's code may be slow to import, or fail.
    """
    found: Callable[..., Any] = _imported(name, resolve_name, root)
    if not callable(found):
        raise ConfigError(f"{name} is not a function.")
    return found


def import_plugin(name: str, root: Path, folder: Path) -> None:
    """Import a module from where `import_code` looks, or from `folder`."""
    _imported(name, import_module, root, folder)


@contextmanager
def running_code(name: str, *, shows_messages: bool = True) -> Iterator[None]:
    """An exception inside becomes a `BatchError` with the user's traceback. So does their `sys.exit`."""
    try:
        yield
    except BaseException as error:
        if not (isinstance(error, Exception) or type(error) is SystemExit):
            raise
        ours = (str(Path(__file__).parents[1]), contextmanager.__code__.co_filename)
        frames = [
            each for each in traceback.extract_tb(error.__traceback__) if not each.filename.startswith(ours)
        ]
        what = type(error).__name__ + (f": {error!s:.2000}" if shows_messages else "")
        lines = [f"{name} raised {what}\n", "Traceback (most recent call last):\n" * bool(frames)]
        raise BatchError(
            _without_secrets("".join(lines + traceback.format_list(frames[-20:]))).rstrip()
        ) from None


def _without_secrets(text: str) -> str:
    """Without the logins and queries of URLs, and the values of the variables that are named like secrets."""
    for name, value in os.environ.items():
        if len(value) >= 6 and re.search("SECRET|TOKEN|PASS|KEY|AIRFLOW_CONN", name.upper()):
            text = text.replace(value, "***")
    return re.sub(r"(?<=://)[^/\s]*(?=@)|(?<=\w\?)[\w.-]+=[^\s'\"]*", "***", text)


def _imported(name: str, load: Callable[[str], Any], root: Path, *others: Path) -> Any:
    folders = map(str, (root, root / "dags", root / "plugins", *others))
    sys.path += [each for each in folders if each not in sys.path]
    os.environ.setdefault("RUNTIME__DLTHUB_TELEMETRY", "false")  # Their code may use dlt.
    try:
        return load(name)
    except Exception as error:
        raise ConfigError(f"{name} cannot be imported: {type(error).__name__}: {error}.") from error
