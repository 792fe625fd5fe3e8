"""The guards on measured days, as they are and with faults planted in them.

python -m benchmarks.guards SAMPLES

SAMPLES is a folder of measured days, with the subfolders that DAYS names.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.payerne_vendor import RPG_EPOCH_S, period_means
from edged.models.library import Library
from edged.products import all_products
from edged.replay.replay import read_steps
from edged.retrieval.retrieval import RetrievalState, Surroundings, retrieve
from edged.science.flags import Flag
from edged.science.guards import SPOILING
from edged.science.guards.radome import has_dew
from edged.science.inputs import on_channels
from edged.science.site import Site
from edged.science.steps import STEP_S, Steps

DAYS = {
    "rpg_hatpro/payerne_2019": Site(46.813, 6.943, 491),
    "rpg_hatpro/lindenberg_2020": Site(52.209, 14.122, 104),
    "rpg_hatpro/juelich_2023": Site(50.908, 6.413, 108),
    "rpg_netcdf/sirta_2015": Site(48.713, 2.208, 156),
    "rpg_hatpro/izana_2023": Site(28.309, -16.499, 2400),
    "radiometrics/lindenberg_2021": Site(52.21, 14.12, 104),
    "radiometrics/valparaiso_2024": Site(41.46, -87.04, 240),
}
PAYERNE, RAINY = list(DAYS)[:2]


class Day:
    def __init__(self, samples, name):
        self.folder, self.site = Path(samples) / name, DAYS[name]
        steps = Steps.join(list(read_steps([self.folder], self.site)))
        self._models = Library(self.site).radiometer_models(steps.frequency_ghz)
        self.steps = on_channels(steps, self._models.frequency_ghz)
        self.hour = self.steps.time_s % 86_400 / 3600
        self.sampled = self.steps.samples > 0

    def retrieved(self, **changes):
        steps = replace(self.steps, **{name: np.float32(new) for name, new in changes.items()})
        return retrieve(RetrievalState(), steps, self._models, Surroundings(self.site))

    def with_film(self, emissivity, power=1.0):
        """A film at the air's temperature, whose emissivity is given at 31.4 GHz."""
        share = emissivity[:, None] * (self.steps.frequency_ghz / 31.4) ** power
        return self.retrieved(tb_k=self.steps.tb_k + share * (290 - self.steps.tb_k))


def percent(found):
    return f"{100 * np.mean(found):.1f} % of {np.size(found)}"


def planted_dew(day):
    for start_h, end_h in ((0, 3), (21, 24)):
        night = (day.hour > start_h) & (day.hour <= end_h)
        for course, grown in (("at once", 1), ("over an hour", np.clip(day.hour - start_h, 0, 1))):
            for emissivity in (0.03, 0.075):
                films = [day.with_film(emissivity * grown * night, power) for power in (0, 1, 1.7)]
                rows = night & day.sampled
                caught = [film.steps.findings[rows] & Flag.WET_RADOME != 0 for film in films]
                liquid = np.nanmedian([film.steps.lwp_g_m2[rows] for film in films])
                yield f"dew of {liquid:.0f} g/m², from {start_h} UTC {course}", percent(caught)


def false_alarms(day):
    steps = day.retrieved().steps[day.sampled]
    sound = steps.findings & (SPOILING ^ Flag.WET_RADOME) == 0
    yield "dew", percent(has_dew(steps, steps.time_s)[sound & ~steps.drying])
    yield "infrared not believed", percent(steps.findings & Flag.INFRARED_EXCLUDED != 0)
    yield "pressure, temperature, humidity distrusted", (steps.doubts[:, -3:] >= 10).sum(axis=0)


def broken_infrared(day):
    usable = day.retrieved().steps.findings[day.sampled] & SPOILING == 0
    noise_k = np.random.default_rng(0).normal(0, 0.2, len(day.steps))
    for fault, sky_k in (
        ("dead at -149 °C", 124 + noise_k),
        ("stuck at -50 °C", 223.15 + 0 * noise_k),
        ("stuck at 0 °C", 273.15 + 0 * noise_k),
        ("dirty", day.steps.temperature_k - 4 + noise_k),
    ):
        steps = day.retrieved(infrared_k=sky_k, infrared_sd_k=0 * noise_k).steps[day.sampled]
        lost = steps.findings[usable] & SPOILING != 0
        named = steps.findings & Flag.INFRARED_EXCLUDED != 0
        yield f"infrared {fault}", f"{percent(lost)} lost, named in {percent(named)}"


def wrong_sensors(day):
    steps = day.steps
    for fault, name, column, wrong in (
        ("a tenth", "relative_humidity_percent", -1, steps.relative_humidity_percent / 10),
        ("12 K warm", "temperature_k", -2, steps.temperature_k + 12),
        ("12 K cold", "temperature_k", -2, steps.temperature_k - 12),
        ("60 hPa high", "pressure_hpa", -3, steps.pressure_hpa + 60),
    ):
        profiles = day.retrieved(**{name: wrong}).profiles
        yield f"{name} {fault}, left out", percent(profiles.left_out[profiles.usable, column])


def drying(day):
    """A film also reads as vapour, so after it the vapour would go on falling."""
    steps = day.retrieved().steps
    good = day.sampled & (steps.findings & SPOILING == 0)
    for row in np.flatnonzero(steps.drying[:-1] & ~steps.drying[1:]) + 1:
        later = (
            good & (steps.time_s > steps.time_s[row]) & (steps.time_s <= steps.time_s[row] + 1800)
        )
        last_rain = np.searchsorted(steps.time_s, steps.rained_s[row])
        excess = steps.iwv_kg_m2[[last_rain + 1, row]] - steps.iwv_kg_m2[later].mean()
        minutes = (steps.time_s[row] - steps.rained_s[row]) / 60
        yield (
            f"dry at {day.hour[row]:.1f} UTC, after {minutes:.0f} minutes",
            f"excess vapour: {excess[0]:+.1f} kg/m² after the rain, {excess[1]:+.1f} now",
        )


def cloud_base_beside_vendor(day):
    column = all_products()["column"].compute(day.retrieved())
    layout = [("time", "<i4"), ("flag", "u1"), ("m", "<f4")]
    files = sorted(day.folder.glob("*.CBH"))
    theirs = np.concatenate([np.frombuffer(path.read_bytes(), layout, offset=20) for path in files])
    rows = column.usable & np.isfinite(column.values["cloud_base_m"])
    time_s = theirs["time"] + RPG_EPOCH_S
    their_m = period_means(time_s, theirs["m"], column.time_s[rows], STEP_S)
    difference_m = column.values["cloud_base_m"][rows] - their_m
    sd_m = column.values["cloud_base_sd_m"][rows]
    yield (
        f"cloud base less the vendor's, {rows.sum()} steps",
        f"mean {np.nanmean(difference_m):+.0f} m, rms {np.nanmean(difference_m**2) ** 0.5:.0f} m, "
        f"our deviation {sd_m.mean():.0f} m",
    )


def main(samples, *names):
    print("| day | check | result |\n|---|---|---|")
    for name in names or DAYS:
        day, checks = Day(samples, name), [false_alarms, broken_infrared]
        checks += [wrong_sensors, cloud_base_beside_vendor] * (name in (PAYERNE, RAINY))
        checks += {PAYERNE: [planted_dew], RAINY: [drying]}.get(name, [])
        for check in checks:
            for label, result in check(day):
                print(f"| {day.folder.name} | {label} | {result} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
