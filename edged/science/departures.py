"""The evidence for self-calibration: clear-sky brightness, measured less simulated from a forecast.

De Angelis et al. (2017), Atmos. Meas. Tech. 10, 3947. The sky is judged on the measurements as
they came, so the evidence never depends on what is being taken off.
"""

from dataclasses import dataclass, replace

import numpy as np

from edged.science import precipitable_water as water
from edged.science.absorption import shipped_absorption
from edged.science.analysis import hats
from edged.science.atmosphere import COLUMN_M, HEIGHT_M, LAPSE_K_M, Air, continued, thickness_m
from edged.science.flags import Flag
from edged.science.forecast_profiles import forecast_profiles
from edged.science.guards.clear_sky import FOG_PERCENT, low_echo
from edged.science.radiance import brightness_k, jacobian
from edged.science.series import latest
from edged.science.site import Site
from edged.science.steps import STEP_S, Steps
from edged.science.thermodynamics import absolute_humidity_g_m3
from edged_drivers.blocks import Block, Booleans, Floats
from edged_drivers.humidity import saturation_hpa
from edged_drivers.samples import Forecast, ZenithDelay

# A forecast's errors are described by these modes: a kelvin about some heights with the vapour
# held, then a point of relative humidity about some heights, then 1 g/m² of cloud. None grows with
# the forecast's own humidity, whose error would then seem to be the instrument's.
WARMER_M = (0, 300, 800, 1600, 3000, 6000, 10_000)
MOISTER_M = (0, 800, 1600, 3000, 5000, 8000)

# The networks learnt from several absorption models, which differ in the 22 GHz line, and they do
# best in the middle. By GHz: the mean of those models less the forward model, in K for each kg/m².
_MIDDLE = (22.24, 22.5, 23.04, 23.84, 25.44, 28), (-0.037, -0.033, -0.018, -0.001, 0.004, 0)

LOOKS_BACK_S = 3600  # a radome has dried by then
_CALM_STEPS, _FEWEST_CALM = 10, 3
# Liquid cloud is never still. This is about 6 g/m² in the channels between the lines.
_WINDOW_GHZ, _CALM_SD_K = ((26, 32), (50, 52.5), (89, 91)), 0.2
_DISTURBED = Flag.RAIN | Flag.RADAR_PRECIPITATION | Flag.SUN_IN_BEAM | Flag.MAINTENANCE
# The forecast must be drier than this at the heights of liquid cloud, by how much colder than the
# air the infrared sky is. So a dirty infrared sensor only makes the choice stricter.
_CLOUD_HEIGHTS = (COLUMN_M > 100) & (COLUMN_M < 5000)
_CLOUDY_PERCENT, _CLOUDY_BY_INFRARED = 95, ((15, 35), (80, 101))
_REACHES_M = 500, 8000  # a forecast that spans less than this is continued too far
_SAME_PRESSURE_HPA = 8
_FRESH_DELAY_S = 3600


@dataclass(frozen=True, kw_only=True, eq=False)
class Departures(Block):
    kind = "departures"
    axes = ("frequency_ghz",)

    frequency_ghz: Floats
    departure_k: Floats  # (case, channel)
    offset_k: Floats  # the configured one that is in it
    slopes: Floats  # (case, channel and then the vapour column, mode)
    iwv_kg_m2: Floats  # the forecast's
    iwv_departure_kg_m2: Floats  # from GNSS, less that; NaN until a delay has been matched
    surface_hpa: Floats
    surface_k: Floats


def calm_tb_k(steps: Steps, time_s: Floats) -> Floats:
    """For the steps at these times: the mean of some minutes of steady sky, or else NaN."""
    slots_s = time_s[:, None] - STEP_S * np.arange(_CALM_STEPS)
    rows = steps.time_s.searchsorted(slots_s)
    exists = steps.time_s[rows] == slots_s
    tb_k = np.where(exists[..., None], steps.tb_k[rows], np.nan)
    counts = np.isfinite(tb_k).sum(axis=1)
    mean_k = np.nansum(tb_k, axis=1) / np.where(counts < _FEWEST_CALM, np.nan, counts)

    ghz = steps.frequency_ghz
    windows = [(ghz >= low) & (ghz <= high) for low, high in _WINDOW_GHZ]
    window = next((each for each in windows if each.any()), windows[0])
    swings_k = np.ascontiguousarray((tb_k - mean_k[:, None])[..., window])
    seen = np.isfinite(swings_k).sum(axis=2)
    squares = ((np.nansum(swings_k, axis=2) / seen.clip(1)) ** 2).sum(axis=1)
    is_calm = (squares > 0) & (squares < _CALM_SD_K**2 * ((seen > 0).sum(axis=1) - 1))

    is_cloudy = low_echo(steps) | (steps.relative_humidity_percent >= FOG_PERCENT)
    is_calm &= ~(is_cloudy[rows] & exists).any(axis=1)
    disturbed_s = np.maximum.accumulate(np.where(steps.flags & _DISTURBED, steps.time_s, -np.inf))
    is_calm &= disturbed_s[rows[:, 0]] <= time_s - LOOKS_BACK_S
    return np.where(is_calm[:, None], mean_k, np.nan)


def first_departure(steps: Steps, tb_k: Floats, runs: Forecast, site: Site) -> Departures | None:
    """Of the first of some calm steps whose sky is clear in the forecast too."""
    is_believed = water.believable_pressure(
        site, steps.pressure_hpa, steps.relative_humidity_percent
    )
    measured_hpa = np.where(is_believed, steps.pressure_hpa, np.nan)
    forecast = forecast_profiles(runs, steps.time_s, measured_hpa, site.altitude_m, COLUMN_M)
    is_astray = ~is_believed | (abs(measured_hpa - forecast.surface_hpa) > _SAME_PRESSURE_HPA)
    surface_hpa = np.where(is_astray, forecast.surface_hpa, measured_hpa)
    air_k, percent = forecast.temperature_k, forecast.relative_humidity_percent
    is_known = np.isfinite(air_k + percent)
    colder_k = np.fmax.reduce(air_k, axis=1) - steps.infrared_k
    limit = np.nan_to_num(np.interp(colder_k, *_CLOUDY_BY_INFRARED), nan=_CLOUDY_PERCENT)
    is_clear = np.fmax.reduce(percent[:, _CLOUD_HEIGHTS], axis=1) < limit
    is_clear &= is_known[:, COLUMN_M.searchsorted(_REACHES_M)].all(axis=1) & (surface_hpa > 0)
    if not is_clear.any():
        return None
    row = int(is_clear.argmax())
    air = _air(air_k[row], percent[row], is_known[row], surface_hpa[row], site)
    simulated_k, slopes = _simulated(air, steps.frequency_ghz)
    return Departures(
        time_s=steps.time_s[[row]],
        frequency_ghz=steps.frequency_ghz,
        departure_k=(tb_k[row] - simulated_k).astype(np.float32),
        offset_k=np.nan_to_num(steps.tb_offset_k[[row]]),
        slopes=slopes[None].astype(np.float16),
        iwv_kg_m2=air.iwv_kg_m2,
        iwv_departure_kg_m2=np.full(1, np.nan),
        surface_hpa=air.surface_pressure_hpa,
        surface_k=air.temperature_k[:, 0],
    )


def with_delays(departures: Departures, delays: ZenithDelay, site: Site) -> Departures:
    """With the vapour column from the latest delay before each one that has none yet."""
    delays = delays[np.isfinite(delays.delay_mm)]
    delay_mm, sd_mm, above_m = (
        latest(delays.time_s, values, departures.time_s, _FRESH_DELAY_S)
        for values in (delays.delay_mm, delays.delay_sd_mm, np.nan_to_num(delays.above_station_m))
    )
    antenna_hpa = departures.surface_hpa * water.pressure_share_aloft(above_m, departures.surface_k)
    mean_k = water.BEVIS_A_K + water.BEVIS_B * departures.surface_k
    column = water.water_from_delay_kg_m2(site, delay_mm, sd_mm, antenna_hpa, mean_k)
    kg_m2, _ = water.at_station_kg_m2(*column, above_m)
    known = departures.iwv_departure_kg_m2
    found = np.where(np.isnan(known), kg_m2 - departures.iwv_kg_m2, known)
    return replace(departures, iwv_departure_kg_m2=found)


def to_the_middle_k(frequency_ghz: Floats, iwv_kg_m2: Floats) -> Floats:
    """(case, channel): what the forward model lacks of the mean of the absorption models."""
    return np.outer(iwv_kg_m2, np.interp(frequency_ghz, *_MIDDLE))


def _air(air_k: Floats, percent: Floats, is_known: Booleans, surface_hpa: float, site: Site) -> Air:
    """Where the forecast ends, typical air goes on."""
    known_m = COLUMN_M[is_known]
    beyond_m = HEIGHT_M - HEIGHT_M.clip(known_m[0], known_m[-1])
    lower_k = np.interp(HEIGHT_M, known_m, air_k[is_known]) - LAPSE_K_M * beyond_m
    lower_percent = np.interp(HEIGHT_M, known_m, percent[is_known])
    air = continued(lower_k[None], lower_percent[None], np.array([surface_hpa]), site.altitude_m)
    # Its humidity is little use in the stratosphere. Its temperature fades into the typical one.
    warmer_k = (air_k - air.temperature_k[0])[is_known]
    warmer_k = np.interp(COLUMN_M, np.r_[known_m, known_m[-1] + 5000], np.r_[warmer_k, 0], 0)
    return replace(air, temperature_k=(air.temperature_k + warmer_k).astype(np.float32))


def _simulated(air: Air, frequency_ghz: Floats) -> tuple[Floats, Floats]:
    """Brightness, and how it and the vapour column change with each mode."""
    absorption = shipped_absorption(tuple(frequency_ghz.tolist()))
    tb_k, per_k, per_percent = jacobian(air, absorption)
    air_k, percent = air.temperature_k[0], air.relative_humidity_percent[0]
    drying = percent * (saturation_hpa(air_k) / saturation_hpa(air_k + 0.1) - 1) / 0.1
    per_k = np.c_[per_k[0] + drying[:, None] * per_percent[0], np.zeros(len(COLUMN_M))]
    column_kg_m2 = absolute_humidity_g_m3(air_k, np.ones(1)) * thickness_m(COLUMN_M) / 1000
    per_percent = np.c_[per_percent[0], column_kg_m2]
    cloud_g_m3 = hats((500, 1000, 1500), COLUMN_M)[1] / 50  # 10 g/m²
    cloudy_np_km = absorption.gas_np_km(air) + absorption.liquid_np_km(
        air.temperature_k, cloud_g_m3[None]
    )
    per_g_m2 = (brightness_k(air, cloudy_np_km, frequency_ghz) - tb_k)[0] / 10
    return tb_k + to_the_middle_k(frequency_ghz, air.iwv_kg_m2), np.vstack(
        [
            hats(WARMER_M, COLUMN_M) @ per_k,
            hats((*MOISTER_M, 14_000), COLUMN_M)[:-1] @ per_percent,
            np.r_[per_g_m2, 0],
        ]
    ).T
