"""Delta Lake, through deltalake. Each change is one commit, with its number as a transaction's version."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain
from typing import Any

import deltalake
import polars as pl
import pyarrow as pa
from deltalake.exceptions import TableNotFoundError

from etl_pipeline.destinations.table import Change, Table, TableState, Types, dtypes, to_arrow
from etl_pipeline.model import limits

_APPLICATION, _OWNED_BY = "etl-pipeline", "Loaded by etl-pipeline, from "
_PERIODS = {"year": "%Y", "month": "%Y-%m", "day": "%Y-%m-%d"}
#: A change rewrites each file that has one of its keys.
_FILE_BYTES = 32 * limits.MIB
#: A row group is held in memory, and a dictionary that has grown past this size costs more than it saves.
_WRITING = deltalake.WriterProperties(
    compression="SNAPPY", max_row_group_size=2**17, dictionary_page_size_limit=2**15
)
#: The writer reads a fixed number of batches ahead, however large they are.
_BATCH_ROWS = 8_192
_IS_ROW = "_is_row"


class DeltaTable(Table):
    @cached_property
    def _uri(self) -> str:
        folder = str(self.settings.path).rstrip("/")
        return f"{folder}/{self.name}" if "://" in folder else str(self.root / folder / self.name)

    @cached_property
    def _options(self) -> dict[str, str]:
        conn_id, (scheme, is_remote, _) = self.settings.conn_id, self._uri.partition("://")
        options = self.connections.bucket_login(scheme, conn_id) if is_remote else {}
        self._redact_secrets(options)
        return options | ({"allow_http": "true"} if options.get("endpoint", "").startswith("http:") else {})

    def describe(self) -> TableState | None:
        if not (table := self._open()):
            return None
        about = table.metadata()
        if not (about.description or "").startswith(_OWNED_BY):
            return TableState(None)
        added = {each.name for each in self.partitions if each.period}
        schema = pl.DataFrame(pa.schema(table.schema().to_arrow()).empty_table()).schema
        columns = {name: kind for name, kind in schema.items() if name not in added}
        owner = about.description.removeprefix(_OWNED_BY)
        return TableState(owner, table.transaction_version(_APPLICATION), columns, about.partition_columns)

    def apply(self, change: Change, owner: str) -> None:
        empty = self._with_periods(pl.DataFrame(schema=dtypes(change.types)))
        rows = map(self._with_periods, change.rows())
        commit = deltalake.CommitProperties(
            app_transactions=[deltalake.Transaction(_APPLICATION, change.number)]
        )
        if change.deletes is not None:
            self._merge(change.deletes, empty, rows, commit)
            if (held := self.describe()) and held.number == change.number:
                return  # Otherwise it changed no row, and so made no commit.
        how: dict[str, Any] = {"mode": "append", "schema_mode": "merge"}
        if change.replaces:
            how = {"mode": "overwrite", "schema_mode": "overwrite", "description": _OWNED_BY + owner}
        deltalake.write_deltalake(
            self._uri,
            _stream(empty, rows),
            partition_by=[each.name for each in self.partitions],
            storage_options=self._options,
            target_file_size=_FILE_BYTES,
            writer_properties=_WRITING,
            commit_properties=commit,
            **how,
        )

    def read(self, types: Types) -> Iterator[pl.DataFrame]:
        table = self._open()
        assert table
        query = f"select {', '.join(map(_quote, types))} from t"
        for batch in deltalake.QueryBuilder().register("t", table).execute(query):
            yield pl.DataFrame(pa.record_batch(batch))

    def about_erased_rows(self) -> str:
        return (
            f"the earlier versions of {self._uri} have them, until a VACUUM with a retention of 0 hours. "
            "The statistics in _delta_log may quote values, until its old entries are cleaned up"
        )

    def _merge(
        self,
        deletes: pl.DataFrame,
        empty: pl.DataFrame,
        rows: Iterable[pl.DataFrame],
        commit: deltalake.CommitProperties,
    ) -> None:
        """One merge both deletes and inserts: the values to delete by match, and the rows never do."""
        table = self._open()
        assert table
        known = {each.name for each in table.schema().fields}
        if added := [
            each
            for each in deltalake.Schema.from_arrow(to_arrow(empty).schema).fields
            if each.name not in known
        ]:
            table.alter.add_columns(added)
        matched = deletes.rename(lambda name: f"_match_{name}")
        shape = pl.concat(
            [empty, matched.clear(), pl.DataFrame(schema={_IS_ROW: pl.Boolean})], how="diagonal"
        )
        parts = chain([matched], (each.with_columns(pl.lit(True).alias(_IS_ROW)) for each in rows))
        source = _stream(shape, (pl.concat([shape, each], how="diagonal") for each in parts))
        tests = [f"t.{_quote(name)} = s.{_quote(f'_match_{name}')}" for name in deletes.columns]
        # With these, only the files whose statistics overlap the keys are read.
        tests += [test for values in deletes for test in _range(values)]
        merge = table.merge(
            source, " and ".join(tests), "s", "t", writer_properties=_WRITING, commit_properties=commit
        )
        values = {_quote(name): f"s.{_quote(name)}" for name in empty.columns}
        merge.when_matched_delete().when_not_matched_insert(values, f"s.{_IS_ROW}").execute()

    def _with_periods(self, rows: pl.DataFrame) -> pl.DataFrame:
        periods = (each for each in self.partitions if each.period)
        return rows.with_columns(
            pl.col(each.column).dt.strftime(_PERIODS[str(each.period)]).alias(each.name) for each in periods
        )

    def _open(self) -> deltalake.DeltaTable | None:
        try:
            return deltalake.DeltaTable(self._uri, storage_options=self._options)
        except TableNotFoundError:
            return None


def _stream(like: pl.DataFrame, frames: Iterable[pl.DataFrame]) -> pa.RecordBatchReader:
    batches = (batch for frame in frames for batch in to_arrow(frame).to_batches(_BATCH_ROWS))
    return pa.RecordBatchReader.from_batches(to_arrow(like).schema, batches)


def _quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _range(values: pl.Series) -> list[str]:
    if not (values.dtype.is_integer() or values.dtype == pl.String):
        return []
    least, most = (
        "'" + each.replace("'", "''") + "'" if isinstance(each, str) else str(each)
        for each in (values.min(), values.max())
    )
    return [f"t.{_quote(values.name)} >= {least}", f"t.{_quote(values.name)} <= {most}"]
