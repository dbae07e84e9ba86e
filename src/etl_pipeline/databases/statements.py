"""Typed methods whose bodies are SQL.

`@sql` on the method `name` in `module.py` stands for the Jinja macro `name` in `module.sql`. The import
fails unless that macro exists and has the same arguments. In a macro, `this` is the method's object and
`db` is `this.database`. A value goes through `bind(value)`, an identifier through the filter `name`, and
another `Sql` through `sql(query)`. A variable set outside the macros is worked out once for each object.

The method's return type says what it gives: for `Sql`, the statement itself, to be run later or used in
another; for a list or a set, every row; for any other type, the first row or None. A row of one column is
its value, and a wider one fills a model by its columns' names. A statement with no result gives the number
of rows that it changed.
"""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache, wraps
from importlib.resources import files
from types import UnionType
from typing import Any, TypeVar, cast, get_args, get_origin, get_type_hints

import jinja2
from pydantic import TypeAdapter

from etl_pipeline.model import limits
from etl_pipeline.model.names import index_name

Method = TypeVar("Method", bound=Callable[..., Any])


@dataclass(frozen=True)
class Sql:
    template: str
    macro: str
    this: Any
    arguments: Mapping[str, Any]

    def render(self) -> str:
        """Its values are bound to the statement that the database is putting together."""
        modules, database = vars(self.this).setdefault("_templates", {}), self.this.database
        if self.template not in modules:  # Running a template's imports takes longer than most statements.
            names = {"this": self.this, "db": database, "bind": database.bind, "sql": Sql.render}
            modules[self.template] = TEMPLATES.get_template(self.template).make_module(names)
        return str(getattr(modules[self.template], self.macro)(**self.arguments)).strip()


def sql(stub: Method) -> Method:
    template = stub.__module__.partition(".")[2].replace(".", "/") + ".sql"
    macro, signature = stub.__name__.lstrip("_"), inspect.signature(stub)
    parameters = list(signature.parameters)[1:]
    if _macros(template).get(macro) != parameters:
        raise ImportError(f"{template} has no macro {macro}({', '.join(parameters)}).")
    returned = cache(lambda: get_type_hints(stub, include_extras=True)["return"])

    @wraps(stub)
    def method(this: Any, *args: Any, **kwargs: Any) -> Any:
        given = signature.bind(this, *args, **kwargs)
        given.apply_defaults()
        statement = Sql(template, macro, this, {name: given.arguments[name] for name in parameters})
        return statement if returned() is Sql else _converted(this.database.run(statement), returned())

    return cast(Method, method)


def _converted(result: int | tuple[list[str], list[Any]], kind: Any) -> Any:
    if isinstance(result, int):
        return result
    is_many = get_origin(kind) in (list, set)
    names, rows = result
    if get_origin(get_args(kind)[0] if is_many or get_origin(kind) is UnionType else kind) is not tuple:
        rows = [dict(zip(names, row, strict=True)) if len(row) > 1 else row[0] for row in rows]
    return _adapter(kind).validate_python(rows if is_many else next(iter(rows), None))


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


@cache
def _macros(template: str) -> dict[str, list[str]]:
    found = re.findall(r"macro (\w+)\((.*?)\)", files("etl_pipeline").joinpath(template).read_text())
    return {name: re.findall(r"\w+", arguments) for name, arguments in found}


def _quote(identifier: str) -> str:
    return '"' + identifier.replace('"', '""') + '"'


def _names(names: Iterable[str], alias: str = "") -> str:
    return ", ".join(f"{alias}." * bool(alias) + _quote(each) for each in names)


TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("etl_pipeline", "."), undefined=jinja2.StrictUndefined, auto_reload=False
)
TEMPLATES.globals |= {"index_name": index_name, "key_chars": limits.KEY_TEXT_CHARS}
TEMPLATES.filters |= {
    "name": _quote,
    "names": _names,
    # In SQLite a subquery's column cannot be called true or false, and a table's column of that name hides
    # the constant. So such a column has an alias, and the templates write the constants as 1 = 1 and 1 = 0.
    "alias": lambda name: _quote(f"_{name}" if name in ("true", "false") else name),
    "literal": lambda value: "null" if value is None else "'" + str(value).replace("'", "''") + "'",
}
