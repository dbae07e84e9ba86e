"""Picks the rows that a rule's row condition covers.

Great Expectations never gets the condition. It leaves that to each of its metrics, and the one for pairs in
a set ignores it and judges every row.

pandas silently finds no timestamp equal to the text "2024-06-01". So each literal is converted, and the
condition reads its own `View` of each column, independent of how the rule reads that column.
"""

from __future__ import annotations

import ast
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import cast

import pandas as pd

from etl_pipeline.model.batches import Column
from etl_pipeline.quality.rules import Rule
from etl_pipeline.quality.views import View, as_column_type

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def rewrite(rule: Rule, bound: Mapping[str, Column]) -> tuple[str, dict[str, View]]:
    """The condition as a pandas query, and the views that it names. Raises ValueError for a bad literal."""
    rewriter = _ConditionRewriter(bound)
    return ast.unparse(rewriter.visit(rule.parse_condition())), rewriter.views


def matching_rows(query: str, frame: pd.DataFrame) -> pd.DataFrame:
    """The rows for which a query from `rewrite` is true. They keep their index."""
    matches = frame.eval(query)
    # `DataFrame.query` would take any other answer for the labels of rows, and return those rows.
    if not isinstance(matches, pd.Series) or pd.api.types.infer_dtype(matches) not in ("boolean", "empty"):
        raise TypeError("its row_condition must be true or false for each row, as in quantity > 0")
    return frame[matches.to_numpy(dtype=bool, na_value=False)]


class _ConditionRewriter(ast.NodeTransformer):
    def __init__(self, bound: Mapping[str, Column]) -> None:
        self._bound = bound
        self.views: dict[str, View] = {}

    def visit_Name(self, node: ast.Name) -> ast.AST:
        column = self._bound.get(node.id)
        return self._name(column, "flags" if column.type.kind == "boolean" else "values") if column else node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        match node:
            case ast.Call(func=ast.Attribute(value=ast.Name() as name, attr="isin"), args=[members]):
                # As a comparison, its members get the column's type.
                return self.visit_Compare(ast.Compare(name, [ast.In()], [members]))
        return self.generic_visit(node)

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        sides = [node.left, *node.comparators]
        names = [side for side in sides if isinstance(side, ast.Name)]
        values = [_literal(side) for side in sides]
        if len(names) != 1 or names[0].id not in self._bound or values.count(None) != 1:
            node.left, *node.comparators = (self._operand(side) for side in sides)
            return node
        column = self._bound[names[0].id]
        name = self._name(column, "microseconds") if column.type.is_time else self._operand(names[0])
        node.left, *node.comparators = (
            name if value is None else ast.parse(repr(_typed(value, column)), mode="eval").body
            for value in values
        )
        return node

    def _operand(self, node: ast.expr) -> ast.expr:
        column = self._bound.get(node.id) if isinstance(node, ast.Name) else None
        if column and column.type.kind == "boolean":
            # A null must be `!= True`, as it is `!= 1` and `!= "a"`. As a flag it would be neither.
            return self._name(column, "bits")
        return cast(ast.expr, self.visit(node))

    def _name(self, column: Column, form: str) -> ast.Name:
        alias = f"_{form}_{column.name.encode().hex()}"
        self.views[alias] = View(column.name, form)
        return ast.Name(alias)


def _literal(node: ast.expr) -> object:
    match node:
        case ast.Call(func=ast.Attribute(value=ast.Name(id="datetime")), args=parts, keywords=[]):
            return datetime(*map(ast.literal_eval, parts), tzinfo=UTC)  # type: ignore[misc]
    try:
        return ast.literal_eval(node)
    except ValueError:
        return None


def _typed(value: object, column: Column) -> object:
    if isinstance(value, list | tuple | set):
        return [_typed(item, column) for item in value]
    typed = as_column_type(value, column.type)
    return (typed - _EPOCH) // timedelta(microseconds=1) if isinstance(typed, datetime) else typed
