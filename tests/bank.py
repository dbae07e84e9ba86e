"""A bank's statement: a header, data records and a trailer, at fixed positions."""

import io
import zipfile

STATEMENT = {
    "type": "fixed_width",
    "path": "in/*.txt",
    "records": {"starts_with": "D"},
    "trailer": {"starts_with": "T", "count": "2-7", "sum": {"amount": "8-19"}},
    "columns": {
        "id": {"type": "integer", "at": "2-9"},
        "amount": {"type": "decimal(12,2)", "at": "10-21", "implied_decimals": 2},
        "payee": {"at": "22-31"},
    },
}


def record(number, cents, payee="Zoë"):
    return f"D{number:0>8}{cents:012}{payee:<10}"


def statement(*records, count=None, total=None):
    count = len(records) if count is None else count
    total = sum(int(each[9:21]) for each in records) if total is None else total
    return "\n".join(["H20260105", *records, f"T{count:06}{total:012}", ""])


def zipped(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, each in files.items():
            archive.writestr(name, each)
    return content.getvalue()
