"""What a file takes from `ETL_PIPELINE_DEFAULTS`, and a source from the file's `defaults`."""

from __future__ import annotations

from typing import Any

from etl_pipeline.config.kinds import applies_to

#: These sections are merged key by key. Any other section decides what a table holds, so a file's own
#: replaces the deployment's whole.
_MERGED_SECTIONS = {"pipeline", "target", "storage", "retention", "quality", "metrics", "alerts", "defaults"}


def with_deployment_defaults(sections: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    merged = defaults | sections
    for name in _MERGED_SECTIONS.intersection(sections, defaults):
        # A schema or a login that is meant for one database must not be carried to another.
        own = sections[name] if isinstance(sections[name], dict) else {}
        is_elsewhere = name == "target" and (
            own.keys() & {"url", "conn_id", "path"} or own.get("type") == "sqlite"
        )
        merged[name] = sections[name] if is_elsewhere else merge(defaults[name], sections[name])
    return merged


def with_source_defaults(sections: dict[str, Any]) -> dict[str, Any]:
    """A source takes only the defaults that apply to its type."""
    defaults, sources = sections.get("defaults"), sections.get("sources")
    if not (isinstance(defaults, dict) and isinstance(sources, dict)):
        return sections

    def complete(own: Any) -> Any:
        kind = own.get("type", defaults.get("type")) if isinstance(own, dict) else None
        completed = merge({key: value for key, value in defaults.items() if applies_to(key, kind)}, own)
        if isinstance(own, dict) and "conn_id" not in own and _needs_no_connection(completed):
            completed.pop("conn_id", None)
        return completed

    # The DAGs that belong to no source need `airflow`.
    left = {key: value for key, value in defaults.items() if key == "airflow"}
    return sections | {"sources": {name: complete(own) for name, own in sources.items()}, "defaults": left}


def _needs_no_connection(source: dict[str, Any]) -> bool:
    return "://" not in str(source.get("path", "://")) or (
        source.get("type") in ("sql", "database", "surrealdb") and "url" in source
    )


def merge(default: Any, own: Any) -> Any:
    """`own` laid over `default`, key by key at every depth. An empty `{}` takes nothing from `default`."""
    if not (isinstance(default, dict) and isinstance(own, dict) and own):
        return own
    return default | {key: merge(default.get(key), value) for key, value in own.items()}
