"""The text from which `Pipeline.config_hash` is computed.

Ledgers store that hash, and a run that finds another takes the settings to have changed. So the text for a
given pipeline file must stay the same from release to release, byte for byte.
"""

from __future__ import annotations

from etl_pipeline.config.fields import Settings
from etl_pipeline.config.source import Source

#: These do not change what a table holds.
_NOT_HASHED = {"airflow", "verify", "destinations"}
#: A source's text starts with these, in this order, whichever models declare them. The other settings follow
#: in the order of `Source`'s fields. Never change this list: a new setting needs no entry.
_FIRST = (
    "tables", "exclude", "table_prefix", "changes", "slot", "max_log_size", "overrides", "type", "conn_id",
    "path", "settle", "marker", "wait_for", "due", "decrypt", "members", "prepare", "after_load", "encoding",
    "delimiter", "quote", "header", "header_row", "totals", "records", "trailer", "sheet", "root_key",
    "envelope", "children", "format", "decimal_mark", "truncate_times", "url", "query", "source_table",
    "namespace", "database", "call", "method", "body", "auth", "headers", "params", "paging", "timeout",
    "rate_limit", "concurrency", "circuit_breaker",
)  # fmt: skip


def hashed_text(settings: Settings) -> str:
    """A JSON object of the settings that differ from their defaults."""
    first = _FIRST if isinstance(settings, Source) else ()
    objects = [settings.model_dump_json(exclude_defaults=True, include={name}) for name in first]
    objects.append(settings.model_dump_json(exclude_defaults=True, exclude={*first, *_NOT_HASHED}))
    return "{" + ",".join(each[1:-1] for each in objects if each != "{}") + "}"
