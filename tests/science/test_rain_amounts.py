import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edged.science.rain_amounts import Gauge, Gauges
from edged_drivers.samples import Surface


def records(every_s, **measured):
    count = len(next(iter(measured.values())))
    return Surface.of(every_s * np.arange(count), **measured)


def amounts(every_s, **measured):
    return Gauge().with_amounts(records(every_s, **measured)).rain_mm


@pytest.mark.parametrize("every_s", [10, 900, 1800, 3600])
def test_a_rate_holds_since_the_report_before(every_s):
    found = amounts(every_s, rain_rate_mm_h=np.full(1 + 3600 // every_s, 30))
    assert np.isnan(found[0])
    assert found[1:].sum() == pytest.approx(30, rel=1e-5)


def test_a_rate_is_not_added_to_the_same_instruments_amounts():
    found = amounts(60, rain_mm=[1, np.nan, 1, np.nan], rain_rate_mm_h=[np.nan, 30, np.nan, 30])
    assert np.nansum(found) == 2


def test_a_total_gives_what_fell():
    found = amounts(3600, rain_total_mm=[5, 5.5, 70.5, 0, 0.25, np.nan, 9])
    np.testing.assert_equal(found, [np.nan, 0.5, 65, np.nan, 0.25, np.nan, np.nan])
    np.testing.assert_equal(amounts(600, rain_total_mm=[5, np.nan, 6])[-1], 1)


@pytest.mark.parametrize(
    ("every_s", "start", "rows_believed"),
    [(60, [0, 2], 11), (60, [0, 0.2, 0.4, 0.6], 18), (600, [1, 1.5, 2], 10), (600, [2], 36)],
)
def test_a_total_that_is_given_as_amounts_is_left_out_and_named(every_s, start, rows_believed):
    gauges, totals = Gauges(), start + start[-1:] * 60 + [0, 0, 0.2, 0.4]
    found = gauges.with_amounts("mast", records(every_s, rain_mm=totals)).rain_mm
    believed = np.flatnonzero(np.isfinite(found)).tolist()
    assert believed == [*range(rows_believed), len(totals) - 4, len(totals) - 3]
    assert "rain_is_counter" in gauges.problems()[0].text


def test_even_rain_is_believed_and_a_doubt_ends_when_amounts_vary():
    assert np.isfinite(amounts(10, rain_mm=np.full(4 * 360, 0.1))).all()
    assert np.isfinite(amounts(60, rain_mm=np.full(180, 0.5))).all()
    found = amounts(60, rain_mm=[*[2] * 20, 1, 3, 2, 4])
    np.testing.assert_equal(found[-4:], [np.nan, np.nan, 2, 4])


values = st.lists(st.sampled_from([np.nan, 0, 0, 2, 2, 2, 2, 5]), min_size=40, max_size=40)


@given(values, values, values, st.integers(0, 40), st.sampled_from([60, 1800]))
def test_files_may_end_anywhere_and_overlap(mm, totals, rates, cut, every_s):
    whole = records(every_s, rain_mm=mm, rain_total_mm=totals, rain_rate_mm_h=rates)
    gauge = Gauge()
    parts = [gauge.with_amounts(part) for part in (whole[:cut], whole[cut // 2 :])]
    expected = Gauge().with_amounts(whole).rain_mm
    np.testing.assert_equal(Surface.join(parts).in_time_order().rain_mm, expected)


def test_two_gauges_never_count_the_same_rain():
    time_s = 600.0 * np.arange(25)
    hourly = Surface.of(time_s[:13:6], rain_mm=[6, 6, 6])
    often = Surface.of(time_s, rain_mm=np.ones(25))
    found = Gauges().preferred({"hourly": hourly, "often": often}, time_s).rain_mm
    assert np.nansum(found[1:13]) == 12
    assert found[19:].tolist() == [1] * 6


@pytest.mark.parametrize(
    ("totals", "fallen"),
    [
        ([5.0, 5.0, 5.2], [np.nan, 0, 0.2]),
        ([5.0, 0.0, 0.1], [np.nan, np.nan, 0.1]),
        ([12.5, 2.5, 12.6], [np.nan, np.nan, 0.1]),
        ([2.5, 92.5, 2.6, 2.7], [np.nan, np.nan, np.nan, 0.1]),
    ],
    ids=["rising", "reset", "digit lost", "digit gained"],
)
def test_a_garbled_total_gives_no_rain(totals, fallen):
    np.testing.assert_allclose(amounts(2, rain_total_mm=totals), fallen, atol=1e-5)
