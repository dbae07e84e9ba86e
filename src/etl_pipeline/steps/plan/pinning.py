"""The part of `plan` that fixes each batch's columns and types, so that every shard agrees on them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain

from etl_pipeline.config import ColumnType, Source
from etl_pipeline.config.secret import Secret
from etl_pipeline.conform.conformer import formulas
from etl_pipeline.conform.headers import match_aliases, match_headers, name_header, symbols
from etl_pipeline.conform.inference import profile_columns
from etl_pipeline.ledger.schemas import Schema
from etl_pipeline.model import limits
from etl_pipeline.model.batches import UNQUOTED, Batch, Column, Delivery
from etl_pipeline.model.errors import BatchError, listed
from etl_pipeline.model.names import fold
from etl_pipeline.model.types import MAX_PRECISION, TEXT
from etl_pipeline.steps.extract import all_records, reader_for
from etl_pipeline.steps.job import Job
from etl_pipeline.steps.marks import check_cursor
from etl_pipeline.write.adopted import fit_columns, table_columns


class ColumnPinner:
    """Give it a run's batches in order: the first file that has a column decides its name and type."""

    def __init__(self, job: Job, schema: Schema, *, is_refresh: bool = False) -> None:
        self._job, self._source, self._schema, pinned = job, job.source, schema, schema.columns
        self._pinned = [column.name for column in pinned]
        unmasked = [column.model_copy(update={"mask": None}) for column in pinned]  # Unless it is declared.
        declared = declared_columns(self._source, () if is_refresh else pinned)
        self._in_table = table_columns(self._source, schema)
        self._columns = {column.name: column for column in [*self._in_table, *unmasked, *declared]}
        self._has_first_file = bool(pinned or self._in_table)

        # Each column that a file may feed, with the header that feeds it.
        named = [*self._source.key, self._source.order_by, self._source.cursor, self._source.delete_marker]
        self._named = {*named, *self._source.columns}
        self._wanted = {name: name for name in named if name}
        self._wanted |= {column.name: column.header for column in pinned if column.header is not None}
        for name, settings in self._source.columns.items():
            self._wanted[name] = settings.header or ""
            if settings.compute:
                del self._wanted[name]

    def pin(self, batch: Batch) -> Batch:
        """The batch with its columns, or with its error."""
        warnings: list[str] = []
        before = dict(self._columns), dict(self._wanted), self._has_first_file
        try:
            deliveries = tuple(self._match(delivery, warnings) for delivery in batch.deliveries)
            fed = [name for delivery in deliveries for name in delivery.feeds if name]
            names = dict.fromkeys([*self._pinned, *fed, *self._source.columns])
            known = (self._columns[name] for name in names if name in self._columns)
            stated = {
                name: each.header.sql_types.get(header)
                for each in deliveries
                for header, name in zip(each.header.names, each.feeds, strict=True)
            }
            columns = fit_columns(self._source, self._schema, with_sql_types(self._source, known, stated))
            self._columns |= {column.name: column for column in columns}
            if len(columns) > limits.MAX_COLUMNS:
                raise BatchError(
                    f"{batch.label}: the table would have more than {limits.MAX_COLUMNS:,} columns."
                )
            formulas(self._source, columns)
            if cursor := self._source.cursor:
                check_cursor(self._source, self._columns[cursor].type, deliveries[0].window)
            self._check_order()
        except BatchError as error:
            self._columns, self._wanted, self._has_first_file = before  # It decides nothing for later files.
            return batch.model_copy(update={"error": str(error)})
        return batch.model_copy(
            update={"deliveries": deliveries, "columns": columns, "warnings": tuple(warnings)}
        )

    def _check_order(self) -> None:
        name = self._source.order_by
        if name and self._columns[name].type == TEXT and not self._is_declared(name):
            raise BatchError(
                f"order_by is {name}, whose first values show no one type. As text, 9 would be newer than "
                f"10. Declare columns.{name} as a date, a timestamp or a number, or as text if it sorts so."
            )

    def _match(self, delivery: Delivery, warnings: list[str]) -> Delivery:
        if not delivery.size:
            raise BatchError(f"{delivery.file}: the file is empty.")
        aliases = {name: each.aliases for name, each in self._source.columns.items() if each.aliases}
        expected = [*self._wanted.values(), *chain.from_iterable(aliases.values())]
        header = reader_for(self._job, delivery).header(expected)
        if quoted := [each for each in self._columns.values() if masks_quotes(self._source, each)]:
            header = header.model_copy(update={"quoted": tuple(fold(each.header or "") for each in quoted)})
            warnings.append(
                f"The strings of {listed([each.name for each in quoted])} are masked with their JSON quotes, "
                f"like those that {self._source.table} has. A full refresh masks the bare values."
            )
        where = f"{delivery.file}, line {header.line}" if header.line else delivery.file
        if len(header.names) > limits.MAX_COLUMNS:
            raise BatchError(
                f"{where}: {len(header.names):,} columns are over the limit of {limits.MAX_COLUMNS:,}."
            )
        warnings += header.warnings
        feeds = match_headers(header.names, self._wanted, where)
        # An alias takes its header back from a column that was added for it, but not from one that is named.
        named_feeds = {at: name for at, name in feeds.items() if name in self._named}
        feeds |= match_aliases(header.names, aliases, named_feeds, where)
        feeds |= self._feed_table_columns(header.names, feeds, where)
        if header.names:  # JSON with no sound record shows no keys, and so lacks none.
            self._check_presence(set(feeds.values()), header.names, where, warnings)
        elif not self._columns or self._wanted.keys() - {*self._columns, self._source.delete_marker}:
            raise BatchError(
                f"{where}: there is no sound record to take the columns from. Declare their types."
            )

        warnings += self._respelled(feeds, header.names, where)
        new = [position for position in range(len(header.names)) if position not in feeds]
        policy = self._source.new_columns if self._has_first_file else "add"
        named = ", ".join(f'"{header.names[position]}"' for position in new)
        unfed = [name for name in self._source.masks if name in self._wanted and name not in feeds.values()]
        if new and unfed:
            raise BatchError(
                f"{where}: no column matches {unfed[0]}, and a new one may hold its values, "
                f"which would load with no mask. Set columns.{unfed[0]}.from, or declare the new columns."
            )
        masked = {fold(self._wanted[name]) for name in self._source.masks if name in self._wanted}
        masked |= {fold(alias) for name in self._source.masks for alias in aliases.get(name, ())}
        for position in new if policy == "add" else ():
            if fold(header.names[position]) in masked:
                raise BatchError(
                    f'{where}: "{header.names[position]}" is a second spelling of a masked column, '
                    "and would load with no mask. Declare it, or set new_columns: ignore."
                )
        if new and policy == "fail":
            raise BatchError(
                f"{where}: new columns {named}, and new_columns is fail. Declare them to load them."
            )
        if new and self._has_first_file:
            warnings.append(f"{where}: new columns {named} were {'added' if policy == 'add' else 'ignored'}.")
        for position in new if policy == "add" else ():
            taken = {*self._columns, *self._wanted, *feeds.values()}
            feeds[position] = name_header(header.names[position], position, taken)

        delivery = delivery.model_copy(
            update={"header": header, "feeds": tuple(map(feeds.get, range(len(header.names))))}
        )
        self._follow_types(delivery)
        self._infer(
            {name: header.names[at] for at, name in feeds.items() if name not in self._columns},
            delivery,
            warnings,
        )
        self._has_first_file = True
        return delivery

    def _feed_table_columns(
        self, headers: Sequence[str], feeds: dict[int, str], where: str
    ) -> dict[int, str]:
        """An adopted table's column is the user's, and is left alone, until a header matches it."""
        taken = {*self._wanted, *self._source.columns}
        spare = {each.name: each.name for each in self._in_table if each.name not in taken}
        unfed = ["" if position in feeds else header for position, header in enumerate(headers)]
        found = match_headers(unfed, spare, where)
        self._wanted |= {name: name for name in found.values()}
        return found

    def _check_presence(self, fed: set[str], headers: Sequence[str], where: str, warnings: list[str]) -> None:
        source = self._source
        found = ", ".join(headers[:30]) + (", …" if len(headers) > 30 else "")
        absent = [name for name in self._wanted if name not in fed]
        if any(name in source.masks for name in absent):
            found = f"{len(headers)} columns"  # With no header, these may be the very values.
        required = {*source.key, source.order_by, source.cursor}
        if not (source.delete_marker and source.is_json):  # Its records may all be deletes.
            required |= {name for name, each in source.columns.items() if each.required}
        # A file that shares no column with the source is another feed, or has no header.
        may_lack_header = not fed and source.type in ("csv", "excel")
        is_headless = may_lack_header and len(headers) == len(source.declared_headers)
        for name in absent:
            if name in required or is_headless or (not fed and self._has_first_file):
                advice = (
                    f"Set columns.{name}.from{', or header: false if the file has none' * may_lack_header}."
                )
                if source.type in ("csv", "excel") and (self._has_first_file or self._wanted[name] != name):
                    advice += (
                        f" If its header differs between files, list the others in columns.{name}.aliases."
                    )
                if name not in required and self._has_first_file and not self._in_table:
                    advice += " If the table's columns are wrong, drop it and run a full refresh."
                raise BatchError(
                    f'{where}: no column matches "{self._wanted[name]}" (found: {found}). {advice}'
                )
        if absent:
            warnings.append(f"{where}: no column matches {', '.join(absent)} (found: {found}).")

    def _respelled(self, feeds: dict[int, str], headers: Sequence[str], where: str) -> Iterator[str]:
        """A warning for each header that feeds the column of another, from which it may differ in meaning."""
        marks = partial(symbols, is_nested=self._source.type not in ("csv", "excel", "fixed_width"))
        for position, name in feeds.items():
            first = self._columns[name].header if name in self._columns else None
            if first and name not in self._source.columns and marks(first) != marks(headers[position]):
                yield (
                    f'{where}: "{headers[position]}" was loaded into {name}, the column of "{first}". If '
                    "they are two things, declare a column for each, with from, and run a full refresh."
                )

    def _follow_types(self, delivery: Delivery) -> None:
        """An undeclared column follows a format that states a roomier type, and a database in any change.

        A file's types say less: one missing value turns a column of integers into floats.
        """
        source = self._source
        for name, stated in self._stated_types(delivery).items():
            if not (column := self._columns.get(name)) or self._is_declared(name):
                continue
            if column.type == TEXT and stated.precision == MAX_PRECISION and not column.sql_type:
                continue  # A numeric of no stated size, which has had values that no decimal holds.
            if stated.widens(column.type) or (source.type == "sql" and not column.type.widens(stated)):
                self._columns[name] = column.model_copy(update={"type": stated})

    def _stated_types(self, delivery: Delivery) -> dict[str, ColumnType]:
        versions = self._source.cursor, self._source.order_by  # Times are often kept as text.
        return {
            name: stated
            for name, stated in zip(delivery.feeds, delivery.header.types, strict=False)
            if name and stated and not (stated == TEXT and name in versions)
        }

    def _is_declared(self, name: str) -> bool:
        return name in self._source.columns and self._source.columns[name].type is not None

    def _infer(self, headers: dict[str, str], delivery: Delivery, warnings: list[str]) -> None:
        types = self._stated_types(delivery)
        if unknown := [name for name in headers if name not in types]:
            text = partial(all_records, self._job, delivery)
            profiles = profile_columns(unknown, text, self._source, delivery.header, delivery.file)
            if empty := [name for name in unknown if not profiles[name].values]:
                warnings.append(
                    f"{delivery.file} has no value for {listed(empty)}, and such a column stays text. "
                    "If it is to hold numbers or times, declare it."
                )
            for name, profile in profiles.items():
                # As fractions, the keys 250.1 and 250.10 would be one.
                is_code = name in self._source.key and profile.type.kind in ("decimal", "float")
                types[name] = TEXT if is_code else profile.type
                warnings += filter(None, [profile.advice])
        for name, header in headers.items():
            self._columns[name] = Column(name=name, type=types[name], header=header)
            self._wanted.setdefault(name, header)


def repin(job: Job, batch: Batch, schema: Schema) -> Batch:
    """The batch with the types that the table has got since it was planned, if they differ."""
    if schema.adopted is not None and not batch.error:
        return batch.model_copy(update={"columns": fit_columns(job.source, schema, batch.columns)})
    planned = {column.name: column.type for column in batch.columns}
    declared = {name for name, each in job.source.columns.items() if each.type}
    inferred = [each for each in schema.columns if each.name in planned and each.name not in declared]
    if batch.error or all(
        planned[each.name] == each.type or planned[each.name].widens(each.type) for each in inferred
    ):
        return batch
    return ColumnPinner(job, schema).pin(batch)


def declared_columns(source: Source, pinned: Sequence[Column]) -> list[Column]:
    """Those that are declared with a type. A value must be masked as it was in the rows that have loaded."""
    masks = {name: f"hash/{Secret().mark}" if kind == "hash" else kind for name, kind in source.masks.items()}
    stored, columns = {each.name: each.mask for each in pinned}, []
    for name, each in source.columns.items():
        if each.type:
            column = Column(
                name=name, type=each.type, header=each.header, mask=masks.get(name), sql_type=each.sql_type
            )
            is_new = masks_quotes(source, column) and stored.get(name) != column.mask
            if is_new or stored.get(name) == f"{column.mask}{UNQUOTED}":
                column = column.model_copy(update={"mask": masks[name] + UNQUOTED})
            columns.append(column)
    return columns


def with_sql_types(
    source: Source, columns: Iterable[Column], stated: Mapping[str | None, str | None]
) -> Iterator[Column]:
    """A column's own type is the declared one. Else it is its database's, unless `type` is declared."""
    for column in columns:
        settings = source.columns.get(column.name)
        of_database = stated.get(column.name, column.sql_type) if source.member else None
        sql_type = settings.sql_type if settings and (settings.sql_type or settings.type) else of_database
        yield column.model_copy(update={"sql_type": sql_type})


def masks_quotes(source: Source, column: Column) -> bool:
    is_from_json = source.is_json and column.header is not None and column.type.kind != "json"
    return bool(is_from_json and column.mask and not column.mask.endswith(UNQUOTED))
