import numpy as np
import orjson
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edged.messages.encoding import messages
from edged.products.cloud_layers import PRODUCT, compute
from edged.products.product import as_published
from edged.science.flags import Flag
from edged.science.steps import GATE_HEIGHT_M, RadarSteps


def radar(*profiles, flags=0):
    """Each profile is a list of echoes: (base in m, top in m, dBZ)."""
    dbz = np.full((len(profiles), len(GATE_HEIGHT_M)), -np.inf, np.float32)
    for row, echoes in zip(dbz, profiles, strict=True):
        for base_m, top_m, strength in echoes:
            row[base_m // 30 : top_m // 30] = strength
    times_s = 90.0 * np.arange(1, len(dbz) + 1)
    return RadarSteps(time_s=times_s, reflectivity_dbz=dbz, flags=np.full(len(dbz), flags))


def published(steps):
    found = messages("x", PRODUCT, as_published(PRODUCT, compute(steps)))
    return [orjson.loads(message.payload) for message in found]


def test_layers_join_across_small_gaps_and_leave_out_specks():
    (found,) = published(
        radar([(600, 900, -30), (960, 1200, -25), (4500, 4530, 0), (6000, 9000, -5)])
    )
    assert (found["base_m"], found["top_m"]) == ([600, 6000], [1200, 9000])
    assert found["class"] == ["thin_cloud", "thick_cloud"]
    assert found["peak_dbz"] == [-25, -5]


@pytest.mark.parametrize(
    ("dbz", "name"),
    [
        (-21, "thin_cloud"),
        (10, "cloud_with_drops"),
        (20, "light_precipitation"),
        (26, "marked_precipitation"),
    ],
)
def test_classes(dbz, name):
    assert published(radar([(900, 1500, dbz)]))[0]["class"] == [name]


def test_a_faint_fringe_widens_its_edge():
    (found,) = published(radar([(6000, 8000, -10), (7980, 8280, -30)]))
    assert (found["base_sd_m"], found["top_sd_m"]) == ([15], [300])


def test_no_echo_is_a_clear_sky_and_no_measurement_is_not():
    clear, blind = published(radar([], [(0, 18_000, np.nan)]))
    assert (clear["base_m"], clear["quality"]["usable"]) == ([], True)
    assert (blind["base_m"], blind["quality"]["usable"]) == (None, False)
    assert published(radar([]))[0]["class"] == []


def test_insects_are_no_cloud_but_what_is_above_them_is():
    swarm = [(150, 750, -28), (900, 960, -20), (1260, 1350, -30), (1290, 1320, -22)]
    (found,) = published(radar([*swarm, (5010, 8010, -15)]))
    assert found["base_m"] == [5010]
    assert found["quality"] == {"usable": True, "flags": ["insects"]}


def test_fog_and_rain_are_layers():
    assert published(radar([(150, 450, -35)]))[0]["top_m"] == [450]
    (found,) = published(radar([(150, 3000, 20)], flags=Flag.RADAR_PRECIPITATION))
    assert found["quality"] == {"usable": True, "flags": ["rain", "radar_precipitation"]}


ECHO = st.tuples(st.integers(0, 18_000), st.integers(0, 1500), st.integers(-50, 30))


@given(st.lists(st.lists(ECHO, max_size=25), min_size=1, max_size=5))
def test_a_step_does_not_depend_on_its_neighbours(profiles):
    steps = radar(*[[(base, base + depth, dbz) for base, depth, dbz in p] for p in profiles])
    together = published(steps)
    assert together == [published(steps[row : row + 1])[0] for row in range(len(steps))]
    for found in together:
        edges_m = np.column_stack([found["base_m"], found["top_m"]]).ravel()
        assert (np.diff(edges_m) > 0).all()
