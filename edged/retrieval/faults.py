"""What the recent steps say is wrong with the radiometer or the surface sensors."""

from itertools import compress

import numpy as np

from edged.problems import Problem
from edged.retrieval.residuals import bias_faults
from edged.retrieval.retrieval import RetrievalState
from edged.retrieval.scans import scan_faults
from edged.science.channels import listed, match_channels
from edged.science.flags import Flag, words
from edged.science.guards import SPOILING, CheckedSteps
from edged.science.guards.radome import PATIENCE_S
from edged.science.guards.readings import CHANNELS, SENSORS, inputs_of
from edged.science.guards.witnesses import BLIND_STEPS, MOST_DOUBT
from edged.science.steps import SURFACE

_LASTING_STEPS = 30
_EXCUSES = Flag.RAIN | Flag.WET_RADOME | Flag.HEAVY_CLOUD | Flag.SUN_IN_BEAM | Flag.MAINTENANCE


def lasting_faults(state: RetrievalState, excluded_ghz: tuple[float, ...]) -> list[Problem]:
    """What has held for most of an hour, and is neither weather nor the engineer's own doing."""
    past = state.past.joined()
    recent = _of_steps(past, excluded_ghz) if past else []
    return [*recent, *scan_faults(state.scans), *bias_faults(state.residuals)]


def _of_steps(past: CheckedSteps, excluded_ghz: tuple[float, ...]) -> list[Problem]:
    steps = past[past.findings & _EXCUSES == 0]
    if len(steps) < _LASTING_STEPS:
        return _of_radome(past)
    sampled = steps[steps.samples > 0]
    if not sampled:
        return [Problem("no_zenith", "the radiometer has stopped looking at the zenith")]
    faults = []
    if (sampled.findings & SPOILING != 0).all():
        reasons = ", ".join(words(Flag, int(sampled.findings[-1] & SPOILING)))
        text = f"the radiometer has given nothing usable for an hour: {reasons}"
        faults.append(Problem("nothing_usable", text))
    channels = sampled.left_out[CHANNELS].mean(axis=0) > 0.75
    configured = match_channels(sampled.frequency_ghz, np.array(excluded_ghz))
    channels[configured[configured >= 0]] = False
    if channels.any():
        text = f"these channels are left out: {listed(sampled.frequency_ghz[channels])} GHz"
        faults.append(Problem("channel_left_out", text))
    faults += _of_witnesses(sampled)
    present = np.isfinite(inputs_of(sampled)[SENSORS])
    refused = (sampled.left_out[SENSORS] & present).sum(axis=0) > 0.75 * present.sum(axis=0)
    return faults + [
        Problem("surface_not_believed", f"the surface {name} is not believed", name)
        for name in compress(SURFACE, refused)
    ]


def _of_witnesses(steps: CheckedSteps) -> list[Problem]:
    faults = []
    has_infrared = np.isfinite(steps.latest_sky_k).all()
    if has_infrared and np.isnan(steps.sky_k).all():
        if np.isnan(steps.infrared_k).all():
            reason = "gives no readings"
        elif steps.infrared_doubt[-1] >= MOST_DOUBT:
            reason = "does not follow the sky: it is dead, or its mirror is dirty"
        elif steps.infrared_misses[-1] >= BLIND_STEPS:
            reason = "does not see the cloud that the radiometer sees"
        else:
            reason = f"is stuck or broken: it reads {steps.latest_sky_k[-1]:.0f} K"
        faults.append(Problem("infrared_not_believed", f"the infrared thermometer {reason}"))
    if (steps.radar_misses >= BLIND_STEPS).all():
        text = "the radar does not see the thick cloud that the radiometer sees"
        faults.append(Problem("radar_not_believed", text))
    return faults


def _of_radome(steps: CheckedSteps) -> list[Problem]:
    wet = (steps.findings & Flag.WET_RADOME != 0) & ~(steps.time_s - steps.rained_s <= PATIENCE_S)
    if len(steps) < _LASTING_STEPS or not wet.all():
        return []
    text = "the radiometer sees liquid that is no cloud: dew, frost or snow on the radome"
    return [Problem("radome_wet", text)]
