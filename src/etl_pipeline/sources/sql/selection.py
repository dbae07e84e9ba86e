"""Turns a window or some keys into a WHERE clause, which may select extra rows but never misses one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any
from zoneinfo import ZoneInfo

import polars as pl

from etl_pipeline.config import ColumnSettings, Source
from etl_pipeline.config.fields import to_epoch
from etl_pipeline.model.batches import Window
from etl_pipeline.model.errors import BatchError
from etl_pipeline.model.names import fold
from etl_pipeline.model.tables import Key
from etl_pipeline.sources.sql.session import Field, Session

_KEYS_AT_ONCE = 2_000  # For a much longer list, MySQL would give up its index.


class ChangedKeys:
    """The keys that the log reports as changed in one table, in groups that each fit one query."""

    def __init__(
        self, session: Session, source: Source, fields: Sequence[Field], keys: Sequence[Key]
    ) -> None:
        assert source.member
        self._session, named = session, {each.name: each for each in fields}
        if lost := [name for name in source.member.table.key if name not in named]:
            raise BatchError(
                f"{source.label} has lost its key column {lost[0]} since its log was read. Run it again."
            )
        self._key = [named[name] for name in source.member.table.key]
        self._groups = [keys[start : start + _KEYS_AT_ONCE] for start in range(0, len(keys), _KEYS_AT_ONCE)]

    def clauses(self) -> Iterator[tuple[str, list[Any]]]:
        return (self._session.where_keys(self._key, each) for each in self._groups)

    def gone(self, relation: str) -> Iterator[pl.DataFrame]:
        """The keys that no row has any more, compared as exact text.

        So `abc` is gone once it has become `ABC`, even where the database's collation makes them equal.
        """
        session, key = self._session, self._key
        for group in self._groups:
            asked = session.keys_as_text(key, group)
            session.select(key, relation, *session.where_keys(key, group))
            while (found := session.read(key, len(group))).height:
                asked = asked.join(found, asked.columns, "anti", maintain_order="left")
            yield asked


def window_condition(
    session: Session, source: Source, fields: Sequence[Field], window: Window
) -> tuple[str, list[Any], list[str]]:
    """The clause, its parameters, and a warning if the database cannot apply the window."""
    if window.start is None or not source.cursor:
        return "", [], []
    settings = source.columns.get(source.cursor, ColumnSettings())
    header = settings.header or source.cursor
    alike = [field for field in fields if fold(field.name) == fold(header)]
    found = [field for field in alike if field.name == header] or alike
    if len(found) == 1 and not settings.compute:
        [field] = found
        limits = {">=": window.start} | ({"<": window.end} if window.end else {})
        bounds = {
            operator: _as_stored(bound, field, settings, source, up=operator == "<")
            for operator, bound in limits.items()
        }
        tests = [session.compare(field, operator, bound) for operator, bound in bounds.items()]
        if all(tests):
            # Rows with no cursor belong to no backfill, so every other run has to look for them.
            or_null = "" if window.end else f" or {session.quote(field.name)} is null"
            return f"where {' and '.join(map(str, tests))}{or_null}", list(bounds.values()), []
    warning = (
        f"{source.label}: the database does not hold {source.cursor} as a number or a time, so every row "
        "was read. Cast it in the query to read only the new ones."
    )
    return "", [], [warning]


def _as_stored(
    bound: int | datetime, field: Field, settings: ColumnSettings, source: Source, *, up: bool
) -> int | datetime:
    if isinstance(bound, int):
        return bound
    if field.has_zone:
        return bound.astimezone(UTC)
    if not (field.type and field.type.is_time):
        epoch = to_epoch(bound, settings.format or source.format, up=up)
        if epoch is not None:
            return epoch
    local = bound.astimezone(ZoneInfo(settings.timezone or "UTC")).replace(tzinfo=None)
    # SQLite's text may have an offset of its own, and is then compared in UTC.
    return (max if up else min)(local, bound.replace(tzinfo=None))
