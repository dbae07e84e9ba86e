"""Follows an API's pages to the end, and fails where it can tell that it did not get there."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterator
from urllib.parse import urljoin

import polars as pl

from etl_pipeline.config import Source
from etl_pipeline.config.api import Paging
from etl_pipeline.model import limits
from etl_pipeline.model.errors import BatchError, IncompleteReadError
from etl_pipeline.sources.api.client import Client
from etl_pipeline.sources.api.page import Page
from etl_pipeline.sources.api.request import Request

_MAX_TRIES_AT_OFFSET = 3


def pages(client: Client, source: Source, request: Request, warnings: list[str]) -> Iterator[pl.Series]:
    """The text of each page's records. Raises `IncompleteReadError`, perhaps after the last of them."""
    paging, usual_keys = source.paging or Paging(), set[str]()

    def get(request: Request) -> Page:
        page = Page(client.send(request, source.label), source, usual_keys)
        usual_keys.update(page.values if len(page.records) else ())
        return page

    follow = _numbered_pages if paging.type in ("page", "offset") else _linked_pages
    first, page_count, count, hashes = None, 0, 0, []
    for page in follow(get, source.label, paging, request):
        first, page_count, count = first or page, page_count + 1, count + len(page.records)
        if source.deletes and source.deletes.absent:  # A record that came twice may have pushed another out.
            hashes.append(page.records.hash())
        yield page.records
    assert first
    for setting in ("more", "total"):
        if (key := getattr(paging, setting)) and len(first.records) and key not in first.values:
            raise BatchError(f'{source.label}: paging.{setting} is "{key}", and the answer has no such key.')
    page_count -= paging.type in ("page", "offset") and not len(page.records)
    _check_total(source.label, first.total, pl.concat(hashes).n_unique() if hashes else count, "records")
    _check_total(source.label, first.total_pages, max(page_count, 1), "pages")
    if page is first and count and paging.next and not (page.has_next_key or page.more_flag):
        warnings.append(f'{source.label}: only one page was read, since it has no key "{paging.next}".')


def _numbered_pages(
    get: Callable[[Request], Page], label: str, paging: Paging, first: Request
) -> Iterator[Page]:
    """Page or offset paging. A short page does not end it, since the server may cap the page size."""
    param, seen, empty_pages = paging.param or str(paging.type), set[bytes](), 0
    position = int(paging.type == "page") if paging.start is None else paging.start
    while True:
        yield (page := get(first.with_params({param: position}, paging.sent_in)))
        empty_pages = 0 if len(page.records) else empty_pages + 1
        if _is_last(page, paging) or (empty_pages and not (page.more_flag and page.more_flag[1])):
            return
        if empty_pages >= (limits.MAX_EMPTY_PAGES if paging.type == "page" else _MAX_TRIES_AT_OFFSET):
            raise _unread_pages(label, page, f"They stay empty at {param}={position}.")
        if not empty_pages and (content := _digest(page.records.str.join().item())) in seen:
            raise BatchError(
                f"{label}: {param}={position} gives the same records as an earlier page, so the "
                "pages would never end. Check paging.param and paging.start."
            )
        seen.update(() if empty_pages else [content])
        position += 1 if paging.type == "page" else len(page.records)


def _linked_pages(
    get: Callable[[Request], Page], label: str, paging: Paging, first: Request
) -> Iterator[Page]:
    """Cursor or link paging, or none. It ends at a page with no next token. An empty page can have one."""
    request, seen, empty_pages = first, {_digest(repr(first))}, 0
    while True:
        yield (page := get(request))
        if _is_last(page, paging):
            return
        if (token := page.token if paging.type else None) is None:
            # Once the stated key has led from page to page, its empty value outweighs any other token.
            if page.sign_of_more and (page.more_flag or request == first or not page.has_next_key):
                raise _unread_pages(label, page, "Check paging.next." if paging.type else "Set paging.")
            return
        previous = request
        if paging.type == "link":
            request = Request(urljoin(page.url, str(token)), first.body)
        else:
            request = first.with_params({paging.param or "cursor": token}, paging.sent_in)
        empty_pages = 0 if len(page.records) else empty_pages + 1
        # Some APIs signal the end with an empty page that links to itself.
        if empty_pages and request == previous and not (page.more_flag and page.more_flag[1]):
            return
        if _digest(repr(request)) in seen or empty_pages > limits.MAX_EMPTY_PAGES:
            raise BatchError(f"{label}: its pages go in a loop. Check paging.param and paging.next.")
        seen.add(_digest(repr(request)))


def _is_last(page: Page, paging: Paging) -> bool:
    """Whether the key in `paging.more` says so. A flag that was only auto-detected never ends a read."""
    return bool(paging.more and page.more_flag and not page.more_flag[1])


def _unread_pages(label: str, page: Page, advice: str) -> IncompleteReadError:
    evidence = f"the answer shows further pages, by {page.sign_of_more}"
    return IncompleteReadError(label, evidence, f"{advice} If there are none, set paging.more: null.")


def _check_total(label: str, stated: tuple[str, int], count: int, unit: str) -> None:
    where, total = stated
    if total > count:
        raise IncompleteReadError(
            label,
            f"{count:,} {unit} were read, and {where} says {total:,}",
            "Check paging. If that figure is an estimate, or counts something else, set paging.total: null.",
        )


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()
