"""One page of an API: its records, and what the keys around them say of the rest."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterator
from typing import Any

import jmespath
import polars as pl
from jmespath.exceptions import JMESPathError

from etl_pipeline.config import Source
from etl_pipeline.config.api import Paging
from etl_pipeline.formats.json_document import Integer, around_records, records_in, refuse_if_it_wraps_records
from etl_pipeline.model.errors import BatchError, IncompleteReadError
from etl_pipeline.model.names import fold
from etl_pipeline.sources.api.links import next_link
from etl_pipeline.sources.api.request import Response

# The usual keys, after `fold`. They count at the top, beside the records, and in objects with these names.
_ABOUT_PAGES = (
    r"meta(data)?|responsemetadata|additionaldata|info|odata|links?|cursors?|pag(es?|ing|ination|einfo)"
)
_MORE = r"(has)?more(results|records|items(incollection)?|pages)?|hasnext(page)?|(is)?truncated"
_NO_MORE = r"done|(is)?last(page)?|endofstream"
_NEXT = r"next(page|records)?(cursor|token|link|ur[il]|offset|number)?|continuation(token)?"
_TOTAL = r"total(count|elements|size|results|records|items|entries)?|count|numfound"
_TOTAL_PAGES = r"totalpages|pagecount|lastpage"
_FAILED = r"errors?|incompleteresults|timedout"


class Page:
    """One response, parsed. Raises `BatchError` if it reports a failure, or its records cannot be found."""

    def __init__(self, response: Response, source: Source, usual_keys: Collection[str] = ()) -> None:
        """`usual_keys` are the keys that were seen beside the records on earlier pages."""
        self.url, self._headers, self._text = response.url, response.headers, response.text
        self._source, self._paging = source, source.paging or Paging()
        around, listed = around_records(response.text, source.label, source.root_key)
        #: The values around the records, by dotted path.
        self.values = dict(flatten(around))
        if failure := self._failure():
            advice = "If it is no failure, set paging.errors: null."
            raise IncompleteReadError(source.label, f'a page has an error, by its key "{failure}"', advice)

        # Many APIs leave an empty list out. A key that no other page had may be a message in its place.
        is_omitted = listed is None and all(
            _is_empty(value) or isinstance(value, dict) or (key in usual_keys and not isinstance(value, list))
            for key, value in self.values.items()
        )
        if source.root_key and (listed == "null" or (is_omitted and (around or _is_bare(response.text)))):
            self.records = pl.Series(dtype=pl.String)
        else:
            self.records = records_in(response.text, source.label, source.root_key)
        if not source.root_key and response.text.lstrip().startswith("{"):
            refuse_if_it_wraps_records(self.records, source.label)

    @property
    def token(self) -> str | int | None:
        """The next page's cursor or link. An integer stays an integer, since it may be sent in a body."""
        if not (key := self._paging.next):
            return next_link(self._headers.get("Link", ""))
        value = self._search(key) if self.is_paged_by_record else self.values.get(key)
        if (
            self.is_paged_by_record
            and value in (None, "")
            and len(self.records)
            and (self.more_flag or ("", True))[1]
        ):
            raise IncompleteReadError(
                self._source.label, f'a page has records, and no "{key}"', "Check paging.next."
            )
        if value and not isinstance(value, str):
            inside = f" Name the one inside it, as in {key}.href." if isinstance(value, dict) else ""
            raise BatchError(f'paging.next: "{key}" holds no token or link.{inside}')
        return int(value) if isinstance(value, Integer) else value or None

    @property
    def is_paged_by_record(self) -> bool:
        key = self._paging.next or ""
        return "[" in key and key not in self.values

    def _search(self, path: str) -> Any:
        try:
            return jmespath.search(
                path, json.loads(self._text, parse_int=Integer, parse_float=str, strict=False)
            )
        except JMESPathError:
            raise BatchError(f'paging.next: "{path}" is not a path. Write it as data[-1].id.') from None
        except ValueError:
            raise BatchError(
                f"{self._source.label}: a page is not valid JSON, so the next one is unknown."
            ) from None

    @property
    def more_flag(self) -> tuple[str, bool] | None:
        """The key that says whether further pages follow, and whether they do."""
        found = self._find("more", f"{_MORE}|{_NO_MORE}")
        flags = [
            (key, _is_empty(value) if re.fullmatch(_NO_MORE, _name(key)) else not _is_empty(value))
            for key, value in found.items()
            if self._paging.more or isinstance(value, bool)
        ]
        return max(flags, key=lambda flag: flag[1], default=None)

    @property
    def sign_of_more(self) -> str | None:
        """The key or header that shows further pages, in words. A false `more_flag` overrides a token."""
        if flag := self.more_flag:
            return f'the key "{flag[0]}"' if flag[1] else None
        if "more" in self._paging.model_fields_set and not self._paging.more:
            return None
        if next_link(self._headers.get("Link", "")):
            return "its Link header"
        return next(
            (f'the key "{key}"' for key, each in self._usual(_NEXT).items() if not _is_empty(each)), None
        )

    @property
    def has_next_key(self) -> bool:
        return self._paging.next in self.values or self.is_paged_by_record

    @property
    def total(self) -> tuple[str, int]:
        """Where the page states the number of records on all pages, and that number, or 0 if it does not."""
        stated = {f'its key "{key}"': value for key, value in self._find("total", _TOTAL).items()}
        if "total" not in self._paging.model_fields_set:
            stated["its X-Total-Count header"] = self._headers.get("X-Total-Count")
            if not (span := self._headers.get("Content-Range", "")).startswith("bytes"):
                stated["its Content-Range header"] = span.partition("/")[2]
        return _greatest(stated)

    @property
    def total_pages(self) -> tuple[str, int]:
        usual = {} if "total" in self._paging.model_fields_set else self._usual(_TOTAL_PAGES)
        return _greatest({f'its key "{key}"': value for key, value in usual.items()})

    def _failure(self) -> str | None:
        failures = [key for key, value in self._find("errors", _FAILED).items() if not _is_empty(value)]
        if "errors" not in self._paging.model_fields_set:
            failures += [key for key, value in self._usual("ok|success").items() if value is False]
            statuses = self._usual("status").items()
            failures += [
                key for key, value in statuses if re.fullmatch("(?i)error|fail(ed|ure)?", str(value))
            ]
        return next(iter(failures), None)

    def _find(self, setting: str, usual: str) -> dict[str, Any]:
        """The key that a setting of `paging` names, or the usual keys if it is omitted."""
        if setting not in self._paging.model_fields_set:
            return self._usual(usual)
        key = getattr(self._paging, setting)
        return {key: self.values[key]} if key in self.values else {}

    def _usual(self, names: str) -> dict[str, Any]:
        if not self._source.root_key:  # The keys are then those of a record.
            return {}
        above_records = self._source.root_key.split(".")
        return {
            key: value
            for key, value in self.values.items()
            if re.fullmatch(names, _name(key))
            if all(
                parent in above_records or re.fullmatch(_ABOUT_PAGES, fold(parent))
                for parent in key.split(".")[:-1]
            )
        }


def flatten(members: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in members.items():
        yield prefix + key, value
        if isinstance(value, dict):
            yield from flatten(value, f"{prefix}{key}.")


def _name(key: str) -> str:
    return re.sub("[^a-z]", "", key.rpartition(".")[2].lower())


def _is_empty(value: Any) -> bool:
    if isinstance(value, dict):
        return all(map(_is_empty, value.values()))
    return not value or (isinstance(value, str) and value.lower() in ("0", "false"))


def _is_bare(text: str) -> bool:
    return bool(re.fullmatch(r"\s*(\{\s*\}|\[\s*\])\s*", text))


def _greatest(stated: dict[str, Any]) -> tuple[str, int]:
    counts = [(where, int(text)) for where, text in stated.items() if re.fullmatch("[0-9]{1,18}", str(text))]
    return max(counts, key=lambda each: each[1], default=("", 0))
