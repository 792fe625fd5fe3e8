"""Whether the radome is wet, after rain or with dew.

A thick film, or wet snow, makes the spectrum inconsistent. A thin film has nearly the spectrum of
cloud. It is told by its course, and by the instruments that see no cloud.
"""

from dataclasses import dataclass

import numpy as np

from edged.science.guards.liquid import FEW_SAMPLES
from edged.science.guards.witnesses import CLOUD_G_M2, Testimony
from edged.science.running import held, latch, tally
from edged_drivers.blocks import Booleans, Floats, Integers

DRY_STEPS = 3
USUAL_SD = 2.0  # the residuals are back to within this of what is usual for the instrument
USUAL_EVERY_S = 720  # one step in this time pulls the usual residuals towards its own
USUAL_PULL = 0.25
NO_FILM_G_M2 = 25
UNDER_CLOUD_S = 900  # cloud can hide a film, so then it gets this long to dry
SEEN_CLOUD_S = 1800  # or this long, if only the radar shows that the liquid is cloud
PATIENCE_S = 2 * 3600  # then small changes are no film: the instrument may have drifted
LONGEST_FILM_S = 24 * 3600  # wet snow can lie for long

FILM_G_M2 = 30  # as cloud, this would be opaque in the infrared
FILM_SD = 1.5  # matters for a radiometer that measures liquid poorly
FILM_STEPS = 3  # with few samples, a small cloud can pass between those of two instruments


@dataclass(frozen=True, kw_only=True, eq=False)
class Drying:
    drying: Booleans  # from rain until the radome is dry
    dry_steps: Integers  # in a row that showed no sign of a film
    usual_period: Floats  # of USUAL_EVERY_S: the latest with a sound step long after rain
    usual_residual_k: Floats  # (step, channel): a trailing mean over those; NaN at first


@dataclass(frozen=True, kw_only=True, eq=False)
class Dew:
    denials: Integers
    film_seen_s: Floats  # the latest step with liquid that was no cloud; -inf once it has gone


def follow_drying(
    last: Drying | None,
    time_s: Floats,
    *,
    since_rain_s: Floats,
    sampled: Booleans,
    sound: Booleans,
    liquid_g_m2: Floats,
    trend: Floats,
    low_echo: Booleans,
    residual_k: Floats,
    sd_k: Floats,
) -> Drying:
    """`sound` are the steps in which no other guard has found anything."""
    raining, overdue = since_rain_s == 0, since_rain_s > PATIENCE_S
    usual = sound & ~(since_rain_s <= PATIENCE_S)
    # By the clock, as a count of steps would depend for ever on where the record starts.
    period = held(
        last.usual_period if last else None, np.where(usual, time_s // USUAL_EVERY_S, np.nan)
    )
    usual &= period[1:] != period[:-1]
    usual_k = _trailing_mean(last.usual_residual_k if last else None, residual_k, usual)
    unusual = (np.abs(residual_k - usual_k) > USUAL_SD * sd_k).any(axis=1)
    # Where the channels cannot measure liquid, there is nothing else to wait for.
    seen_cloud = (low_echo | np.isnan(liquid_g_m2)) & (since_rain_s > SEEN_CLOUD_S)
    thinning = (trend < -1) & ~seen_cloud
    settled = sound & (overdue | ~(unusual | thinning))
    dry_steps = tally(last.dry_steps if last else None, settled, raining | (sampled & ~settled))
    growing = (trend > 1) & (since_rain_s > UNDER_CLOUD_S)
    explained = (liquid_g_m2 < NO_FILM_G_M2) | growing | seen_cloud
    explained |= (overdue & (liquid_g_m2 < CLOUD_G_M2)) | (since_rain_s > LONGEST_FILM_S)
    dry = sampled & (dry_steps >= DRY_STEPS) & explained
    return Drying(
        drying=latch(last.drying if last else None, raining, dry),
        dry_steps=dry_steps,
        usual_period=period[1:],
        usual_residual_k=usual_k,
    )


def follow_dew(
    last: Dew | None,
    time_s: Floats,
    samples: Integers,
    liquid_g_m2: Floats,
    liquid_sd_g_m2: Floats,
    restless: Booleans,
    sky: Testimony,
) -> Dew:
    """Cloud that comes later hides a film and does not dry it, so see `has_dew`."""
    denied = (
        sky.cold_sky & (liquid_g_m2 > np.fmax(FILM_G_M2, FILM_SD * liquid_sd_g_m2))
    ) | sky.no_echo
    weight = np.where(samples < FEW_SAMPLES, 1, FILM_STEPS)
    still = denied & ~restless
    denials = tally(last.denials if last else None, still * weight, (samples > 0) & ~still)
    gone = (liquid_g_m2 < NO_FILM_G_M2) | (denied & restless)
    news_s = np.select([still & (denials >= FILM_STEPS), gone], [time_s, -np.inf], np.nan)
    return Dew(denials=denials, film_seen_s=held(last.film_seen_s if last else None, news_s)[1:])


def has_dew(dew: Dew, time_s: Floats) -> Booleans:
    return time_s - dew.film_seen_s <= PATIENCE_S


def _trailing_mean(past: Floats | None, values: Floats, counted: Booleans) -> Floats:
    mean = np.full_like(values[0], np.nan) if past is None else past[-1]
    means = np.full_like(values, np.nan)
    for row in np.flatnonzero(counted).tolist():
        pulled = mean + (values[row] - mean) * USUAL_PULL
        means[row] = mean = np.where(np.isnan(pulled), np.fmax(mean, values[row]), pulled)
    return held(past, means)[1:]
