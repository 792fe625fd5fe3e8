import numpy as np
import pytest

from edged.science.series import trusted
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
    found = getattr(trusted(Surface.of(600 * np.arange(82), **{name: readings})), name)
    assert np.flatnonzero(np.isfinite(found)).tolist() == [*range(0, 2 * kept, 2), 81]
