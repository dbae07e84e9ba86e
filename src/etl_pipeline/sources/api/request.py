"""One request to an API, and its answer."""

from __future__ import annotations

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote, urlencode, urlsplit

from etl_pipeline.config.api import SentIn
from etl_pipeline.model.errors import BatchError, TransientError


class UnavailableError(TransientError):
    """The API is down, or throttles us."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


@dataclass(frozen=True)
class Request:
    url: str
    #: None in a GET.
    body: dict[str, Any] | None = None

    def with_params(self, params: Mapping[str, Any], sent_in: SentIn = "query") -> Request:
        """A copy with these parameters, in the query or the body. They replace any of the same names."""
        if not params:
            return self
        if sent_in == "query":
            parts = urlsplit(self.url)
            kept = [
                each
                for each in parts.query.split("&")
                if each and unquote(each.partition("=")[0]) not in params
            ]
            return Request(
                parts._replace(query="&".join([*kept, urlencode(params, doseq=True)])).geturl(), self.body
            )
        body = deepcopy(self.body or {})
        for name, value in params.items():
            inner: Any = body
            *outer, key = name.split(".")
            try:
                for step in outer:
                    inner = inner[int(step)] if isinstance(inner, list) else inner.setdefault(step, {})
                inner[key] = value
            except (AttributeError, IndexError, TypeError, ValueError):
                raise BatchError(
                    f'body has no place for "{name}". Each part before a dot must name an object in body, '
                    "or a position in a list."
                ) from None
        return Request(self.url, body)


@dataclass(frozen=True)
class Response:
    #: The URL after redirects, which relative links are resolved against.
    url: str
    text: str
    headers: Mapping[str, str] = field(default_factory=dict)
