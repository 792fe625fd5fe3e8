"""Windows: the 20 steps that end with each new step, as the profile model takes them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edged.science.features import Ranges, features, outside
from edged.science.flags import Flag, bits
from edged.science.guards import SPOILING, CheckedSteps, exclusion_flags
from edged.science.guards.readings import SENSORS, inputs_of
from edged.science.inputs import sources
from edged.science.steps import STEP_S, WINDOW_STEPS
from edged_drivers.blocks import Booleans, Floats, Integers

LEAST_GOOD_STEPS = 6
# A scanning instrument may view the zenith only every five minutes. Fewer do, over half a window.
LEAST_SPREAD_STEPS = 4

_EXCLUSIONS = int(Flag.CHANNEL_EXCLUDED | Flag.SURFACE_EXCLUDED | Flag.INFRARED_EXCLUDED)


@dataclass(frozen=True, kw_only=True)
class Windows:
    """One row a window. Empty and spoiled steps are gaps."""

    usable: Booleans
    flags: Integers  # Flag
    inputs: Integers  # Input
    left_out: Booleans  # (window, input)
    pressure_hpa: Floats  # the latest trusted one, if any
    features: Floats  # of the usable windows alone


def windows(steps: CheckedSteps, count: int, takes: Sequence[str], ranges: Ranges) -> Windows:
    """The windows that end with each of the last `count` steps."""
    trusted = steps.trusted(takes)
    sampled = steps.samples > 0
    findings = steps.findings & ~_EXCLUSIONS
    sound = sampled & (findings & SPOILING == 0)
    findings |= bits(OUTSIDE_MODEL_RANGE=sound & outside(trusted, ranges))
    spoiled = findings & SPOILING != 0

    rows, exists = slots(steps.time_s, count)
    good = exists & (sampled & ~spoiled)[rows]
    told = exists & (sampled | (findings & (SPOILING ^ Flag.WET_RADOME) != 0))[rows]
    newest = _newest(rows, told)  # an empty step says nothing, so the one before it speaks
    spread = _newest_slot(good) - good.argmax(axis=1) >= WINDOW_STEPS // 2
    enough = good.sum(axis=1) >= np.where(spread, LEAST_SPREAD_STEPS, LEAST_GOOD_STEPS)
    usable = enough & ~spoiled[newest]
    flags = findings[newest] * told.any(axis=1) | bits(TOO_FEW_SAMPLES=~enough)

    left_out = _left_out(steps, rows, good, newest) & told.any(axis=1)[:, None]
    by_step = features(trusted, takes)
    with_gap = np.vstack([by_step, np.zeros_like(by_step[:1])])
    pressure_hpa = np.where(good, steps.believed[SENSORS][rows, 0], np.nan)
    return Windows(
        usable=usable,
        flags=flags | exclusion_flags(left_out),
        inputs=np.bitwise_or.reduce(sources(trusted)[rows] * good, axis=1),
        left_out=left_out,
        pressure_hpa=pressure_hpa[np.arange(count), _newest_slot(np.isfinite(pressure_hpa))],
        features=with_gap[np.where(good, rows, -1)[usable]],
    )


def _left_out(steps: CheckedSteps, rows: Integers, good: Booleans, newest: Integers) -> Booleans:
    """(window, input): the newest step did without it, or most good ones did.

    A logger may report only every few steps, so a surface value is missing only if all lack it.
    """
    dropped = steps.left_out.copy()
    dropped[SENSORS] &= np.isfinite(inputs_of(steps)[SENSORS])
    mostly = 2 * (dropped[rows] & good[..., None]).sum(axis=1) > good.sum(axis=1)[:, None]
    never_used = (steps.left_out[rows] | ~good[..., None]).all(axis=1) & steps.left_out[newest]
    return np.asarray(dropped[newest] | mostly | never_used)


def slots(time_s: Floats, count: int) -> tuple[Integers, Booleans]:
    """(window, slot): the row of the step in it, and whether there is such a step."""
    slots_s = time_s[-count:, None] - STEP_S * np.arange(WINDOW_STEPS)[::-1]
    rows = np.searchsorted(time_s, slots_s)
    return rows, time_s[rows] == slots_s


def _newest_slot(wanted: Booleans) -> Integers:
    return np.asarray(WINDOW_STEPS - 1 - wanted[:, ::-1].argmax(axis=1))


def _newest(rows: Integers, wanted: Booleans) -> Integers:
    return rows[np.arange(len(rows)), _newest_slot(wanted)]
