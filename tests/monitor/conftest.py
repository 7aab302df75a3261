import pytest

from lingdrift.monitor.monitor import Monitor
from lingdrift.monitor.policy import Policy


class Clock:
    now = 1_800_000_000.0

    def __call__(self):
        return self.now


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def monitor_with(scorer, store, clock):
    return lambda **policy: Monitor(scorer.profile, store, Policy(**policy), clock)


@pytest.fixture
def monitor(monitor_with):
    return monitor_with()
