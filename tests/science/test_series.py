import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edged.science.series import daily, hourly, lookup
from edged_drivers.samples import Surface


def reports(minutes, **measured):
    time_s = 60.0 * np.asarray(minutes)
    return Surface.of(time_s, **{name: np.resize(v, len(time_s)) for name, v in measured.items()})


@pytest.mark.parametrize(
    ("minutes", "last_hour_mm"),
    [
        (range(0, 181, 10), 6),
        (range(0, 181, 60), 1),
        (range(30, 181, 60), 1),
        ([hour + minute for hour in (0, 60, 120) for minute in (20, 30, 50, 60)], 4),
        ([*range(0, 121, 10), 180], np.nan),  # a ten-minute logger that lost five reports
        (range(0, 151, 10), np.nan),  # or stopped
        ([0, 60, 180], np.nan),  # it may be two hours' rain
        ([180], np.nan),
    ],
)
def test_an_hours_rain_counts_only_if_its_reports_are_complete(minutes, last_hour_mm):
    hours = hourly(reports(minutes, rain_mm=1))
    np.testing.assert_equal(hours.rain_mm[-1], last_hour_mm)


def test_no_gauge_is_not_no_rain():
    assert np.isnan(hourly(reports(range(0, 181, 10), temperature_k=280)).rain_mm).all()


def test_a_reading_is_the_latest_of_the_last_half_hour():
    hours = hourly(reports([30, 40, 60, 80], temperature_k=[280, 281, np.nan, 283]))
    np.testing.assert_equal(hours.temperature_k, [281, np.nan])


def test_days_end_when_the_observer_says_and_need_most_of_their_hours():
    time_s = 3600.0 * np.r_[13:37, 37:58, 61:70]
    hours = Surface.of(time_s, temperature_k=time_s / 3600, rain_mm=np.ones(len(time_s)))
    days = daily(hours, day_ends_s=12 * 3600)
    assert (days.index / 3600).tolist() == [36, 60, 84]
    np.testing.assert_equal(days.to_numpy(), [[24.5, 24], [47, np.nan], [np.nan, np.nan]])


def test_lookup_finds_exact_times_only():
    found = lookup(np.array([1.0, 3.0]), np.array([10.0, 30.0]), np.array([[0, 1], [2, 3], [4, 1]]))
    np.testing.assert_equal(found, [[np.nan, 10], [np.nan, 30], [np.nan, 10]])


@given(st.sets(st.integers(0, 59), max_size=45))
def test_an_hour_rests_on_its_last_three_hours_alone(lost):
    minutes = [10 * period for period in range(60) if period not in lost]
    surface = reports(minutes, rain_mm=[0.1, 0.7, 0.3], temperature_k=[280, np.nan, 281, 283])
    whole = hourly(surface)
    for row, end_s in enumerate(whole.time_s):
        alone = hourly(surface.between(end_s - 3 * 3600 - 1, end_s))
        for name, values in alone.columns().items():
            np.testing.assert_equal(values[-1], getattr(whole, name)[row])
