"""PostgreSQL's log, through one logical replication slot and one publication for the whole source."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import closing, suppress

from etl_pipeline.config import Source
from etl_pipeline.databases.postgres_client import CanceledError
from etl_pipeline.databases.statements import Sql, sql
from etl_pipeline.model import limits
from etl_pipeline.model.errors import BatchError, LockError
from etl_pipeline.model.names import cut
from etl_pipeline.model.tables import Position, SourceTable
from etl_pipeline.model.value import Value
from etl_pipeline.sources.database import pgoutput
from etl_pipeline.sources.database.log import Changes, FollowedTables, Log, wait_until_ended
from etl_pipeline.sources.sql.postgres import PostgresSession

_OPEN_TRANSACTION = "a transaction has been open for a while. A later run starts to follow the log."


class _Server(Value):
    name: str
    login: str
    wal_level: str
    is_standby: bool
    may_replicate: bool
    may_create: bool
    free_slots: int


class _Publication(Value):
    oid: int
    is_ours: bool
    #: Whether it has every kind of change, for every row, under each partition's own name.
    is_complete: bool


class _Slot(Value):
    position: int
    held_bytes: int
    is_lost: bool
    #: Whether it is one for pgoutput in this database.
    is_ours: bool


class _Leaf(Value):
    """A table that holds rows: one of the source's, or a partition of it."""

    source: str
    oid: int
    name: str
    #: The columns that are logged with an update or a delete.
    identity: list[str]
    is_logged: bool
    is_ours: bool
    is_published: bool
    shape: str


class PostgresLog(Log):
    def __init__(
        self, session: PostgresSession, source: Source, pipeline_name: str, source_name: str
    ) -> None:
        self.database, self._source = session, source
        self._server = self._find_server()
        # A slot's name must be unique on the whole server, so the digest includes the database's name.
        digest = zlib.crc32(repr((pipeline_name, source_name, self._server.name)).encode())
        plain = "".join(char if char.isascii() and char.isalnum() else "_" for char in source_name.lower())
        self.name = source.slot or cut(f"etl_pipeline_{plain}", f"_{digest:08x}")
        self._tables: dict[str, SourceTable] = {}
        self._leaves: list[_Leaf] = []

    def faults(self) -> list[str]:
        if (server := self._server).is_standby:
            return ["It is a standby. Connect to the primary."]
        slot, publication = self._find_slot(), self._find_publication()
        name, login, faults = self.name, server.login, []
        if server.wal_level != "logical":
            faults.append(
                f"wal_level is {server.wal_level}. Run ALTER SYSTEM SET wal_level = logical, "
                "and restart the server."
            )
        if not server.may_replicate:
            faults.append(f"The login may not replicate. Run ALTER ROLE {login} REPLICATION.")
        if not (slot or server.free_slots):
            faults.append("No replication slot is free. Raise max_replication_slots, and restart the server.")
        if slot and not slot.is_ours:
            faults.append(
                f"The slot {name} is somebody else's. Give {self._source.setting}.slot another name."
            )
        if not (publication or server.may_create):
            faults.append(
                f"The login may not create a publication. Run GRANT CREATE ON DATABASE {server.name} TO "
                f"{login}, or have a superuser run CREATE PUBLICATION {name}."
            )
        if publication and not publication.is_complete:
            faults.append(
                f"The publication {name} leaves changes out. Create it anew, with no options, row filters "
                "or lists of columns."
            )
        return faults

    def obstacles(self, tables: Sequence[SourceTable]) -> dict[str, str]:
        self._tables = {each.source: each for each in tables}
        publication, self._leaves = self._find_publication(), self._find_leaves(tables)
        found, foreign = {}, []
        for leaf in self._leaves:
            if not leaf.is_logged:
                found[leaf.source] = f"{leaf.name} is unlogged, or foreign."
            elif not set(self._tables[leaf.source].key) <= set(leaf.identity):
                # Publishing it could make the application's own updates fail.
                found[leaf.source] = (
                    f"its key is not in its replica identity. ALTER TABLE {leaf.name} REPLICA IDENTITY FULL "
                    "fixes that, unless the key is generated."
                )
            elif not (leaf.is_published or (leaf.is_ours and (not publication or publication.is_ours))):
                foreign.append(leaf)
        # Without ONLY, the tables that inherit from one would be published too, with a key or without.
        names = ", ".join(f"ONLY {each.name}" for each in foreign if each.source not in found)
        first = "" if publication else f"CREATE PUBLICATION {self.name} and "
        cause = (
            f"the login may not publish it. Have a superuser run {first}"
            f"ALTER PUBLICATION {self.name} ADD TABLE {names}."
        )
        return {each.source: cause for each in foreign} | found

    def cautions(self) -> list[str]:
        return [
            f"PostgreSQL refuses updates and deletes in {name}, since it is published and has no replica "
            f"identity. Have a superuser run ALTER PUBLICATION {self.name} DROP TABLE ONLY {name}."
            for name in self._published_without_identity()
        ]

    def follow(self, tables: Sequence[SourceTable], *, dry_run: bool) -> FollowedTables:
        obstacles = self.obstacles(tables)
        if not dry_run:
            obstacles |= self._publish([each for each in self._leaves if each.source not in obstacles])
            self._leaves = self._find_leaves(tables)
        publication, slot = self._find_publication(), self._find_slot()
        if not (publication and slot and not slot.is_lost) and (dry_run or not self._start_slot()):
            cause = "a dry run makes no slot." if dry_run else _OPEN_TRANSACTION
            return FollowedTables(obstacles=dict.fromkeys(self._tables, cause) | obstacles)
        shapes = dict(self._find_shapes(tables))
        for leaf in self._leaves:
            shapes[leaf.source] = f"{shapes.get(leaf.source)} {leaf.shape}"
            if not leaf.is_published:
                obstacles.setdefault(leaf.source, "it is not published yet.")
        obstacles |= {name: "it is gone." for name in self._tables if name not in shapes}
        return FollowedTables({name: shapes[name] for name in shapes if name not in obstacles}, obstacles)

    def read(self, since: Mapping[str, Position | None]) -> Changes:
        # What a transaction wrote before its table was published is never in the log, so it must have ended.
        starting = {each.oid: each.source for each in self._leaves if since.get(each.source, True) is None}
        writers = wait_until_ended(lambda: self._writers(list(starting))) if starting else set()
        self.database.begin()
        changes = Changes(since, (self._flushed(),))
        changes.unsettled = {starting[oid]: _OPEN_TRANSACTION for oid, _ in writers}
        gone = (
            "the log has gone on without them: the slot was lost, or another target uses it too. "
            f"Each target needs its own {self._source.setting}.slot."
        )
        changes.read_whole_if_lost(
            lambda position: position > changes.end,
            "the server's log is behind the stored position, as it is after a restore.",
        )
        try:
            if since:
                self._decode(changes)
        except BatchError as error:
            # The log is decoded with the catalog of its own time, which may lack the publication.
            if f'publication "{self.name}" does not exist' not in str(error):
                raise
            self.database.begin()
            if not self._start_slot():
                raise
            return self.read(since)
        slot = self._find_slot()  # Afterwards, since another target may have moved it meanwhile.
        changes.read_whole_if_lost(lambda position: not slot or position < (slot.position,), gone)
        return changes

    def acknowledge(self, position: Position) -> None:
        self._advance(position[0])

    def held_bytes(self) -> int:
        return slot.held_bytes if (slot := self._find_slot()) else 0

    def drop(self) -> list[str]:
        dropped = []
        if (slot := self._find_slot()) and slot.is_ours:
            self._drop_slot()
            dropped.append(f"the slot {self.name}")
        if (publication := self._find_publication()) and publication.is_ours:
            self._run_ddl(self._drop_publication())
            dropped.append(f"the publication {self.name}")
        elif publication:
            raise BatchError(
                "The slot is gone, but the login may not drop the publication. "
                f"Have a superuser run DROP PUBLICATION {self.name}."
            )
        return dropped

    def _decode(self, changes: Changes) -> None:
        sources = {each.oid: each.source for each in self._leaves}
        places: dict[int, list[int] | None] = {}
        is_visible, at = _visibility(self._snapshot()), changes.end
        with closing(self.database.stream(self._peek(changes.end[0]))) as messages:
            for (message,) in messages:
                kind, oid = message[:1], pgoutput.relation_of(message)
                if kind == b"B":
                    commit, xid = pgoutput.begin(message)
                    if not is_visible(xid):  # Its commit is in the log, and waits for a standby.
                        changes.end = min(changes.end, (commit,))
                    if (at := (commit,)) >= changes.end:
                        break
                elif kind == b"R" and oid in sources:
                    places[oid] = pgoutput.key_places(message, self._tables[sources[oid]].key)
                elif kind == b"T":
                    emptied = map(sources.get, pgoutput.truncated(message))
                    changes.read_whole(*(name for name in emptied if name and changes.wants(name, at)))
                elif kind in b"IUD" and changes.wants(sources.get(oid), at):
                    for key in pgoutput.keys(message, own) if (own := places[oid]) else [None]:
                        changes.add(sources[oid], key)

    def _publish(self, leaves: Sequence[_Leaf]) -> dict[str, str]:
        """Make the publication hold these tables. Returns the reason for each that could not be added."""
        if not (publication := self._find_publication()):
            if self._find_slot():  # A slot cannot decode the log from a time without the publication.
                self._drop_slot()
            self._run_ddl(self._create_publication())
        if not publication or publication.is_ours:
            for name in self._published_besides([each.oid for each in leaves]):
                with suppress(LockError):
                    self._run_ddl(self._alter_publication("drop", name))
        refused = {}
        for leaf in (each for each in leaves if not each.is_published):
            try:
                self._run_ddl(self._alter_publication("add", leaf.name))
            except LockError:
                refused[leaf.source] = "another session holds a lock on it, so it could not be published."
        return refused

    def _start_slot(self) -> bool:
        """Create the slot anew. False if an open transaction keeps the server from finding its start."""
        if self._find_slot():
            self._drop_slot()
        try:
            self._limit("statement_timeout", limits.LOG_WAIT_SECONDS)
            self._create_slot()
        except (CanceledError, LockError):
            return False
        finally:
            self.database.begin()
        return True

    def _run_ddl(self, statement: Sql) -> None:
        self.database.begin(writes=True)
        try:
            self._limit("lock_timeout", limits.LOG_WAIT_SECONDS)
            self.database.run(statement)
        finally:
            self.database.begin()

    @sql
    def _find_server(self) -> _Server: ...
    @sql
    def _find_slot(self) -> _Slot | None: ...
    @sql
    def _find_publication(self) -> _Publication | None: ...
    @sql
    def _find_leaves(self, tables: Sequence[SourceTable]) -> list[_Leaf]: ...
    @sql
    def _find_shapes(self, tables: Sequence[SourceTable]) -> list[tuple[str, str]]: ...
    @sql
    def _published_besides(self, oids: Collection[int]) -> list[str]: ...
    @sql
    def _published_without_identity(self) -> list[str]: ...
    @sql
    def _writers(self, oids: Collection[int]) -> set[tuple[int, str]]: ...
    @sql
    def _create_publication(self) -> Sql: ...
    @sql
    def _alter_publication(self, action: str, table: str) -> Sql: ...
    @sql
    def _drop_publication(self) -> Sql: ...
    @sql
    def _limit(self, setting: str, seconds: float) -> str: ...
    @sql
    def _create_slot(self) -> str: ...
    @sql
    def _drop_slot(self) -> str: ...
    @sql
    def _flushed(self) -> int: ...
    @sql
    def _snapshot(self) -> str: ...
    @sql
    def _peek(self, end: int) -> Sql: ...
    @sql
    def _advance(self, position: int) -> str | None: ...


def _visibility(snapshot: str) -> Callable[[int], bool]:
    """A test of whether a committed transaction is visible in the snapshot.

    The log has only the last 32 bits of a transaction's id, so ids are compared modulo 2**32.
    """
    _, next_id, running = snapshot.split(":")
    open_ids = {int(each) % 2**32 for each in running.split(",") if each}
    return lambda xid: xid not in open_ids and (xid - int(next_id)) % 2**32 >= 2**31
