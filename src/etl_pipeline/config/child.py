"""One entry under a source's `children`."""

from __future__ import annotations

import re
from typing import Literal, Self

from pydantic import Field, model_validator

from etl_pipeline.config.api import Paging, Params
from etl_pipeline.config.code import CodeName
from etl_pipeline.config.column import Declaration
from etl_pipeline.config.fields import Names, SettingError, TableName
from etl_pipeline.config.gates import Gates
from etl_pipeline.config.validated import Validated

#: In a child's url, `{id}` stands for that key of the parent's record. `${NAME}` is a variable.
PLACEHOLDER = r"(?<!\$)\{([^{}]+)\}"
#: The keys that are added to a child's record: a prefix for its parent's key, and its place in the array.
PARENT_KEY, POSITION = "_parent_key_", "_list_position"
#: The settings that say where a child's records come from. The others are those of any source.
OF_ORIGIN = {"member", "url", "root_key", "params", "paging", "not_found"}


class Child(Validated):
    member: str | None = Field(None, alias="from")
    """The key of the parent's record that holds the array, such as `lines` or `details.lines`. A child needs
    either `from` or `url`."""
    url: str | None = None
    """The endpoint to `GET` for each parent, such as `/orders/{id}/refunds`, where `{id}` stands for that key
    of the parent's record."""
    root_key: str | None = None
    """The key that holds the records in the answer from `url`."""
    params: Params = Field(default_factory=dict, repr=False)
    """Query parameters to send to `url`."""
    paging: Paging | None = None
    """How to ask `url` for further pages. Without it, there is one request for each parent."""
    not_found: Literal["fail", "empty"] = "fail"
    """What a 404 from `url` means. `fail` fails the batch, and `empty` means that the parent has no
    children."""

    table: TableName | None = None
    """The table to load into. By default it is `<the parent's table>_<child>`."""
    key: Names = ()
    """The columns that tell one parent's children apart, so they need be unique only within that parent. By
    default a child is known by its position in the array."""
    columns: dict[str, Declaration] = Field(default_factory=dict)
    """Each column's type or settings, as for a source."""
    new_columns: Literal["add", "ignore", "fail"] = "add"
    """What to do with a column that first appears later: `add` it, `ignore` it, or `fail` the batch."""
    clean: CodeName | None = None
    """A function of yours that corrects a Polars frame of text before it is converted to types."""
    gates: Gates = Gates()
    """Limits on the child's rows, past which the parent's batch is halted."""

    def held_in(self, name: str) -> str:
        """The key of the parent's record that has the children. An endpoint's answer is put there."""
        return self.member or f"_children_{name}"

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if bool(self.member) == bool(self.url):
            raise ValueError("needs either from, the key of an array, or url.")
        if self.member and (unused := sorted(self.model_fields_set & OF_ORIGIN - {"member", "url"})):
            raise SettingError("needs url.", unused[0])
        if self.url and not re.search(PLACEHOLDER, self.url):
            raise SettingError("needs a key of the parent, as in /orders/{id}/refunds.", "url")
        if self.paging and self.paging.sent_in == "body":
            raise SettingError("a child's endpoint is asked with GET, which has no body.", "paging", "in")
        return self
