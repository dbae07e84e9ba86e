"""Sends metrics and alerts, after a run and from the watch DAG. A failure to send never fails a load."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

from etl_pipeline.config import Pipeline, Source
from etl_pipeline.config.fields import spell_duration
from etl_pipeline.config.transforms import TRANSFORMS
from etl_pipeline.model.errors import PipelineError
from etl_pipeline.model.health import SourceStatus
from etl_pipeline.model.metrics import Metric, run_metrics
from etl_pipeline.model.results import RunResult
from etl_pipeline.monitor import cloudwatch, conditions, otlp
from etl_pipeline.monitor.conditions import Condition
from etl_pipeline.monitor.notifier import Notifier
from etl_pipeline.steps.health import every_name, registry
from etl_pipeline.steps.health.problems import is_late
from etl_pipeline.steps.job import Environment

_TIME_TO_BUILD = timedelta(hours=1)


def monitor(environment: Environment, result: RunResult) -> RunResult:
    """The result, with a warning for whatever could not be sent."""
    pipeline, warnings = environment.pipeline, list[str]()
    settings, source = pipeline.metrics, pipeline.find(result.source)
    if result.dry_run or not (pipeline.alerts or settings.cloudwatch or settings.opentelemetry):
        return result
    adoptions = [monitor(environment, each) for each in result.adoptions]
    children = [monitor(environment, each) for each in result.children]
    found = [] if result.is_replay else list(conditions.run_conditions(result))
    if source:
        status, *_ = registry(environment, [source.name])
        attempts = sum(batch.attempts for batch in result.batches)
        metrics = run_metrics(result.counts, attempts, result.seconds) if result.status != "skipped" else []
        if (tally := result.tally).failed_read:
            metrics += [
                Metric("unloaded_rows", tally.failed_read),
                Metric("unloaded_bad_rows", tally.failed_bad),
            ]
        with _as_warning("CloudWatch", warnings):
            if settings.cloudwatch and metrics:
                cloudwatch.send(settings.cloudwatch, environment.connections, _labels(status), metrics)
        _send_gauges(pipeline, [status], warnings, metrics)
        if pipeline.alerts and not result.is_replay:
            found += conditions.load_conditions(result, pipeline.alerts)
            # A failed run has its own alert, so it may clear those about health but does not raise them.
            health = _health_conditions(pipeline, source, status)
            found += [
                each
                for each in health
                if not (result.error and each.problem and each.name != "daily_rejects")
            ]
    alert(environment, result.source, found, warnings, result)
    return result.model_copy(
        update={"warnings": [*result.warnings, *warnings], "adoptions": adoptions, "children": children}
    )


def watch(environment: Environment) -> list[str]:
    """Check every source, since one that has stalled cannot report itself. Returns the send errors."""
    with suppress(PipelineError):
        environment = environment.with_known_tables()
    pipeline, warnings = environment.pipeline, list[str]()
    statuses = registry(environment, [*every_name(pipeline), *[TRANSFORMS] * bool(pipeline.transforms)])
    _send_gauges(pipeline, statuses, warnings)
    outage = next((status.problem for status in statuses if status.health == "unknown"), None)
    alert(environment, "", [Condition("unreachable", outage)], warnings)
    for status in statuses:
        source = pipeline.find(status.source)
        found = _health_conditions(pipeline, source, status) if source else _build_conditions(status)
        alert(environment, status.source, found, warnings)
    return warnings


def alert(
    environment: Environment,
    name: str,
    found: Iterable[Condition],
    warnings: list[str],
    run: RunResult | None = None,
) -> None:
    """Send these conditions, and retry earlier ones that failed to send.

    `name` is a source's name, or empty for an alert about the whole pipeline.
    """
    pipeline = environment.pipeline
    if not pipeline.alerts:
        return
    with _as_warning("alerts", warnings):
        archive = environment.archive(name or "-")
        store = archive.store
        page = run and run.report
        with suppress(PipelineError):
            page = page or next(map(store.locate, archive.by_run("reports").values()), None)
        link = str(page) if page else None
        loader, _, part = name.partition(".")
        if environment.console and (
            dag_id := next((key for key, own in pipeline.dag_ids.items() if own == loader), None)
        ):
            pages = environment.group_pages or f"/dags/{dag_id}"
            pages += (("." if environment.group_pages else "/groups/") + quote(part)) * bool(part)
            link = environment.console + (pages if name else "/")
            link += f"/runs/{run.run_id}/report" if run and run.report else ""
        subject = f"{pipeline.name} / {name}" if name else pipeline.name
        notifier = Notifier(pipeline.alerts, store, archive.folder("alerts"), subject, link)
        warnings += notifier.notify({each.name: each for each in [*notifier.unsent(), *found]}.values())


def _health_conditions(pipeline: Pipeline, source: Source, status: SourceStatus) -> Iterator[Condition]:
    if not pipeline.alerts or status.lag_seconds is None:
        return
    if source.changes == "log":
        held = status.find("log_held")
        yield Condition("log_held", held.message if held else None)
    if source.due:
        overdue = status.find("overdue")
        yield Condition("overdue", overdue.message if overdue else None, overdue.message if overdue else "")
    # With `due`, a file that is not there yet is no cause for alarm until its time is up.
    incomplete = status.find("held") if source.due else status.find("held", "empty", "missing")
    yield Condition("incomplete", incomplete.message if incomplete else None)
    lag = timedelta(seconds=status.lag_seconds)
    # A database's own alert speaks for all of its tables.
    is_behind = not source.member and is_late(source, datetime.now(UTC) - lag, pipeline.alerts.max_lag)
    yield Condition("lag", f"No run has succeeded for {spell_duration(lag)}." if is_behind else None)
    stale = status.find("stale") if status.newest_data else None
    yield Condition("stale", f"The source is stale. {stale.message}" if stale else None)
    is_over = status.daily_rejects > pipeline.alerts.max_daily_rejects
    yield Condition(
        "daily_rejects", f"{status.daily_rejects:,} rows were rejected in 24 hours." if is_over else None
    )


def _build_conditions(status: SourceStatus) -> Iterator[Condition]:
    if status.health != "unknown":
        behind = status.find("behind")
        is_overdue = behind and behind.since and datetime.now(UTC) - behind.since > _TIME_TO_BUILD
        yield Condition("behind", behind.message if behind and is_overdue else None)


def _send_gauges(
    pipeline: Pipeline, statuses: Sequence[SourceStatus], warnings: list[str], also: Sequence[Metric] = ()
) -> None:
    def gauges(status: SourceStatus) -> Iterator[Metric]:
        yield Metric("healthy", int(status.is_healthy))
        if status.health != "unknown" and status.source != TRANSFORMS:
            yield Metric("open_rejects", status.open_rejects)
            yield Metric("missing_dates", len(status.missing_dates))
        if status.log_bytes is not None:
            yield Metric("log_bytes", status.log_bytes, "Bytes")
        if status.lag_seconds is not None:
            yield Metric("lag_seconds", status.lag_seconds, "Seconds")

    if pipeline.metrics.opentelemetry:
        with _as_warning("OpenTelemetry", warnings):
            otlp.send(
                pipeline.metrics.opentelemetry, [(_labels(each), [*also, *gauges(each)]) for each in statuses]
            )


def _labels(status: SourceStatus) -> dict[str, str]:
    return {"pipeline": status.pipeline, "source": status.source}


@contextmanager
def _as_warning(what: str, warnings: list[str]) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Only our own messages are known to hold no secret.
        cause = error if isinstance(error, PipelineError) else f"{type(error).__name__}."
        warnings.append(f"Nothing was sent to {what}: {cause}")
