"""Where a run's pages are kept, and for how long."""

from __future__ import annotations

import re
import shutil
from pathlib import Path

from etl_pipeline import limits
from etl_pipeline.results import RunResult


def run_path(root: Path, run: RunResult, suffix: str = "") -> Path:
    """The place of a run's file or folder. The source's oldest runs are removed to make room for it."""
    folder = root / (re.sub(r"\W+", "-", run.pipeline).strip("-").lower() or "pipeline") / run.source
    path = folder / f"{run.started_at:%Y%m%dT%H%M%S.%f}-{run.run_id[:8]}{suffix}"
    others = sorted((other for other in folder.glob("[0-9]*") if other != path), reverse=True)
    for old in others[limits.KEPT_RUNS - 1 :]:
        shutil.rmtree(old, ignore_errors=True) if old.is_dir() else old.unlink(missing_ok=True)
    return path
