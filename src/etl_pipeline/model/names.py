"""How a header or a setting becomes the name of a column."""

from __future__ import annotations

import re
import unicodedata
import zlib
from collections.abc import Container, Sequence
from uuid import NAMESPACE_OID, uuid5

#: PostgreSQL silently truncates longer identifiers.
MAX_NAME_BYTES = 63

#: PostgreSQL keeps these for itself, quoted or not.
SYSTEM_COLUMNS = frozenset({"cmax", "cmin", "ctid", "tableoid", "xmax", "xmin"})

LEDGER_TABLES = (
    r"pipeline_(runs|batches|files|watermarks|rejects|reject_counts|lake_files|erasures|format|deliveries)"
    r"|schema_versions"
)

#: What a SQL rule reads: the view that `{batch}` stands for, and the table behind it, with each row's number.
BATCH_VIEW, BATCH_TABLE, POSITION = "_batch", "_batch_rows", "_position"

_WORD_START = re.compile(r"(?<=[a-z0-9])(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")


def snake_case(text: str) -> str:
    """`CustomerID` gives `customer_id`. Letters of any script are kept; with none, the result is empty."""
    text = _WORD_START.sub(" ", unicodedata.normalize("NFKC", text))
    words = "".join(char if unicodedata.category(char)[0] in "LMN" else " " for char in text).split()
    return "_".join(words).lower()


def fold(text: str) -> str:
    """What is left to compare once case, spacing and punctuation are set aside."""
    return snake_case(text).replace("_", "").casefold()


def column_name(text: str, taken: Container[str] = ()) -> str:
    """A snake_case name that both databases keep whole, numbered if it is taken."""
    stem = snake_case(text)
    name, copy = cut(stem), 1
    while name in taken or name in SYSTEM_COLUMNS:
        copy += 1
        name = cut(stem, f"_{copy}")
    return name


def cut(stem: str, suffix: str = "") -> str:
    """`stem` and `suffix` as one identifier, with the stem shortened to fit."""
    room = MAX_NAME_BYTES - len(suffix)
    return stem.encode()[:room].decode(errors="ignore").rstrip("_") + suffix


def index_name(table: str, columns: Sequence[str]) -> str:
    """The name ends in a checksum, so that it stays unique when the rest is shortened to fit."""
    return cut("_".join([table, "by", *columns]), f"_{zlib.crc32(repr((table, *columns)).encode()):08x}")


def is_reserved(table: str) -> bool:
    """Whether the name is kept for tables of our own, or the database's."""
    return bool(re.fullmatch(rf"{LEDGER_TABLES}|sqlite_.*|_.*", table.lower()))


def side_table(table: str, purpose: str) -> str:
    """The name of a table that we keep beside one of the user's, such as `_undo_orders`."""
    name = f"_{purpose}_{table}"
    return name if name == cut(name) else cut(name, f"_{zlib.crc32(table.encode()):08x}")


def child_id(of_parent: str, child: str) -> str:
    """The id of a child's run or batch, from its parent's. No other id is a UUID of version 5."""
    return str(uuid5(NAMESPACE_OID, f"{of_parent}/{child}"))


def lock_name(pipeline: str, source: str, *, is_table: bool = False) -> str:
    """A child loads under its parent's lock, while each of a database's tables has its own."""
    return f"source/{pipeline}/{source if is_table else source.partition('.')[0]}"
