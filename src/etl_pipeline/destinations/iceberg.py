"""Apache Iceberg, through PyIceberg. Each change is one commit to the catalog, which sets its number too."""

from __future__ import annotations

import operator
import os
import warnings
from collections.abc import Iterator
from functools import cached_property, reduce
from itertools import chain
from typing import Any

import polars as pl
from pyiceberg import expressions, transforms
from pyiceberg.catalog import Catalog, load_catalog
from pyiceberg.exceptions import NoSuchNamespaceError, NoSuchTableError
from pyiceberg.table import Table as Stored
from pyiceberg.table import Transaction

from etl_pipeline.config.variables import expand
from etl_pipeline.destinations.table import Change, Table, TableState, Types, dtypes, rebatch, to_arrow
from etl_pipeline.model import limits

_OWNER, _NUMBER = "etl-pipeline.owner", "etl-pipeline.change-set"
_TRANSFORMS: dict[str | None, Any] = {
    None: transforms.IdentityTransform,
    "year": transforms.YearTransform,
    "month": transforms.MonthTransform,
    "day": transforms.DayTransform,
}
#: In memory. A change rewrites each file that has one of its keys.
_FILE_BYTES = 96 * limits.MIB
#: By scheme, PyIceberg's names for the parts of a bucket's login.
_LOGINS = {
    "s3": {
        "access_key_id": "client.access-key-id",
        "secret_access_key": "client.secret-access-key",
        "session_token": "client.session-token",
        "region": "client.region",
        "endpoint": "s3.endpoint",
    },
    "abfs": {
        "account_name": "adls.account-name",
        "account_key": "adls.account-key",
        "sas_token": "adls.sas-token",
    },
}


class IcebergTable(Table):
    @cached_property
    def _catalog(self) -> Catalog:
        stated = {name: expand(value.get_secret_value()) for name, value in self.settings.catalog.items()}
        if (uri := stated.get("uri", "")).startswith("sqlite:///"):
            (file := self.root / uri.removeprefix("sqlite:///")).parent.mkdir(parents=True, exist_ok=True)
            stated["uri"] = f"sqlite:///{file}"
        if stated.get("type") == "sql" and "://" not in (folder := stated.get("warehouse", "://")):
            stated["warehouse"] = f"file://{os.path.normpath(self.root / folder)}"
        if conn_id := self.settings.conn_id:
            scheme = "abfs" if stated.get("warehouse", "").startswith("abfs") else "s3"
            login = self.connections.bucket_login(scheme, conn_id)
            stated = {ours: login[name] for name, ours in _LOGINS[scheme].items() if name in login} | stated
        self._redact_secrets(stated)
        return load_catalog(stated.pop("name", "default"), **stated)

    def describe(self) -> TableState | None:
        if not (table := self._open()):
            return None
        if _OWNER not in table.properties:
            return TableState(None)
        columns = pl.DataFrame(table.schema().as_arrow().empty_table()).schema
        partitions = [each.name for each in table.spec().fields]
        return TableState(table.properties[_OWNER], int(table.properties[_NUMBER]), columns, partitions)

    def apply(self, change: Change, owner: str) -> None:
        schema, table, rows = (
            to_arrow(pl.DataFrame(schema=dtypes(change.types))).schema,
            self._open(),
            change.rows(),
        )
        if not table:
            self._catalog.create_namespace_if_not_exists(str(self.settings.db_schema))
        transaction = (
            table.transaction() if table else self._catalog.create_table_transaction(self._identifier, schema)
        )
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Delete operation did not match")
            if table and change.replaces:
                transaction.delete(expressions.AlwaysTrue())
                self._drop_what_differs(transaction, table, change.types)
            elif table and change.deletes is not None:
                rows = chain(self._delete(transaction, table, change.deletes, change.types), rows)
        with transaction.update_schema() as update:
            update.union_by_name(schema)
        with transaction.update_spec() as spec:
            known = [each.name for each in transaction.table_metadata.spec().fields]
            for each in (each for each in self.partitions if each.name not in known):
                spec.add_field(each.column, _TRANSFORMS[each.period](), each.name)
        for frame in rebatch(rows, _FILE_BYTES):
            transaction.append(to_arrow(frame), snapshot_properties={_NUMBER: str(change.number)})
        transaction.set_properties({_OWNER: owner, _NUMBER: str(change.number)})
        transaction.commit_transaction()

    def read(self, types: Types) -> Iterator[pl.DataFrame]:
        table = self._open()
        assert table
        yield from _scan(table, expressions.AlwaysTrue(), tuple(types))

    def about_erased_rows(self) -> str:
        name = ".".join(self._identifier)
        return f"the earlier snapshots of {name} have them, until you expire those and their files"

    def close(self) -> None:
        if catalog := vars(self).pop("_catalog", None):
            catalog.close()

    def _delete(
        self, transaction: Transaction, table: Stored, deletes: pl.DataFrame, types: Types
    ) -> Iterator[pl.DataFrame]:
        """Delete by each column's values separately, and return the rows that this deleted wrongly.

        With several columns, that filter matches too many rows, and the caller appends those again. A filter
        that lists each combination of values would be far too slow.
        """
        tests = [test for values in deletes for test in _among(values)]
        transaction.delete(wide := reduce(operator.and_, tests))
        shape = pl.DataFrame(schema=dtypes(types))
        found = _scan(table, wide, ("*",)) if deletes.width > 1 else ()
        return (
            pl.concat([shape, each.join(deletes, deletes.columns, "anti")], how="diagonal_relaxed")
            for each in found
        )

    def _drop_what_differs(self, transaction: Transaction, table: Stored, types: Types) -> None:
        held = self.describe()
        assert held and held.columns
        stale = [name for name, kind in held.columns.items() if dtypes(types).get(name) != kind]
        wanted = [each.name for each in self.partitions if each.column not in stale]
        with transaction.update_spec() as spec:
            for name in (each for each in held.partitions if each not in wanted):
                spec.remove_field(name)
        with transaction.update_schema(allow_incompatible_changes=True) as update:
            for name in stale:
                update.delete_column((name,))

    @property
    def _identifier(self) -> tuple[str, str]:
        return str(self.settings.db_schema), self.name

    def _open(self) -> Stored | None:
        try:
            return self._catalog.load_table(self._identifier)
        except (NoSuchTableError, NoSuchNamespaceError):
            return None


def _scan(table: Stored, condition: Any, columns: tuple[str, ...]) -> Iterator[pl.DataFrame]:
    return map(pl.DataFrame, table.scan(condition, columns).to_arrow_batch_reader())


def _among(values: pl.Series) -> list[Any]:
    """Filters for these values. They include the range, since PyIceberg skips no file for a long list."""
    name, listed = values.name, values.unique().sort().to_list()
    kinds: list[Any] = [expressions.In, expressions.GreaterThanOrEqual, expressions.LessThanOrEqual]
    return [kind(name, bound) for kind, bound in zip(kinds, [listed, listed[0], listed[-1]], strict=True)]
