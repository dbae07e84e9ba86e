"""The e-commerce configuration and jaffle-shop, from sources to a warehouse."""

import csv
import json
import shutil
import subprocess
import sys
from collections import Counter
from decimal import Decimal

import pytest
import yaml

from tests.project import ROOT, counts

SAMPLES = ROOT / "include" / "sample_data"
TABLES = {"order_details": 100, "revenue_by_region": 4, "customer_summary": 30, "category_performance": 4}


@pytest.fixture
def shop(project, public_data, tmp_path):
    folder = tmp_path / "shop"
    shutil.copytree(SAMPLES, folder / "sample_data")
    config = (public_data / "ecommerce-config.yaml").read_text()
    (folder / "config.yaml").write_text(config + f"\ntarget: {{url: '{project.url}'}}\n" * bool(project.url))
    (project.root / "var").mkdir()
    target = (
        ["--target", "postgresql"] if project.url else ["--output", project.root / "var" / "warehouse.db"]
    )

    def run(*flags):
        command = [sys.executable, "-m", "etl_pipeline", "--config", "config.yaml", *target, *flags]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done

    run.folder = folder
    return run


def revenue_by_region():
    regions = {each["id"]: each["region"] for each in json.loads((SAMPLES / "customers.json").read_text())}
    totals = Counter()
    for order in {
        row["order_id"]: row for row in csv.DictReader((SAMPLES / "orders.csv").read_text().splitlines())
    }.values():
        amount = (
            int(order["quantity"]) * Decimal(order["unit_price"]) * (1 - Decimal(order["discount_pct"]) / 100)
        )
        totals[regions[int(order["customer_id"])].strip().title()] += amount
    return totals


def test_the_ecommerce_configuration_runs_unchanged(project, shop):
    dry = json.loads(shop("--dry-run", "--json").stdout)
    assert not list((project.root / "var").iterdir())
    assert not project.url or not project.sql("select 1 from pg_tables where schemaname = 'public'")
    orders = dry["sources"]["orders"]
    assert (orders["read"], orders["inserted"], orders["superseded"]) == (105, 100, 5)
    assert dry["transforms"]["tables"] == TABLES

    log = shop("--verbose").stderr
    for words in [
        "[EXTRACT] sample_data/orders.csv: 105 rows, 8 columns",
        "region put in title case: 4 values",
        "[DEDUP] stg_orders: 5 rows removed",
        "[TRANSFORM] order_details: 100 rows",
        "LEFT JOIN stg_customers",
    ]:
        assert words in log
    assert "4 tables built, with 138 rows" in shop().stdout
    shop("--report", "quality_report.html")
    assert "category_performance" in (shop.folder / "quality_report.html").read_text()

    assert {table: project.sql(f"select count(*) from {table}")[0][0] for table in TABLES} == TABLES
    built = project.sql("select region, total_revenue from revenue_by_region")
    assert {region: round(total, 6) for region, total in built} == revenue_by_region()
    assert project.sql("select count(*) from stg_customers where email is null") == [(4,)]
    assert project.sql("select distinct _source_file, _transform_steps from revenue_by_region") == [
        (
            "sample_data/orders.csv,sample_data/customers.json,sample_data/products.csv",
            "order_details,revenue_by_region",
        )
    ]
    assert project.sql("select distinct _transform_steps from stg_orders") == [("clean,type,deduplicate",)]


def test_the_shop_example_builds(project):
    shutil.copytree(ROOT / "include", project.root / "include")
    example = yaml.safe_load((ROOT / "dags" / "pipelines" / "shop.yaml").read_text())
    project.file.write_text(yaml.safe_dump(example | {"target": project.target}))
    result = project.run_all()
    assert [(run.status, run.all_warnings) for run in result.runs] == [("succeeded", [])] * 4
    assert project.sql("select count(*) from sales_by_region") == [(4,)]


def test_jaffle_shop_loads_parents_first_and_a_removed_customers_orders_are_orphans(project, public_data):
    for name in ("customers", "orders", "payments"):
        project.put(f"{name}.csv", (public_data / "jaffle-shop" / f"raw_{name}.csv").read_bytes())
    project.configure(path="in/payments.csv", key="id", columns={"order_id": {"references": "orders.id"}})
    project.with_sections(
        {
            "orders": {
                "type": "csv",
                "path": "in/orders.csv",
                "key": "id",
                "columns": {"user_id": {"references": "customers.id"}},
            },
            "customers": {"type": "csv", "path": "in/customers.csv"},
        }
    )
    for dry_run in (True, False):
        runs = project.run_all(dry_run=dry_run).sources
        assert [(name, run.counts.inserted) for name, run in runs.items()] == [
            ("customers", 100),
            ("orders", 99),
            ("feed", 113),
        ]

    header, _, *others = (project.root / "in" / "customers.csv").read_text().splitlines(True)
    project.put("customers.csv", "".join([header, *others]))
    assert (
        "2 loaded rows of stg_orders now have no parent"
        in project.run_all().sources["customers"].all_warnings[0]
    )
    runs = project.run_all(full_refresh=True).sources
    assert counts(runs["orders"]) == {"read": 99, "inserted": 97, "quarantined": 2}
    orphans = [each for each in project.rejects() if each["source"] == "orders"]
    assert [each["raw"].split(",")[1] for each in orphans] == ["1", "1"]
    assert {reason["code"] for each in project.rejects() for reason in each["reasons"]} == {"ORPHAN"}
