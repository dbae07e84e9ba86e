"""The benchmark's input: a transactions file of 8 columns and about 83 bytes a row."""

from __future__ import annotations

import argparse
from datetime import UTC, datetime
from pathlib import Path

import polars as pl

CURRENCIES = ["EUR", "USD", "GBP", "CHF", "SEK"]
STATUSES = ["settled", "pending", "refunded"]
NOTES = ["card payment at till 4", "web order, gift wrapped", "monthly standing order", "order by telephone"]
BAD_EVERY = 100
_SLICE = 1_000_000


def write(path: Path, rows: int, *, first: int = 0, faults: bool = False) -> None:
    """Write `rows` transactions, numbered from `first`. With `faults`, 1% break a rule or a type."""
    with path.open("wb") as file:
        for start in range(first, first + rows, _SLICE):
            frame = _transactions(start, min(start + _SLICE, first + rows))
            (_spoil(frame) if faults else frame).drop("n").write_csv(file, include_header=start == first)


def _transactions(start: int, stop: int) -> pl.DataFrame:
    def draw(seed: int, below: int) -> pl.Expr:
        return (pl.col("n").hash(seed) % below).cast(pl.Int64)

    def padded(number: pl.Expr, digits: int) -> pl.Expr:
        return number.cast(pl.String).str.zfill(digits)

    def one_of(seed: int, values: list[str]) -> pl.Expr:
        return pl.lit(pl.Series(values)).gather(draw(seed, len(values)))

    return pl.select(n=pl.int_range(start, stop)).with_columns(
        transaction_id="T" + padded(pl.col("n"), 10),
        customer_id="C" + padded(draw(1, 500_000), 6),
        quantity=(draw(2, 20) + 1).cast(pl.String),
        amount=pl.format("{}.{}", draw(3, 2_000) + 1, padded(draw(4, 100), 2)),
        currency=one_of(5, CURRENCIES),
        occurred_at=(datetime(2026, 1, 1, tzinfo=UTC) + pl.duration(seconds=draw(6, 31_536_000))).dt.strftime(
            "%FT%TZ"
        ),
        status=one_of(7, STATUSES),
        note=one_of(8, NOTES),
    )


def _spoil(frame: pl.DataFrame) -> pl.DataFrame:
    faults = {"customer_id": None, "quantity": "0", "currency": "XXX", "amount": "n/a"}
    turn = pl.col("n") % (BAD_EVERY * len(faults))
    return frame.with_columns(
        pl.when(turn == index * BAD_EVERY).then(pl.lit(value)).otherwise(column).alias(column)
        for index, (column, value) in enumerate(faults.items())
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--faults", action="store_true", help="make 1%% of the rows bad")
    arguments = parser.parse_args()
    write(arguments.path, arguments.rows, faults=arguments.faults)
