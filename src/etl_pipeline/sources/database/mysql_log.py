"""The binary log of MySQL or MariaDB.

A position is a file's number, an offset in it, and the time at which that file was begun. The last tells it
from a file of the same name after the log has been reset.
"""

from __future__ import annotations

import logging
import random
import re
from collections import defaultdict
from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import closing
from typing import Any

import pymysql
from pymysqlreplication import BinLogStreamReader
from pymysqlreplication import event as events
from pymysqlreplication.row_event import RowsEvent

from etl_pipeline.databases.statements import sql
from etl_pipeline.model.errors import TransientError
from etl_pipeline.model.tables import Position, SourceTable
from etl_pipeline.sources.database.log import Changes, FollowedTables, Log, wait_until_ended
from etl_pipeline.sources.database.mysql_rows import KEY_TYPES, Definition, keys_of
from etl_pipeline.sources.sql.mysql import DeniedError, MysqlSession
from etl_pipeline.sources.sql.session import Session

# The library warns unless binlog_row_metadata is FULL. We do not need that: we find columns by position.
logging.getLogger("pymysqlreplication").setLevel(logging.ERROR)

_ANY_TIME = 2**32
_COMMENTS = r"\s*(?:/\*.*?\*/\s*|(?:#|-- ).*?\n\s*)*"
_CHANGES_NO_ROW = re.compile(
    rf"{_COMMENTS}(begin|commit|rollback|savepoint|xa (start|end|rollback)"
    r"|analyze|optimize|flush|grant|revoke)\b",
    re.I | re.S,
)
_CHANGES_WHAT_IT_NAMES = re.compile(
    rf"{_COMMENTS}(create|alter|drop|rename|truncate|repair|set password)\b", re.I | re.S
)
#: MySQL's compressed transaction, and MariaDB's compressed statements and rows.
_COMPRESSED_EVENTS = {40, *range(165, 172)}
_REQUIRED_SETTINGS = {
    "log_bin": ("ON", "Start the server with log_bin."),
    "binlog_format": ("ROW", "Run SET GLOBAL binlog_format = 'ROW', and put that in the server's settings."),
    "binlog_transaction_compression": ("OFF", "Run SET PERSIST binlog_transaction_compression = OFF."),
    "log_bin_compress": (
        "OFF",
        "Run SET GLOBAL log_bin_compress = OFF, and put that in the server's settings.",
    ),
}


class MysqlLog(Log):
    def __init__(self, session: Session) -> None:
        assert isinstance(session, MysqlSession)
        self.database = session
        self._settings = dict(self._find_variables())
        self._is_mariadb = "MariaDB" in self._settings["version"]
        self._tables: dict[str, SourceTable] = {}
        self._columns: dict[str, list[Definition]] = defaultdict(list)

    def faults(self) -> list[str]:
        settings, account = self._settings, "'{}'@'{}'".format(*self._account().rsplit("@", 1))
        faults = [
            f"{name} is {settings[name]}. {advice}"
            for name, (wanted, advice) in _REQUIRED_SETTINGS.items()
            if settings.get(name, wanted) != wanted
        ]
        if settings["log_bin"] != "ON":
            return faults
        grants = []
        try:
            _, _, only, ignored, *_ = self._status()
            if (schema := self._schema()) in ignored.split(",") or (only and schema not in only.split(",")):
                faults.append(f"binlog_do_db or binlog_ignore_db keeps {schema} out of the log. Change that.")
        except DeniedError:
            grants.append("REPLICATION CLIENT")
        try:
            with closing(self._events(None, 4)) as found:
                next(found, None)
        except DeniedError:
            grants.append("REPLICATION SLAVE")
        try:
            if not self._is_mariadb:
                self._count_transactions()
        except DeniedError:
            grants.append("PROCESS")
        return faults + [
            f"The login lacks a privilege. Run GRANT {', '.join(grants)} ON *.* TO {account}."
        ] * bool(grants)

    def obstacles(self, tables: Sequence[SourceTable]) -> dict[str, str]:
        self._tables, self._columns = {each.table_name: each for each in tables}, defaultdict(list)
        for column in self._find_columns():
            self._columns[column.table_name].append(column)
        found, cascaded = {}, self._cascaded()
        for name, table in self._tables.items():
            for column in self._columns[name]:
                if column.name in table.key and column.data_type not in KEY_TYPES:
                    found[table.source] = f"a key of the type {column.data_type} cannot be read from the log."
            if name in cascaded:
                found[table.source] = "a foreign key cascades into it, and that is not logged."
        return found

    def follow(self, tables: Sequence[SourceTable], *, dry_run: bool) -> FollowedTables:
        obstacles = self.obstacles(tables)
        server = [self._settings.get(each) for each in ("server_id", "server_uuid", "log_bin_basename")]
        followed = (each for each in tables if each.source not in obstacles)
        return FollowedTables(
            {each.source: repr((server, self._columns[each.table_name])) for each in followed}, obstacles
        )

    def read(self, since: Mapping[str, Position | None]) -> Changes:
        last, offset = self._visible_end()
        files = {_number(name): name for name, *_ in self._files()}
        begun = {
            number: self._begun_at(files[number])
            for number in {_number(last), *(each[0] for each in since.values() if each)} & files.keys()
        }
        changes = Changes(since, (_number(last), offset, begun[_number(last)]))
        changes.read_whole_if_lost(
            lambda position: begun.get(position[0]) != position[2] or position > changes.end,
            "the server has purged its log. Have it keep the log for longer than the time between two runs.",
        )
        if (start := changes.start) and start < changes.end:
            with closing(self._events(files[start[0]], start[1])) as found:
                for at, event in found:
                    self._record_event(changes, event, (at[0], at[1] - event.packet.event_size, _ANY_TIME))
                    if at >= changes.end[:2] or not changes.keys:
                        return changes
            raise TransientError("The source's MySQL stopped sending its log before the end.")
        return changes

    def _record_event(self, changes: Changes, event: Any, at: Position) -> None:
        def wanted(tables: Iterable[SourceTable]) -> list[str]:
            return [each.source for each in tables if changes.wants(each.source, at)]

        if isinstance(event, RowsEvent):
            table = self._tables.get(event.table)
            if table and event.schema == table.schema_name and wanted([table]):
                for key in keys_of(event, self._columns[event.table], table.key):
                    changes.add(table.source, key)
        elif isinstance(event, events.QueryEvent) and _CHANGES_WHAT_IT_NAMES.match(event.query):
            named = (
                each
                for name, each in self._tables.items()
                if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", event.query, re.I)
            )
            changes.read_whole(*wanted(named))
        elif (
            (isinstance(event, events.QueryEvent) and not _CHANGES_NO_ROW.match(event.query))
            or isinstance(event, events.ExecuteLoadQueryEvent)
            or event.event_type in _COMPRESSED_EVENTS
        ):
            # A statement in place of its rows, or the commit of a prepared transaction, may change any table.
            changes.read_whole(*wanted(self._tables.values()))

    def _visible_end(self) -> tuple[str, int]:
        """The file and offset up to which every commit is visible to a new query.

        That may be short of the log's end, since a commit is logged before other sessions can see it.
        """
        if self._is_mariadb:
            self._start_snapshot()
            status = {name.lower(): value for name, value in self._snapshot_position()}
            return status["binlog_snapshot_file"].rpartition("/")[2], int(status["binlog_snapshot_position"])
        file, offset, *_ = self._status()
        if wait_until_ended(self._committing):
            raise TransientError(
                "The source's MySQL has a commit that does not end. Does it wait for a replica?"
            )
        return file, int(offset)

    def _status(self) -> tuple[str, ...]:
        version = tuple(map(int, re.findall(r"\d+", self._settings["version"])[:2]))
        return self._log_status("master" if self._is_mariadb or version < (8, 2) else "binary log")

    def _begun_at(self, file: str) -> int:
        with closing(self._events(file, 4)) as found:
            return next(
                int(each.timestamp) for _, each in found if isinstance(each, events.FormatDescriptionEvent)
            )

    def _events(self, file: str | None, offset: int) -> Generator[tuple[Position, Any]]:
        """Each event, with the file number and offset at which it ends. With no `file`, from the first."""
        opened: list[pymysql.Connection[Any]] = []

        def connect(**options: Any) -> pymysql.Connection[Any]:
            if len(opened) == 2:  # It would connect again in the middle of a transaction, and miss its rows.
                raise TransientError("The source's MySQL: the connection was lost while its log was read.")
            opened.append(
                self.database.connect(**{name: options[name] for name in ("cursorclass",) if name in options})
            )
            return opened[-1]

        stream = BinLogStreamReader(
            {},
            # Random, because the server ends an earlier connection that has the same id.
            server_id=random.randrange(2**30, 2**31),
            resume_stream=True,
            log_file=file or "",
            log_pos=offset,
            pymysql_wrapper=connect,
            filter_non_implemented_events=False,
            enable_logging=False,
        )
        try:
            with self.database.errors():
                for event in stream:
                    yield (_number(stream.log_file), stream.log_pos), event
        finally:
            for connection in (each for each in opened if each.open):
                connection.close()

    @sql
    def _find_variables(self) -> list[tuple[str, str]]: ...
    @sql
    def _account(self) -> str: ...
    @sql
    def _schema(self) -> str: ...
    @sql
    def _log_status(self, name: str) -> tuple[str, ...]: ...
    @sql
    def _files(self) -> list[tuple[str, ...]]: ...
    @sql
    def _count_transactions(self) -> int: ...
    @sql
    def _committing(self) -> set[int]: ...
    @sql
    def _start_snapshot(self) -> None: ...
    @sql
    def _snapshot_position(self) -> list[tuple[str, str]]: ...
    @sql
    def _find_columns(self) -> list[Definition]: ...
    @sql
    def _cascaded(self) -> set[str]: ...


def _number(file: str) -> int:
    return int(file.rpartition(".")[2] or 0)
