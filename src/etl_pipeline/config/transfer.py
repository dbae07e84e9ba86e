"""The settings for how a sender's files come and go: `decrypt`, `after_load`, `due` and `webhook`."""

from __future__ import annotations

from collections.abc import Callable
from datetime import date, timedelta
from typing import Annotated, Self

from pydantic import AfterValidator, Field, SecretStr, model_validator

from etl_pipeline.config.api import Rate
from etl_pipeline.config.fields import Duration, SettingError, Settings, check_location


class Decrypt(Settings):
    conn_id: str | None = None
    """The id of an Airflow connection that holds the keys. Its password is the passphrase, and its extras are
    `private_key` or `key_file`, and `signer_key`."""
    key: str | None = None
    """The file that holds your private PGP key."""
    passphrase: SecretStr | None = None
    """The passphrase of your key, or the one that the files are encrypted with. Write `${NAME}` to read it
    from the environment."""
    signer: str | None = None
    """The file that holds the sender's public key. Every file must then be signed with that key."""

    @model_validator(mode="after")
    def _names_files(self) -> Self:
        if not (self.conn_id or self.key or self.passphrase or self.signer):
            raise ValueError("needs conn_id, or key and passphrase.")
        for setting in ("key", "signer"):
            if "-----BEGIN" in (getattr(self, setting) or ""):
                raise SettingError("must name a file, and not hold the key itself.", setting)
        return self


class AfterLoad(Settings):
    move_to: Annotated[str, AfterValidator(check_location)] = Field(min_length=1)
    """The folder that a file is moved to once it has loaded."""
    conn_id: str | None = None
    """The id of the Airflow connection for `move_to`. By default it is the source's own, if both are on the
    same kind of server."""

    @model_validator(mode="after")
    def _is_one_folder(self) -> Self:
        if "{{" in self.move_to:
            raise SettingError("is not a template. A file keeps its name and its dated folders.", "move_to")
        return self


def _business_days(calendar: str) -> Callable[[date], bool]:
    import holidays

    if (name := calendar.upper()) in holidays.list_supported_financial():
        return holidays.financial_holidays(name).is_working_day
    country, _, region = name.partition("-")
    try:
        return holidays.country_holidays(country, subdiv=region or None).is_working_day
    except NotImplementedError:
        raise ValueError(
            f'"{calendar}" is not a calendar. Name a market, such as ECB, or a country, as DE or DE-BY.'
        ) from None


def _calendar(given: str) -> str:
    _business_days(given)
    return given


class Due(Settings):
    within: Duration = timedelta(hours=1)
    """How long after its scheduled time a file must have loaded."""
    calendar: Annotated[str, AfterValidator(_calendar)] | None = None
    """The calendar on whose weekends and holidays no file is expected. Name a market such as `ECB`, or a
    country such as `DE` or `GB-ENG`."""

    def is_business_day(self, day: date) -> bool:
        return not self.calendar or _business_days(self.calendar)(day)


class Webhook(Settings):
    secret: SecretStr
    """The key with which the sender signs its requests. Write `${NAME}` to read it from the environment."""
    rate_limit: Rate = "6/m"
    """The highest rate at which requests may start runs."""
