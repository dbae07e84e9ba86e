"""An expectation: what kind it is, and which of a table's columns it reads."""

from __future__ import annotations

import ast
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property
from typing import Any

from great_expectations.execution_engine import PandasExecutionEngine
from great_expectations.expectations import expectation as kinds
from great_expectations.expectations import registry

from etl_pipeline.config.validated import SQL_EXPECTATIONS
from etl_pipeline.model.batches import Column
from etl_pipeline.model.errors import BatchError, did_you_mean
from etl_pipeline.model.names import fold
from etl_pipeline.model.rows import rule_title

_ROW_LEVEL = (kinds.ColumnMapExpectation, kinds.ColumnPairMapExpectation, kinds.MulticolumnMapExpectation)
_ACROSS_ROWS = r"_be_unique$|_increasing|_decreasing|_z_scores_|_outliers"
_BY_VALUE = {"isin", "isnull", "notnull", "isna", "notna", "between", "abs", "round", "datetime"}
_ABOUT_TYPE = r"_of_type|_in_type_list|_type_to_be"
_ABOUT_COLUMNS = r"expect_table_column|expect_column_to_exist"
_OWN_LOGIC = {"map_metric", "metric_dependencies", "_validate"}
_QUERY_TOKENS = r"""`([^`]+)`|[&|]|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
_COLUMN_ARGUMENTS = ("column", "column_A", "column_B", "column_list", "column_set")


class Scope(Enum):
    ROW = "judges each row by itself"
    ALL_ROWS = "judges each well-formed row, with all of them in view"
    ACROSS_ROWS = "judges each row that would load against the others"
    BATCH = "judges the batch as a whole"


@dataclass(frozen=True, eq=False)
class Rule:
    type: str
    kwargs: dict[str, Any]
    #: `severity`, `description`, `notes` and `meta`, where given.
    extras: dict[str, Any]

    @cached_property
    def kind(self) -> Any:
        return registry.get_expectation_impl(self.type)

    @cached_property
    def built_in(self) -> str:
        """The built-in expectation behind this rule: itself, or the one that it subclasses to set defaults.

        Empty for a custom expectation that has logic of its own.
        """
        base = built_in_base(self.kind)
        own = self.kind.__mro__[: self.kind.__mro__.index(base)]
        return "" if any(_OWN_LOGIC & vars(each).keys() for each in own) else str(base.expectation_type)

    @cached_property
    def scope(self) -> Scope:
        if self.is_sql:
            return Scope.ALL_ROWS
        if self.is_about_type or not issubclass(self.kind, _ROW_LEVEL):
            return Scope.BATCH
        if not self.built_in:  # It may look at other rows, so a chunk would not do.
            return Scope.ALL_ROWS
        if re.search(_ACROSS_ROWS, self.built_in):
            return Scope.ACROSS_ROWS
        return Scope.ALL_ROWS if self.condition_sees_other_rows else Scope.ROW

    @cached_property
    def condition_sees_other_rows(self) -> bool:
        """Whether the row condition depends on other rows, as `total > total.mean()` does."""
        nodes = ast.walk(self.parse_condition()) if self.kwargs.get("row_condition") else ()
        return any(_may_see_other_rows(each.func) for each in nodes if isinstance(each, ast.Call))

    @property
    def is_sql(self) -> bool:
        return bool(re.search(SQL_EXPECTATIONS, self.built_in))

    @property
    def is_about_type(self) -> bool:
        return bool(re.search(_ABOUT_TYPE, self.built_in))

    @property
    def is_about_columns(self) -> bool:
        return bool(re.match(_ABOUT_COLUMNS, self.built_in))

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

    @property
    def title(self) -> str:
        is_about_table = self.type.startswith("expect_table")
        return rule_title(None if is_about_table else ", ".join(self.column_names), self.description)

    def with_severity(self, severity: str) -> Rule:
        return replace(self, extras=self.extras | {"severity": severity})

    def parse_condition(self) -> ast.expr:
        """The row condition, in whichever form it was given, as a pandas query. Raises SyntaxError."""
        condition = self.kind(**self.kwargs).row_condition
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
        known, bound = by_name(columns), {}
        named = [*self.column_names, *self._names_in_condition()]
        for name in (
            named if self.built_in or self.column_names else [*(each.name for each in columns), *named]
        ):
            if column := known.get(name) or known.get(fold(name)):
                bound[name] = column
            elif not self.is_about_columns:
                names = [column.name for column in columns]
                advice = did_you_mean(name, names) or f" The columns are: {', '.join(names)}."
                raise BatchError(f'{self.type} names the column "{name}", which does not exist.{advice}')
        return bound


def by_name(columns: Sequence[Column]) -> dict[str, Column]:
    """The columns under every name that a rule may use: the name itself, and name or header after `fold`."""
    known = {fold(column.header): column for column in reversed(columns) if column.header}
    return known | {fold(column.name): column for column in columns} | {each.name: each for each in columns}


def built_in_base(kind: Any) -> Any:
    return next(each for each in kind.__mro__ if each.__module__.startswith("great_expectations."))


def _brief(value: object) -> str:
    value = " ".join(value.split()) if isinstance(value, str) and "{batch}" in value else value
    text = json.dumps(value, ensure_ascii=False, default=str)
    return text if len(text) <= 80 else f"{text[:80]}…"


def _may_see_other_rows(function: ast.expr) -> bool:
    match function:
        case ast.Attribute(value=ast.Attribute(attr="str" | "dt")):
            return False
        case ast.Attribute(attr=method):
            return method not in _BY_VALUE
    return False
