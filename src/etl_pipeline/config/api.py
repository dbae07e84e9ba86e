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
    """How many, and within what time."""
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
    """How the next page is asked for. Omitted: one request."""
    param: str | None = None
    """The request parameter that takes the page number, offset or token. Omitted: the type's name."""
    start: int | None = None
    """The first page number or offset. Omitted: page 1, offset 0."""
    next: str | None = None
    """The key with the next token or link, or a path such as data[-1].id. Omitted: the Link header."""
    more: str | None = None
    """The key that says whether further pages follow. Omitted: the usual ones. null: there is none."""
    total: str | None = None
    """The key that counts the records of all pages. Omitted: the usual ones. null: there is none."""
    errors: str | None = None
    """The key that reports a failure. Omitted: the usual ones. null: there is none."""
    sent_in: SentIn = Field("query", alias="in")
    """Where `param` goes. In the body, page.after is a key inside a key."""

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
    """What it leaves out comes from conn_id: its login and password, and its extras of the same names."""

    type: Literal["oauth2"]
    """With a refresh_token that grant is used, and otherwise client credentials."""
    token_url: SecretStr | None = None
    """Where tokens are given out: a URL, or a path on the API's host."""
    client_id: SecretStr | None = None
    """The client's name at the token endpoint."""
    client_secret: SecretStr | None = None
    """Its password."""
    refresh_token: SecretStr | None = None
    """The one that a person's consent gave."""
    scope: str | None = None
    """The scopes to ask for, with spaces between them."""
    params: dict[str, SecretStr] = Field(default_factory=dict)
    """Further fields of the token request, such as audience."""
    sent_in: Literal["header", "body"] = Field("header", alias="in")
    """Where the token request has the client's id and secret."""


class CircuitBreaker(Settings):
    failures: int = Field(5, ge=1)
    """How many reads in a row must find the API down, before runs fail with no request."""
    wait: Duration = timedelta(minutes=5)
    """How long they then do, until one is let through as a trial."""
