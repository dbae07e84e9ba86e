"""Which of two copies of a key is the newer one."""

from dataclasses import dataclass
from functools import reduce

from tests.laws.cases import FUTURE, Row


@dataclass(frozen=True)
class Delivery:
    """One content of one file, or one answer of a database."""

    number: int  # In the order in which they were first seen.
    name: str
    rows: tuple[Row, ...]
    date: int | None = None
    #: The same for all contents of one file, whatever it is renamed to.
    file_id: int | None = None
    #: The same for all files of one snapshot, and greater for a later one.
    snapshot: int = 0
    #: Rows whose cursor is less than this are behind the mark.
    start: int | None = None


@dataclass(frozen=True)
class Copy:
    """One record of a delivery."""

    delivery: Delivery
    line: int
    record: Row  # As the source has it.
    row: Row  # With any fix.
    is_fixed: bool = False

    @property
    def key(self):
        return self.row.id

    @property
    def is_delete(self):
        return self.row.op == "d"

    @property
    def arrival(self):
        return self.delivery.number, self.line


def own_version(settings, copy):
    """The order_by or cursor. Null is the oldest."""
    return (copy.row.v or 0) if settings.has_version else 0


def version(settings, copy):
    return own_version(settings, copy), copy.delivery.date or 0, *copy.arrival


def is_from_the_future(settings, copy):
    return settings.has_times and not settings.order_by and copy.row.v == FUTURE


def is_older(settings, one, other):
    if one.delivery.number != other.delivery.number and (
        is_from_the_future(settings, one) or is_from_the_future(settings, other)
    ):
        return one.delivery.number < other.delivery.number
    return version(settings, one) < version(settings, other)


def oldest_first(settings, copies):
    """A cursor from the future starts the order afresh for the deliveries that come after it."""
    restarts = {each.delivery.number for each in copies if is_from_the_future(settings, each)}
    return sorted(
        copies,
        key=lambda each: (sum(number < each.delivery.number for number in restarts), version(settings, each)),
    )


def newest(settings, copies):
    """The copy that would be left if they were loaded one by one."""
    arrived = sorted(copies, key=lambda each: each.arrival)
    return reduce(lambda kept, each: kept if is_older(settings, each, kept) else each, arrived)


def group(copies, by=lambda each: each.key):
    groups = {}
    for each in copies:
        groups.setdefault(by(each), []).append(each)
    return list(groups.values())
