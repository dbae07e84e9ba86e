"""Write the examples' sample files. They are the same every time."""

from __future__ import annotations

import json
import random
import sys
from collections.abc import Iterable, Sequence
from datetime import date, timedelta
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


FIRST_NAMES = "Ada Bruno Chiara Dev Elif Farid Greta Hugo Ines Jonas Keiko Liam Mara Nikhil Olga"
LAST_NAMES = "Almeida Brandt Costa Duarte Eriksen Fontaine Gallo Haddad Ivanov Jansen Kowalski"
PRODUCTS = {
    "Electronics": "Mouse 24.99, Dock 129.00, 27in Monitor 289.50, Webcam 59.99, Laptop 999.99",
    "Furniture": "Standing Desk 549.00, Task Chair 219.95, Bookcase 139.00, Desk Lamp 34.50, Footrest 27.25",
    "Office Supplies": "Notebooks 9.99, Stapler 12.49, Whiteboard 64.00, Label Maker 39.99, Paper Box 31.80",
    "Software": "Office Suite 149.99, Backup 59.00, Photo Editor 89.90, Antivirus 29.99, Vault 19.99",
}
SUPPLIERS = ["Alder Trading", "Birch & Sons", "Cedar Works", "Linden Supply", "Rowan Direct"]


def customers() -> list[dict[str, object]]:
    """With missing emails, and regions in the wrong case."""
    draw, firsts, lasts = random.Random(1), FIRST_NAMES.split(), LAST_NAMES.split()
    records: list[dict[str, object]] = []
    for number in range(1, 31):
        first, last = firsts[number % len(firsts)], lasts[number % len(lasts)]
        region = ["North", "South", "East", "West"][number % 4]
        records.append(
            {
                "id": number,
                "first_name": first,
                "last_name": last,
                "email": {4: None, 9: "N/A", 17: "", 26: "-"}.get(
                    number, f"{first}.{last}@example.com".lower()
                ),
                "region": {
                    3: region.lower(),
                    8: region.upper(),
                    14: region.lower(),
                    21: f"{region.lower()} ",
                }.get(number, region),
                "signup_date": str(date(2022, 1, 1) + timedelta(draw.randrange(911))),
                "tier": draw.choices(["bronze", "silver", "gold", "platinum"], [5, 4, 2, 1])[0],
            }
        )
    return records


def products() -> list[list[object]]:
    listed = [
        (category, each.rsplit(" ", 1)) for category, text in PRODUCTS.items() for each in text.split(", ")
    ]
    return [
        [number, name, category, price, SUPPLIERS[number % 5], int(number % 7 > 0)]
        for number, (category, (name, price)) in enumerate(listed, 1)
    ]


def orders() -> list[list[object]]:
    """Busiest in the last quarter, with five rows sent twice and two statuses in the wrong case."""
    draw = random.Random(2)
    buyers = [*range(1, 31), *draw.choices(range(1, 31), [1 / rank for rank in range(1, 31)], k=70)]
    draw.shuffle(buyers)
    days = sorted(draw.choices(range(366), [1] * 274 + [2.5] * 92, k=100))
    rows: list[list[object]] = []
    for number, (buyer, day) in enumerate(zip(buyers, days, strict=True), 1001):
        [product] = draw.choices(products(), [4, 2, 1, 2, 1] * 4)
        discount = draw.choices(["0", "5", "12.5", "25"], [14, 3, 2, 1])[0]
        status = draw.choices(["completed", "shipped", "pending", "returned"], [12, 4, 2, 1])[0]
        status = {1013: status.title(), 1058: status.upper()}.get(number, status)
        ordered = date(2024, 1, 1) + timedelta(day)
        rows.append([number, buyer, product[0], ordered, draw.randint(1, 10), product[3], discount, status])
    return rows + rows[6::20]


def write_csv(file: Path, header: str, rows: Iterable[Sequence[object]]) -> None:
    lines = [header, *(",".join(map(str, row)) for row in rows)]
    file.write_text("\n".join(lines) + "\n", encoding="utf-8")


def write(folder: Path) -> None:
    (folder / "transactions").mkdir(parents=True, exist_ok=True)
    for name, rows in transactions().items():
        write_csv(folder / "transactions" / name, HEADER, rows)
    columns = "order_id,customer_id,product_id,order_date,quantity,unit_price,discount_pct,status"
    write_csv(folder / "orders.csv", columns, orders())
    write_csv(
        folder / "products.csv", "product_id,product_name,category,base_price,supplier,in_stock", products()
    )
    (folder / "customers.json").write_text(json.dumps(customers(), indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    write(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[1] / "include" / "sample_data")
