"""Write the examples' sample files. They are the same every time."""

from __future__ import annotations

import random
import sys
from pathlib import Path

HEADER = "TransactionID,CustomerID,Quantity,UnitPrice,Currency,TransactionTimestamp"
ID, CUSTOMER, QUANTITY, PRICE, CURRENCY, TIMESTAMP = range(6)


def day_of_sales(day: int) -> list[list[str]]:
    draw = random.Random(day)
    return [
        [
            f"T{day:02}{number:04}",
            f"C{customer:04}",
            str(draw.randint(1, 6)),
            f"{draw.randint(2, 120)}.{draw.choice(['00', '49', '95', '99'])}",
            draw.choice(["EUR", "EUR", "EUR", "USD", "GBP", "CHF", "SEK"]),
            f"2026-03-{day:02}T{8 + number // 10:02}:{number % 10 * 6:02}:{draw.randrange(60):02}Z",
        ]
        for number, customer in enumerate(draw.sample(range(1, 400), 100), 1)
    ]


def transactions() -> dict[str, list[list[str]]]:
    first, second, third = day_of_sales(2), day_of_sales(3), day_of_sales(4)
    first[11][CURRENCY] = "EURO"
    first[37][CUSTOMER] = ""
    first[64][TIMESTAMP] = "2026-02-30T14:24:00Z"

    corrected = [list(row) for row in second]
    corrected[70][PRICE] = "19.99"
    second[4][QUANTITY] = "0"
    second[52][QUANTITY], second[52][PRICE] = "two", "-5.00"

    third[21][CUSTOMER] = third[20][CUSTOMER]
    third[80].insert(PRICE, "gift")
    return {
        "2026-03-02.csv": first,
        "2026-03-02-resent.csv": first,
        "2026-03-03.csv": second,
        "2026-03-03-corrected.csv": corrected,
        "2026-03-04.csv": third,
    }


def write(folder: Path) -> None:
    (folder / "transactions").mkdir(parents=True, exist_ok=True)
    for name, rows in transactions().items():
        lines = [HEADER, *(",".join(row) for row in rows)]
        (folder / "transactions" / name).write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    write(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[1] / "include" / "sample_data")
