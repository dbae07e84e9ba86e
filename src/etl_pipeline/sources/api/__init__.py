"""The pages of an HTTP API, gathered into a file of JSON Lines."""

from __future__ import annotations

from contextlib import closing
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from etl_pipeline.config import ColumnSettings, Source
from etl_pipeline.config.api import Paging
from etl_pipeline.config.fields import SERIAL_FORMAT, literal_offset, to_epoch
from etl_pipeline.config.variables import expand
from etl_pipeline.model.batches import Window
from etl_pipeline.sources.api.children import with_children
from etl_pipeline.sources.api.client import Client
from etl_pipeline.sources.api.paging import pages
from etl_pipeline.sources.json_lines import writing_lines
from etl_pipeline.sources.reading import Reading


def fetch(reading: Reading, file: Path) -> tuple[int, list[str]]:
    source, warnings = reading.source, list[str]()
    with closing(Client(reading)) as client, writing_lines(file) as lines:
        first = client.request(source.url.get_secret_value() if source.url else "", source.params)
        if source.method == "POST":
            first = replace(first, body=_expanded(source.body))
        paging = source.paging or Paging()
        sent_in = (source.incremental and source.incremental.sent_in) or paging.sent_in
        first = first.with_params(_window_params(source, reading.window), sent_in)
        for records in pages(client, source, first, warnings):
            lines.add(
                with_children(
                    client,
                    reading,
                    records.head(3) if reading.is_trial and source.children else records,
                    warnings,
                )
            )
            if reading.is_trial:
                break
    return lines.count, list(dict.fromkeys(warnings))


def _expanded(body: Any) -> Any:
    if isinstance(body, dict):
        return {key: _expanded(value) for key, value in body.items()}
    if isinstance(body, list):
        return [_expanded(value) for value in body]
    return expand(body) if isinstance(body, str) else body


def _window_params(source: Source, window: Window) -> dict[str, int | str]:
    if not (incremental := source.incremental):
        return {}
    settings = source.columns.get(incremental.column, ColumnSettings())
    is_date = window.is_of_dates or (settings.type and settings.type.kind == "date")
    pattern = (
        incremental.param_format or settings.format or source.format or ("%Y-%m-%d" if is_date else None)
    )

    def formatted(bound: int | datetime, *, up: bool) -> int | str:
        if isinstance(bound, int):
            return bound
        if (epoch := to_epoch(bound, pattern, up=up)) is not None:
            return epoch
        if pattern in (None, SERIAL_FORMAT):
            return bound.isoformat().replace("+00:00", "Z")
        if up:  # What the pattern cuts off must not shorten the window.
            step = 1 if "%S" in pattern else 60 if "%M" in pattern else 86_400
            bound += timedelta(seconds=step, microseconds=-1)
        offset = literal_offset(pattern)
        zone = datetime.strptime(offset, "%z").tzinfo if offset else ZoneInfo(settings.timezone or "UTC")
        return bound.astimezone(zone).strftime(pattern)

    bounds = [(incremental.param, window.start, False), (incremental.end_param, window.end, True)]
    return {name: formatted(bound, up=up) for name, bound, up in bounds if name and bound is not None}
