"""A table or a query of another database, streamed into a Parquet file of text."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow.parquet

from etl_pipeline.config import Source
from etl_pipeline.formats.parquet import ParquetReader
from etl_pipeline.model import limits
from etl_pipeline.model.batches import Header
from etl_pipeline.model.errors import BatchError
from etl_pipeline.model.rows import IS_DELETE, LINE
from etl_pipeline.model.types import TypeField
from etl_pipeline.model.value import Value
from etl_pipeline.sources.reading import Reading
from etl_pipeline.sources.sql.connection import connect
from etl_pipeline.sources.sql.selection import ChangedKeys, window_condition
from etl_pipeline.sources.sql.session import Field, Session
from etl_pipeline.sources.sql.type_fitting import TypeFitter

__all__ = ["SqlReader", "connect", "fetch"]

_FIRST_FETCH_ROWS, _MAX_FETCH_ROWS = 100, 50_000


class SqlReader(ParquetReader):
    """Reads what `fetch` wrote."""

    def header(self, expected: Collection[str]) -> Header:
        notes = self._read_metadata()
        return Header(names=tuple(notes.types), types=tuple(notes.types.values()), sql_types=notes.sql_types)

    def chunks(self, header: Header) -> Iterator[pl.DataFrame]:
        is_delete = [
            (pl.col(LINE) <= self._read_metadata().gone).alias(IS_DELETE)
        ] * self.source.reads_changes
        return (chunk.with_columns(is_delete) for chunk in super().chunks(header))

    def _read_metadata(self) -> _Metadata:
        metadata = pyarrow.parquet.read_metadata(self.path).metadata
        return _Metadata(types=json.loads(metadata[b"types"]), **json.loads(metadata.get(b"copy", "{}")))


class _Metadata(Value):
    types: dict[str, TypeField | None]
    sql_types: dict[str, str] = {}  # noqa: RUF012
    #: How many rows at the start of the file are deletes: keys that the table no longer has.
    gone: int = 0


def fetch(reading: Reading, file: Path) -> tuple[int, list[str]]:
    source, copying = reading.source, reading.copying
    with closing(connect(source, reading.connections)) as session:
        relation = session.relation(source)
        described = (
            session.describe_table(source, keeps_types=copying.keeps_types)
            if copying
            else session.describe(relation)
        )
        fitter = TypeFitter(source, described, copying)
        fields = fitter.fields
        if len({field.name for field in fields}) < len(fields):
            raise BatchError(f"{source.label}: two columns have the same name. Rename one with AS.")
        condition, bounds, warnings = window_condition(session, source, fields, reading.window)
        clauses: Iterable[tuple[str, list[Any]]] = [
            (f"{condition} limit {_FIRST_FETCH_ROWS}" if reading.is_trial else condition, bounds)
        ]
        gone = empty = pl.DataFrame(schema={field.name: pl.String for field in fields})
        if copying and copying.read.keys is not None:
            changed = ChangedKeys(session, source, fields, copying.read.keys)
            gone, clauses = pl.concat([empty, *changed.gone(relation)], how="diagonal"), changed.clauses()

        count = 0
        with pyarrow.parquet.ParquetWriter(file, empty.to_arrow().schema, use_dictionary=False) as writer:
            for chunk in chain([gone] * bool(gone.height), _rows(session, source, fields, relation, clauses)):
                writer.write_table(chunk.to_arrow())
                count += chunk.height
                fitter.observe(chunk)
            fields = fitter.fitted()
            notes = {"types": json.dumps({field.name: field.type for field in fields}, default=str)}
            if copying:
                # The checkpoint and the settings change the fingerprint, so this is not skipped as a repeat.
                own = {field.name: field.sql_type for field in fields if field.sql_type}
                about = {"sql_types": own, "gone": gone.height, "checkpoint": copying.read.checkpoint}
                notes["copy"] = json.dumps(about | {"settings": copying.settings}, default=str)
            writer.add_key_value_metadata(notes)
    return count, warnings


def _rows(
    session: Session,
    source: Source,
    fields: Sequence[Field],
    relation: str,
    clauses: Iterable[tuple[str, list[Any]]],
) -> Iterator[pl.DataFrame]:
    size = _FIRST_FETCH_ROWS
    for clause, parameters in clauses:
        session.select(fields, relation, clause, parameters)
        while (chunk := session.read(fields, size)).height:
            yield chunk
            # A value costs far more as a Python object on its way here than it does in the frame.
            row_bytes = int(chunk.estimated_size()) // chunk.height + 16 * chunk.width
            size = min(max(limits.FETCH_BYTES // row_bytes, 1), _MAX_FETCH_ROWS)
        session.confirm_end(source.label)
