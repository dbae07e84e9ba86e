"""Describes a task's inputs and outputs to Airflow's OpenLineage provider, if that is enabled."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from etl_pipeline.config import Source
from etl_pipeline.config.lineage import inputs
from etl_pipeline.config.variables import expand
from etl_pipeline.model.results import BatchResult, RunResult
from etl_pipeline.steps.job import Environment

#: A dataset's namespace and name, by OpenLineage's naming conventions.
_DatasetName = tuple[str, str]


def describe_to_openlineage(task: Any, environment: Environment, result: RunResult) -> None:
    get_facets = partial(_lineage, environment, result)
    task.get_openlineage_facets_on_complete = task.get_openlineage_facets_on_failure = get_facets


def _lineage(environment: Environment, result: RunResult, _: object) -> Any:
    from airflow.providers.openlineage.extractors import OperatorLineage
    from openlineage.client.event_v2 import InputDataset, OutputDataset
    from openlineage.client.facet_v2 import output_statistics_output_dataset as statistics
    from openlineage.client.facet_v2 import schema_dataset as schema

    def output(name: _DatasetName, batches: list[BatchResult]) -> Any:
        types = {column: kind for batch in batches for column, kind in batch.findings.types.items()}
        fields = [schema.SchemaDatasetFacetFields(column, kind) for column, kind in types.items()]
        rows = sum(batch.counts.inserted + batch.counts.updated for batch in batches)
        shape = {"schema": schema.SchemaDatasetFacet(fields)} if fields else {}
        written = {"outputStatistics": statistics.OutputStatisticsOutputDatasetFacet(rowCount=rows)}
        return OutputDataset(*name, facets=shape, outputFacets=written)

    pipeline, loaded = (
        environment.pipeline,
        [batch for batch in result.batches if batch.status == "succeeded"],
    )
    with environment.connect() as database:
        namespace, prefix = database.address()
    if source := pipeline.sources.get(result.source):
        read = [InputDataset(*_origin(environment, source), inputFacets=_quality(result))]
        places = [] if source.is_lake_only else [(namespace, prefix + source.table)]
        places += (
            [_folder(environment, f"{expand(source.lake.path).rstrip('/')}/processed/{source.name}")]
            if source.lake
            else []
        )
        outputs = [output(name, loaded) for name in places if loaded]
        outputs += [output((namespace, prefix + each.table), each.batches) for each in result.children]
    else:
        tables = {each.table for found in inputs(pipeline).values() for each in found.sources}
        read = [InputDataset(namespace, prefix + table) for table in sorted(tables)]
        outputs = [output((namespace, prefix + batch.file), [batch]) for batch in loaded]
    return OperatorLineage(inputs=read, outputs=[] if result.dry_run else outputs)


def _quality(result: RunResult) -> dict[str, Any]:
    from openlineage.client.facet_v2 import data_quality_assertions_dataset as assertions
    from openlineage.client.facet_v2 import data_quality_metrics_input_dataset as metrics

    findings = [batch.findings for batch in result.batches]
    nulls = Counter[str]()
    for each in findings:
        nulls.update(each.nulls)
    columns = {name: metrics.ColumnMetrics(nullCount=count) for name, count in nulls.items()}
    rows = sum(each.read for each in findings)
    facets = {"dataQualityMetrics": metrics.DataQualityMetricsInputDatasetFacet(columns, rowCount=rows)}
    results = [
        assertions.Assertion(kind, is_met, column) for kind, is_met, column in _expectation_results(result)
    ]
    return facets | (
        {"dataQualityAssertions": assertions.DataQualityAssertionsDatasetFacet(results)} if results else {}
    )


def _expectation_results(result: RunResult) -> Iterator[tuple[str, bool, str | None]]:
    """An expectation is met if every batch meets it."""
    rules = [rule for batch in result.batches for rule in batch.findings.rules]
    for description, rule in {rule.description: rule for rule in rules}.items():
        is_met = all(each.success for each in rules if each.description == description)
        yield rule.expectation["type"], is_met, rule.expectation["kwargs"].get("column")


def _origin(environment: Environment, source: Source) -> _DatasetName:
    """Named from the source's settings, so that a feed is one dataset and not one for each file."""
    if source.reads_files:
        return _folder(environment, source.path)
    if source.call:
        return "python", source.call
    url = urlsplit(expand(source.url.get_secret_value()) if source.url else "")
    scheme, host, port, path = url.scheme, url.hostname, url.port, url.path
    if source.conn_id and not host:
        login = environment.connections.login(source.conn_id)
        scheme, host, port = login.kind, (login.host or "").rpartition("//")[2], login.port
        path = (login.database or "") if source.type == "sql" else path
    namespace = f"{scheme.replace('postgresql', 'postgres')}://{host or ''}{f':{port}' if port else ''}"
    if source.type == "api":  # Use the path with ${NAME} unexpanded, because the variable may hold a secret.
        return namespace, urlsplit(source.label).path or "/"
    return namespace, f"{path.lstrip('/')}.{source.source_table or source.name}"


def _folder(environment: Environment, path: str) -> _DatasetName:
    scheme, _, rest = path.partition("://")
    if not rest:
        return "file", str(environment.pipeline.root / path)
    host, _, name = rest.partition("/")
    return f"{scheme}://{host}", name
