"""Requests to one API: its credentials, timeouts, retries and redirects.

A URL's query may hold a key, and a response may echo one, so no message quotes either.
"""

from __future__ import annotations

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote, urlencode, urljoin, urlsplit

import requests
import tenacity
from urllib3 import Retry
from urllib3.exceptions import InvalidHeader

from etl_pipeline.config import Source
from etl_pipeline.config.variables import expand
from etl_pipeline.model import limits
from etl_pipeline.model.connections import Connections
from etl_pipeline.model.errors import BatchError, ConfigError, TransientError
from etl_pipeline.storage.place import unreadable

log = logging.getLogger(__name__)

# urllib3 logs whole URLs when a response is odd.
logging.getLogger("urllib3.connection").addFilter(lambda record: "(url=" not in str(record.msg))

_ATTEMPTS, _MAX_REDIRECTS = 3, 10
_TRANSIENT_STATUSES = (408, 425, 429, 500, 502, 503, 504)


@dataclass(frozen=True)
class Response:
    #: The URL after redirects, which relative links are resolved against.
    url: str
    text: str
    headers: Mapping[str, str] = field(default_factory=dict)


class _UnavailableError(TransientError):
    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Client:
    def __init__(self, source: Source, root: Path, connections: Connections) -> None:
        self._source, self._root = source, root
        self._session, base = connections.http(source.conn_id) if source.conn_id else (requests.Session(), "")
        self._anonymous_session = requests.Session()  # For other hosts, which must not get the credentials.
        url = expand(source.url.get_secret_value()) if source.url else ""
        self._url = url if "://" in url else "/".join(filter(None, [base.rstrip("/"), url.lstrip("/")]))
        try:
            parts = urlsplit(self._url)
            if parts.port == 0 or "@" in parts.fragment:
                raise ValueError
        except ValueError:  # Its own message would quote a piece of the password.
            raise ConfigError(
                f"{source.setting}.url is not a URL. Percent-encode any password in it."
            ) from None
        # Keep the login on the session, because links to further pages omit it.
        if parts.password and not self._session.auth:
            self._session.auth = (unquote(parts.username or ""), unquote(parts.password))
        self._origin = base if urlsplit(base).hostname else self._url
        if not self._url.lower().startswith(("http://", "https://", "file://")):
            raise ConfigError(f"sources.{source.name}.url must start with https://, http:// or file://.")
        if not self._is_same_origin(self._url):
            raise ConfigError(f"sources.{source.name}.url must be a path, or on the host of its conn_id.")
        if self._session.headers["Accept"] == "*/*":
            self._session.headers["Accept"] = "application/json"
        self._session.headers.update(
            {name: expand(each.get_secret_value()) for name, each in source.headers.items()}
        )
        # Links to the next page may or may not include the connection's params, so `_send` adds the missing
        # ones.
        self._login_params: Any = self._session.params
        self._session.params = {}

    def first_url(self, params: dict[str, str]) -> str:
        stated = {name: _param_text(value) for name, value in self._source.params.items()}
        return with_params(self._url, stated | params)

    def get(self, url: str) -> Response:
        """Raises `TransientError` after three transient failures, and `BatchError` after any other."""
        if self._url.startswith("file://"):
            path = unquote(self._url.removeprefix("file://").removeprefix("localhost"))
            try:
                with (self._root / path).open("rb") as file:
                    return Response(url, self._decode(file.read(limits.MAX_JSON_DOCUMENT_BYTES + 1)))
            except OSError as error:
                raise unreadable(self._source.label, error) from None
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_UnavailableError),
            stop=tenacity.stop_after_attempt(_ATTEMPTS),
            wait=_retry_delay,
            reraise=True,
        )
        return retrying(self._get, url)

    def close(self) -> None:
        self._session.close()
        self._anonymous_session.close()

    def _get(self, url: str) -> Response:
        label = self._source.label
        try:
            for _ in range(_MAX_REDIRECTS):
                with self._send(url) as response:
                    if not response.is_redirect:
                        self._check(response)
                        return Response(url, self._read(response), response.headers)
                    url = urljoin(url, response.headers["Location"])
        except requests.exceptions.SSLError:
            raise BatchError(
                f"{label}: TLS failed. If the server's certificate is from your own authority, name that "
                "authority's file in the connection's verify extra."
            ) from None
        except (
            requests.ConnectionError,
            requests.Timeout,
            requests.exceptions.ChunkedEncodingError,
        ) as error:
            silent = f"no answer within {self._source.timeout.total_seconds():g} s"
            cause = silent if "timed out" in str(error) else "the connection was refused or lost"
            raise _UnavailableError(f"{label}: {cause}.") from None
        except (requests.RequestException, ValueError) as error:
            raise BatchError(f"{label}: the request failed: {type(error).__name__}.") from None
        raise BatchError(f"{label}: it redirects more than {_MAX_REDIRECTS} times.")

    def _send(self, url: str) -> requests.Response:
        # Redirects are followed here, since requests would send any header but Authorization along.
        session = self._anonymous_session
        if self._is_same_origin(url):
            present = dict(parse_qsl(urlsplit(url).query))
            absent = {name: value for name, value in self._login_params.items() if name not in present}
            session, url = self._session, with_params(url, absent)
        seconds = self._source.timeout.total_seconds()
        # Left on the session alone, these two would lose to the environment's.
        stated = {"verify": session.verify, "proxies": dict(self._session.proxies)}
        return session.get(url, timeout=seconds, allow_redirects=False, stream=True, **stated)  # type: ignore[arg-type]

    def _is_same_origin(self, url: str) -> bool:
        return not self._session.should_strip_auth(self._origin, url)  # type: ignore[no-untyped-call]

    def _check(self, response: requests.Response) -> None:
        message = f"{self._source.label}: the server answered {response.status_code}"
        is_throttled = (
            "Retry-After" in response.headers or response.headers.get("X-RateLimit-Remaining") == "0"
        )
        if response.status_code in _TRANSIENT_STATUSES or (response.status_code == 403 and is_throttled):
            try:
                seconds = Retry().parse_retry_after(response.headers.get("Retry-After", "0"))
            except InvalidHeader:
                seconds = 0
            if seconds > limits.MAX_RETRY_AFTER_SECONDS:
                raise TransientError(f"{message}, and asks for a wait of {seconds:,.0f} s.")
            raise _UnavailableError(f"{message}.", seconds)
        if response.status_code not in (200, 203, 204, 206):
            advice = "the credentials" if response.status_code in (401, 403) else "url, params and paging"
            if response.status_code == 404 and self._source.paging:
                advice += ". If it has no page past the last, set paging.more, or use the paging type link"
            raise BatchError(f"{message}. Check {advice}.")

    def _read(self, response: requests.Response) -> str:
        body = bytearray()
        for block in response.iter_content(limits.MIB):
            body += block
            if len(body) > limits.MAX_JSON_DOCUMENT_BYTES:
                break
        return "[]" if response.status_code == 204 else self._decode(body)

    def _decode(self, body: bytes | bytearray) -> str:
        label, encoding = self._source.label, self._source.encoding
        if len(body) > (most := limits.MAX_JSON_DOCUMENT_BYTES):
            raise BatchError(f"{label}: a page is over the limit of {most // limits.MIB} MiB. Set paging.")
        try:
            return body.decode(encoding).removeprefix("\ufeff")
        except UnicodeError:
            raise BatchError(f"{label}: the answer is not {encoding} text. Set encoding.") from None


def with_params(url: str, params: dict[str, Any]) -> str:
    """The URL with these parameters, in the place of any that it has of the same names."""
    if not params:
        return url
    parts = urlsplit(url)
    kept = [pair for pair in parts.query.split("&") if pair and unquote(pair.partition("=")[0]) not in params]
    return parts._replace(query="&".join([*kept, urlencode(params, doseq=True)])).geturl()


def _param_text(value: int | str | list[str]) -> str | list[str]:
    if isinstance(value, list):
        return list(map(expand, value))
    return str(value).lower() if isinstance(value, int) else expand(value)


def _retry_delay(state: tenacity.RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    assert isinstance(error, _UnavailableError)
    log.info("Attempt %d of %d: %s", state.attempt_number, _ATTEMPTS, error)
    return max(error.retry_after, limits.FIRST_BACKOFF_SECONDS * 2.0 ** (state.attempt_number - 1))
