"""The query of an `UnexpectedRowsExpectation`, and how the rows that it returns are traced to the batch's.

The user's own text decides whether the rule is met. Only if it is not does a rewritten query run, which also
selects each row's position.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from etl_pipeline.config.table_references import DIALECTS
from etl_pipeline.model.batches import Column
from etl_pipeline.model.names import BATCH_TABLE, BATCH_VIEW, POSITION, fold
from etl_pipeline.quality.rules import by_name

_READS_OTHER_ROWS = (exp.Window, exp.Group, exp.Limit, exp.AggFunc)


@dataclass(frozen=True)
class Query:
    text: str
    #: The query rewritten to also select POSITION, once for each part of a union. That column holds one
    #: position, or several joined by commas. Empty if the result is not made of the batch's rows.
    traced: tuple[str, ...] = ()
    #: Whether one row of the result may stand for several traced ones.
    is_distinct: bool = False
    #: Whether a row's verdict may depend on the batch's other rows.
    relates_rows: bool = True


def names_read(template: str, target_type: str) -> set[str]:
    """The names in it that may be columns of the batch. Raises ValueError for a wrong placeholder."""
    text = _with_batch(template)
    if not (tree := _parsed(text, DIALECTS[target_type])):
        return set(re.findall(r'(?<=")[^"]+(?=")|\w+', text))
    others = {each.alias_or_name for each in _other_tables(tree)}
    using = (name for join in tree.find_all(exp.Join) for name in join.args.get("using") or ())
    return {each.name for each in [*using, *tree.find_all(exp.Column)] if each.text("table") not in others}


def prepare(template: str, columns: Sequence[Column], key: Sequence[str], target_type: str) -> Query:
    dialect, text = DIALECTS[target_type], _with_batch(template)
    if tree := _parsed(text, dialect):
        text = _with_column_names(text, tree, columns, dialect)
    if not (tree := _parsed(text, dialect)):
        return Query(text)
    traced = [_Tracer(tree.copy(), key).trace(number) for number in range(len(_union_parts(tree)))]
    return Query(
        text,
        tuple(each.sql(dialect) for each in traced if each) if all(traced) else (),
        is_distinct=bool(tree.find(exp.Distinct)) or isinstance(tree, exp.Union),
        relates_rows=bool(tree.find(*_READS_OTHER_ROWS, exp.CTE)) or text.count(BATCH_VIEW) > 1,
    )


def _with_batch(template: str) -> str:
    try:
        return re.sub(r";(\s|--.*)*\Z", "", template.format(batch=BATCH_VIEW))
    except (LookupError, ValueError, AttributeError):
        raise ValueError("the query's only placeholder is {batch}. Write any other brace twice.") from None


def _parsed(text: str, dialect: str) -> exp.Query | None:
    """None where sqlglot cannot read it: only the database can say that SQL is wrong."""
    try:
        tree = sqlglot.parse_one(text, read=dialect)
    except (SqlglotError, RecursionError):
        return None
    return tree if isinstance(tree, exp.Query) else None


def _other_tables(tree: exp.Query) -> list[exp.Table]:
    ours = {BATCH_VIEW, *(each.alias for each in tree.find_all(exp.CTE))}
    return [each for each in tree.find_all(exp.Table) if each.name not in ours]


def _with_column_names(text: str, tree: exp.Query, columns: Sequence[Column], dialect: str) -> str:
    """Where the query uses a column's header, put the column's name.

    For SQLite, quoted names get backticks. It reads an unknown name in double quotes as a string, so a
    misspelled rule would pass. In backticks, that name is an error.
    """
    known, aliases = by_name(columns), {each.alias for each in tree.find_all(exp.Alias)}
    qualifiers = {each.alias_or_name for each in tree.find_all(exp.Table) if each.name == BATCH_VIEW}
    qualifiers |= set() if _other_tables(tree) else {"", *(each.table for each in tree.find_all(exp.Column))}
    quote, edits, names = "`" if dialect == "sqlite" else '"', [], aliases | {each.name for each in columns}
    for node in (each for each in tree.find_all(exp.Column) if "start" in each.this.meta):
        column = node.table in qualifiers and node.name not in names and known.get(fold(node.name))
        if column or node.this.args.get("quoted"):
            name = column.name if column else node.name
            edits.append((node.this.meta["start"], node.this.meta["end"] + 1, name.replace(quote, quote * 2)))
    for start, end, name in sorted(edits, reverse=True):
        text = f"{text[:start]}{quote}{name}{quote}{text[end:]}"
    return text


def _union_parts(node: exp.Expr) -> list[exp.Expr]:
    is_plain_union = isinstance(node, exp.Union) and not node.args.get("limit")
    return [*_union_parts(node.this), *_union_parts(node.expression)] if is_plain_union else [node]


class _Tracer:
    """Rewrites a query to also select POSITION, from `{batch}` out through the selects around it."""

    def __init__(self, tree: exp.Query, key: Sequence[str]) -> None:
        self._tree, self._key, self._aliases = tree, set(key), count()
        self._ctes = {each.alias: each for each in tree.find_all(exp.CTE)}

    def trace(self, number: int) -> exp.Expr | None:
        """The union's part with this number, also selecting POSITION, or None. It changes the tree."""
        part = _union_parts(self._tree)[number].unnest()
        if not self._select_position(part):
            return None
        for clause, value in self._tree.args.items():
            if isinstance(value, exp.With) and part is not self._tree:
                part = exp.select("*").from_(exp.Subquery(this=part, alias=exp.to_identifier("_part")))
                part.set(clause, value)
        return part

    def _select_position(self, select: exp.Expr) -> bool:
        if not isinstance(select, exp.Select):
            return False
        group = select.args.get("group")
        aggregates = (
            found
            for each in select.expressions
            for found in each.find_all(exp.AggFunc)
            if found.find_ancestor(exp.Window, exp.Select) is select
        )
        if not group and (select.args.get("having") or any(aggregates)):
            return False
        for source in self._sources(select):
            if group and not (source.name == BATCH_VIEW and self._groups_by_key(select, group, source)):
                continue
            if self._expose_position(source):
                position = exp.column(POSITION, source.args["alias"].this)
                stars = {each.text("table") for each in select.expressions if each.is_star}
                if group:
                    joined = exp.GroupConcat(
                        this=exp.cast(position, "text"), separator=exp.Literal.string(",")
                    )
                    select.select(exp.alias_(joined, POSITION), copy=False)
                elif not stars & {"", source.alias_or_name}:
                    select.select(position, copy=False)
                return True
        return False

    def _sources(self, select: exp.Select) -> list[exp.Expr]:
        """The select's tables and subqueries, starting with those whose columns it selects.

        That order makes a self-join reject the rows of the side that it shows.
        """
        clauses = [select.find(exp.From), *select.args.get("joins", ())]
        sources = [each.this for each in clauses if each and each.parent is select]
        shown = [column.table for each in select.expressions for column in each.find_all(exp.Column)]
        return sorted(sources, key=lambda each: [*shown, each.alias_or_name].index(each.alias_or_name))

    def _expose_position(self, source: exp.Expr) -> bool:
        """Give the source the column POSITION, and an alias."""
        if isinstance(source, exp.Subquery):
            is_exposed, alias = self._select_position(source.unnest()), f"_source_{next(self._aliases)}"
        elif isinstance(source, exp.Table) and source.name == BATCH_VIEW:
            is_exposed, alias = True, BATCH_VIEW
            source.set("this", exp.to_identifier(BATCH_TABLE))
        elif isinstance(source, exp.Table) and (cte := self._ctes.pop(source.name, None)):
            is_exposed, alias = self._select_position(cte.this), source.name
        else:
            return False
        if is_exposed and not source.alias:
            source.set("alias", exp.TableAlias(this=exp.to_identifier(alias)))
        return is_exposed

    def _groups_by_key(self, select: exp.Select, group: exp.Group, source: exp.Expr) -> bool:
        numbered = {str(number): each.unalias() for number, each in enumerate(select.expressions, 1)}
        terms = (numbered.get(each.name, each) if each.is_int else each for each in group.expressions)
        own = {each.name.lower() for each in terms if each.text("table") in ("", source.alias_or_name)}
        return bool(self._key) and self._key <= own
