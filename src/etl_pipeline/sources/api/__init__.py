"""The pages of an HTTP API, gathered into a file of JSON Lines."""

from __future__ import annotations

from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

from etl_pipeline.config import ColumnSettings, Source
from etl_pipeline.config.fields import EPOCH_FORMATS, SERIAL_FORMAT, literal_offset, to_epoch
from etl_pipeline.formats.json import JsonReader
from etl_pipeline.model.batches import Window
from etl_pipeline.model.connections import Connections
from etl_pipeline.sources.api.client import Client
from etl_pipeline.sources.api.paging import pages


class ApiReader(JsonReader):
    """Reads what `fetch` wrote."""

    def __init__(self, path: Path, name: str, source: Source) -> None:
        super().__init__(path, name, source.model_copy(update={"encoding": "utf-8"}))

    def _is_lines(self) -> bool:
        return True


def fetch(
    source: Source, window: Window, file: Path, root: Path, connections: Connections, *, is_trial: bool
) -> tuple[int, list[str]]:
    """Write the records of every page to `file`. Returns how many there are, and warnings."""
    count, warnings = 0, list[str]()
    with closing(Client(source, root, connections)) as client, file.open("w", encoding="utf-8") as lines:
        for records in pages(client, source, _window_params(source, window), warnings):
            if len(records):
                lines.write(records.str.replace_all(r"\s*[\r\n]\s*", " ").str.join("\n").item() + "\n")
            count += len(records)
            if is_trial:
                break
        lines.write("" if count else "\n")  # A file of no bytes would count as broken.
    return count, warnings


def _window_params(source: Source, window: Window) -> dict[str, str]:
    if not (incremental := source.incremental):
        return {}
    settings = source.columns.get(incremental.column, ColumnSettings())
    is_date = window.is_of_dates or (settings.type and settings.type.kind == "date")
    pattern = (
        incremental.param_format or settings.format or source.format or ("%Y-%m-%d" if is_date else None)
    )

    def formatted(bound: int | datetime, *, up: bool) -> str:
        if isinstance(bound, int):
            return str(bound)
        if pattern in EPOCH_FORMATS:
            return str(to_epoch(bound, pattern, up=up))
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
