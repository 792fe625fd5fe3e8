"""The protocol that every simulated score follows."""

from collections.abc import Mapping

import numpy as np

from edged.models.runner import Model
from edged.science.atmosphere import HEIGHT_M
from edged.science.features import features, named
from edged.science.scores import SD_OF_90_PERCENT
from edged.science.steps import NO_ECHO_DBZ
from edged.science.thermodynamics import absolute_humidity_g_m3
from edged_drivers.blocks import Booleans, Floats
from edged_train.profile.learning.descent import window_features
from edged_train.profile.randomness import Randomness
from edged_train.profile.simulation.absorption import TEST_MODEL, Channels, tabulate
from edged_train.profile.simulation.instruments import noisier, well_kept, without_radar
from edged_train.profile.simulation.scenes import SPECTRUM_TAKES, Scenes, Windows, simulate
from edged_train.profile.weather.ascents import Ascents

Profiles = Mapping[str, Floats]  # by the names of the profile model's outputs
Scores = dict[str, float]

HUMIDITY, TEMPERATURE = "relative_humidity_percent", "temperature_k"
CASES = 4000
_SATURATED_PERCENT = 85
_RAIN_BASE_M = 600
_PRECIPITATION_DBZ = 15


def sonde_rain(humidity_percent: Floats) -> Booleans:
    """The rule of Zhou et al. (2022): over 85 % all the way from the ground to 600 m."""
    low = humidity_percent[:, : np.count_nonzero(HEIGHT_M <= _RAIN_BASE_M)]
    return np.asarray((low > _SATURATED_PERCENT).all(axis=1))


def sonde_cloud(humidity_percent: Floats) -> Booleans:
    return np.asarray((humidity_percent[:, : len(HEIGHT_M)] > _SATURATED_PERCENT).any(axis=1))


def passes_radar_screening(windows: Windows) -> Booleans:
    """No echo over 15 dBZ, and radar and sonde agree on whether there is cloud; or no radar."""
    measured = np.isfinite(windows.radar_dbz).any(axis=2).sum(axis=1)
    echoes = (windows.radar_dbz > NO_ECHO_DBZ).any(axis=2).sum(axis=1)
    agree = (2 * echoes > measured) == sonde_cloud(windows.relative_humidity_percent)
    precipitates = (windows.radar_dbz > _PRECIPITATION_DBZ).any(axis=(1, 2))
    return np.asarray((measured == 0) | (agree & ~precipitates))


def to_score(ascents: Ascents) -> Ascents:
    """Those without rain, evenly thinned or repeated to about CASES."""
    dry = ascents[~sonde_rain(ascents.relative_humidity_percent)] or ascents
    if len(dry) > CASES:
        return dry[np.linspace(0, len(dry) - 1, CASES).astype(int)]
    return dry[np.tile(np.arange(len(dry)), min(CASES // len(dry), 20))]


def observe(ascents: Ascents, channels: Channels, noise_k: float = 0) -> Scenes:
    """Through the absorption model that training never uses, and sensors in good order."""
    random = Randomness(np.random.default_rng([0, len(ascents)]), len(ascents))
    scenes = simulate(ascents, tabulate(TEST_MODEL, channels), random)
    return noisier(well_kept(scenes, channels, random), noise_k, random)


def retrieve(model: Model, windows: Windows) -> Profiles:
    return model.run(window=window_features(windows))


def climatology(ascents: Ascents) -> Profiles:
    """Each source's own mean profile: a generous baseline, as it has seen the answers."""
    means = {}
    for name in (HUMIDITY, TEMPERATURE):
        truth = getattr(ascents, name)[:, : len(HEIGHT_M)]
        means[name] = np.empty_like(truth)
        for source in np.unique(ascents.source):
            means[name][ascents.source == source] = truth[ascents.source == source].mean(axis=0)
    return means


def rms(errors: Floats) -> float:
    return float(np.sqrt(np.mean(np.square(errors, dtype=float))))


def inside_percent(errors: Floats, sd: Floats) -> float:
    """How often the truth is inside the 90 % interval."""
    return float(100 * np.mean(np.abs(errors) <= SD_OF_90_PERCENT * sd))


def profile_scores(found: Profiles, truth: Windows) -> Scores:
    humidity = found[HUMIDITY] - truth.relative_humidity_percent
    temperature = found[TEMPERATURE] - truth.temperature_k
    density = absolute_humidity_g_m3(found[TEMPERATURE], found[HUMIDITY])
    density = density - absolute_humidity_g_m3(truth.temperature_k, truth.relative_humidity_percent)
    scores = {
        "RH RMSE (points)": rms(humidity),
        "T RMSE (K)": rms(temperature),
        "vapour RMSE (g/m3)": rms(density),
    }
    if "temperature_sd_k" in found:
        scores["RH inside (%)"] = inside_percent(humidity, found["relative_humidity_sd_percent"])
        scores["T inside (%)"] = inside_percent(temperature, found["temperature_sd_k"])
        scores["vapour inside (%)"] = inside_percent(density, found["absolute_humidity_sd_g_m3"])
    return scores


def rounded(rows: Mapping[str, Scores]) -> dict[str, Scores]:
    return {
        label: {name: round(value, 2) for name, value in row.items()} for label, row in rows.items()
    }


def profile_rows(model: Model, ascents: Ascents, scenes: Scenes) -> dict[str, Scores]:
    return {
        "with radar": profile_scores(retrieve(model, scenes), scenes),
        "without radar": profile_scores(retrieve(model, without_radar(scenes)), scenes),
        "its own mean profile": profile_scores(climatology(ascents), scenes),
    }


def column_rows(model: Model, scenes: Scenes) -> dict[str, Scores]:
    found = model.run(
        step=features(named(scenes.tb_k[:, -1], scenes.surface[:, -1]), SPECTRUM_TAKES)
    )
    iwv_kg_m2, lwp_g_m2 = scenes.iwv_kg_m2[:, -1], scenes.lwp_g_m2[:, -1]
    vapour, liquid = found["iwv_kg_m2"] - iwv_kg_m2, found["lwp_g_m2"] - lwp_g_m2
    return {
        "model": {
            "IWV RMSE (kg/m2)": rms(vapour),
            "LWP RMSE (g/m2)": rms(liquid),
            "IWV inside (%)": inside_percent(vapour, found["iwv_sd_kg_m2"]),
            "LWP inside (%)": inside_percent(liquid, found["lwp_sd_g_m2"]),
        },
        "its own mean": {
            "IWV RMSE (kg/m2)": float(iwv_kg_m2.std()),
            "LWP RMSE (g/m2)": float(lwp_g_m2.std()),
        },
    }
