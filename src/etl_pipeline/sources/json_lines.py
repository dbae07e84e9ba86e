"""The file of JSON Lines in which a source's fetched records wait to be read."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

import polars as pl
from pydantic_core import to_json

from etl_pipeline.config import ColumnType, Source
from etl_pipeline.formats.json import JsonReader
from etl_pipeline.model.batches import Header
from etl_pipeline.model.types import TEXT

#: Starts a last line that lists the columns' types. It is written if any are known, or if there are no
#: records. No JSON record can start with it.
_TYPES = "#types "


@dataclass
class LinesWriter:
    file: BinaryIO
    count: int = 0
    #: By key, the type that every frame has stated. None once two have differed.
    types: dict[str, ColumnType | None] = field(default_factory=dict)

    def add(self, records: pl.Series) -> None:
        """Write records that are JSON text already, each on one line."""
        if len(records):
            lines = records.str.replace_all(r"\s*[\r\n]\s*", " ").str.join("\n").item()
            self.write(f"{lines}\n".encode(), len(records))

    def encode(self, record: Mapping[str, Any]) -> bytes:
        """A record as a line. A decimal keeps its digits, a time its zone, and bytes become hex text."""
        values = dict(record)
        for key, value in values.items():
            if isinstance(value, bytes):
                self.note_type(str(key), TEXT)
            elif type(value).__name__ in ("NaTType", "NAType"):  # What pandas has for a missing value.
                values[key] = None
        return to_json(values, bytes_mode="hex", inf_nan_mode="strings", fallback=_numpy_value) + b"\n"

    def write(self, lines: bytes, count: int) -> None:
        self.file.write(lines)
        self.count += count

    def note_type(self, name: str, stated: ColumnType) -> None:
        self.types[name] = stated if self.types.get(name, stated) == stated else None


def _numpy_value(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        raise TypeError(f"a record holds a {type(value).__name__}, which JSON cannot")
    return value.tolist()


@contextmanager
def writing_lines(path: Path) -> Iterator[LinesWriter]:
    with path.open("wb") as file:
        yield (lines := LinesWriter(file))
        types = {name: str(each) for name, each in lines.types.items() if each}
        if types or not lines.count:  # A file of no bytes would count as broken.
            file.write(f"{_TYPES}{json.dumps(types)}\n".encode())


class FetchedReader(JsonReader):
    def __init__(self, path: Path, name: str, source: Source) -> None:
        super().__init__(path, name, source.model_copy(update={"encoding": "utf-8"}))
        self._types: dict[str, str] = {}

    def header(self, expected: Collection[str]) -> Header:
        header = super().header(expected)
        types = [
            ColumnType.parse(self._types[name]) if name in self._types else None for name in header.names
        ]
        return header.model_copy(update={"types": tuple(types)}) if any(types) else header

    def _is_lines(self) -> bool:
        return True

    def _lines(self) -> Iterator[pl.Series]:
        for lines in super()._lines():
            if lines[-1].startswith(_TYPES):
                self._types, lines = json.loads(lines[-1].removeprefix(_TYPES)), lines.head(-1)
            yield lines
