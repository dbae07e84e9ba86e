"""Requests to one API: its credentials, timeouts, retries and redirects.

A URL's query may hold a key, and a response may echo one, so no message quotes either.
"""

from __future__ import annotations

import logging
import threading
import time
from typing import Any
from urllib.parse import parse_qsl, unquote, urljoin, urlsplit

import requests
import tenacity
from urllib3 import Retry
from urllib3.exceptions import InvalidHeader

from etl_pipeline.config.api import Params, parse_rate
from etl_pipeline.config.variables import expand
from etl_pipeline.model import limits
from etl_pipeline.model.errors import BatchError, ConfigError
from etl_pipeline.sources.api.oauth import Tokens
from etl_pipeline.sources.api.request import Request, Response, UnavailableError
from etl_pipeline.sources.reading import Reading
from etl_pipeline.storage.filesystem import unreadable

log = logging.getLogger(__name__)

# urllib3 logs whole URLs when a response is odd.
logging.getLogger("urllib3.connection").addFilter(lambda record: "(url=" not in str(record.msg))

_ATTEMPTS, _MAX_REDIRECTS = 3, 10
_TRANSIENT_STATUSES = (408, 425, 429, 500, 502, 503, 504)


class NotFoundError(BatchError):
    pass


class Client:
    """Sends one source's requests. Several threads may use one client at once."""

    def __init__(self, reading: Reading) -> None:
        self._source = source = reading.source
        self._session, self._base = (
            reading.connections.http(source.conn_id) if source.conn_id else (requests.Session(), "")
        )
        self._anonymous_session = requests.Session()  # For other hosts, which must not get the credentials.
        self._url = ""  # `_resolve` reads it.
        self._url = self._resolve(expand(source.url.get_secret_value()) if source.url else "")
        self._throttle_lock, self._next_request_at = threading.Lock(), 0.0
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
        self._origin = self._base if urlsplit(self._base).hostname else self._url
        if not self._url.lower().startswith(("http://", "https://", "file://")):
            raise ConfigError(f"{source.setting}.url must start with https://, http:// or file://.")
        if not self._is_same_origin(self._url):
            raise ConfigError(f"{source.setting}.url must be a path, or on the host of its conn_id.")
        if self._session.headers["Accept"] == "*/*":
            self._session.headers["Accept"] = "application/json"
        self._session.headers.update(
            {name: expand(each.get_secret_value()) for name, each in source.headers.items()}
        )
        # Links to the next page may or may not include the connection's params, so `_send` adds the missing
        # ones.
        self._login_params: Any = self._session.params
        self._session.params = {}
        self._tokens = Tokens(reading, self._session, self._resolve) if source.auth else None

    def request(self, url: str, params: Params) -> Request:
        """Build a GET request from the `url` and `params` settings of the source or of a child."""
        stated = {name: _param_text(value) for name, value in params.items()}
        return Request(self._resolve(expand(url))).with_params(stated)

    def send(self, request: Request, label: str) -> Response:
        """Raises `TransientError` after three transient failures, and `BatchError` after any other."""
        if self._url.startswith("file://"):
            path = unquote(request.url.partition("?")[0].removeprefix("file://").removeprefix("localhost"))
            try:
                with (self._source.root / path).open("rb") as file:
                    return Response(request.url, self._decode(file.read(limits.MAX_JSON_DOCUMENT_BYTES + 1)))
            except OSError as error:
                raise unreadable(self._source.label, error) from None
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(
                lambda error: (
                    isinstance(error, UnavailableError)
                    and error.retry_after <= limits.MAX_RETRY_AFTER_SECONDS
                )
            ),
            stop=tenacity.stop_after_attempt(_ATTEMPTS),
            wait=_retry_delay,
            reraise=True,
        )
        return retrying(self._follow_redirects, request, label)

    def close(self) -> None:
        self._session.close()
        self._anonymous_session.close()

    def _resolve(self, url: str) -> str:
        """A path starts at the connection's base URL, or else at the host of the source's."""
        if "://" in url:
            return url
        if self._base or not self._url:
            return "/".join(filter(None, [self._base.rstrip("/"), url.lstrip("/")]))
        return urljoin(self._url, url)

    def _follow_redirects(self, request: Request, label: str) -> Response:
        try:
            for _ in range(_MAX_REDIRECTS):
                with self._send_with_token(request) as response:
                    if not response.is_redirect:
                        self._check_status(response, label)
                        return Response(request.url, self._read(response), response.headers)
                    url = urljoin(request.url, response.headers["Location"])
                    if request.body is not None and response.status_code in (301, 302):
                        raise BatchError(
                            f"{label}: the server redirects the POST, which would lose its body. "
                            "Set url to the address that it redirects to."
                        )
                    request = Request(url, None if response.status_code == 303 else request.body)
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
            raise UnavailableError(f"{label}: {cause}.") from None
        except (requests.RequestException, ValueError) as error:
            raise BatchError(f"{label}: the request failed: {type(error).__name__}.") from None
        raise BatchError(f"{label}: it redirects more than {_MAX_REDIRECTS} times. Check url.")

    def _send_with_token(self, request: Request) -> requests.Response:
        """Send with the OAuth2 token, if any. After a 401, renew it once: a server may revoke it early."""
        if not (self._tokens and self._is_same_origin(request.url)):
            return self._send(request, {})
        token = self._tokens.current()
        if (response := self._send(request, {"Authorization": f"Bearer {token}"})).status_code != 401:
            return response
        response.close()
        return self._send(request, {"Authorization": f"Bearer {self._tokens.current(refused=token)}"})

    def _throttle(self) -> None:
        if self._source.rate_limit:
            count, period = parse_rate(self._source.rate_limit)
            with self._throttle_lock:
                time.sleep(max(self._next_request_at - time.monotonic(), 0))
                self._next_request_at = time.monotonic() + period.total_seconds() / count

    def _send(self, request: Request, headers: dict[str, str]) -> requests.Response:
        # Redirects are followed here, since requests would send any header but Authorization along.
        session = self._anonymous_session
        if self._is_same_origin(request.url):
            present = dict(parse_qsl(urlsplit(request.url).query))
            absent = {name: value for name, value in self._login_params.items() if name not in present}
            session, request = self._session, request.with_params(absent)
        elif request.body is not None:
            raise BatchError(
                f"{self._source.label}: a redirect or a link leads to another host. The request's body may "
                "hold secrets, so it is not sent there. Check url."
            )
        self._throttle()
        seconds = self._source.timeout.total_seconds()
        # Left on the session alone, these two would lose to the environment's.
        stated: dict[str, Any] = {"verify": session.verify, "proxies": dict(self._session.proxies)}
        method = "GET" if request.body is None else "POST"
        return session.request(
            method,
            request.url,
            headers=headers,
            json=request.body,
            timeout=seconds,
            allow_redirects=False,
            stream=True,
            **stated,
        )

    def _is_same_origin(self, url: str) -> bool:
        return not self._session.should_strip_auth(self._origin, url)  # type: ignore[no-untyped-call]

    def _check_status(self, response: requests.Response, label: str) -> None:
        message = f"{label}: the server answered {response.status_code}"
        is_throttled = (
            "Retry-After" in response.headers or response.headers.get("X-RateLimit-Remaining") == "0"
        )
        if response.status_code in _TRANSIENT_STATUSES or (response.status_code == 403 and is_throttled):
            try:
                seconds = Retry().parse_retry_after(response.headers.get("Retry-After", "0"))
            except InvalidHeader:
                seconds = 0
            if seconds > limits.MAX_RETRY_AFTER_SECONDS:
                message += f", and asks for a wait of {seconds:,.0f} s"
            raise UnavailableError(f"{message}.", seconds)
        if response.status_code not in (200, 203, 204, 206):
            advice = "the credentials" if response.status_code in (401, 403) else "url, params and paging"
            if response.status_code == 404 and self._source.paging:
                advice += ". If the API answers 404 after its last page, set paging.more or paging.type: link"
            raise (NotFoundError if response.status_code == 404 else BatchError)(
                f"{message}. Check {advice}."
            )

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


def _param_text(value: int | str | list[str]) -> str | list[str]:
    if isinstance(value, list):
        return list(map(expand, value))
    return str(value).lower() if isinstance(value, int) else expand(value)


def _retry_delay(state: tenacity.RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    assert isinstance(error, UnavailableError)
    log.info("Attempt %d of %d: %s", state.attempt_number, _ATTEMPTS, error)
    return max(error.retry_after, limits.FIRST_BACKOFF_SECONDS * 2.0 ** (state.attempt_number - 1))
