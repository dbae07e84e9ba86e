import polars as pl

from etl_pipeline.quality.frequent import FrequentValues


def test_a_common_value_that_comes_late_is_found_among_very_many_others():
    values = FrequentValues()
    for chunk in range(10):
        rare = pl.int_range(chunk * 30_000, (chunk + 1) * 30_000, eager=True).cast(pl.String)
        values.add(rare.extend(pl.Series(["late"] * 100 * (chunk > 7), dtype=pl.String)))
    [(value, rows)] = values.commonest(1)
    assert (value, values.is_exact) == ("late", False)
    assert 200 - 30 <= rows <= 200
    assert len(values.commonest(10**6)) <= 10_000
