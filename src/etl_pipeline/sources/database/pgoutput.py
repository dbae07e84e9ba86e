"""The messages of PostgreSQL's `pgoutput`, version 1, as far as they name keys.

The format is in PostgreSQL's manual, under "Logical Replication Message Formats".
"""

from __future__ import annotations

import struct
from collections.abc import Iterator, Sequence

from etl_pipeline.model.tables import Key

_IN_IDENTITY = 1


def begin(message: bytes) -> tuple[int, int]:
    """Where the transaction's commit record starts, and its id."""
    position, _, xid = struct.unpack_from(">QQI", message, 1)
    return position, xid


def relation_of(message: bytes) -> int:
    return int.from_bytes(message[1:5])


def truncated(message: bytes) -> Sequence[int]:
    return struct.unpack_from(f">{int.from_bytes(message[1:5])}I", message, 6)


def key_places(message: bytes, key: Sequence[str]) -> list[int] | None:
    """The positions of the key columns in a Relation message. None unless all are in the replica identity."""
    at = message.index(0, message.index(0, 5) + 1) + 2  # Past the two names and the replica identity.
    count, at, places = int.from_bytes(message[at : at + 2]), at + 2, {}
    for place in range(count):
        end = message.index(0, at + 1)
        if message[at] & _IN_IDENTITY:
            places[message[at + 1 : end].decode()] = place
        at = end + 9
    return [places[name] for name in key] if places.keys() >= set(key) else None


def keys(message: bytes, places: Sequence[int]) -> Iterator[Key | None]:
    """The keys in an Insert, Update or Delete message. An update that changes the key has two."""
    at, earlier = 5, dict[int, bytes]()
    while at < len(message):
        count, at, values = int.from_bytes(message[at + 1 : at + 3]), at + 3, {}
        for place in range(count):
            kind, at = message[at : at + 1], at + 1
            if kind == b"t":
                end = at + 4 + int.from_bytes(message[at : at + 4])
                if place in places:
                    values[place] = message[at + 4 : end]
                at = end
            elif kind == b"u" and place in earlier:  # A large value that has not changed.
                values[place] = earlier[place]
        yield tuple(values[place].decode() for place in places) if len(values) == len(places) else None
        earlier = values
