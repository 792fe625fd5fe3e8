"""A station's measured windows, each paired with the sonde that rose through it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from edged.errors import EdgedError
from edged.models.runner import Model
from edged.retrieval.retrieval import spectrum_model
from edged.science.atmosphere import LEVELS
from edged.science.flags import Flag
from edged.science.guards import MEMORY_S, SPOILING, CheckedSteps, check
from edged.science.guards.readings import CHANNELS
from edged.science.radiance import brightness_k
from edged.science.site import Site
from edged.science.steps import RADAR_LAYERS, STEP_S, WINDOW_S, Steps
from edged.science.windows import LEAST_GOOD_STEPS, windows
from edged_drivers.blocks import Floats, Integers
from edged_train.profile.scores.protocol import passes_radar_screening, sonde_cloud, sonde_rain
from edged_train.profile.simulation.absorption import TRAINING_MODELS, Channels, tabulate
from edged_train.profile.simulation.scenes import PROFILE_TAKES, Windows
from edged_train.profile.weather.ascents import Ascents

FEWEST_CLEAR = 5
_CALM_G_M2 = 6  # over half an hour, cloud liquid varies by more than this
_G_M2_PER_K = 10  # what noise in the brightness adds to that


@dataclass(frozen=True, kw_only=True, eq=False)
class Pairs(Windows):
    launch: Integers  # the row of the ascent


@dataclass(frozen=True)
class Bias:
    """Of each channel: measured less simulated, under clear skies."""

    median_k: Floats
    sd_k: Floats
    launches: int


def around_launches(blocks: Iterable[Steps], ascents: Ascents) -> Steps:
    """Each launch's window and the hour before, which the guards need. Years then fit in memory."""
    ends_s = np.r_[np.sort(_window_ends_s(ascents)), np.inf]
    kept = [
        steps[ends_s[np.searchsorted(ends_s, steps.time_s)] - steps.time_s < WINDOW_S + MEMORY_S]
        for steps in blocks
    ]
    if not any(kept):
        raise EdgedError(
            "the archive has no radiometer data at the time of any launch; "
            "check that both cover the same dates, and the time zone"
        )
    return Steps.join(kept)


def guarded(steps: Steps, spectrum: Model, site: Site, bias_k: Floats) -> CheckedSteps:
    """As the daemon would check them with a model that knows this bias, which stays in them."""
    corrected = replace(steps, tb_k=(steps.tb_k - bias_k).astype(np.float32))
    checked = check(None, corrected, spectrum_model(spectrum), site.altitude_m)
    believed = checked.believed.copy()
    believed[CHANNELS] += bias_k
    return replace(checked, tb_k=steps.tb_k, believed=believed)


def match(steps: CheckedSteps, ascents: Ascents) -> tuple[Pairs, Counter[str]]:
    """The pairs that pass the paper's screening, and how many launches were lost to what."""
    parts, lost = [], Counter[str]()
    for launch, end_s in enumerate(_window_ends_s(ascents)):
        within = steps.between(end_s - WINDOW_S, end_s)
        if not within.samples.any():
            lost["no radiometer data"] += 1
        elif (within.findings & Flag.RAIN).any():
            lost["rain at the station"] += 1
        elif sonde_rain(ascents.relative_humidity_percent[launch, None])[0]:
            lost["rain by the sonde"] += 1
        elif not (window := windows(within, 1, PROFILE_TAKES, {})).usable[0]:
            lost["too few sound steps"] += 1
        elif passes_radar_screening(pair := _pair(window.features, ascents, launch))[0]:
            parts.append(pair)
        else:
            lost["radar and sonde disagree, or an echo over 15 dBZ"] += 1
    if not parts:
        raise EdgedError(f"no launch has a usable window: {losses(lost)}")
    return Pairs.join(parts), lost


def losses(lost: Counter[str]) -> str:
    return "; ".join(f"{count} for {cause}" for cause, count in lost.most_common()) or "none"


def channel_bias(steps: CheckedSteps, ascents: Ascents, channels: Channels, noise_k: float) -> Bias:
    """From spectra as measured, for the guards would leave out the very channels that are off."""
    clear = ascents[~sonde_cloud(ascents.relative_humidity_percent)]
    spoiling = SPOILING & ~Flag.INCONSISTENT_SPECTRUM
    calm_g_m2 = _CALM_G_M2 + _G_M2_PER_K * noise_k
    rows, measured_k = [], []
    for row, end_s in enumerate(_window_ends_s(clear)):
        within = steps.between(end_s - WINDOW_S, end_s)
        within = within[(within.samples > 0) & (within.findings & spoiling == 0)]
        if len(within) >= LEAST_GOOD_STEPS and within.lwp_g_m2.std() < calm_g_m2:
            rows.append(row)
            measured_k.append(pd.DataFrame(within.tb_k).mean().to_numpy())
    if len(rows) < FEWEST_CLEAR:
        raise EdgedError(
            f"only {len(rows)} of the earlier launches have a clear sky and sound data; "
            f"the channels' bias takes at least {FEWEST_CLEAR}"
        )
    air = clear[np.array(rows)]
    models = (tabulate(name, channels) for name in TRAINING_MODELS)
    simulated_k = [brightness_k(air, each.gas_np_km(air), each.frequency_ghz) for each in models]
    difference_k = pd.DataFrame(measured_k - np.mean(simulated_k, axis=0))
    median_k = difference_k.median().fillna(0)  # a dead channel has none
    return Bias(median_k.to_numpy(), difference_k.std().to_numpy(), len(rows))


def _window_ends_s(ascents: Ascents) -> Floats:
    return (ascents.time_s / STEP_S).round() * STEP_S + WINDOW_S


def _pair(features: Floats, ascents: Ascents, launch: int) -> Pairs:
    values, present = np.split(features, 2, axis=2)
    values = np.where(present, values, np.nan)
    tb_k, surface, radar_dbz = np.split(values, [-RADAR_LAYERS - 3, -RADAR_LAYERS], axis=2)
    return Pairs(
        tb_k=tb_k,
        surface=surface,
        radar_dbz=radar_dbz,
        temperature_k=ascents.temperature_k[launch, None, :LEVELS],
        relative_humidity_percent=ascents.relative_humidity_percent[launch, None, :LEVELS],
        launch=np.array([launch]),
    )
