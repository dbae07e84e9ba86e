"""Letting one step work on the next chunk while the step after it has the last."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")


def ahead(items: Iterator[Item]) -> Generator[Item]:
    """The same items, each made on another thread. Polars, pyarrow and the drivers release the GIL."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = thread.submit(next, items, None)
            yield item


def behind(work: Callable[[Item], None], items: Iterable[Item]) -> None:
    """Work on each item on another thread, for items that only this thread may make."""
    with ThreadPoolExecutor(1) as thread:
        last = thread.submit(lambda: None)
        for item in items:
            last.result()
            last = thread.submit(work, item)
        last.result()
