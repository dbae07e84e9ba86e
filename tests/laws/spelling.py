"""How a case's settings, names and values are written for the product, and read back from it."""

import hashlib
import hmac
import re
from datetime import UTC, datetime, timedelta

from tests.laws.cases import FUTURE, NOW, Row, date_of
from tests.project import UPSTREAM

SECRET = "a secret for the laws"
UNMASKED = {hmac.new(SECRET.encode(), b"%d" % n, hashlib.sha256).hexdigest(): n for n in range(10)}


def source_settings(settings, rules=()):
    columns = {name: {"type": "integer"} for name in Row._fields}
    columns |= {"v": {"type": settings.v_type}, "op": {"type": "text"}}
    if settings.references:
        columns["p"]["references"] = "parents.id"
    if settings.mask:
        columns[settings.mask]["mask"] = "hash"
    lookback = settings.lookback if settings.v_type == "integer" else f"{settings.lookback}d"
    deletes = {"column": "op"} if settings.deletes == "marker" else {"absent": True}
    unique = [{"type": "expect_column_values_to_be_unique", "column": "n"}] * settings.unique
    stated = {
        "mode": settings.mode,
        "columns": columns,
        "totals": not settings.sql
        and "load",  # A last row with no id may happen to be the sum of the others.
        "path": settings.dated and "in/{{ ds }}/*.csv",
        "key": settings.key and ["id"],
        "order_by": settings.order_by and "v",
        "incremental": settings.cursor and {"column": "v", "lookback": settings.lookback and lookback},
        "on_changed_file": settings.on_changed_file,
        "deletes": settings.deletes and deletes | {"action": "hard" if settings.hard else "soft"},
        "expect": [*unique, *rules],
        "gates": settings.max_reject_rate and {"max_reject_rate": f"{settings.max_reject_rate}%"},
        "lake": settings.lake and "lake",
        "allow_empty": settings.allow_empty,
    }
    origin = UPSTREAM if settings.sql else {"header": not settings.no_header}
    return {name: value for name, value in stated.items() if value} | origin


def spell_day(number):
    return datetime(2062, 1, 1, tzinfo=UTC) if number == FUTURE else datetime(2024, 1, number, tzinfo=UTC)


def read_time(value):
    """The number of a time: see `cases.NOW`."""
    if value is None:
        return None
    moment = value if isinstance(value, datetime) else datetime.fromisoformat(str(value))
    moment = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    if abs(moment - datetime.now(UTC)) < timedelta(days=1):
        return NOW
    first = FUTURE if moment.year == 2062 else 1
    days = first + (moment - spell_day(first)) / timedelta(days=1)
    return int(days) if days.is_integer() else days


def spell_row(settings, row):
    if row.v and settings.v_type != "integer":
        row = row._replace(v=f"{spell_day(row.v).date()}{' 12:00:00' * (settings.v_type == 'timestamp')}")
    return ["" if value is None else str(value) for value in row]


def read_v(settings, value):
    return value and int(value if settings.v_type == "integer" else read_time(value))


def read_row(settings, stored):
    """A masked column that holds anything but the hash of a number is an error."""
    values = {name: stored[name] for name in Row._fields} | {"v": read_v(settings, stored["v"])}
    if settings.mask and values[settings.mask] is not None:
        values[settings.mask] = UNMASKED[values[settings.mask]]
    return Row(**values)


def path_of(name):
    return f"{spell_day(date_of(name)).date()}/{name[1:]}.csv" if date_of(name) else f"{name}.csv"


def read_name(path):
    found = re.fullmatch(r"in/(?:2024-01-0(\d)/)?(\w+)\.csv", path)
    return "".join(found.groups("")) if found else "sql"
