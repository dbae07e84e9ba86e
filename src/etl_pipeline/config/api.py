"""The settings of an API source that have keys of their own."""

from __future__ import annotations

import re
from datetime import timedelta
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, SecretStr, StrictBool, StrictInt, model_validator

from etl_pipeline.config.fields import Duration, SettingError, Settings, parse_duration

SentIn = Literal["query", "body"]
Params = dict[str, StrictBool | StrictInt | str | list[str]]


def parse_rate(rate: str) -> tuple[int, timedelta]:
    """The number of requests, and the period in which they are allowed."""
    match = re.fullmatch(r"([1-9][0-9]{0,8}) ?/ ?([1-9][0-9]{0,5})?([smhd])", rate)
    if not match:
        raise ValueError(f'"{rate}" is not a rate. Write it as 10/s, 100/m or 500/15m.')
    return int(match[1]), parse_duration(f"{match[2] or 1}{match[3]}")


def _rate(given: str) -> str:
    parse_rate(given)
    return given


Rate = Annotated[str, AfterValidator(_rate)]


class Paging(Settings):
    type: Literal["page", "offset", "cursor", "link"] | None = None
    """How the next page is asked for: by `page` number, `offset`, `cursor` token or `link`. Without it, the
    source makes one request."""
    param: str | None = None
    """The request parameter that takes the page number, offset or token. By default it has the name of the
    type: `page`, `offset` or `cursor`."""
    start: int | None = None
    """The first page number or offset. By default pages start at 1, and offsets at 0."""
    next: str | None = None
    """The key of the answer that holds the next token or link, such as `meta.next` or `"data[-1].id"`.
    `cursor` paging needs it. Without it, `link` paging follows the `Link` header."""
    more: str | None = None
    """The key of the answer that says whether more pages follow. By default the
    [usual keys](sources.md#incomplete-reads) are tried, and `null` turns the check off."""
    total: str | None = None
    """The key of the answer that counts the records of all pages. By default the usual keys are tried, and
    `null` turns the check off."""
    errors: str | None = None
    """The key of the answer that reports a failure. By default the usual keys are tried, and `null` turns the
    check off."""
    sent_in: SentIn = Field("query", alias="in")
    """Whether `param` is sent in the `query` or the `body`. In the body, a name such as `page.after` is a key
    inside a key."""

    @model_validator(mode="after")
    def _fits_the_type(self) -> Self:
        if self.type == "cursor" and not self.next:
            raise ValueError("cursor paging needs next, the key that holds the next token.")
        takes = {
            "next": ("cursor", "link"),
            "start": ("page", "offset"),
            "param": ("page", "offset", "cursor"),
        }
        for setting, types in takes.items():
            if self.type not in types and getattr(self, setting) is not None:
                raise SettingError(f"applies to paging of the type {' or '.join(types)}.", setting)
        return self


class Auth(Settings):
    """A setting that is left out here is taken from the login, password or extras of the source's conn_id."""

    type: Literal["oauth2"]
    """Always `oauth2`. The refresh token grant is used if there is a `refresh_token`, and otherwise the
    client credentials grant."""
    token_url: SecretStr | None = None
    """The endpoint that gives out tokens, as a URL or as a path on the API's host."""
    client_id: SecretStr | None = None
    """The client's id at the token endpoint."""
    client_secret: SecretStr | None = None
    """The client's secret. Write `${NAME}` to read it from the environment."""
    refresh_token: SecretStr | None = None
    """The refresh token that you got when a person authorised the client."""
    scope: str | None = None
    """The scopes to ask for, with spaces between them."""
    params: dict[str, SecretStr] = Field(default_factory=dict)
    """Further fields of the token request, such as `audience`."""
    sent_in: Literal["header", "body"] = Field("header", alias="in")
    """Whether the token request has the client's id and secret in its `header` or its `body`."""


class CircuitBreaker(Settings):
    failures: int = Field(5, ge=1)
    """How many reads in a row must find the API down before the circuit opens. Runs then fail without sending
    a request."""
    wait: Duration = timedelta(minutes=5)
    """How long the circuit stays open before one run is let through as a trial."""
