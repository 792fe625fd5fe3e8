import numpy as np
import pytest

from edged.science.series import trusted
from edged.science.stuck_sensors import follow
from edged_drivers.samples import Surface


@pytest.mark.parametrize(
    ("name", "value", "kept"),
    [
        ("temperature_k", 290, 18),
        ("temperature_k", 233.15, 1),
        ("pressure_hpa", 990, 24),
        ("relative_humidity_percent", 60, 18),
        ("relative_humidity_percent", 100, 40),
        ("relative_humidity_percent", 0, 0),
    ],
)
def test_a_dead_or_stuck_sensor_is_left_out_until_it_moves(name, value, kept):
    readings = np.full(82, np.nan)
    readings[:80:2], readings[81] = value, value + 2
    found = getattr(trusted(Surface.of(300 * np.arange(82), **{name: readings})), name)
    assert np.flatnonzero(np.isfinite(found)).tolist() == [*range(0, 2 * kept, 2), 81]


def test_an_hourly_record_may_rest_for_half_a_day():
    hours = Surface.of(3600 * np.arange(20), temperature_k=np.full(20, 290))
    assert np.isfinite(trusted(hours).temperature_k).sum() == 18


def test_the_rule_goes_on_from_its_last_row():
    inputs = np.random.default_rng(1).choice([1, 1, 1, 1, 2, np.nan], (60, 3))
    time_s = 90.0 * np.arange(60)
    whole = follow(None, time_s, inputs)
    for cut in range(1, 60):
        rest = follow(follow(None, time_s[:cut], inputs[:cut]), time_s[cut:], inputs[cut:])
        for name, values in vars(rest).items():
            np.testing.assert_equal(values, getattr(whole, name)[cut:])
