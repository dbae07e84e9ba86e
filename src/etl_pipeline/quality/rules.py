"""Expectations, read from a suite and an `expect` list, and bound to a table's columns."""

from __future__ import annotations

import ast
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import Any

from great_expectations.exceptions import GreatExpectationsError
from great_expectations.execution_engine import PandasExecutionEngine
from great_expectations.expectations import expectation as kinds
from great_expectations.expectations import registry
from great_expectations.expectations.legacy_row_conditions import condition as legacy_condition

from etl_pipeline.config import Pipeline
from etl_pipeline.config.validated import Validated
from etl_pipeline.model.batches import Column
from etl_pipeline.model.errors import BatchError, ConfigError, did_you_mean
from etl_pipeline.model.names import fold
from etl_pipeline.quality.parameters import fill_parameters

_ROW_LEVEL = (kinds.ColumnMapExpectation, kinds.ColumnPairMapExpectation, kinds.MulticolumnMapExpectation)
_ACROSS_ROWS = r"_be_unique$|_increasing|_decreasing|_z_scores_|_outliers"
_ABOUT_TYPE = r"_of_type|_in_type_list|_type_to_be"
_ABOUT_COLUMNS = r"expect_table_column|expect_column_to_exist"
_NEEDS_SQL = r"_like_pattern|_other_table|_query_results_|unexpected_rows_expectation"
_QUERY_TOKENS = r"""`([^`]+)`|[&|]|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
_NOT_ARGUMENTS = ("severity", "description", "notes", "meta")
_COLUMN_ARGUMENTS = ("column", "column_A", "column_B", "column_list", "column_set")


class Scope(Enum):
    ROW = "judges each row by itself"
    ACROSS_ROWS = "judges each row against the others"
    BATCH = "judges the batch as a whole"


@dataclass(frozen=True, eq=False)
class Rule:
    type: str
    kwargs: dict[str, Any]
    #: `severity`, `description`, `notes` and `meta`, where given.
    extras: dict[str, Any]

    @cached_property
    def scope(self) -> Scope:
        if self.is_about_type or not issubclass(registry.get_expectation_impl(self.type), _ROW_LEVEL):
            return Scope.BATCH
        return Scope.ACROSS_ROWS if re.search(_ACROSS_ROWS, self.type) else Scope.ROW

    @property
    def is_about_type(self) -> bool:
        return bool(re.search(_ABOUT_TYPE, self.type))

    @property
    def is_about_columns(self) -> bool:
        return bool(re.match(_ABOUT_COLUMNS, self.type))

    @property
    def is_critical(self) -> bool:
        return bool(self.extras.get("severity", "critical") == "critical")

    @property
    def column_names(self) -> list[str]:
        """The columns that the rule checks, as they are written in its arguments."""
        named = (self.kwargs[key] for key in _COLUMN_ARGUMENTS if self.kwargs.get(key))
        return [name for value in named for name in ([value] if isinstance(value, str) else value)]

    @cached_property
    def description(self) -> str:
        arguments = {
            key: value
            for key, value in self.kwargs.items()
            if key not in (*_COLUMN_ARGUMENTS, "condition_parser")
        }
        listed = ", ".join(f"{key}={_brief(value)}" for key, value in arguments.items())
        return str(self.extras.get("description") or (f"{self.type}({listed})" if listed else self.type))

    def parse_condition(self) -> ast.expr:
        """The row condition, in whichever form it was given, as a pandas query. Raises SyntaxError."""
        condition = registry.get_expectation_impl(self.type)(**self.kwargs).row_condition
        query = getattr(
            condition, "pass_through_filter", None
        ) or PandasExecutionEngine().condition_to_filter_clause(condition)
        backticked: dict[str, str] = {}

        def as_python(token: re.Match[str]) -> str:
            if token[1]:
                backticked[alias := f"_ticked_{len(backticked)}"] = token[1]
                return alias
            return {"&": " and ", "|": " or "}.get(token[0], token[0])

        tree = ast.parse(re.sub(_QUERY_TOKENS, as_python, query).strip(), mode="eval").body
        for node in ast.walk(tree):
            if isinstance(node, ast.Name):
                node.id = backticked.get(node.id, node.id)
        return tree

    def _names_in_condition(self) -> list[str]:
        nodes = list(ast.walk(self.parse_condition())) if self.kwargs.get("row_condition") else []
        functions = [node.func for node in nodes if isinstance(node, ast.Call)]
        modules = [
            each.value
            for each in functions
            if isinstance(each, ast.Attribute) and getattr(each.value, "id", "") == "datetime"
        ]
        return [
            node.id for node in nodes if isinstance(node, ast.Name) and node not in [*functions, *modules]
        ]

    def bind(self, columns: Sequence[Column]) -> dict[str, Column]:
        """The column behind each name that the rule uses. Raises `BatchError` if it judges a missing one."""
        known = {fold(column.header): column for column in reversed(columns) if column.header}
        known |= {fold(column.name): column for column in columns} | {
            column.name: column for column in columns
        }
        bound = {}
        for name in [*self.column_names, *self._names_in_condition()]:
            if column := known.get(name) or known.get(fold(name)):
                bound[name] = column
            elif not self.is_about_columns:
                names = [column.name for column in columns]
                advice = did_you_mean(name, names) or f" The columns are: {', '.join(names)}."
                raise BatchError(f'{self.type} names the column "{name}", which does not exist.{advice}')
        return bound


def read_rules(pipeline: Pipeline, settings: Validated) -> list[Rule]:
    """Raises `ConfigError` for an expectation that Great Expectations would drop or could not run."""
    rules = []
    if settings.suite:
        file = pipeline.suite_file(settings.suite)
        try:
            suite = json.loads(file.read_bytes())
            entries, parameters = suite["expectations"], suite.get("suite_parameters") or {}
            if not isinstance(parameters, dict):
                raise ConfigError(f'{file}: "suite_parameters" must be names and their values.')
            for number, entry in enumerate(entries, 1):
                rules.append(_rule(entry, f"{file}, expectation {number}", parameters))
        except json.JSONDecodeError as error:
            raise ConfigError(f"{file}, line {error.lineno}: not valid JSON: {error.msg}.") from None
        except (OSError, LookupError, TypeError, ValueError):
            raise ConfigError(f'{file}: not a suite. It needs a list called "expectations".') from None
    for index, entry in enumerate(settings.expect):
        rules.append(_rule(entry, f"{pipeline.file.name}: {settings.setting}.expect.{index}", {}))
    return rules


def _rule(entry: Mapping[str, Any], where: str, parameters: dict[str, Any]) -> Rule:
    if not isinstance(entry, Mapping) or not isinstance(entry.get("kwargs", {}), Mapping):
        raise ConfigError(f"{where}: an expectation, and its kwargs, must be keys and values.")
    given = {**entry, **entry.get("kwargs", {})}
    name = str(given.pop("type", None) or given.pop("expectation_type", None))
    for unused in ("kwargs", "id", "batch_id", "result_format", "catch_exceptions", "rendered_content"):
        given.pop(unused, None)

    known = registry.list_registered_expectation_implementations()
    if name not in known:
        raise ConfigError(f'{where}: "{name}" is not an expectation.{did_you_mean(name, known)}')
    if re.search(_NEEDS_SQL, name):
        raise ConfigError(f"{where}: {name} runs only on SQL. Use a regex or another expectation.")
    for key in [key for key in given if key != "meta"]:  # `meta` is the author's own data.
        given[key] = fill_parameters(given[key], parameters, f"{where}: {key} of {name}")
    if isinstance(given.get("row_condition"), str):
        given.setdefault("condition_parser", "pandas")
    if isinstance(given.get("severity"), str):
        given["severity"] = given["severity"].lower()

    kind = registry.get_expectation_impl(name)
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


def _brief(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False, default=str)
    return text if len(text) <= 80 else f"{text[:80]}…"
