"""Fills in suite parameters, which an expectation writes as `{"$PARAMETER": "name"}`.

Great Expectations accepts one that was never filled in, and then reads it as data: as a `value_set`, it is
the set of the one word "$PARAMETER".
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from great_expectations.core.suite_parameters import build_suite_parameters, is_suite_parameter
from great_expectations.exceptions import SuiteParameterError

from etl_pipeline.model.errors import ConfigError

_CODE = ("unexpected_rows_query", "row_condition")


@dataclass(frozen=True)
class Parameters:
    #: The values from the suite and the pipeline file.
    stated: Mapping[str, Any]
    #: The values given when the run was started. They override `stated`.
    of_run: Mapping[str, Any]

    def fill(self, key: str, argument: Any, where: str) -> Any:
        """A copy of `argument` with a value for each parameter. Raises `ConfigError` if one has none."""
        filled = _filled(argument, {**self.stated, **self.of_run}, where)
        if key in _CODE and self.of_run and filled != _filled(argument, dict(self.stated), where):
            raise ConfigError(
                f"{where} is code, so only the suite or the pipeline file can give it. "
                "Set it under suite_parameters, and not when the run is started."
            )
        return filled


def _filled(argument: Any, parameters: dict[str, Any], where: str) -> Any:
    if is_suite_parameter(argument):
        return _value_of(dict(argument), parameters, where)
    # Great Expectations looks only at whole arguments, so lists and mappings are searched here.
    if isinstance(argument, dict):
        for key in argument:
            if str(key).upper().startswith("$PARAM"):  # Misspelled, it would be read as data too.
                raise ConfigError(f'{where}: "{key}" is not understood. Did you mean "$PARAMETER"?')
        return {key: _filled(item, parameters, where) for key, item in argument.items()}
    if isinstance(argument, list | tuple):
        return [_filled(item, parameters, where) for item in argument]
    return argument


def _value_of(reference: dict[str, Any], parameters: dict[str, Any], where: str) -> Any:
    name = reference["$PARAMETER"]
    if not isinstance(name, str):
        raise ConfigError(f"{where}: $PARAMETER must be followed by a name.")
    try:
        filled, _ = build_suite_parameters({"value": reference}, parameters)
    except SuiteParameterError as error:
        # For an expression, the reason says which part of it is wrong.
        reason = "" if name.isidentifier() else f" ({' '.join(str(error).split())})"
        raise ConfigError(
            f'{where}: the $PARAMETER "{name}" has no value{reason}. '
            "Give it one under suite_parameters, in the pipeline file."
        ) from None
    if '"$PARAMETER":' in json.dumps(filled, default=str):
        raise ConfigError(f'{where}: the value of "{name}" holds another $PARAMETER. Write that value out.')
    value = filled["value"]
    # Its now() is the machine's local time, with no zone.
    return value.astimezone(UTC) if isinstance(value, datetime) and "now(" in name else value
