import pytest

from tests.faults import FAULTS, MODES, trial

CASES = [(*FAULTS[seed % len(FAULTS)], MODES[seed % len(MODES)], seed) for seed in range(len(FAULTS))]


@pytest.mark.parametrize(("fault", "kind", "mode", "seed"), CASES)
def test_nothing_is_lost_doubled_or_left_running(new_project, postgres, fault, kind, mode, seed):
    trial(new_project(kind), postgres, fault, mode, seed)
