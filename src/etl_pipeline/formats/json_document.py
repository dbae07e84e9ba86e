"""The records of a whole JSON document: an array, perhaps under `root_key`."""

from __future__ import annotations

import json
from collections.abc import Set
from typing import Any

import polars as pl

from etl_pipeline.formats import json_text
from etl_pipeline.model import limits
from etl_pipeline.model.errors import BatchError
from etl_pipeline.model.names import fold


class Integer(str):
    """A JSON integer, kept as its digits. The class tells it from a JSON string of digits."""


def records_in(text: str, name: str, root_key: str | None) -> pl.Series:
    """The text of each record. Raises `BatchError` if the document outside the records is invalid."""
    node = pl.Series([text.strip()])
    path = root_key
    while not node.str.starts_with("[").item() or path:
        found = json_text.members_by_key(node)
        if found is None:
            raise _document_error(
                text, name, f'has no key "{path}" for root_key' if path else "holds no records"
            )
        if path is None:
            return node
        # A key may itself hold a dot, so the whole path is tried as a key first.
        keys = [key for key, _ in found]
        step, _, rest = (path, "", "") if path in keys else path.partition(".")
        if keys.count(step) != 1:
            raise BatchError(f'{name}: root_key needs one key "{step}" (found: {", ".join(keys[:20])}).')
        node, path = dict(found)[step], rest or None
    records = json_text.elements(node)
    if records is None:
        raise _document_error(text, name, "holds no records")
    return records


def around_records(text: str, name: str, root_key: str | None) -> tuple[dict[str, Any], str | None]:
    """Split a document into its other members, with numbers as text, and the JSON text under `root_key`."""
    around, records = {}, None
    for key, value in json_text.members_by_key(pl.Series([text.strip()])) or ():
        if key == root_key:
            records = value.item()
        elif root_key and root_key.startswith(f"{key}."):
            around[key], inner = around_records(value.item(), name, root_key.removeprefix(f"{key}."))
            records = records or inner
        else:
            try:
                around[key] = json.loads(value.item(), parse_int=Integer, parse_float=str, strict=False)
            except ValueError:
                raise BatchError(f'{name}: the value of "{key}" is not valid JSON.') from None
    return around, records


def refuse_if_it_wraps_records(
    lone_object: pl.Series, name: str, expected: Set[str] = frozenset(), own: Set[str] = frozenset()
) -> None:
    """Raise `BatchError`, suggesting `root_key`, if the object looks like a wrapper around the records.

    It does if it holds a list of objects, and its `own` keys include none of the `expected` names, or fewer
    than the list's first object has. Both sets hold names that went through `fold`.
    """
    lists = _lists_of_objects(json_text.members_by_key(lone_object) or [])

    def matches(array: pl.Series) -> int:
        objects = json_text.elements(array)
        first = json_text.members_by_key(objects.head(1)) if objects is not None and len(objects) else None
        return len(expected & {fold(key) for key, _ in first or ()})

    shared = len(expected & own)
    if paths := [path for path, array in lists.items() if not shared or matches(array) > shared]:
        raise BatchError(
            f"{name}: the records seem to be under {' or '.join(paths)}. Set root_key: {paths[0]}."
        )


def _lists_of_objects(found: list[tuple[str, pl.Series]], depth: int = 3) -> dict[str, pl.Series]:
    lists = {key: value for key, value in found if value.str.contains(r"^\[\s*[{\]]").item()}
    for key, value in found[:50] if depth and not lists else ():
        inner = _lists_of_objects(json_text.members_by_key(value) or [], depth - 1)
        lists |= {f"{key}.{path}": array for path, array in inner.items()}
    return lists


def _document_error(text: str, name: str, otherwise: str) -> BatchError:
    """Parses again with the `json` module, whose errors give a line and a column."""
    try:
        deepest = _depth(json.loads(text, parse_int=str, parse_float=str))
    except json.JSONDecodeError as error:
        return BatchError(f"{name}, line {error.lineno}, column {error.colno}: not valid JSON: {error.msg}.")
    except RecursionError:
        deepest = limits.MAX_JSON_DEPTH + 1
    return BatchError(
        f"{name}: the document {json_text.TOO_DEEP if deepest > limits.MAX_JSON_DEPTH else otherwise}."
    )


def _depth(value: object) -> int:
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else None
    return 0 if inner is None else 1 + max(map(_depth, inner), default=0)
