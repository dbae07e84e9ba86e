"""Asks the endpoints of a source's children, and puts each answer into its parent's record.

So a parent is fetched whole or not at all, and one that is quarantined keeps its children with it.
"""

from __future__ import annotations

import json
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote

import polars as pl
from pydantic import SecretStr

from etl_pipeline.config.child import PLACEHOLDER, Child
from etl_pipeline.model.errors import BatchError
from etl_pipeline.sources.api.client import Client, NotFoundError
from etl_pipeline.sources.api.page import flatten
from etl_pipeline.sources.api.paging import pages
from etl_pipeline.sources.reading import Reading


def with_children(client: Client, reading: Reading, records: pl.Series, warnings: list[str]) -> pl.Series:
    source = reading.source
    if not (endpoints := {name: each for name, each in source.children.items() if each.url}):
        return records
    parents = [_values(text) for text in records]
    for name, child in endpoints.items():
        for key in re.findall(PLACEHOLDER, str(child.url)):
            if any(parents) and not any(key in each for each in parents):
                raise BatchError(
                    f"{source.setting}.children.{name}.url has {{{key}}}, and no record has that key."
                )

    def completed(text: str, values: dict[str, Any]) -> str:
        for name, child in endpoints.items() if values and not _is_behind_mark(reading, values) else ():
            if (answer := _fetch_children(client, reading, child, values, warnings)) is not None:
                text = f"{text.rstrip().removesuffix('}')},{json.dumps(child.held_in(name))}:{answer}}}"
        return text

    pool = ThreadPoolExecutor(source.concurrency)
    try:
        return pl.Series(list(pool.map(completed, records, parents)), dtype=pl.String)
    finally:
        pool.shutdown(cancel_futures=True)


def _fetch_children(
    client: Client, reading: Reading, child: Child, parent: dict[str, Any], warnings: list[str]
) -> str | None:
    """One parent's children, as a JSON array. None if the parent lacks a value that their URL needs."""
    keys = {key: parent.get(key) for key in re.findall(PLACEHOLDER, str(child.url))}
    if not all(isinstance(value, str) and value.strip(".") for value in keys.values()):
        return None
    url = re.sub(PLACEHOLDER, lambda found: quote(str(keys[found[1]]), safe=""), str(child.url))
    own = {
        "url": SecretStr(str(child.url)),
        "root_key": child.root_key,
        "paging": child.paging,
        "deletes": None,
    }
    endpoint, found = reading.source.model_copy(update=own), list[str]()
    try:
        for records in pages(client, endpoint, client.request(url, child.params), warnings):
            found.extend(records)
    except NotFoundError:
        if found or child.not_found == "fail":
            raise BatchError(
                f"{endpoint.label}: the server answered 404. If that only means that a parent has no "
                "children, set not_found: empty for that child."
            ) from None
    return f"[{','.join(found)}]"


def _values(record: str) -> dict[str, Any]:
    """A record's values by dotted path, with numbers as text. Empty if it is malformed."""
    with suppress(ValueError, RecursionError):
        if isinstance(parsed := json.loads(record, parse_int=str, parse_float=str), dict):
            return dict(flatten(parsed))
    return {}


def _is_behind_mark(reading: Reading, parent: dict[str, Any]) -> bool:
    """Whether the parent is older than the window, so that its children need not be fetched.

    The cursor has not been typed yet, so this is False unless it is a plain integer or ISO time. A wrong
    False only costs a request.
    """
    source, start = reading.source, reading.window.start
    column = source.columns.get(source.cursor or "")
    if start is None or source.clean or source.format or (column and (column.format or column.timezone)):
        return False
    text = str(parent.get((column and column.header) or str(source.cursor)))
    with suppress(ValueError):
        if isinstance(start, int):
            return int(text) < start
        moment = datetime.fromisoformat(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC) < start
    return False
