"""A radiometer's samples to steps. Every test looks within one step only, so the result does not
depend on how the samples were split into blocks.
"""

import numpy as np

from edged.science.flags import ChannelFlag, Flag
from edged.science.periods import Periods, at_times
from edged.science.screening.corrections import RadiometerSettings as RadiometerSettings
from edged.science.screening.spikes import spikes
from edged.science.site import Site, sun_position_deg
from edged.science.steps import STEP_S, RadiometerSteps
from edged_drivers.blocks import Booleans, Floats
from edged_drivers.samples import Brightness, Housekeeping

# The limits of E-PROFILE and of mwrpy 1.7.3.
ZENITH_TOLERANCE_DEG = 0.5
MIN_TB_K, MAX_TB_K = 2.7, 330.0
SUN_DISTANCE_DEG = 7.0

_TROPIC_DEG = 23.5
_RECEIVER_CHANNELS = 7
_NEVER_RUN = (
    ChannelFlag.SPECTRAL_CONSISTENCY_ABOVE_THRESHOLD | ChannelFlag.TB_OFFSET_ABOVE_THRESHOLD
)


def radiometer_steps(
    samples: Brightness,
    housekeeping: Housekeeping | None,
    end_s: Floats,
    site: Site,
    settings: RadiometerSettings,
) -> RadiometerSteps:
    """The steps that end at `end_s`, which include those of all the samples."""
    rain = _in_steps(samples.time_s[samples.rain], end_s)
    if housekeeping:
        rain |= _in_steps(housekeeping.time_s[housekeeping.rain], end_s)
    is_zenith = abs(samples.elevation_deg - 90) <= ZENITH_TOLERANCE_DEG
    zenith = samples if is_zenith.all() else samples[is_zenith]
    steps = Periods(zenith.time_s, STEP_S)

    failed, receiver_checked = _receiver_failures(zenith, housekeeping, settings)
    tests = {
        ChannelFlag.TB_BELOW_THRESHOLD: zenith.tb_k < MIN_TB_K,
        ChannelFlag.TB_ABOVE_THRESHOLD: zenith.tb_k > MAX_TB_K,
        ChannelFlag.RECEIVER_SANITY_FAILED: failed,
    }
    tb_k = zenith.tb_k.astype(np.float32)
    tb_k[np.logical_or.reduce(list(tests.values()))] = np.nan
    tb_k[spikes(tb_k, steps)] = np.nan
    mean_k = steps.mean(tb_k)
    sd_k = np.sqrt(steps.mean((tb_k - np.repeat(mean_k, steps.count, axis=0)) ** 2))
    sd_k[steps.count < 2] = np.nan

    # A test's bit says why a mean is missing; samples that were merely left out set none.
    reasons = np.zeros(mean_k.shape, np.int16)
    for bit, failures in tests.items() if np.isnan(mean_k).any() else ():
        reasons[steps.any(failures) & np.isnan(mean_k)] |= int(bit)
    not_run = np.full(mean_k.shape, _NEVER_RUN, np.int16)
    not_run[~steps.any(receiver_checked)] |= int(ChannelFlag.RECEIVER_SANITY_FAILED)

    offset_k = settings.offsets_k(samples.frequency_ghz, end_s)
    mean_k = at_times(mean_k, steps.end_s, end_s, np.nan) + offset_k
    sun = _sun_in_beam(site, end_s - STEP_S / 2)
    quality = at_times(reasons, steps.end_s, end_s, 0)
    quality[np.isnan(mean_k)] |= int(ChannelFlag.MISSING_TB)
    quality[rain] |= int(ChannelFlag.RAIN_DETECTED)
    quality[sun] |= int(ChannelFlag.SUN_IN_BEAM)
    flags = (
        rain * Flag.RAIN | sun * Flag.SUN_IN_BEAM | settings.maintained(end_s) * Flag.MAINTENANCE
    )
    return RadiometerSteps(
        time_s=end_s,
        frequency_ghz=samples.frequency_ghz,
        tb_k=mean_k,
        tb_offset_k=offset_k,
        tb_sd_k=at_times(sd_k, steps.end_s, end_s, np.nan),
        samples=at_times(steps.count.astype(np.int32), steps.end_s, end_s, 0),
        quality_flag=quality,
        quality_flag_status=at_times(not_run, steps.end_s, end_s, 255 - ChannelFlag.MISSING_TB),
        flags=flags.astype(np.int32),
    )


def _in_steps(time_s: Floats, end_s: Floats) -> Booleans:
    return np.searchsorted(time_s, end_s) > np.searchsorted(time_s, end_s - STEP_S)


def _receiver_failures(
    samples: Brightness, housekeeping: Housekeeping | None, settings: RadiometerSettings
) -> tuple[Booleans, Booleans]:
    """Which samples of which channels failed, and which samples had a status to go by."""
    failed = np.zeros(samples.tb_k.shape, bool)
    checked = np.zeros(len(samples), bool)
    frequency_ghz = samples.frequency_ghz
    if housekeeping:
        # The latest status in the sample's own step, or else that step's first.
        start_s = np.floor(samples.time_s / STEP_S) * STEP_S
        latest = np.searchsorted(housekeeping.time_s, samples.time_s, side="right") - 1
        row = np.maximum(latest, np.searchsorted(housekeeping.time_s, start_s))
        row = np.minimum(row, len(housekeeping) - 1)
        checked = np.floor(housekeeping.time_s[row] / STEP_S) * STEP_S == start_s
        oxygen = (frequency_ghz >= 40) & (frequency_ghz < 70)
        for band, status in (
            (~oxygen, housekeeping.humidity_channel_failed),
            (oxygen, housekeeping.temperature_channel_failed),
        ):
            if band.sum() <= _RECEIVER_CHANNELS and status.any():
                failed[:, band] = status[row, : band.sum()] & checked[:, None]
    failed[:, settings.excluded(frequency_ghz)] = True
    return failed, checked


def _sun_in_beam(site: Site, time_s: Floats) -> Booleans:
    if abs(site.latitude) > _TROPIC_DEG + SUN_DISTANCE_DEG:
        return np.zeros(len(time_s), bool)
    return sun_position_deg(site, time_s)[0] > 90 - SUN_DISTANCE_DEG
