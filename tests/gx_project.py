"""A team's Great Expectations project, made with its own API, and what it says of a delivery."""

import importlib
import sys
from contextlib import closing

import great_expectations as gx
import great_expectations.expectations as gxe
import pandas as pd
import sqlalchemy

IN_PLUGINS_FOLDER = """
from great_expectations.execution_engine import PandasExecutionEngine
from great_expectations.expectations import ExpectColumnValuesToBeBetween, UnexpectedRowsExpectation
from great_expectations.expectations.expectation import ColumnMapExpectation
from great_expectations.expectations.metrics import ColumnMapMetricProvider, column_condition_partial


class ColumnValuesNearMedian(ColumnMapMetricProvider):
    condition_metric_name = "column_values.near_median"
    condition_value_keys = ("within",)

    @column_condition_partial(engine=PandasExecutionEngine)
    def _pandas(cls, column, within, **kwargs):
        return (column - column.median()).abs() <= within


class ExpectColumnValuesToBeNearMedian(ColumnMapExpectation):
    within: int
    map_metric = "column_values.near_median"
    success_keys = ("mostly", "within")


class ExpectAmountToBePositive(ExpectColumnValuesToBeBetween):
    column: str = "amount"
    min_value: float = 0.01


class ExpectKnownCustomer(UnexpectedRowsExpectation):
    description: str = "the customer is known"
    unexpected_rows_query: str = (
        "select b.id from {batch} b left join customers c on c.id = b.customer where c.id is null"
    )
"""
IN_A_MODULE = """
from great_expectations.expectations import ExpectColumnValuesToMatchRegex


class ExpectColumnValuesToBeLowerCase(ExpectColumnValuesToMatchRegex):
    regex: str = "^[a-z]*$"
"""
ORDERS = pd.DataFrame(
    {
        "id": n,
        "customer": n % 97,
        "amount": 0 if n % 89 == 0 else 0.01 * n,
        "quantity": n % 50,
        "sku": None if n % 83 == 0 else f"B-{n}" if n % 79 == 0 else f"A-{n}",
        "note": "Rush" if n % 73 == 0 else "refund" if n > 750 else "ok",
    }
    for n in range(1, 1001)
)
MOST = 47


def make_project(project):
    """Sets the source up to use the suite `shop.orders`. Gives, for each rule, the ids that GX finds failing."""
    context = gx.get_context(mode="file", project_root_dir=project.root)
    plugins = project.root / "gx" / "plugins"
    for folder, name, code in [
        (plugins, "shop_checks/rows", IN_PLUGINS_FOLDER),
        (project.root, "shop/text", IN_A_MODULE),
    ]:
        (folder / name).parent.mkdir()
        (folder / f"{name}.py").write_text(code)
        sys.path.append(str(folder))
    own, text = importlib.import_module("shop_checks.rows"), importlib.import_module("shop.text")
    on_pandas = [
        gxe.ExpectColumnValuesToBeBetween(column="quantity", max_value={"$PARAMETER": "most + 1"}),
        gxe.ExpectColumnValuesToBeBetween(column="id", min_value={"$PARAMETER": "first"}),
        own.ExpectColumnValuesToBeNearMedian(column="id", within=495),
        own.ExpectAmountToBePositive(),
        text.ExpectColumnValuesToBeLowerCase(column="note"),
    ]
    on_sql = [
        gxe.ExpectColumnValuesToMatchLikePattern(column="sku", like_pattern="A-%"),
        gxe.ExpectColumnValuesToNotMatchLikePatternList(column="sku", like_pattern_list=["%-11_", "%77"]),
        own.ExpectKnownCustomer(),
        gxe.UnexpectedRowsExpectation(unexpected_rows_query="SELECT * FROM {batch} WHERE note = 'refund';"),
    ]
    context.suites.add(
        gx.ExpectationSuite("shop.orders", expectations=on_pandas + on_sql, suite_parameters={"first": 3})
    )
    project.with_sections(plugins=["shop.text"]).configure(suite="shop.orders", key="id")
    project.put("1.csv", ORDERS.to_csv(index=False, float_format="%.2f"))

    (project.root / "var").mkdir(exist_ok=True)
    url = (
        project.url.replace(":", "+psycopg:", 1)
        if project.url
        else f"sqlite:///{project.root}/var/warehouse.db"
    )
    engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
    pd.DataFrame({"id": range(95)}).to_sql("customers", engine, if_exists="replace", index=False)
    ORDERS.to_sql("theirs", engine, index=False)

    frames = context.data_sources.add_pandas("frames").add_dataframe_asset("orders")
    frame = frames.add_batch_definition_whole_dataframe("all").get_batch({"dataframe": ORDERS})
    source = context.data_sources.add_sql("warehouse", connection_string=url)
    table = (
        source.add_table_asset("theirs", table_name="theirs")
        .add_batch_definition_whole_table("all")
        .get_batch()
    )
    failing = []
    complete = {"result_format": "COMPLETE", "unexpected_index_column_names": ["id"]}
    with closing(source.get_execution_engine()), engine.connect() as connection:
        for batch, rule in [*((frame, each) for each in on_pandas), *((table, each) for each in on_sql)]:
            found = batch.validate(
                rule, result_format=complete, expectation_parameters={"most": MOST, "first": 3}
            ).result
            if "observed_value" in found:  # It lists only 200 of the rows, and counts all.
                rows = connection.execute(sqlalchemy.text(rule.unexpected_rows_query.format(batch="theirs")))
                failing.append(ids := {row.id for row in rows})
                assert len(ids) == found["observed_value"]
                assert ids >= {row["id"] for row in found["details"]["unexpected_rows"]}
            else:
                failing.append({row["id"] for row in found["unexpected_index_list"]})
    source.get_engine().dispose()
    assert all(failing)
    return failing


def assert_same_failing_rows(project, theirs):
    ours = {}
    for reject in project.rejects():
        for reason in reject["reasons"]:
            ours.setdefault(reason["message"].partition(" fails ")[2], set()).add(reject["line"] - 1)
    assert sorted(map(sorted, ours.values())) == sorted(map(sorted, theirs))
    assert set(project.values("id")) == set(ORDERS["id"]).difference(*theirs)
