"""What is being erased from one source: a value, the keys that had it, and the records that hold it."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Collection, Sequence

import polars as pl

from etl_pipeline.config import Source
from etl_pipeline.config.secret import Secret
from etl_pipeline.conform.cleaning import tidy
from etl_pipeline.conform.erased import digests, record_digests
from etl_pipeline.conform.masks import hashed
from etl_pipeline.conform.values import read_stored
from etl_pipeline.model import limits
from etl_pipeline.model.batches import Column, Erased
from etl_pipeline.model.errors import ConfigError, PipelineError
from etl_pipeline.model.rows import MALFORMED, RAW, REDACTED, ROW_HASH, dtype
from etl_pipeline.steps.plan.pinning import masks_quotes


class Subject:
    """The person or thing to erase, and what the search has learned about its rows.

    Its frames have values as the table stores them: typed, and hashed where the column has that mask.
    """

    def __init__(self, source: Source, columns: Sequence[Column], column: Column, text: str) -> None:
        self.source, self.columns, self.column, self.text = source, columns, column, text
        self.secret = Secret("Erasing")
        self.masked = {each.name for each in columns if each.mask}
        self._refuse_unsearchable()
        self.key = [name for name in source.key if name in {each.name for each in columns}]
        #: The columns that identify a row. With `table: null` and no key, the target has only the row's hash.
        self.identity = self.key or [ROW_HASH] * source.is_lake_only
        self.values = self._typed_values()
        types = {each.name: dtype(each.stored_type) for each in columns}
        self.keys = pl.DataFrame(schema={name: types.get(name, pl.String()) for name in self.identity})
        #: By column, the other values of the rows that go. Pages may quote them.
        self.texts: dict[str, set[str]] = defaultdict(set)
        self._digests = defaultdict[tuple[str, ...], set[str]](set)
        self.digest = str(self._note([column.name], self._identifying_value())[0])

    @property
    def erased(self) -> list[Erased]:
        return [Erased(columns=names, digests=frozenset(found)) for names, found in self._digests.items()]

    def as_stored(self, typed: pl.DataFrame, already_hashed: Collection[str] = ()) -> pl.DataFrame:
        clear = self.masked.intersection(typed.columns).difference(already_hashed)
        return typed.with_columns(hashed(name, typed.schema[name], self.secret) for name in clear)

    def add_erased(self, earlier: Sequence[Erased]) -> None:
        """Add the digests from an earlier try at this erasure. Its rows are gone, but copies may be left."""
        for each in earlier:
            self._digests[each.columns].update(each.digests)

    def add_keys(self, rows: pl.DataFrame) -> None:
        """Remember the keys of `rows`, all of which have the value."""
        if not (self.identity and rows.height and set(self.identity) <= set(rows.columns)):
            return
        found = rows.select(pl.col(name).cast(kind, strict=False) for name, kind in self.keys.schema.items())
        self.keys = pl.concat([self.keys, found.drop_nulls()]).unique()
        self.refuse_too_many(self.keys.height)
        if self.key:
            self._note(self.key, found)

    def add_records(self, raw: pl.Series, *, are_malformed: bool) -> None:
        if len(raw := raw.filter(raw != REDACTED)):
            self._digests[MALFORMED if are_malformed else RAW,].update(record_digests(raw, self.secret))

    def add_texts(self, rows: pl.DataFrame) -> None:
        for values in (each for each in rows if not each.name.startswith("_")):
            self.texts[values.name].update(values.cast(pl.String).drop_nulls())

    def has_value(self, rows: pl.DataFrame) -> pl.Series:
        return self._is_known(self.values.columns, rows, {*self._hashes(self.values.columns, self.values)})

    def matches(self, rows: pl.DataFrame) -> pl.Series:
        """The rows that have the value, or one of the keys."""
        return self.has_value(rows) | self._is_known(self.key, rows, self._digests.get(tuple(self.key), ()))

    def is_in(self, records: pl.Series) -> pl.Series:
        """Whether each has the value as a whole word, in any letter case, however CSV or JSON escapes it."""
        forms = {self.text, self.text.replace('"', '""'), json.dumps(self.text)[1:-1]}
        if self.column.mask:  # The reject of a duplicate key has only the masked value.
            forms.update(self.values[self.column.name])
        escaped = "|".join(pl.escape_regex(form) for form in forms)
        return records.str.contains(rf"(?i)(^|[^\pL\pN])({escaped})($|[^\pL\pN])").fill_null(False)

    def is_erased_record(self, raw: pl.Series) -> pl.Series:
        known = [digest for name in (RAW, MALFORMED) for digest in self._digests.get((name,), ())]
        return record_digests(raw, self.secret).is_in(known) if known else raw.is_null() & False

    def refuse_too_many(self, count: int) -> None:
        if count > limits.MAX_ERASED:
            raise PipelineError(
                f"{self.source.name}: over {limits.MAX_ERASED:,} rows have that {self.column.name}, which is "
                "the limit of one erasure. Name a column that tells one person from another."
            )

    def _hashes(self, names: Sequence[str], rows: pl.DataFrame) -> pl.Series:
        return digests(rows, names, self.secret, self.masked)

    def _note(self, names: Sequence[str], rows: pl.DataFrame) -> pl.Series:
        found = self._hashes(names, rows).drop_nulls()
        self._digests[tuple(names)].update(found)
        return found

    def _is_known(self, names: Sequence[str], rows: pl.DataFrame, known: Collection[str]) -> pl.Series:
        if not (known and names and set(names) <= set(rows.columns)):
            return pl.repeat(False, rows.height, eager=True)
        return self._hashes(names, rows).is_in(list(known)).fill_null(False)

    def _identifying_value(self) -> pl.DataFrame:
        """The value by whose digest a second try finds this erasure in the ledger."""
        return self.values

    def _typed_values(self) -> pl.DataFrame:
        """One row, or two if the table's values were masked with their JSON quotes."""
        name, clear = self.column.name, self.column.model_copy(update={"mask": None})
        texts = [
            self.text,
            *[json.dumps(self.text, ensure_ascii=False)] * masks_quotes(self.source, self.column),
        ]
        typed = read_stored(tidy(pl.DataFrame({name: texts}), self.source), [clear])
        if typed[name][0] is None:
            raise ConfigError(
                f"{self.source.name}: {name} is of type {clear.type}, and the value in --where is not. "
                "Write it as the table shows it."
            )
        return self.as_stored(typed.drop_nulls())

    def _refuse_unsearchable(self) -> None:
        kind, name = re.split(r"[/+]", self.column.mask or "hash")[0], self.column.name
        if kind != "hash":
            raise ConfigError(
                f"{self.source.name}: {name} has the mask {kind}, so it cannot be searched. "
                "Erase by another column, such as the key."
            )
        if self.column.type.kind == "json":
            raise ConfigError(
                f"{self.source.name}: {name} is JSON, so it cannot be searched. Erase by the key."
            )
        for each in self.columns:
            if (each.mask or "").startswith("hash") and f"/{self.secret.mark}" not in str(each.mask):
                raise ConfigError(
                    f"{each.name} was masked under another ETL_PIPELINE_SECRET. Set it to that one."
                )


class ChildrenOf(Subject):
    """The children of a subject's rows, which go with them."""

    def __init__(self, source: Source, columns: Sequence[Column], parent: Subject) -> None:
        self._parent = parent
        [first] = (each for each in columns if each.name == source.parent_key[0])
        super().__init__(source, columns, first, parent.text)

    def _typed_values(self) -> pl.DataFrame:
        return self._parent.keys.rename(dict(zip(self._parent.key, self.source.parent_key, strict=True)))

    def _identifying_value(self) -> pl.DataFrame:
        return pl.DataFrame({self.column.name: [f"children of {self._parent.digest}"]})
