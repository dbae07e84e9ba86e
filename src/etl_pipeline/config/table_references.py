"""The tables that a SELECT statement names."""

from __future__ import annotations

import re
from dataclasses import dataclass

import sqlglot
from sqlglot import TokenType, exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.normalize_identifiers import normalize_identifiers

#: sqlglot's name for each `target.type`.
DIALECTS = {"sqlite": "sqlite", "postgresql": "postgres"}
#: The tokens that a nested query can follow. The bracket that closes a CTE is one.
_BEFORE_A_QUERY = {"(", ")", "union", "intersect", "except", "all", "distinct"}
_COMMENT_OR_STRING = r"--[^\n]*|/\*.*?\*/|'[^']*'"
# A name after FROM, JOIN, a comma or a bracket, that is not itself followed by a dot.
_POSSIBLE_TABLE = r"""(?:\b(?:from|join)\b|[,(])\s*(?:"?\w+"?\.)?["`\[]?(\w+)\b(?!"?\.)"""


@dataclass(frozen=True)
class TableReference:
    """Names are folded as the database folds them, so `FROM Orders` gives `orders`."""

    name: str
    #: Empty if the name has no prefix.
    schema: str = ""
    #: False for a name in a statement that could not be parsed, which may be a column's or a CTE's.
    is_certain: bool = True


def table_references(sql: str, target_type: str) -> set[TableReference]:
    """CTEs, aliases and functions are left out. Never raises: only the database can say that SQL is wrong."""
    dialect = DIALECTS[target_type]
    try:
        statements = sqlglot.parse(_expand_table_commands(sql, dialect), read=dialect)
    except (SqlglotError, RecursionError):
        return _search_text(sql)
    queries = [each for each in statements if each and not isinstance(each, exp.Semicolon)]
    if not all(isinstance(each, exp.Query | exp.Values) for each in queries):
        return _search_text(sql)
    return {
        reference
        for query in queries
        for node in normalize_identifiers(query, dialect=dialect).walk()
        if (reference := _as_reference(node))
        and (reference.schema or reference.name not in _visible_ctes(node, dialect))
    }


def _expand_table_commands(sql: str, dialect: str) -> str:
    """PostgreSQL's `TABLE x` means `SELECT * FROM x`, but sqlglot takes the `x` for an alias."""
    tokens = sqlglot.tokenize(sql, read=dialect)
    for index, token in reversed(list(enumerate(tokens))):
        starts_a_query = index == 0 or tokens[index - 1].text.lower() in _BEFORE_A_QUERY
        if token.token_type == TokenType.TABLE and starts_a_query:
            sql = f"{sql[: token.start]}select * from{sql[token.end + 1 :]}"
    return sql


def _as_reference(node: exp.Expr) -> TableReference | None:
    if isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier):
        # sqlglot also makes a Table of the index in INDEXED BY, and of the alias in FOR SHARE OF.
        is_table = node.arg_key != "indexed" and not isinstance(node.parent, exp.Lock)
        return TableReference(node.name, node.db) if is_table else None
    if isinstance(node, exp.Column) and isinstance(node.parent, exp.In) and node.arg_key == "field":
        return TableReference(node.name, node.table)  # SQLite's `id IN orders`.
    return None


def _visible_ctes(node: exp.Expr, dialect: str) -> set[str]:
    """The names that mean a CTE at this place in the statement."""
    names: set[str] = set()
    while parent := node.parent:
        if isinstance(parent, exp.With):
            # In PostgreSQL without RECURSIVE, a CTE sees only those before it. Otherwise it sees them all.
            sees_all = parent.recursive or dialect == "sqlite"
            ctes = parent.expressions if sees_all else parent.expressions[: node.index]
        elif isinstance(parent, exp.Query) and not isinstance(node, exp.With):
            ctes = parent.ctes
        else:
            ctes = []
        names.update(cte.alias for cte in ctes)
        node = parent
    return names


def _search_text(sql: str) -> set[TableReference]:
    """For valid SQL that sqlglot does not know. A name is certain only straight after FROM or JOIN."""
    code = re.sub(_COMMENT_OR_STRING, " ", sql.lower(), flags=re.S)

    def is_certain(name: str) -> bool:
        is_read = re.search(rf'\b(from|join)\s+"?{name}\b(?!"?\.)', code)
        is_cte = re.search(rf'\b{name}"?(\s*\([^()]*\))?\s+as\s*(not\s+)?(materialized\s*)?\(', code)
        return bool(is_read and not is_cte)

    names = set(re.findall(_POSSIBLE_TABLE, code))
    return {TableReference(name, is_certain=is_certain(name)) for name in names}
