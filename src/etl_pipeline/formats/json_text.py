"""JSON taken apart as text, so that every number keeps its digits.

The parsers of Polars and pyarrow turn numbers into floats. Here Polars' parser only says whether a
record is valid, and regular expressions, which can count brackets to a fixed depth, find its parts.
"""

from __future__ import annotations

import polars as pl

from etl_pipeline.model import limits
from etl_pipeline.model.rows import patch

_SPACE = r"[ \t\r\n]*"
_STRING = r'"[^"\\]*(?:\\(?s:.)[^"\\]*)*"'
_NESTED = r"[\[{]" + rf'(?:{_STRING}|[^"\[\]{{}}]|[\[{{]' * (limits.MAX_JSON_DEPTH - 1)
_NESTED += rf'(?:{_STRING}|[^"\[\]{{}}])*[\]}}]' + r")*[\]}]" * (limits.MAX_JSON_DEPTH - 1)
_VALUE = rf'(?:{_STRING}|{_NESTED}|[^\s,:"\[\]{{}}]+)'
_MEMBER = f"{_STRING}{_SPACE}:{_SPACE}{_VALUE}"

TOO_DEEP = f"is nested deeper than the limit of {limits.MAX_JSON_DEPTH} levels"


def fault_of(records: pl.Series) -> pl.Series:
    """For each text, why it is not a valid record, or null if it is."""
    text = pl.first()
    fault = (
        pl.when(text.str.json_path_match("$").is_null() & (text != "null"))
        .then(pl.lit("is not valid JSON"))
        .when(~text.str.starts_with("{"))
        .then(pl.lit("is not a JSON object"))
        .when(~text.str.contains(f"^{_NESTED}$"))
        .then(pl.lit(TOO_DEEP))
    )
    return records.to_frame().select(fault).to_series()


def members(objects: pl.DataFrame) -> pl.DataFrame:
    """From `row` and `value`, the text of an object, to a `row`, `key` and `value` for each member.

    Other columns are carried along.
    """
    found = (
        objects.with_columns(pl.col("value").str.extract_all(_MEMBER))
        .explode("value", empty_as_null=False)
        .drop_nulls("value")
    )
    key = found["value"].str.extract(f"^{_STRING}", 0)
    value = found["value"].str.slice(key.str.len_chars()).str.strip_chars_start(" \t\r\n:")
    return found.with_columns(key=unquote(key), value=value)


def unquote(values: pl.Series) -> pl.Series:
    """Strings as the text that they stand for. Other values are left as they are written."""
    is_string = values.str.starts_with('"')
    has_escape = is_string & values.str.contains("\\", literal=True)
    bare = values.str.strip_prefix('"').str.strip_suffix('"')
    return patch(bare, has_escape, values.filter(has_escape).str.json_decode(pl.String))


def elements(array: pl.Series) -> pl.Series | None:
    """The text of each element of one array, or None if it is not one."""
    if not array.str.contains(rf"^\[{_SPACE}(?:{_VALUE}{_SPACE}(?:,{_SPACE}{_VALUE}{_SPACE})*)?\]$").item():
        return None
    return elements_of(array.to_frame("value"))["value"]


def elements_of(arrays: pl.DataFrame) -> pl.DataFrame:
    """From `value`, the text of a valid array, to a row for each element. Other columns are carried along."""
    found = arrays.with_columns(pl.col("value").str.strip_prefix("[").str.extract_all(_VALUE))
    return found.explode("value", empty_as_null=False).drop_nulls("value")


def members_by_key(document: pl.Series) -> list[tuple[str, pl.Series]] | None:
    """The text of each member of one object, or None if it is not one."""
    whole = rf"^\{{{_SPACE}(?:{_MEMBER}{_SPACE}(?:,{_SPACE}{_MEMBER}{_SPACE})*)?\}}$"
    if not document.str.contains(whole).item():
        return None
    found = members(document.to_frame("value"))
    return [(key, found["value"].slice(index, 1)) for index, key in enumerate(found["key"])]


def nested_members(outer: pl.DataFrame) -> pl.DataFrame:
    """Open each `value`, which is an object, into its members. Their keys are dotted, as in address.city."""
    inner = members(outer.rename({"key": "outer"}))
    return inner.with_columns(key=pl.col("outer") + "." + pl.col("key")).select(outer.columns)


def encode(value: pl.Expr) -> pl.Expr:
    """Each value as JSON text. Polars only encodes structs, so the value is wrapped in one."""
    return pl.struct(v=value).struct.json_encode().str.strip_prefix('{"v":').str.strip_suffix("}")
