"""A made-up 12-channel radiometer with exact models, so that tests need no trained weights."""

from dataclasses import replace

import numpy as np

from edged.models.library import RadiometerModels
from edged.products import all_products
from edged.retrieval.retrieval import Retrieval, RetrievalState, Surroundings, retrieve
from edged.science.inputs import steps_of
from edged.science.site import Site
from edged.science.steps import RADAR_LAYERS, STEP_S, SURFACE

SITE = Site(47.0, 8.0, 100.0)
START_S = 1_700_000_010  # a multiple of 90
GHZ = np.array([22.0, 23.0, 24.0, 26.0, 28.0, 30.0, 51.0, 52.0, 54.0, 55.0, 57.0, 58.0])
HEIGHT_M = np.linspace(0, 100, 41) ** 2

# Channels, then hPa, K and %, are linear in the state: vapour, liquid and temperature.
MEAN_STATE = np.array([20.0, 0.0, 288.0])
STATE_SD = np.array([10.0, 2000.0, 10.0])
MEAN = np.array([40, 38, 33, 24, 20, 19, 110, 150, 250, 279, 286, 287, 1000, 288, 60.0])
SLOPES = np.array(
    [
        [1.5, 1.4, 1.1, 0.7, 0.5, 0.4, 0.4, 0.3, 0.1, 0, 0, 0, 0, 0, 0],
        np.array([20, 22, 24, 27, 31, 36, 60, 45, 10, 2, 0, 0, 0, 0, 0]) / 1000,
        [0, 0, 0, 0, 0, 0, 0.1, 0.2, 0.8, 0.9, 1, 1, 0, 1, 0],
    ]
).T
NOISE = np.array([*[0.3] * len(GHZ), 10, 1.5, 20])


class ToyModel:
    def __init__(self, name):
        self.manifest = {
            "name": name,
            "version": "1",
            "sha256": "0" * 64,
            "products": ["column"]
            if name == "spectrum"
            else ["humidity_profile", "temperature_profile", "stability"],
            "takes": ["tb_k", *SURFACE, *["radar_dbz"] * (name == "profile")],
            "height_m": HEIGHT_M.tolist(),
            "regions": [{"latitude": (0, 60), "longitude": (-180, 180), "altitude_m": (0, 3000)}],
            "input_ranges": {
                "temperature_k": (240, 315),
                "relative_humidity_percent": (0, 100),
                "tb_k_0": (5, 130),
            },
            "parameters": {
                "error_samples": {
                    "temperature_k": [[sign] * len(HEIGHT_M) for sign in (1, -1)],
                    "relative_humidity_percent": [[0] * len(HEIGHT_M)] * 2,
                }
            },
        }

    def run(self, step=None, window=None):
        outputs = _spectrum(step) if window is None else _profile(window)
        return {name: values.astype(np.float32) for name, values in outputs.items()}


def models():
    return {name: ToyModel(name) for name in ("spectrum", "profile")}


def _state(values, present):
    """The Gaussian posterior's mean and covariance."""
    weights = present / NOISE**2
    outer = SLOPES[:, :, None] * SLOPES[:, None]
    covariance = np.linalg.inv((weights[..., None, None] * outer).sum(-3) + np.diag(STATE_SD**-2))
    pull = ((weights * (values - MEAN))[..., None] * SLOPES).sum(-2)
    return (covariance * pull[..., None, :]).sum(-1), covariance


def _spectrum(step):
    values, present = np.split(step.astype(float), 2, axis=1)
    state, covariance = _state(values, present)
    others, spread = _state(values[:, None], present[:, None] * (1 - np.eye(len(MEAN))))
    expected = MEAN + (others * SLOPES).sum(-1)
    sd = np.sqrt(NOISE**2 + ((spread * SLOPES[:, None]).sum(-1) * SLOPES).sum(-1))
    return {
        "iwv_kg_m2": MEAN_STATE[0] + state[:, 0],
        "iwv_sd_kg_m2": np.sqrt(covariance[:, 0, 0]),
        "lwp_g_m2": state[:, 1],
        "lwp_sd_g_m2": np.sqrt(covariance[:, 1, 1]),
        "expected_tb_k": expected[:, :-3],
        "expected_tb_sd_k": sd[:, :-3],
        "expected_surface": expected[:, -3:],
        "expected_surface_sd": sd[:, -3:],
    }


def _profile(window):
    values, present = (half[..., : len(MEAN)] for half in np.split(window.astype(float), 2, axis=2))
    good = present.any(axis=2)
    state = (
        MEAN_STATE + (_state(values, present)[0] * good[..., None]).sum(1) / good.sum(1)[:, None]
    )
    flat = np.ones((len(window), len(HEIGHT_M)))
    return {
        "relative_humidity_percent": 3 * state[:, :1] * flat,
        "relative_humidity_sd_percent": 10 * flat,
        "temperature_k": state[:, 2:] - 0.0065 * HEIGHT_M,
        "temperature_sd_k": flat,
        "absolute_humidity_sd_g_m3": flat,
    }


def steps(count, *, iwv_kg_m2=20.0, lwp_g_m2=0.0, temperature_k=288.0):
    """Fair-weather steps with a little noise. Their arrays are new, so a test may change them."""
    state = np.column_stack(
        np.broadcast_arrays(iwv_kg_m2, lwp_g_m2, temperature_k, np.zeros(count))
    )
    noise = np.random.default_rng(1).normal(0, 0.03, (count, len(MEAN)))
    values = (MEAN + (state[:, :3] - MEAN_STATE) @ SLOPES.T + noise).astype(np.float32)
    channels = (count, len(GHZ))
    return steps_of(
        time_s=START_S + STEP_S * np.arange(1.0, count + 1),
        frequency_ghz=GHZ,
        tb_k=values[:, :-3].copy(),
        tb_sd_k=np.full(channels, 0.1, np.float32),
        samples=np.full(count, 80),
        quality_flag=np.zeros(channels, np.int16),
        quality_flag_status=np.full(channels, 136, np.int16),
        flags=np.zeros(count, np.int64),
        pressure_hpa=values[:, -3].copy(),
        temperature_k=values[:, -2].copy(),
        relative_humidity_percent=values[:, -1].copy(),
        radar_dbz=np.full((count, RADAR_LAYERS), np.nan, np.float32),
    )


def emptied(block, empty):
    """The steps without their radiometer samples where `empty` is true."""
    tb_k = np.where(empty[:, None], np.nan, block.tb_k)
    return replace(block, tb_k=tb_k, samples=np.where(empty, 0, block.samples))


def retrieved(block, models, site, state=None):
    """The checked steps, and the results of each of the radiometer's products."""
    pair = RadiometerModels(**models)
    found = retrieve(state or RetrievalState(), block, pair, Surroundings(site))
    made = {n: p.compute(found) for n, p in all_products().items() if p.made_from is Retrieval}
    return found.steps, {name: one for name, one in made.items() if one and len(one.time_s)}
