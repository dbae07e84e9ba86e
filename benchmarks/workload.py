"""The benchmark's input: transactions of 8 columns and 86 bytes a row, and what they should load as."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import polars as pl

CURRENCIES = ["EUR", "USD", "GBP", "CHF", "SEK"]
STATUSES = ["settled", "pending", "refunded"]
NOTES = ["card payment at till 4", "web order, gift wrapped", "monthly standing order", "order by telephone"]
#: Of the fields in a file of fixed width.
WIDTHS = {
    "transaction_id": 11,
    "customer_id": 7,
    "quantity": 2,
    "amount": 7,
    "currency": 3,
    "occurred_at": 20,
}
WIDTHS |= {"status": 8, "note": 23}
_SLICE = 250_000


@dataclass(frozen=True)
class Totals:
    rows: int = 0
    amount: Decimal = Decimal(0)
    rejects: int = 0

    def __add__(self, other: Totals) -> Totals:
        return Totals(self.rows + other.rows, self.amount + other.amount, self.rejects + other.rejects)


@dataclass(frozen=True)
class Feed:
    """Transactions that are numbered from `first`. One with a given number is the same in every feed."""

    rows: int
    first: int = 0
    bad_percent: int = 1
    #: A tenth of those with a lower number than this have a new amount.
    corrects: int = 0
    columns: int = 8
    #: Whether the rows are in no order.
    is_shuffled: bool = False

    def write(self, path: Path) -> Totals:
        """Gives what loading it adds to a table that holds the transactions which it `corrects`."""
        path.parent.mkdir(parents=True, exist_ok=True)
        totals = Totals()
        with path.open("wb") as file:
            for frame in self._slices():
                if path.suffix == ".jsonl":
                    frame.drop("^_.*$").write_ndjson(file)
                elif path.suffix == ".txt":
                    fields = (pl.col(name).fill_null("").str.pad_end(width) for name, width in WIDTHS.items())
                    frame.select(pl.concat_str(fields)).write_csv(
                        file, include_header=False, quote_style="never"
                    )
                else:
                    frame.drop("^_.*$").write_csv(file, include_header=not file.tell())
                good, is_new = frame.filter(~pl.col("_is_bad")), pl.col("_n") >= self.corrects
                added = pl.when(is_new).then(pl.col("amount").cast(pl.Decimal(18, 2))).otherwise("_raise")
                totals += Totals(*good.select(is_new.sum(), added.sum()).row(0), frame.height - good.height)
        return totals

    def _slices(self) -> Iterator[pl.DataFrame]:
        end, faults = (
            self.first + self.rows,
            {"customer_id": None, "quantity": "0", "currency": "XXX", "amount": "n/a"},
        )
        numbers = pl.select(_n=pl.int_range(self.first, end))
        for part in (
            numbers.sample(fraction=1, shuffle=True, seed=1) if self.is_shuffled else numbers
        ).iter_slices(_SLICE):
            frame = part.with_columns(
                _is_bad=pl.col("_n") % 100 < self.bad_percent,
                _raise=((pl.col("_n") < self.corrects) & (pl.col("_n") % 10 == 9)).cast(pl.Int64),
            )
            yield frame.with_columns(**self._values()).with_columns(
                pl.when("_is_bad", pl.col("_n") // 100 % len(faults) == turn)
                .then(pl.lit(value))
                .otherwise(name)
                .alias(name)
                for turn, (name, value) in enumerate(faults.items())
            )

    def _values(self) -> dict[str, pl.Expr]:
        moment = datetime(2026, 1, 1, tzinfo=UTC) + pl.duration(seconds=_draw(6, 31_536_000))
        return {
            "transaction_id": "T" + _padded(pl.col("_n"), 10),
            "customer_id": "C" + _padded(_draw(1, 500_000), 6),
            "quantity": (_draw(2, 20) + 1).cast(pl.String),
            "amount": pl.format("{}.{}", _draw(3, 2_000) + 1 + pl.col("_raise"), _padded(_draw(4, 100), 2)),
            "currency": _one_of(5, CURRENCIES),
            "occurred_at": moment.dt.strftime("%FT%TZ"),
            "status": _one_of(7, STATUSES),
            "note": _one_of(8, NOTES),
        } | {
            f"more_{at}": _draw(at, 10**6) if at % 2 else _one_of(at, STATUSES)
            for at in range(8, self.columns)
        }


def _draw(seed: int, below: int) -> pl.Expr:
    return (pl.col("_n").hash(seed) % below).cast(pl.Int64)


def _padded(number: pl.Expr, digits: int) -> pl.Expr:
    return number.cast(pl.String).str.zfill(digits)


def _one_of(seed: int, values: list[str]) -> pl.Expr:
    return pl.lit(pl.Series(values)).gather(_draw(seed, len(values)))
