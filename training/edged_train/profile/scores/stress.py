"""The profile model's scores under faults, at other altitudes, and in dry and moist air."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from edged.models.runner import Model
from edged.retrieval.retrieval import spectrum_model
from edged.science.atmosphere import HEIGHT_M
from edged.science.guards.spectrum import examine
from edged.science.steps import STEP_S, WINDOW_STEPS
from edged.science.windows import LEAST_GOOD_STEPS
from edged_drivers.blocks import Booleans
from edged_train.profile.randomness import Randomness
from edged_train.profile.scores.protocol import (
    Scores,
    inside_percent,
    observe,
    profile_scores,
    retrieve,
    rms,
)
from edged_train.profile.simulation.absorption import Channels
from edged_train.profile.simulation.instruments import on_a_housing, without_radar
from edged_train.profile.simulation.scenes import Scenes
from edged_train.profile.weather.ascents import Ascents
from edged_train.profile.weather.variation import moved

FAULT_K = 15
_WARMINGS_K = 0, 2, 4, 20
_NEAR_GROUND = HEIGHT_M <= 100
_ALTITUDES_M = 1000, 2000, 3000
_COLUMNS_KG_M2 = 0, 10, 20, 35, 100


def under_faults(profile: Model, spectrum: Model, scenes: Scenes) -> dict[str, Scores]:
    """Without radar. The channel that is off is not told: the daemon's guard has to find it."""
    sound = without_radar(scenes)
    generator = np.random.default_rng(0)
    faults = {"no fault": sound}
    for index, sensor in enumerate(("barometer", "thermometer", "hygrometer")):
        dead = np.arange(3) == index
        faults[f"{sensor} dead"] = replace(sound, surface=np.where(dead, np.nan, sound.surface))
    faults["no surface sensor"] = replace(sound, surface=sound.surface * np.nan)
    order = generator.random((len(sound), WINDOW_STEPS)).argsort(axis=1)
    faults["a third of the steps empty"] = _emptied(sound, order < np.ceil(WINDOW_STEPS / 3))
    slots = np.arange(WINDOW_STEPS) * STEP_S
    faults["the zenith every five minutes"] = _emptied(sound, (slots % 300 >= STEP_S)[None])
    rows = {name: _scores(profile, windows) for name, windows in faults.items()}

    count = sound.tb_k.shape[2]
    off = np.eye(count, dtype=bool)[generator.integers(count, size=len(sound))][:, None]
    error_k = off * generator.choice([-FAULT_K, FAULT_K], (len(sound), 1, 1))
    guarded, usable = _guarded(replace(sound, tb_k=sound.tb_k + error_k), spectrum)
    named = (np.isnan(guarded.tb_k) == off).all(axis=2)
    rows[f"one channel {FAULT_K} K off"] = _scores(profile, guarded[usable]) | {
        "usable (%)": float(100 * usable.mean()),
        "named (%)": float(100 * named.mean()),
    }
    return rows


def warm_thermometer(profile: Model, spectrum: Model, scenes: Scenes) -> dict[str, Scores]:
    """Temperature in the lowest 100 m, without radar. The guard should drop only a broken one."""
    rows = {}
    for warming_k in _WARMINGS_K:
        random = Randomness(np.random.default_rng(0), len(scenes))
        warm = on_a_housing(without_radar(scenes), np.array(warming_k, np.float32), random)
        guarded, usable = _guarded(warm, spectrum)
        found = retrieve(profile, guarded[usable])
        errors = (found["temperature_k"] - scenes.temperature_k[usable])[:, _NEAR_GROUND]
        sd = found["temperature_sd_k"][:, _NEAR_GROUND]
        rows[f"{warming_k} K warm"] = {
            "bias (K)": float(errors.mean()),
            "RMSE (K)": rms(errors),
            "stated sd (K)": rms(sd),
            "inside (%)": inside_percent(errors, sd),
            "thermometer left out (%)": float(100 * np.isnan(guarded.surface[..., 1]).mean()),
        }
    return rows


def by_altitude(model: Model, ascents: Ascents, channels: Channels) -> dict[str, Scores]:
    """Without radar. Hardly any ascent starts so high, so these are moved there."""
    rows = {}
    for altitude_m in _ALTITUDES_M:
        random = Randomness(np.random.default_rng(0), len(ascents))
        lifted = moved(ascents, np.full_like(ascents.altitude_m, altitude_m), random)
        rows[f"moved to {altitude_m:,} m"] = _scores(
            model, without_radar(observe(lifted, channels))
        )
    return rows


def by_column(model: Model, scenes: Scenes) -> dict[str, Scores]:
    """Without radar."""
    iwv_kg_m2, rows = scenes.iwv_kg_m2[:, -1], {}
    for low, high in pairwise(_COLUMNS_KG_M2):
        if chosen := scenes[(low <= iwv_kg_m2) & (iwv_kg_m2 < high)]:
            rows[f"{low} to {high} kg/m2"] = _scores(model, without_radar(chosen))
    return rows


def _scores(model: Model, scenes: Scenes) -> Scores:
    return {"cases": len(scenes), **profile_scores(retrieve(model, scenes), scenes)}


def _emptied(scenes: Scenes, empty: Booleans) -> Scenes:
    gaps = np.where(empty, np.nan, 0)[..., None]
    return replace(scenes, tb_k=scenes.tb_k + gaps, surface=scenes.surface + gaps)


def _guarded(scenes: Scenes, spectrum: Model) -> tuple[Scenes, Booleans]:
    inputs = np.concatenate([scenes.tb_k, scenes.surface], axis=2, dtype=np.float32)
    examined = examine(inputs.reshape(-1, inputs.shape[2]), spectrum_model(spectrum).predict)
    trusted = np.where(examined.rejected.reshape(inputs.shape), np.nan, inputs)
    good = examined.consistent.reshape(inputs.shape[:2])
    guarded = _emptied(replace(scenes, tb_k=trusted[..., :-3], surface=trusted[..., -3:]), ~good)
    return guarded, good.sum(axis=1) >= LEAST_GOOD_STEPS
