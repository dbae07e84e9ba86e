"""Fills in suite parameters, which an expectation writes as `{"$PARAMETER": "name"}`.

Great Expectations accepts one that was never filled in, and then reads it as data: as a `value_set`, it is
the set of the one word "$PARAMETER".
"""

from __future__ import annotations

import json
from typing import Any

from great_expectations.core.suite_parameters import build_suite_parameters, is_suite_parameter
from great_expectations.exceptions import SuiteParameterError

from etl_pipeline.model.errors import ConfigError


def fill_parameters(argument: Any, parameters: dict[str, Any], where: str) -> Any:
    """A copy of `argument` with a value for each parameter in it. Raises `ConfigError` if one has none."""
    if is_suite_parameter(argument):
        return _value_of(dict(argument), parameters, where)
    # Great Expectations looks only at whole arguments, so lists and mappings are searched here.
    if isinstance(argument, dict):
        for key in argument:
            if str(key).upper().startswith("$PARAM"):  # Misspelled, it would be read as data too.
                raise ConfigError(f'{where}: "{key}" is not understood. Did you mean "$PARAMETER"?')
        return {key: fill_parameters(item, parameters, where) for key, item in argument.items()}
    if isinstance(argument, list | tuple):
        return [fill_parameters(item, parameters, where) for item in argument]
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
            f'{where}: the $PARAMETER "{name}" has no value{reason}. Write the value in its place, '
            'or keep the expectation in a suite whose "suite_parameters" give one.'
        ) from None
    if '"$PARAMETER":' in json.dumps(filled, default=str):
        raise ConfigError(f'{where}: the value of "{name}" holds another $PARAMETER. Write that value out.')
    return filled["value"]
