from math import inf

from edged.daemon.clock import StationClock
from tests.station import NOON_S

YEAR_S = 365 * 86_400


def clock_and_pc(pc_s, last_known_s=-inf):
    pc = [pc_s]
    return StationClock(last_known_s, lambda: pc[0], lambda: 0.0), pc


def test_small_corrections_are_followed():
    clock, pc = clock_and_pc(NOON_S)
    pc[0] += 20
    assert not clock.check()
    assert (clock.now_s(), clock.steps) == (NOON_S + 20, 0)


def test_a_step_is_taken_only_once_an_instrument_confirms_it():
    clock, pc = clock_and_pc(NOON_S)
    pc[0] += YEAR_S
    assert not clock.check()
    assert not clock.check(NOON_S)
    assert (clock.now_s(), clock.pc_offset_s(), clock.steps) == (NOON_S, YEAR_S, 1)
    assert clock.check(NOON_S + YEAR_S - 3)
    assert (clock.now_s(), clock.pc_offset_s(), clock.steps) == (NOON_S + YEAR_S, 0, 1)


def test_a_pc_in_1970_refuses_no_stamp_and_is_believed_once_it_is_set():
    clock, pc = clock_and_pc(10)
    assert not clock.check(12)
    assert clock.latest_s() == inf
    pc[0] = NOON_S
    assert clock.check()
    assert clock.latest_s() == NOON_S + 600


def test_a_pc_behind_the_last_run_is_believed_if_an_instrument_agrees():
    clock, _ = clock_and_pc(NOON_S, last_known_s=NOON_S + YEAR_S)
    assert not clock.is_trusted
    assert clock.check(NOON_S + 2)
    assert clock.is_trusted
