"""The envelope of a Debezium change event: its operation, its row and its position in the database's log."""

from __future__ import annotations

import polars as pl

from etl_pipeline.formats import json_text
from etl_pipeline.model.rows import LINE, RAW

_SOURCE_KEYS = ["schema", "table", "ts_ms", "lsn", "sequence", "file", "pos", "row"]
_SOURCE_KEYS += ["commit_lsn", "change_lsn", "event_serial_no", "scn", "commit_scn"]


def split_events(block: pl.DataFrame) -> pl.DataFrame:
    """Add a column for each part of the envelope. `image` is `before` for a delete, and otherwise `after`."""
    valid = block[RAW].set(json_text.fault_of(block[RAW]).is_not_null(), None)
    outer = _pick(valid, ["schema", "payload"])
    inner = _pick(outer["payload"].fill_null(valid), ["op", "before", "after", "source", "ts_ms"])
    events = block.hstack(outer).hstack(inner).with_columns(json_text.unquote(inner["op"]))
    return events.with_columns(image=pl.when(op="d").then("before").otherwise("after"))


def row_members(changes: pl.DataFrame) -> pl.DataFrame:
    return json_text.members(changes.select(LINE, "schema", value="image"))


def source_fields(events: pl.DataFrame) -> pl.DataFrame:
    """From each event's `source`, the fields that name its table and its position, as text."""
    fields = _pick(events["source"], _SOURCE_KEYS)
    return pl.DataFrame([json_text.unquote(each.set(each == "null", None)) for each in fields])


def log_positions(source: pl.DataFrame) -> pl.Series:
    """Each event's position, as text that sorts in the order of the log. Null if its `source` has none.

    The four forms are those of PostgreSQL, MySQL, SQL Server and Oracle.
    """

    def padded(*parts: pl.Expr) -> pl.Expr:
        return pl.concat_str(pl.lit("1"), *(each.str.zfill(20) for each in parts), separator="-")

    lsn, scn = pl.col("lsn"), pl.col("scn")
    # PostgreSQL sends transactions in the order of their commits. `sequence` starts with the last of those.
    commit = pl.col("sequence").str.extract(r'^\["?([0-9]+)')
    lsn = lsn.fill_null(pl.col("sequence").str.extract(r'([0-9]+)"?\]$')).str.zfill(20)
    # The first after a snapshot has none, and may have begun before the snapshot was taken.
    is_snapshot = (pl.col("op") == "r") & commit.is_null() & lsn.is_not_null()
    commit = commit.fill_null(pl.max_horizontal(lsn, pl.when(is_snapshot).then(lsn).forward_fill()))
    return source.select(
        pl.coalesce(
            padded(commit, pl.when(is_snapshot).then(pl.lit("0")).otherwise(lsn)),
            padded(pl.col("file").str.extract("([0-9]+)$"), pl.col("pos"), pl.col("row").fill_null("0")),
            padded(
                pl.col("commit_lsn"),
                pl.col("change_lsn").fill_null(""),
                pl.col("event_serial_no").fill_null("0"),
            ),
            padded(pl.col("commit_scn").fill_null(scn), scn),
        ).str.replace_all(r"[^\w:-]", "")
    ).to_series()


def _pick(objects: pl.Series, keys: list[str]) -> pl.DataFrame:
    """A column for each of these keys, with its value's JSON. Null where the text is no object with it."""
    numbered = objects.to_frame("value").with_row_index("row")
    found = json_text.members(numbered.filter(pl.col("value").str.starts_with("{"))).partition_by(
        "key", as_dict=True
    )
    nothing = pl.repeat(None, len(objects), dtype=pl.String, eager=True)
    return pl.DataFrame(
        {
            key: nothing.clone().scatter(own["row"], own["value"])
            if (own := found.get((key,))) is not None
            else nothing
            for key in keys
        }
    )
