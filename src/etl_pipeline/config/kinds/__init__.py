"""The settings that say where a source's rows come from, with one model for each kind of source.

A setting applies to the types whose model declares or inherits it. To add a kind, write its model, and name
it in `SourceKind.type`, in `KINDS` and among the bases of `AllKinds`.
"""

from __future__ import annotations

import re
from typing import Self

from pydantic import model_validator

from etl_pipeline.config.fields import SettingError, only_for_types
from etl_pipeline.config.kinds.api import ApiSettings
from etl_pipeline.config.kinds.base import SourceKind, WithChildren
from etl_pipeline.config.kinds.database import OF_ONE_TABLE, DatabaseSettings
from etl_pipeline.config.kinds.delimited import DelimitedSettings
from etl_pipeline.config.kinds.files import FileSettings
from etl_pipeline.config.kinds.fixed_width import FixedWidthSettings
from etl_pipeline.config.kinds.json import JsonSettings
from etl_pipeline.config.kinds.python import PythonSettings
from etl_pipeline.config.kinds.sql import SqlSettings
from etl_pipeline.config.kinds.surrealdb import SurrealDbSettings
from etl_pipeline.config.kinds.workbook import WorkbookSettings

KINDS: dict[str, type[SourceKind]] = {
    "csv": DelimitedSettings,
    "fixed_width": FixedWidthSettings,
    "json": JsonSettings,
    "excel": WorkbookSettings,
    "parquet": FileSettings,
    "sql": SqlSettings,
    "database": DatabaseSettings,
    "api": ApiSettings,
    "python": PythonSettings,
    "surrealdb": SurrealDbSettings,
}
#: For each setting that a kind declares, the types that have it.
_TYPES_WITH = {
    setting: [name for name, kind in KINDS.items() if setting in kind.model_fields]
    for setting in {setting for kind in KINDS.values() for setting in kind.model_fields} - {"type"}
}


def applies_to(setting: str, source_type: object) -> bool:
    """Whether a source of this type takes the setting. One that no kind declares applies to every type."""
    if source_type == "database" and setting in OF_ONE_TABLE:
        return False
    return setting not in _TYPES_WITH or source_type in _TYPES_WITH[setting]


# Pydantic lists the fields of the last base first, and the reference of settings follows that order.
class AllKinds(
    PythonSettings,
    SurrealDbSettings,
    ApiSettings,
    SqlSettings,
    DatabaseSettings,
    JsonSettings,
    WorkbookSettings,
    DelimitedSettings,
    FixedWidthSettings,
):
    """The settings of all kinds side by side, so that code can read `source.delimiter` whatever the type.

    A setting that does not apply to the source's type always has its default.
    """

    @property
    def reads_files(self) -> bool:
        """False for a database or an API, which is queried for its current rows."""
        return issubclass(KINDS[self.type], FileSettings)

    @property
    def is_json(self) -> bool:
        """Whether its records are JSON objects, in which a key that is left out means null."""
        return issubclass(KINDS[self.type], WithChildren)

    @property
    def label(self) -> str:
        """The path, table or URL without secrets. For a database or an API, this becomes `_source_file`."""
        if self.type in ("sql", "surrealdb", "python"):
            return self.source_table or self.call or "query"
        if self.type == "database":
            return f"the tables {', '.join(self.tables)}"
        url = self.url.get_secret_value() if self.url else ""
        return self.path or re.sub(r"(?<=://)[^/]*@|[?#].*", "", url) or str(self.conn_id)

    @model_validator(mode="after")
    def _settings_fit_the_type(self) -> Self:
        kind = KINDS[self.type]
        own = kind.model_fields
        for setting, field in AllKinds.model_fields.items():
            is_foreign = setting in self.model_fields_set and setting not in own
            if is_foreign and getattr(self, setting) != field.get_default(call_default_factory=True):
                raise SettingError(only_for_types(_TYPES_WITH[setting], self.type), setting)
        for model in reversed(kind.__mro__):
            if check := vars(model).get("_check"):
                check(self)
        return self
