"""OAuth2 access tokens. No message quotes the token endpoint's answer, beyond its error code."""

from __future__ import annotations

import base64
import hashlib
import math
import re
import threading
import time
from collections.abc import Callable
from typing import Any

import requests
from cryptography.fernet import Fernet

from etl_pipeline.config.variables import expand
from etl_pipeline.model.errors import BatchError, ConfigError
from etl_pipeline.sources.api.request import UnavailableError
from etl_pipeline.sources.reading import Reading

_FROM_EXTRAS = ("token_url", "client_id", "client_secret", "refresh_token", "scope")
_ADVICE = {
    "invalid_grant": "The grant has expired or was revoked. Get a new auth.refresh_token.",
    "invalid_scope": "Check auth.scope.",
}
_CHECK_CLIENT = (
    "Check auth.client_id and auth.client_secret. "
    "If the server expects them in the request's body, set auth.in: body."
)


class Tokens:
    """Fetches an access token, and renews it shortly before it expires."""

    def __init__(self, reading: Reading, session: requests.Session, resolve: Callable[[str], str]) -> None:
        """Removes the OAuth2 client's login from `session`, so that it is not sent to the API itself."""
        self._reading, self._session, source = reading, session, reading.source
        assert source.auth
        self._auth = source.auth
        login = reading.connections.login(source.conn_id) if source.conn_id else None
        found = {"client_id": login.user, "client_secret": login.password, **login.options} if login else {}
        for name in _FROM_EXTRAS:
            session.headers.pop(name, None)
            if stated := getattr(self._auth, name):
                found[name] = stated if isinstance(stated, str) else expand(stated.get_secret_value())
        session.headers.pop("Authorization", None)
        session.auth = lambda request: request  # With none, requests would look for one in ~/.netrc.
        for name in ("token_url", "client_id"):
            if not found.get(name):
                raise ConfigError(f'{source.setting}.auth needs {name}, since "{source.conn_id}" has none.')
        self._settings: dict[str, Any] = found | {"token_url": resolve(found["token_url"])}
        self._lock, self._token, self._renew_at = threading.Lock(), "", 0.0

    def current(self, refused: str | None = None) -> str:
        with self._lock:
            if self._token == refused or time.monotonic() >= self._renew_at:
                asked_at, answer = time.monotonic(), self._request_token()
                lifetime = float(answer.get("expires_in") or math.inf)
                self._token = answer["access_token"]
                self._renew_at = asked_at + max(lifetime - 30, lifetime / 2)
            return self._token

    def _request_token(self) -> dict[str, Any]:
        from authlib.integrations.requests_client import OAuth2Session, OAuthError

        settings, label = self._settings, self._reading.source.label
        method = "client_secret_basic" if self._auth.sent_in == "header" else "client_secret_post"
        options: dict[str, Any] = {
            name: expand(value.get_secret_value()) for name, value in self._auth.params.items()
        }
        with OAuth2Session(
            settings["client_id"],
            settings.get("client_secret"),
            token_endpoint_auth_method=method if settings.get("client_secret") else "none",
            scope=settings.get("scope"),
            default_timeout=self._reading.source.timeout.total_seconds(),
        ) as client:
            client.cert, client.trust_env = self._session.cert, self._session.trust_env
            client.max_redirects = 0
            client.hooks["response"].append(_raise_if_down)
            options |= {"verify": self._session.verify, "proxies": dict(self._session.proxies)}
            try:
                if not settings.get("refresh_token"):
                    answer = client.fetch_token(
                        settings["token_url"], grant_type="client_credentials", **options
                    )
                else:
                    sent = (kept := _StoredRefreshToken(self._reading, settings)).get()
                    answer = client.refresh_token(settings["token_url"], sent, **options)
                    if (given := answer.get("refresh_token")) and given != sent:
                        kept.put(given)
            except OAuthError as error:
                code = error.error if re.fullmatch("[a-z_]{1,40}", str(error.error)) else "an error"
                advice = _ADVICE.get(code, _CHECK_CLIENT)
                raise BatchError(f"{label}: the token endpoint answered {code}. {advice}") from None
            except (requests.TooManyRedirects, requests.HTTPError, ValueError):
                answer = {}
        if not isinstance(answer.get("access_token"), str):
            raise BatchError(
                f"{label}: the token endpoint gave no token. Check auth.token_url. {_CHECK_CLIENT}"
            )
        return dict(answer)


def _raise_if_down(response: requests.Response, **_: object) -> None:
    if response.status_code >= 500 or response.status_code == 429:
        response.close()  # Nobody will read its body, which would free the socket.
        raise UnavailableError(
            f"The API's login failed, since the token endpoint is down: {response.status_code}."
        )


class _StoredRefreshToken:
    """A server may replace the refresh token at each use, so the latest is stored for the next run.

    Its file name and encryption key are derived from the token in the settings. So setting a new token there
    makes the stored one unused.
    """

    def __init__(self, reading: Reading, settings: dict[str, Any]) -> None:
        self._store, self._first = reading.shared_store(), str(settings["refresh_token"])
        name, key = (
            hashlib.sha256(f"{use}/{settings['client_id']}/{self._first}".encode()) for use in ("name", "key")
        )
        self._name = f"tokens/{name.hexdigest()}"
        self._cipher = Fernet(base64.urlsafe_b64encode(key.digest()))

    def get(self) -> str:
        sealed = self._store.get(self._name)
        return self._cipher.decrypt(sealed).decode() if sealed else self._first

    def put(self, token: str) -> None:
        self._store.put(self._name, self._cipher.encrypt(token.encode()))
