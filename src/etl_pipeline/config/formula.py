"""The grammar of `compute`: arithmetic over columns and numbers, and a few functions."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

_OPERATORS: dict[type[ast.operator], str] = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}
_GRAMMAR = "Use columns, numbers, + - * /, round(x, digits), abs(x), coalesce(x, y), date(x) or zone(x)."


@dataclass(frozen=True)
class Call:
    function: str
    arguments: tuple[Formula, ...]


#: A column's name, a number, or a function of other formulas.
Formula = str | Decimal | Call


def parse_formula(text: str) -> Formula:
    """Raises ValueError for anything outside the grammar. Nothing in `text` is ever executed."""
    # Every name gets a prefix, so that a column may be called `from` or `class`.
    prefixed = re.sub(r"(?<![\w.])(?=[^\W\d])", "_", " ".join(text.split()))
    try:
        return _convert(ast.parse(prefixed, mode="eval").body, prefixed)
    except (SyntaxError, ArithmeticError, RecursionError):
        raise ValueError(f'cannot read "{text}". {_GRAMMAR}') from None


def columns_in(formula: Formula) -> Iterator[str]:
    if isinstance(formula, str):
        yield formula
    elif isinstance(formula, Call):
        for argument in formula.arguments:
            yield from columns_in(argument)


def _convert(node: ast.expr, text: str) -> Formula:
    def call(function: str, *nodes: ast.expr) -> Call:
        return Call(function, tuple(_convert(argument, text) for argument in nodes))

    match node:
        case ast.Name(id=name):
            return name[1:]
        case ast.Constant(value=int() | float()):
            return Decimal(ast.get_source_segment(text, node) or "")
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return Call("-", (Decimal(0), _convert(operand, text)))
        case ast.BinOp(left=left, op=operator, right=right) if type(operator) in _OPERATORS:
            return call(_OPERATORS[type(operator)], left, right)
        case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
            match name[1:].lower(), arguments:
                case (("abs" | "date" | "zone" | "round") as function, [_]) | (
                    "coalesce" as function,
                    [_, _],
                ):
                    return call(function, *arguments)
                case "round", [_, ast.Constant(value=int(digits))] if digits <= 18:
                    return call("round", *arguments)
    raise SyntaxError
