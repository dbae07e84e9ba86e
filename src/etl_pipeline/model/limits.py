"""Sizes that bound memory. `docs/reference/files.md` states the ones that refuse input."""

from datetime import timedelta

MIB = 2**20

#: How much of a file one chunk holds. No result depends on it.
CHUNK_BYTES = 4 * MIB

#: How much of a query's result is fetched at once. It must not change: it shapes the file that the rows are
#: saved to, whose fingerprint tells whether a result equals the last one that loaded.
FETCH_BYTES = 7 * MIB

#: An upsert of `LARGE_BATCH_BYTES` or more is compared in the client, if its table is no larger than
#: `MAX_COMPARED_BYTES`. No result depends on either.
LARGE_BATCH_BYTES = 16 * MIB
MAX_COMPARED_BYTES = 3_072 * MIB

#: A reject's key is stored as text of this length at most, which an index can hold. It must not change.
KEY_TEXT_CHARS = 600

#: Files are grouped or split into shards of about this size, one mapped Airflow task each.
SHARD_BYTES = 256 * MIB
MAX_SHARDS = 256

#: One file is split among at most this many shards. More would not help, since reading it is not shared.
MAX_PARTS = 8

#: The longest that a row, and so any one field, may be.
MAX_RECORD_CHARS = 16 * MIB

#: PostgreSQL allows 1,600 columns in a table, and lineage takes some.
MAX_COLUMNS = 1_500

MAX_JSON_DEPTH = 50

#: A JSON document is held in memory whole, and so is a sheet. JSON Lines have no such limit.
MAX_JSON_DOCUMENT_BYTES = 256 * MIB
MAX_SHEET_CELLS = 30_000_000

#: An archive may unpack to this size, or to this many times its own if that is more.
UNPACKED_BYTES = 2_048 * MIB
UNPACKED_RATIO = 100
MAX_MEMBERS = 100_000

#: The largest file that a `prepare` function is given, since it gets the whole file in memory.
MAX_PREPARED_BYTES = 2_048 * MIB

#: A webhook's request may have a body of this size, and a timestamp that is this far from our clock.
WEBHOOK_BYTES = MIB
WEBHOOK_SECONDS = 300

#: An API's first retry waits this long, and the second twice as long, unless it asks for more.
FIRST_BACKOFF_SECONDS = 1.0
MAX_RETRY_AFTER_SECONDS = 600
MAX_EMPTY_PAGES = 1_000

#: A cursor that is further ahead than this is a mistake, and not a matter of clocks and time zones.
CLOCK_SLACK = timedelta(days=1)

#: A lake file holds about this much as it is in memory, which is 100 to 250 MB as Parquet.
LAKE_FILE_BYTES = 512 * MIB

#: Reports and Data Docs are kept for this many of a source's runs.
KEPT_RUNS = 100

#: Of the runs that replaced a whole table, this many can be undone, since each keeps a copy of it.
KEPT_SNAPSHOTS = 3

#: A reject is condemned when it has failed this often, its delivery included.
MAX_ATTEMPTS = 3

#: A statement waits this long for a lock in PostgreSQL. Readers queue behind a wait to alter their table, so
#: that wait is made of short tries, with pauses between them.
LOCK_SECONDS = 60
ALTER_LOCK_SECONDS = 0.5

#: One erasure removes at most this many keys, or rows if there is no key. It holds their values in memory.
MAX_ERASED = 100_000

#: A run holds this many changed keys of a database. Past that, the table with the most is read whole.
MAX_CHANGED_KEYS = 500_000

#: How long a run waits for the source's open transactions, before it does without the log.
LOG_WAIT_SECONDS = 10

#: `verify` names this many rows of each kind of difference, and counts the rest.
NAMED_DIFFERENCES = 1_000

#: A work area that a failed run leaves behind is kept this long.
WORK_AREA_DAYS = 7


def unpacked_bytes(packed: int) -> int:
    return max(UNPACKED_BYTES, packed * UNPACKED_RATIO)
