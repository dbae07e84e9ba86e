"""Letting one step work on the next chunk while the step after it has the last."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

Item = TypeVar("Item")


def ahead(items: Iterator[Item]) -> Generator[Item]:
    """The same items, each made on another thread. Polars, pyarrow and the drivers release the GIL."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = thread.submit(next, items, None)
            yield item


def meanwhile(work: Callable[[], None], items: Iterator[Item]) -> Iterator[Item]:
    """The same items. This thread does the work while another makes the first of them."""
    with ThreadPoolExecutor(1) as thread:
        first = thread.submit(lambda: list(islice(items, 1)))
        work()
    return chain(first.result(), items)


def behind(work: Callable[[Item], None], items: Iterable[Item]) -> None:
    """Work on each item on another thread, for items that only this thread may make."""
    with ThreadPoolExecutor(1) as thread:
        last = thread.submit(lambda: None)
        for item in items:
            last.result()
            last = thread.submit(work, item)
        last.result()
