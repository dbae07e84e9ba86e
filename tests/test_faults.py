import pytest

from tests.faults import FAULTS, trial


@pytest.mark.parametrize("seed", [1, 5])
@pytest.mark.parametrize(("fault", "kind"), FAULTS)
def test_nothing_is_lost_doubled_or_left_running(new_project, postgres, fault, kind, seed):
    trial(new_project(kind), postgres, fault, seed)
