import pytest

from tests.faults import FAULTS, FEEDS, MODES, kill, trial

CASES = [(*FAULTS[seed % len(FAULTS)], MODES[seed % len(MODES)], seed) for seed in range(len(FAULTS))]
CASES += [(kill, "postgresql", feed, seed) for seed, feed in enumerate(FEEDS)]


@pytest.mark.parametrize(("fault", "kind", "mode", "seed"), CASES)
def test_nothing_is_lost_doubled_or_left_running(new_project, postgres, fault, kind, mode, seed):
    trial(new_project(kind), postgres, fault, mode, seed)
