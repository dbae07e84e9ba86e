"""Follows an API's pages, and detects paging that loops."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator
from urllib.parse import urljoin

import polars as pl

from etl_pipeline.config import Source
from etl_pipeline.formats.json_document import records_in, refuse_if_it_wraps_records, value_at
from etl_pipeline.model import limits
from etl_pipeline.model.errors import BatchError
from etl_pipeline.sources.api.client import Client, Page, with_params

_COMMON_NEXT_KEYS = (
    *("next", "next_cursor", "next_page", "nextPageToken", "has_more", "@odata.nextLink"),
    *("next_page_token", "nextToken", "nextLink", "nextRecordsUrl", "hasMore"),
    *("links.next", "paging.next", "pagination.next", "meta.next", "meta.next_cursor"),
    "response_metadata.next_cursor",
)
_COMMON_TOTAL_KEYS = (
    *("total", "total_count", "totalCount", "totalElements", "totalSize", "count", "@odata.count"),
    *("meta.total", "meta.total_count", "pagination.total"),
)
_EMPTY_VALUES = (None, "null", "false", '""', "[]", "{}")

_Pages = Iterator[tuple[Page, pl.Series]]


def pages(client: Client, source: Source, params: dict[str, str], warnings: list[str]) -> Iterator[pl.Series]:
    """The text of each page's records."""
    first, count = None, 0
    for page, records in _pages(client, source, client.first_url(params), warnings):
        first, count = first or page, count + len(records)
        yield records
    if first and source.root_key and not warnings:
        _check_stated_total(first, count, source, warnings)


def _pages(client: Client, source: Source, url: str, warnings: list[str]) -> _Pages:
    if source.paging is None:
        page = client.get(url)
        yield page, _records(page, source)
        _check_for_further_pages(page, source, warnings)
    elif source.paging.type in ("page", "offset"):
        yield from _numbered_pages(client, source, url)
    else:
        yield from _linked_pages(client, source, url, warnings)


def _numbered_pages(client: Client, source: Source, url: str) -> _Pages:
    """Page or offset paging. Only an empty page ends it, since the server may cap the page size."""
    paging = source.paging
    assert paging
    param, seen = paging.param or paging.type, set()
    position = int(paging.type == "page") if paging.start is None else paging.start
    while True:
        page = client.get(with_params(url, {param: position}))
        yield page, (records := _records(page, source))
        if not len(records):
            return
        if (content := _digest(records.str.join().item())) in seen:
            raise BatchError(
                f"{source.label}: {param}={position} gives the same records as an earlier page, so the "
                "pages would never end. Check paging.param and paging.start."
            )
        seen.add(content)
        position += 1 if paging.type == "page" else len(records)


def _linked_pages(client: Client, source: Source, first: str, warnings: list[str]) -> _Pages:
    """Cursor or link paging. It ends at a page with no next token. An empty page can still have one."""
    paging = source.paging
    assert paging
    url, seen, empty_pages = first, {_digest(first)}, 0
    while True:
        page = client.get(url)
        yield page, (records := _records(page, source))
        if not (token := _token(page, paging.next) if paging.next else page.next_link):
            break
        is_link, previous = paging.type == "link", url
        url = urljoin(page.url, token) if is_link else with_params(first, {paging.param or "cursor": token})
        empty_pages = 0 if len(records) else empty_pages + 1
        # Some APIs signal the end with an empty page that links to itself.
        if empty_pages and url == previous:
            return
        if _digest(url) in seen or empty_pages > limits.MAX_EMPTY_PAGES:
            raise BatchError(f"{source.label}: its pages go in a loop. Check paging.param and paging.next.")
        seen.add(_digest(url))
    if url == first:
        _check_for_further_pages(page, source, warnings)
        if not warnings and len(records) and paging.next and value_at(page.text, paging.next) is None:
            warnings.append(f'{source.label}: only one page was read, since it has no key "{paging.next}".')


def _check_for_further_pages(page: Page, source: Source, warnings: list[str]) -> None:
    """Warn or fail if a response that was treated as the only page shows signs of more."""
    signs = [f'the key "{key}"' for key in _COMMON_NEXT_KEYS if value_at(page.text, key) not in _EMPTY_VALUES]
    if signs := ["its Link header"] * bool(page.next_link) + signs:
        message = f"{source.label} has further pages, by {signs[0]}, and they were not read. Set paging."
        # Fail, or the mark would skip the unread rows, or they would be deleted as absent.
        if source.incremental or source.deletes:
            raise BatchError(message)
        warnings.append(message)


def _check_stated_total(page: Page, count: int, source: Source, warnings: list[str]) -> None:
    """Only a warning, since a stated total may be an estimate, or count something else."""
    for key in _COMMON_TOTAL_KEYS:
        if (total := value_at(page.text, key) or "").isdecimal() and len(total) < 19 and int(total) > count:
            warnings.append(
                f'{source.label}: {count:,} records were read, and its key "{key}" says {int(total):,}. '
                "Check paging. If rows were missed, a full refresh loads them."
            )
            return


def _records(page: Page, source: Source) -> pl.Series:
    is_null = source.root_key and value_at(page.text, source.root_key) == "null"
    records = pl.Series(dtype=pl.String) if is_null else records_in(page.text, source.label, source.root_key)
    if not len(records) and any(
        value_at(page.text, key) not in (*_EMPTY_VALUES, "0") for key in ("error", "errors")
    ):
        raise BatchError(f"{source.label}: a page has an error in the place of {source.root_key}.")
    if not source.root_key and page.text.lstrip().startswith("{"):
        refuse_if_it_wraps_records(records, source.label)
    return records


def _token(page: Page, key: str) -> str | None:
    written = value_at(page.text, key)
    if written in _EMPTY_VALUES:
        return None
    if str(written).startswith(("{", "[")):
        raise BatchError(f'paging.next: "{key}" holds more keys. Name the one inside it, as in {key}.href.')
    return str(json.loads(str(written), parse_int=str, parse_float=str)) or None


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()
