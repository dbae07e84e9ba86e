"""`${NAME}` and `${NAME:-default}`, which take a value from the environment."""

from __future__ import annotations

import os
import re
from decimal import Decimal
from typing import Any

from etl_pipeline.config.fields import SettingError
from etl_pipeline.model.errors import ConfigError

_VARIABLE = re.compile(r"\$(?P<escape>\$)?\{(?P<name>[A-Za-z_]\w*)(?::-(?P<default>[^}]*))?\}")

_OF_SOURCE = r"(?:sources\.[^.]+(?:\.overrides\..+(?=\.lake))?|defaults)"
#: The settings that may hold a secret, or that only a task needs. Whoever uses one calls `expand`.
_READ_LATE = re.compile(
    rf"({_OF_SOURCE}\.(url|headers|params|body|query|lake$|lake\.path|decrypt\.passphrase|webhook\.secret"
    r"|auth\.(token_url|client_id|client_secret|refresh_token|params)|children\.[^.]+\.(url|params))|transforms\.\d+\.sql|target\.(url|path)"
    r"|destinations\.[^.]+\.catalog|storage\.(work|reports)|alerts\.(critical|warning)|metrics\.opentelemetry)(\.|$)"
)
#: The settings in which `${NAME}` may be prose, a pattern or data, and so stays if NAME is not set.
_FREE_TEXT = {"description", "expect", "columns", "cleaning", "deletes", "sheet"}


def expand(text: str, *, keeps_unset: bool = False) -> str:
    """Raises `ConfigError` for a variable that is unset or empty, and has no default."""

    def look_up(match: re.Match[str]) -> str:
        if match["escape"]:  # Unless it is PostgreSQL's dollar quoting, as in $${red}$$.
            return match[0] if text.startswith("$$", match.end()) else match[0][1:]
        if (value := os.environ.get(match["name"]) or match["default"]) is not None:
            return value
        if keeps_unset:
            return match[0]
        raise ConfigError(f"A setting uses {match[0]}, which is not set in the environment, or is empty.")

    return _VARIABLE.sub(look_up, text)


def unset_variables(text: str) -> list[str]:
    """The variables that are not set and have no default, which `keeps_unset` leaves in the text."""
    used = (each for each in _VARIABLE.finditer(text) if not each["escape"] and each["default"] is None)
    return sorted({each[0] for each in used if not os.environ.get(each["name"])})


def expand_settings(given: Any, *path: str | int) -> Any:
    """A pipeline file's values, expanded but for those that are read late. Raises `SettingError`."""
    if isinstance(given, dict):
        return {key: expand_settings(value, *path, key) for key, value in given.items()}
    if isinstance(given, list):
        return [expand_settings(value, *path, index) for index, value in enumerate(given)]
    if not (isinstance(given, str) and "${" in given) or _READ_LATE.match(".".join(map(str, path))):
        return given
    inner = path[2:] if path[:1] == ("sources",) else path
    try:
        value = expand(given, keeps_unset=bool(_FREE_TEXT.intersection(inner)))
    except ConfigError as error:
        raise SettingError(f"{error} Set it, or give a default: ${{NAME:-default}}.", *path) from None
    # A model converts text for its own fields, but an expectation's arguments have none.
    has_no_model = "expect" in inner or "suite_parameters" in inner
    if has_no_model and re.fullmatch(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?", value):
        return Decimal(value) if "." in value else int(value)
    return value
