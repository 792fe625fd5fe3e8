"""A station simulated from real ascents: half an hour of steps at each, and a forecast for it."""

from dataclasses import dataclass, replace

import numpy as np

from edged.science.atmosphere import COLUMN_M
from edged.science.inputs import masked, steps_of
from edged.science.radiance import brightness_k
from edged.science.site import Site
from edged.science.steps import STEP_S, SURFACE, WINDOW_STEPS, Steps
from edged_drivers.driver import Origin
from edged_drivers.formats.nwp import open_meteo
from edged_drivers.samples import Forecast
from edged_train.profile.randomness import Randomness
from edged_train.profile.simulation import instruments
from edged_train.profile.simulation.absorption import TEST_MODEL, tabulate
from edged_train.profile.simulation.scenes import Scenes, simulate

START_S, APART_S, LEAD_S = 1_767_225_600, 12 * 3600, 6 * 3600
OPEN_METEO_HPA = np.array(
    [1000, 975, 950, 925, 900, 850, 800, 700, 600, 500, 400, 300, 250, 200, 150]
)
SCAN_DEG = np.array([5.4, 10.2, 19.2, 30, 42, 90])
SCAN_STEPS, SCAN_NOISE_K = (4, 14), 0.15
SMOOTHED_M = 250


@dataclass(frozen=True)
class Station:
    site: Site
    ascents: object
    truth: Scenes
    steps: Steps

    def window(self, case):
        return self.steps[case * WINDOW_STEPS : (case + 1) * WINDOW_STEPS]

    def without_radar(self):
        radar_dbz = np.full_like(self.steps.radar_dbz, np.nan)
        return replace(self, steps=replace(self.steps, radar_dbz=radar_dbz))

    def with_errors(self, error_k):
        """The same at every elevation."""
        error_k = np.asarray(error_k, np.float32)
        tb_k, scan_tb_k = self.steps.tb_k + error_k, self.steps.scan_tb_k + error_k
        return replace(self, steps=replace(self.steps, tb_k=tb_k, scan_tb_k=scan_tb_k))


def station(ascents, channels, generator, *, lasting):
    """Sensors in good order. Their errors are drawn for each case, or the channels' are lasting."""
    count, absorption = len(ascents), tabulate(TEST_MODEL, channels)
    random = Randomness(generator, count)
    truth = simulate(ascents, absorption, random)
    read = instruments.well_kept(truth, channels, random)
    tb_k = read.tb_k
    if lasting:
        tb_k = tb_k - (tb_k - truth.tb_k).mean(axis=1, keepdims=True)
        tb_k += generator.normal(0, instruments.calibration_sd_k(channels))

    steps = count * WINDOW_STEPS
    scans = {n: masked(n, steps, len(channels)) for n in ("scan_elevation_deg", "scan_tb_k")}
    sky = ascents, absorption.gas_np_km(ascents), absorption.frequency_ghz
    rise_k = np.stack([brightness_k(*sky, each) - brightness_k(*sky) for each in SCAN_DEG], axis=1)
    for step in SCAN_STEPS:
        views = np.s_[step::WINDOW_STEPS, : len(SCAN_DEG)]
        scans["scan_elevation_deg"][views] = SCAN_DEG
        scans["scan_tb_k"][views] = generator.normal(tb_k[:, step, None] + rise_k, SCAN_NOISE_K)
    time_s = _ends_s(count)[:, None] - STEP_S * np.arange(WINDOW_STEPS)[::-1]
    spectra = steps, len(channels)
    block = steps_of(
        time_s.ravel(),
        np.array(channels),
        tb_k=tb_k.reshape(spectra).astype(np.float32),
        tb_offset_k=np.zeros(spectra, np.float32),
        samples=np.full(steps, 80),
        radar_dbz=read.radar_dbz.reshape(steps, -1),
        **dict(zip(SURFACE, read.surface.reshape(steps, -1).T, strict=True)),
        **scans,
    )
    place = (ascents.latitude[0], ascents.longitude[0], ascents.altitude_m[0])
    return Station(Site(*map(float, place)), ascents, truth, block)


def forecasts(station, generator, *, size=1.0, warmer_k=0.0, moister=1.0, shift=0):
    """Each ascent, smoothed and with errors, read back from a reply of Open-Meteo.

    The errors' sizes are those that the daemon assumes. Their correlation is not: it is Gaussian in
    the logarithm of pressure, and temperature and humidity are independent.
    `shift` gives each case the forecast for an earlier one.
    """
    air, site = station.ascents, station.site
    smoothing = np.exp(-(((COLUMN_M[:, None] - COLUMN_M) / SMOOTHED_M) ** 2) / 2)
    smoothing *= np.gradient(COLUMN_M)
    smoothing /= smoothing.sum(axis=1, keepdims=True)
    blend = (COLUMN_M / 500).clip(max=1)  # a model's levels are close together near the ground
    smoothing = blend[:, None] * smoothing + np.diag(1 - blend)
    runs = []
    for case, end_s in zip(np.roll(np.arange(len(air)), shift), _ends_s(len(air)), strict=True):
        column_hpa = air.pressure_hpa[case]
        hpa = np.r_[column_hpa[0], OPEN_METEO_HPA[column_hpa[0] > OPEN_METEO_HPA]]
        height_m = np.interp(-np.log(hpa), -np.log(column_hpa), COLUMN_M)
        apart = np.log(hpa[:, None] / hpa)
        kelvin, percent = (
            np.interp(height_m, COLUMN_M, smoothing @ values[case])
            + size * sd * generator.multivariate_normal(0 * hpa, np.exp(-((apart / depth) ** 2)))
            for values, sd, depth in (
                (air.temperature_k, np.interp(height_m, [0, 1500, 3000], [1.6, 1, 0.8]), 0.17),
                (
                    air.relative_humidity_percent,
                    np.interp(height_m, [0, 1500, 3000, 8000], [10, 14, 17, 18]),
                    0.12,
                ),
            )
        )
        fields = {"terrain_m": site.altitude_m}
        for level, place in enumerate(["2m", *(f"{each:.0f}hpa" for each in hpa[1:])]):
            fields[f"temperature_{place}_k"] = kelvin[level] + warmer_k
            fields[f"relative_humidity_{place}_percent"] = (percent[level] * moister).clip(1, 100)
            fields[f"geopotential_height_{place}_m"] = site.altitude_m + height_m[level]
        valid_s = end_s + np.array([-LEAD_S, -3600, 0])
        hourly = {name: np.full(len(valid_s), value) for name, value in fields.items()}
        reply = open_meteo.encode((site.latitude, site.longitude), valid_s, hourly)
        runs += open_meteo.OPEN_METEO.decode(reply, Origin())
    return Forecast.join(runs)


def _ends_s(count):
    return START_S + APART_S * np.arange(count, dtype=float)
