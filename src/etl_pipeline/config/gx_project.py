"""Where a Great Expectations project keeps its suites, its plugins and its results."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import yaml

from etl_pipeline.model.errors import ConfigError

#: The first is also where a project that has no such folder gets one.
FOLDER_NAMES = ("great_expectations", "gx")


@dataclass(frozen=True)
class GxProject:
    suites: Path
    plugins: Path
    #: None unless its great_expectations.yml has a validation results store on disk.
    results: Path | None = None

    @classmethod
    def at(cls, folder: Path) -> GxProject:
        if (file := folder / "great_expectations.yml").is_file():
            return _read(file, file.stat().st_mtime_ns)
        return cls(folder / "expectations", folder / "plugins")

    def suite_file(self, suite: str) -> Path:
        """Great Expectations saves the suite `orders.daily` as orders/daily.json."""
        name = suite.removesuffix(".json")
        plain, nested = (self.suites / f"{each}.json" for each in (name, name.replace(".", "/").lstrip("/")))
        return nested if nested.is_file() and not plain.is_file() else plain

    def plugin_modules(self) -> list[str]:
        """The modules in its plugins folder, apart from tests and hidden files."""
        found = (file.relative_to(self.plugins).with_suffix("").parts for file in self.plugins.rglob("*.py"))
        return sorted(
            ".".join(parts).removesuffix(".__init__")
            for parts in found
            if parts != ("__init__",) and not any(map(_is_passed_over, parts))
        )


def _is_passed_over(name: str) -> bool:
    return "." in name or name.startswith("test_") or name in ("tests", "conftest")


@lru_cache
def _read(file: Path, _modified: int) -> GxProject:
    try:
        settings = yaml.safe_load(file.read_bytes()) or {}

        def folder_of(store: str) -> Path | None:
            backend = settings.get("stores", {}).get(settings.get(store), {}).get("store_backend", {})
            return file.parent / backend["base_directory"] if "base_directory" in backend else None

        return GxProject(
            folder_of("expectations_store_name") or file.parent / "expectations",
            file.parent / (settings.get("plugins_directory") or "plugins"),
            folder_of("validation_results_store_name"),
        )
    except (OSError, yaml.YAMLError, AttributeError, TypeError) as error:
        raise ConfigError(f"Cannot read {file}: {' '.join(str(error).split())}") from None
