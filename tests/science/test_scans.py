"""Views to steps, and the correction of a profile whose truth is known."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edged.science.absorption import shipped_absorption
from edged.science.atmosphere import HEIGHT_M, LEVELS, continued
from edged.science.estimation import Estimate
from edged.science.flags import Flag
from edged.science.radiance import brightness_k
from edged.science.scans.fit import fit
from edged.science.scans.linear_model import filter_widths_ghz
from edged.science.scans.views import WindowViews
from edged.science.screening.scans import scan_steps, scan_views
from edged.science.steps import SCAN_SLOTS
from edged_drivers.samples import Brightness, Scan

GHZ = 54.94, 56.66, 57.3, 58.0
STANDARD_K = 285 - 0.0065 * HEIGHT_M
NIGHT_K = STANDARD_K - 4 * np.exp(-HEIGHT_M / 120)
LOW = HEIGHT_M <= 600


def records(kind, time_s, elevation_deg, rain=False):
    degrees = np.array(elevation_deg, float)
    return kind(
        time_s=np.array(time_s, float),
        frequency_ghz=np.array(GHZ),
        tb_k=np.float32(np.tile(100 + degrees[:, None], len(GHZ))),
        elevation_deg=degrees,
        azimuth_deg=0 * degrees,
        rain=np.full(len(degrees), rain),
    )


def test_only_a_scan_keeps_its_zenith_and_no_view_of_the_ground_or_the_load_is_kept():
    views = range(6), [90.1, 30, 160.2, 0, -90, np.nan]
    assert scan_views(records(Scan, *views)).elevation_deg.tolist() == [90.1, 30, 160.2]
    assert scan_views(records(Brightness, *views)).elevation_deg.tolist() == [30, 160.2]
    assert scan_views(records(Brightness, [0], [89.9])) is None


def test_a_step_has_the_mean_at_each_elevation_and_says_that_it_rained():
    steps = scan_steps(records(Scan, [0, 1, 2, 3, 95], [90.2, 30.02, 5.4, 29.98, 30], rain=True))
    assert steps.time_s.tolist() == [90, 180]
    assert steps.scan_elevation_deg[0, :4] == pytest.approx([5.4, 30, 90, np.nan], nan_ok=True)
    assert steps.scan_tb_k[0, :3, 0] == pytest.approx([105.4, 130, 190.2])
    assert steps.flags.tolist() == [Flag.RAIN] * 2


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.sets(st.integers(3, 177), min_size=1, max_size=80))
def test_any_elevations_fill_the_slots_in_order_each_with_its_own_brightness(degrees):
    steps = scan_steps(records(Scan, range(len(degrees)), list(degrees)))
    count = min(len(degrees), SCAN_SLOTS)
    kept = steps.scan_elevation_deg[0, :count]
    assert set(kept) <= degrees and kept[0] == min(degrees) and (np.diff(kept) > 0).all()
    assert steps.scan_tb_k[0, :count, 0] == pytest.approx(100 + kept)


def fitted(elevation_deg, true_k=NIGHT_K, tilt_deg=0.0, error_k=0.0):
    """A prior that knows no inversion, after noiseless scans of the truth."""
    percent, hpa = np.full((1, LEVELS), 70.0), np.array([1000.0])
    air = continued(true_k[None], percent, hpa, 100)
    absorption = shipped_absorption(GHZ, filter_widths_ghz(GHZ))
    degrees = np.array([90, *elevation_deg]) + tilt_deg
    tb_k = brightness_k(air, absorption.gas_np_km(air), absorption.frequency_ghz, degrees)
    rise_k = (tb_k[1:] - tb_k[0] + np.reshape(error_k, (-1, 1)))[None]
    views = WindowViews(
        elevation_deg=np.array(elevation_deg),
        zenith_k=tb_k[:1],
        rise_k=rise_k,
        scans=np.full_like(rise_k, 5),
        blocked=np.zeros(rise_k.shape[:2], bool),
    )
    log_height = np.log(HEIGHT_M + 100)
    correlation = np.kron(np.eye(2), np.exp(-abs(log_height - log_height[:, None])))
    mean, sd = np.hstack([STANDARD_K[None], percent]), np.repeat([[1.5, 12]], LEVELS, axis=1)
    return fit(Estimate.prior(mean, sd, correlation), views, np.array(GHZ), hpa, 100)


def errors_k(found, true_k=NIGHT_K):
    return (found.estimate.mean[0, :LEVELS] - true_k)[LOW]


@pytest.mark.parametrize("strength_k", [0, 4, 15])
def test_scans_find_an_inversion_within_the_stated_deviation(strength_k):
    true_k = STANDARD_K - strength_k * np.exp(-HEIGHT_M / 120)
    found = fitted([5.4, 10.2, 19.2, 30, 42], true_k)
    sd_k = found.estimate.sd[0, :LEVELS][LOW]
    assert found.used.all() and not found.left_out.any()
    assert (abs(errors_k(found, true_k)) < 1.645 * sd_k).all()
    assert np.median(sd_k) < 0.9


def test_the_two_sides_of_a_tilted_instrument_cancel():
    level, tilted = (fitted([19.8, 160.2], tilt_deg=degrees) for degrees in (0, 1.5))
    assert not tilted.left_out.any()
    assert errors_k(tilted) == pytest.approx(errors_k(level), abs=0.05)


@pytest.mark.parametrize("wrong", range(5))
def test_an_elevation_that_no_profile_explains_is_left_out(wrong):
    is_wrong = np.arange(5) == wrong
    found = fitted([5.4, 10.2, 19.2, 30, 42], error_k=8 * is_wrong)
    assert found.left_out[0].tolist() == is_wrong.tolist()
    assert abs(errors_k(found)).max() < 0.6
