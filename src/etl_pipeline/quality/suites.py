"""Reads the rules of a source or a transform: its plugins, its suite and its `expect` list."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any

from great_expectations.exceptions import GreatExpectationsError, MetricProviderError
from great_expectations.execution_engine import PandasExecutionEngine
from great_expectations.expectations import registry
from great_expectations.expectations.legacy_row_conditions import condition as legacy_condition

from etl_pipeline.config import Pipeline, Source
from etl_pipeline.config.code import import_plugin
from etl_pipeline.config.validated import Validated
from etl_pipeline.model.errors import ConfigError, did_you_mean
from etl_pipeline.model.names import fold
from etl_pipeline.quality.parameters import Parameters
from etl_pipeline.quality.queries import names_read
from etl_pipeline.quality.rules import Rule, built_in_base

_NEEDS_A_DATA_SOURCE = r"_other_table|_query_results_"
_NOT_ARGUMENTS = ("severity", "description", "notes", "meta")


def read_rules(pipeline: Pipeline, settings: Validated) -> list[Rule]:
    """Raises `ConfigError` for an expectation that Great Expectations would drop or could not run."""
    import_plugins(pipeline, settings)
    entries: list[tuple[Any, str, dict[str, Any]]] = []
    if settings.suite:
        file = pipeline.suite_file(settings.suite)
        try:
            suite = json.loads(file.read_bytes())
            listed, own = suite["expectations"], suite.get("suite_parameters") or {}
            entries += [(each, f"{file}, expectation {number}", own) for number, each in enumerate(listed, 1)]
        except json.JSONDecodeError as error:
            raise ConfigError(f"{file}, line {error.lineno}: not valid JSON: {error.msg}.") from None
        except (OSError, LookupError, TypeError, ValueError):
            raise ConfigError(f'{file}: not a suite. It needs a list called "expectations".') from None
        if not isinstance(own, dict):
            raise ConfigError(f'{file}: "suite_parameters" must be names and their values.')
    for index, entry in enumerate(settings.expect):
        entries.append((entry, f"{pipeline.file.name}: {settings.setting}.expect.{index}", {}))

    rules = []
    for entry, where, own in entries:
        rule = _rule(entry, where, Parameters(own | settings.suite_parameters, pipeline.run_parameters))
        if rule.is_sql:
            _check_sql(rule, where, pipeline, settings)
        elif not rule.built_in:
            _check_runs_on_pandas(rule, where)
        rules.append(rule)
    return rules


def import_plugins(pipeline: Pipeline, settings: Validated) -> None:
    """Great Expectations registers a custom expectation when its class is defined."""
    project = pipeline.gx_project(settings.suite)
    for name in [*pipeline.plugins, *project.plugin_modules()]:
        import_plugin(name, pipeline.root, project.plugins)


def _rule(entry: Any, where: str, parameters: Parameters) -> Rule:
    if not isinstance(entry, Mapping) or not isinstance(entry.get("kwargs", {}), Mapping):
        raise ConfigError(f"{where}: an expectation, and its kwargs, must be keys and values.")
    given = {**entry, **entry.get("kwargs", {})}
    name = str(given.pop("type", None) or given.pop("expectation_type", None))
    known = registry.list_registered_expectation_implementations()
    if name not in known:
        advice = did_you_mean(name, known) or " If it is a custom one, name its module under plugins."
        raise ConfigError(f'{where}: "{name}" is not an expectation.{advice}')
    if re.search(_NEEDS_A_DATA_SOURCE, name):
        raise ConfigError(f"{where}: {name} needs a data source. Write it as an unexpected_rows_expectation.")

    kind = registry.get_expectation_impl(name)
    given = _own_defaults(kind) | given
    for unused in ("kwargs", "id", "batch_id", "result_format", "catch_exceptions", "rendered_content"):
        given.pop(unused, None)
    for key in [key for key in given if key != "meta"]:  # `meta` is the author's own data.
        given[key] = parameters.fill(key, given[key], f"{where}: {key} of {name}")
    if isinstance(given.get("row_condition"), str):
        given.setdefault("condition_parser", "pandas")
    if isinstance(given.get("severity"), str):
        given["severity"] = given["severity"].lower()

    for key in given:
        if key not in kind.__fields__:
            raise ConfigError(f'{where}: {name} has no argument "{key}".{did_you_mean(key, kind.__fields__)}')
    try:
        kind(**given)
    except (ValueError, TypeError, GreatExpectationsError) as error:
        raise ConfigError(f"{where}: {name}: {' '.join(str(error).split())}") from None
    condition = given.get("row_condition")
    is_legacy = isinstance(condition, str) and given["condition_parser"] not in ("pandas", "spark", None)
    # That parser stops after the first comparison, and drops the rest without a word.
    if is_legacy and not legacy_condition.matches(condition, parse_all=True):
        raise ConfigError(
            f"{where}: the condition_parser {given['condition_parser']} reads only one comparison. "
            'Remove condition_parser, and write the row_condition like this: kind == "sale" and total > 0.'
        )
    extras = {key: given.pop(key) for key in _NOT_ARGUMENTS if key in given}
    rule = Rule(name, given, {key: value for key, value in extras.items() if value})
    try:
        if given.get("row_condition"):
            rule.parse_condition()
    except SyntaxError as error:
        raise ConfigError(f"{where}: cannot read the row_condition: {error.msg}.") from None
    return rule


def _own_defaults(kind: Any) -> dict[str, Any]:
    """The arguments that a custom expectation's class sets. A suite omits them, even the column."""
    usual = {name: field.default for name, field in built_in_base(kind).__fields__.items()}
    stated = {name: field.default for name, field in kind.__fields__.items()}
    return {
        name: value.dict() if hasattr(value, "dict") else value
        for name, value in stated.items()
        if value is not None and value != usual.get(name)
    }


def _check_runs_on_pandas(rule: Rule, where: str) -> None:
    of_rows = getattr(rule.kind, "map_metric", None)
    for metric in [*rule.kind.metric_dependencies, *[f"{of_rows}.unexpected_count"] * bool(of_rows)]:
        try:
            registry.get_metric_provider(metric, PandasExecutionEngine())
        except MetricProviderError:
            raise ConfigError(
                f"{where}: {rule.type} needs the metric {metric}, which has no function for pandas. "
                "Give it one, or write the rule as an unexpected_rows_expectation."
            ) from None


def _check_sql(rule: Rule, where: str, pipeline: Pipeline, settings: Validated) -> None:
    query = rule.kwargs.get("unexpected_rows_query")
    try:
        read = set(map(fold, names_read(query, pipeline.target.type) if query else rule.column_names))
    except ValueError as error:
        raise ConfigError(f"{where}: {error}") from None
    for name in settings.masks if isinstance(settings, Source) else ():
        assert isinstance(settings, Source)
        if read & {fold(name), fold(settings.columns[name].header or name)}:
            raise ConfigError(
                f"{where}: {rule.type} runs as SQL on {name}, which is masked, and a clear value may reach "
                "no table. Use an expectation that needs no SQL, such as a regex. If another table's "
                "column is meant, put that table's name before it."
            )
