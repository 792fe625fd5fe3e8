"""Self-calibration: gathers clear-sky departures as steps come, and estimates each day's bias.

A day's bias rests on the departures of the MEMORY_S before it, and on nothing older.
"""

from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from edged.science.bias import FEWEST_DEPARTURES, Bias, estimate_bias
from edged.science.days import DAY_S
from edged.science.departures import (
    LOOKS_BACK_S,
    Departures,
    calm_tb_k,
    first_departure,
    with_delays,
)
from edged.science.recent import Recent
from edged.science.runs import usable_runs
from edged.science.screening.radiometer import RadiometerSettings
from edged.science.site import Site
from edged.science.steps import STEP_S, Steps
from edged_drivers.blocks import Floats
from edged_drivers.samples import Forecast, ZenithDelay

MEMORY_S = 30 * DAY_S
DELAYS_AWAITED_S = 2 * DAY_S  # a GNSS delay is used only when it is this old: some come daily
_DELAYS_KEPT_S = 7 * DAY_S
_EVERY_S = 6 * 3600  # one departure in this time: a forecast's error lasts for hours
_TRIED_EVERY_S = 7 * STEP_S  # in step with no radiometer's round of angles


@dataclass(frozen=True, kw_only=True)
class Calibration:
    """It holds until the next UTC day, a marked calibration, or other offsets."""

    time_s: float  # the end of the first step that it can hold for, whether that has samples or not
    since_s: float  # no departure from before this time counts
    frequency_ghz: Floats
    offset_k: Floats  # the configuration's, which are in the measurements
    tuned_k: Floats  # what a fine-tuned model takes off itself
    bias: Bias | None  # None without enough departures

    def correction_k(self, settings: RadiometerSettings) -> Floats:
        if self.bias and settings.self_calibration:
            return (self.bias.bias_k - self.tuned_k).round(2)
        return np.zeros(len(self.frequency_ghz))


@dataclass
class CalibrationState:
    steps: Recent[Steps] = field(default_factory=Recent)  # as measured, of the last LOOKS_BACK_S
    departures: Recent[Departures] = field(default_factory=Recent)
    latest: Calibration | None = None


def calibrate(
    state: CalibrationState,
    steps: Steps,
    *,
    tuned_k: Floats,
    site: Site,
    settings: RadiometerSettings,
    runs: Forecast | None,
    delays: ZenithDelay | None,
) -> tuple[Floats, list[Calibration]]:
    """What to take off each of the new steps, and the calibrations that begin among them."""
    past = state.steps.joined()
    if past and not np.array_equal(past.frequency_ghz, steps.frequency_ghz):
        past, state.departures, state.latest = None, Recent(), None
    recent = Steps.join([past, steps]) if past else steps
    state.steps = Recent([recent])
    state.steps.keep_after(steps.time_s[-1] - LOOKS_BACK_S)

    correction_k, begun = np.zeros(steps.tb_k.shape, np.float32), []
    sampled = np.flatnonzero(steps.samples > 0)
    time_s, offset_k = steps.time_s[sampled], np.nan_to_num(steps.tb_offset_k[sampled])
    marks_s = np.array([-np.inf, *sorted(settings.calibrated_s)])
    day_s = (np.ceil(time_s / DAY_S) - 1) * DAY_S
    since_s = np.maximum(marks_s[marks_s.searchsorted(time_s) - 1], day_s - MEMORY_S)
    changes = np.flatnonzero(np.diff(np.c_[day_s, since_s, offset_k], axis=0).any(axis=1)) + 1
    for first, end in pairwise([0, *changes, len(sampled)] if len(sampled) else []):
        wanted = Calibration(
            time_s=float(max(day_s[first], since_s[first]) // STEP_S + 1) * STEP_S,
            since_s=float(since_s[first]),
            frequency_ghz=steps.frequency_ghz,
            offset_k=offset_k[first],
            tuned_k=tuned_k,
            bias=None,
        )
        rows = sampled[first:end]
        if not (state.latest and _holds(state.latest, wanted)):
            is_due = not state.latest or state.latest.time_s < wanted.time_s
            state.latest = _estimated(state, wanted, day_s[first], site, delays)
            if is_due and (state.latest.bias or usable_runs(runs, wanted.time_s, wanted.time_s)):
                begun.append(state.latest)
        correction_k[rows] = state.latest.correction_k(settings)
        if usable := usable_runs(runs, time_s[first], time_s[end - 1]):
            _gather(state, recent, steps[rows], usable, site)
    return correction_k, begun


def _holds(latest: Calibration, wanted: Calibration) -> bool:
    return (
        latest.time_s == wanted.time_s
        and latest.since_s == wanted.since_s
        and np.array_equal(latest.offset_k, wanted.offset_k)
        and np.array_equal(latest.tuned_k, wanted.tuned_k)
    )


def _estimated(
    state: CalibrationState,
    wanted: Calibration,
    day_s: float,
    site: Site,
    delays: ZenithDelay | None,
) -> Calibration:
    state.departures.keep_after(day_s - MEMORY_S)
    if not (departures := state.departures.joined()):
        return wanted
    if delays := delays and delays.between(day_s - _DELAYS_KEPT_S, day_s - DELAYS_AWAITED_S):
        state.departures = Recent([departures := with_delays(departures, delays, site)])
    departures = departures.between(wanted.since_s, day_s)
    departures = departures[(departures.offset_k == wanted.offset_k).all(axis=1)]
    if len(departures) < FEWEST_DEPARTURES:
        return wanted
    return replace(wanted, bias=estimate_bias(departures, wanted.tuned_k))


def _gather(
    state: CalibrationState, recent: Steps, steps: Steps, runs: Forecast, site: Site
) -> None:
    """The first departure of each period."""
    period = np.ceil(steps.time_s / _EVERY_S)
    last_s = state.departures.blocks[-1].time_s[-1] if state.departures else -np.inf
    is_open = (period > np.ceil(last_s / _EVERY_S)) & (steps.time_s % _TRIED_EVERY_S == 0)
    if not is_open.any():
        return
    steps, period = steps[is_open], period[is_open]
    tb_k = calm_tb_k(recent, steps.time_s)
    is_calm = np.isfinite(tb_k).any(axis=1)
    for each in np.unique(period[is_calm]):
        rows = is_calm & (period == each)
        if found := first_departure(steps[rows], tb_k[rows], runs, site):
            state.departures.add(found)
