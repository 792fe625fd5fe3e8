from itertools import pairwise
from math import inf

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from edged_drivers.samples import Surface
from edged_drivers.transports.time_jumps import TimeJumpFilter

CUTS = st.lists(st.integers(3, 60), max_size=8)


def sifted(time_s, cuts=(), latest_s=inf):
    """The times that pass. Every other one must be counted."""
    block, leaps = Surface.of(time_s), TimeJumpFilter(lambda: latest_s)
    edges = [0, *sorted(cuts), len(time_s) + 60]
    parts = [part for start, end in pairwise(edges) for part in leaps.sift([block[start:end]])]
    kept = [time_s for part in parts + leaps.finish() for time_s in part.time_s.tolist()]
    assert len(kept) + leaps.dropped == len(time_s)
    return kept


@given(st.integers(3, 50), st.integers(1, 5), st.integers(400, 10**8), st.booleans(), CUTS)
def test_a_few_wrong_stamps_go_however_they_are_split(row, count, leap_s, is_ahead, cuts):
    time_s, wrong = 1e9 + np.arange(60.0), np.arange(row, row + count)
    stamped_s = time_s.copy()
    stamped_s[wrong] += leap_s if is_ahead else -leap_s
    assert sifted(stamped_s, cuts) == np.delete(time_s, wrong).tolist()


@given(st.integers(1, 50), st.integers(1, 10**8), st.sampled_from([1, 60, 3600]), CUTS)
def test_a_real_gap_stays_at_any_pace(row, gap_s, every_s, cuts):
    time_s = every_s * np.arange(60.0) + gap_s * (np.arange(60) >= row)
    assert sifted(time_s, cuts) == time_s.tolist()


@given(CUTS)
def test_the_times_that_a_clock_repeats_after_being_set_back_go(cuts):
    time_s = [*range(0, 4000, 100), *range(1050, 5000, 100)]
    assert sifted(time_s, cuts) == [*range(0, 4000, 100), *range(3950, 5000, 100)]


def test_a_clock_that_ran_ahead_does_not_bar_the_right_time():
    ahead_s, right_s = list(range(30_000, 30_020)), list(range(20, 40))
    assert sifted([*range(20), *ahead_s, *right_s])[-20:] == right_s
    assert sifted([*ahead_s, *right_s], [20], latest_s=600)[-20:] == right_s


def test_a_wrong_first_or_last_stamp_goes_and_a_table_may_have_its_newest_on_top():
    assert sifted([9000, 1, 2, 3, 9000]) == [1, 2, 3]
    assert sifted([7200, 3600, 0]) == [7200, 3600, 0]
