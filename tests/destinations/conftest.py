import pytest


@pytest.fixture(autouse=True)
def _secret(monkeypatch):
    monkeypatch.setenv("ETL_PIPELINE_SECRET", "a secret that is long enough to be one")
