"""Inputs that are distrusted because the evidence against them has added up.

One step cannot tell a wrong sensor from unusual weather, but many steps can. Nor is a sensor
mended by one reading that happens to fit.
"""

from dataclasses import dataclass

import numpy as np

from edged.science.guards.liquid import WINDOW_GHZ
from edged.science.guards.readings import CHANNELS, SENSORS
from edged.science.guards.spectrum import Examined, misfit
from edged.science.running import tally
from edged.science.stuck_sensors import SATURATED_PERCENT
from edged_drivers.blocks import Booleans, Floats, Integers

DOUBTFUL_STEPS = 10  # that put an input out; a reading that was refused counts twice
AGREEING_STEPS = 10  # that clear it, with no doubtful one among them
CHANNEL_AGREES = 0.85  # of its limit
DOUBTFUL_VAPOUR_K, DOUBTFUL_VAPOUR_SD = 4.5, 3.0  # absorption is well known under WINDOW_GHZ
# Of pressure, temperature and humidity. A doubtful residual is beyond both limits.
DOUBTFUL_SD = np.array([3.0, 2.5, 2.5])
DOUBTFUL_BELOW, DOUBTFUL_ABOVE = np.array([25, 6, 15]), np.array([25, 8, 20])  # a housing is warm
AGREEING_SHARE = 0.7  # of those
MIXED_K = 3  # ground that is this much warmer than the air above it has no inversion


@dataclass(frozen=True, kw_only=True, eq=False)
class Evidence:
    """For each step and input."""

    doubts: Integers
    agreements: Integers


def follow(
    last: Evidence | None,
    frequency_ghz: Floats,
    inputs: Floats,
    implausible: Booleans,
    examined: Examined,
    fair: Booleans,
) -> Evidence:
    """`fair` are the steps whose spectrum can be held against an input."""
    share = _share_of_doubt(inputs, examined)
    compared = fair[:, None] & ~np.isnan(inputs)
    refused = implausible | (compared & examined.rejected)
    doubtful = refused | (compared & (share > 1))
    agreeing = share < AGREEING_SHARE
    agreeing[CHANNELS] = share[CHANNELS] < CHANNEL_AGREES
    residual_k = np.nan_to_num(abs(inputs - examined.outputs["expected"])[CHANNELS])
    residual_k *= frequency_ghz < WINDOW_GHZ
    worst = residual_k == residual_k.max(axis=1, keepdims=True)  # it drags its neighbours along
    limit_k = np.maximum(DOUBTFUL_VAPOUR_K, DOUBTFUL_VAPOUR_SD * examined.outputs["sd"][CHANNELS])
    doubtful[CHANNELS] |= compared[CHANNELS] & worst & (residual_k > limit_k)
    agreeing[CHANNELS] &= residual_k < AGREEING_SHARE * DOUBTFUL_VAPOUR_K
    agreements = tally(last.agreements if last else None, compared & agreeing, doubtful)
    doubts = tally(
        last.doubts if last else None, doubtful * 1 + refused, agreements >= AGREEING_STEPS
    )
    return Evidence(doubts=doubts, agreements=agreements)


def distrusted(evidence: Evidence) -> Booleans:
    return evidence.doubts >= DOUBTFUL_STEPS


def _share_of_doubt(inputs: Floats, examined: Examined) -> Floats:
    """Each residual as a share of the one that is doubtful."""
    share = misfit(inputs, examined.outputs)
    residual = (inputs - examined.outputs["expected"])[SENSORS]
    least = np.where(residual < 0, DOUBTFUL_BELOW, DOUBTFUL_ABOVE)
    share[SENSORS] = abs(residual) / np.maximum(
        DOUBTFUL_SD * examined.outputs["sd"][SENSORS], least
    )
    # Fog can be too shallow to show in the spectrum, but only under an inversion.
    _, temperature_k, humidity_percent = inputs[SENSORS].T
    mixed = temperature_k > np.fmax.reduce(inputs[CHANNELS], axis=1) + MIXED_K
    share[(humidity_percent >= SATURATED_PERCENT) & ~mixed & (share[:, -1] > 1), -1] = np.nan
    return share
