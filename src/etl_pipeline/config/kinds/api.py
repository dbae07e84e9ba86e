"""`type: api`: JSON over HTTP."""

from __future__ import annotations

from datetime import timedelta
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, SecretStr

from etl_pipeline.config.api import Auth, CircuitBreaker, Paging, Params, Rate
from etl_pipeline.config.fields import (
    Duration,
    SettingError,
    with_floats,
)
from etl_pipeline.config.kinds.base import WithChildren, WithDecimalMark, WithRootKey, WithUrl


class ApiSettings(WithChildren, WithRootKey, WithDecimalMark, WithUrl):
    method: Literal["GET", "POST"] = "GET"
    """The HTTP method, `GET` or `POST`."""
    body: Annotated[dict[str, Any], AfterValidator(with_floats)] = Field(default_factory=dict, repr=False)
    """The keys and values that a `POST` sends as JSON. They may hold `${NAME}`."""
    auth: Auth | None = None
    """Sign in with OAuth2. With a `conn_id`, the connection's login and password are the client's id and
    secret, and its extras may give `token_url`, `refresh_token` and `scope`. See
    [An API](../guides/api.md#signing-in)."""
    headers: dict[str, SecretStr] = Field(default_factory=dict)
    """Headers to send with each request, such as `{Authorization: "Bearer ${TOKEN}"}`."""
    params: Params = Field(default_factory=dict, repr=False)
    """Query parameters to send with each request, such as `{per_page: 100}`. They may hold `${NAME}`."""
    paging: Paging | None = None
    """How to ask for further pages. Without it, the source makes one request. See
    [Paging](sources.md#paging)."""
    timeout: Duration = timedelta(seconds=30)
    """How long the API may stay silent before a request counts as timed out."""
    rate_limit: Rate | None = None
    """The highest rate at which a run sends requests, such as `10/s`, `100/m` or `500/15m`."""
    concurrency: int = Field(4, ge=1, le=10)
    """How many requests for `children` may be under way at once, from 1 to 10."""
    circuit_breaker: CircuitBreaker | None = CircuitBreaker()
    """Stop asking an API for a while when it keeps being down. It is on by default, and `null` turns it off.
    See [An API](../guides/api.md#when-the-api-is-busy-or-down)."""

    def _check(self) -> None:
        if not (self.url or self.conn_id):
            raise ValueError("an api source needs url, conn_id or both.")
        self._check_url("https", "http", "file")
        self._refuse_templates("params", "body")
        if self.method != "POST" and self.body:
            raise SettingError("needs method: POST.", "body")
        if self.method != "POST" and self.paging and self.paging.sent_in == "body":
            raise SettingError("needs method: POST.", "paging", "in")
        for setting in ("token_url", "client_id") if self.auth and not self.conn_id else ():
            if not getattr(self.auth, setting):
                raise SettingError("this setting is required, unless conn_id has it.", "auth", setting)
