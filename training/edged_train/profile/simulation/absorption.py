"""pyrtlib's absorption models, fitted by the daemon's polynomials."""

from functools import cache
from pathlib import Path

import numpy as np
from pyrtlib.absorption_model import H2OAbsModel, LiqAbsModel, N2AbsModel, O2AbsModel
from pyrtlib.rt_equation import RTEquation

from edged.science.absorption import (
    LIQUID_RANGE_K,
    PARTS,
    PRESSURE_RANGE_HPA,
    Absorption,
    gas_terms,
    liquid_terms,
)
from edged_drivers.blocks import Floats
from edged_drivers.humidity import saturation_hpa
from edged_train.profile.randomness import Randomness

Channels = tuple[float, ...]  # centre frequencies in GHz

HATPRO_GHZ: Channels = (
    22.24, 23.04, 23.84, 25.44, 26.24, 27.84, 31.4, 51.26, 52.28, 53.86, 54.94, 56.66, 57.3, 58.0,
)  # fmt: skip
TRAINING_MODELS = ("R98", "R16", "R17", "R24")
_CONCENTRATIONS = 0.25, 0.1, 0.2, 0.35  # of a Dirichlet blend: mostly one model, often the newest
TEST_MODEL = "R20"

_TABLE_POINTS = 160
_LIQUID_K = np.linspace(*LIQUID_RANGE_K, 17)
# The daemon's table is dense near the lines: from, to and spacing.
_SHIPPED_GHZ = (
    (1, 350, 1), (18, 33, 0.2), (22, 22.5, 0.02), (45, 72, 0.2), (50, 56, 0.02), (56, 60, 0.1),
    (110, 127, 0.2), (175, 192, 0.2), (318, 333, 0.5),
)  # fmt: skip
_SIDEBAND_GHZ = 0.1
# Filters are a few hundred MHz wide, and in some instruments tens of MHz off their centre.
_CENTRE_SD_GHZ = 0.006
_WIDEST_GHZ = 0.3
_VAPOUR_STRENGTH_SD = 0.01  # all models share the same laboratory line strengths


@cache
def tabulate(model: str, channels: Channels) -> Absorption:
    """One of pyrtlib's models, by its name there."""
    for part in (H2OAbsModel, O2AbsModel, N2AbsModel, LiqAbsModel):
        part.model = model
    H2OAbsModel.set_ll()
    O2AbsModel.set_ll()
    states = _table_states()
    table = np.array([RTEquation.clearsky_absorption(*states, np.float64(f)) for f in channels])
    wet, dry = table[:, 0] / states[2], table[:, 1]
    terms = gas_terms(*states).astype(float)
    liquid = [
        [LiqAbsModel.liquid_water_absorption(1.0, f, kelvin) for f in channels]
        for kelvin in _LIQUID_K
    ]
    fits = (terms, dry.T), (terms, wet.T), (liquid_terms(_LIQUID_K).astype(float), liquid)
    parts = (np.linalg.lstsq(x, np.log(y))[0][None].astype(np.float32) for x, y in fits)
    return Absorption(np.array(channels, np.float32), *parts)


def write_shipped_table(path: Path) -> None:
    """The newest training model, for the daemon's `shipped_absorption`."""
    spans = [np.arange(low, high + step / 2, step) for low, high, step in _SHIPPED_GHZ]
    grid_ghz = np.unique(np.concatenate(spans).round(3))
    table = tabulate(TRAINING_MODELS[-1], tuple(grid_ghz))
    np.savez(path, frequency_ghz=grid_ghz, **{part: getattr(table, part)[0] for part in PARTS})


def uncertain_absorption(channels: Channels, random: Randomness) -> Absorption:
    """For each case a blend of the training models, seen through imperfect filters."""
    models = [tabulate(name, channels) for name in TRAINING_MODELS]
    lower, upper = (
        tabulate(TRAINING_MODELS[0], tuple(f + side * _SIDEBAND_GHZ for f in channels))
        for side in (-1, 1)
    )
    shift = random.normal(1, len(channels)) * np.exp(random.normal(1, 1))
    shift = (shift * (_CENTRE_SD_GHZ / _SIDEBAND_GHZ)).clip(-2, 2)
    spread = (random.uniform(0, _WIDEST_GHZ, 1, 1) / _SIDEBAND_GHZ) ** 2 / 12

    def blend(part: str) -> Floats:
        weights = random.generator.dirichlet(_CONCENTRATIONS, random.cases)
        weights = 1.1 * weights - 0.1 / len(models)  # the truth need not lie between the models
        tables = np.concatenate([getattr(model, part) for model in models])
        return np.tensordot(weights.astype(np.float32), tables, axes=1)

    def filtered(part: str) -> Floats:
        low, centre, high = (getattr(table, part) for table in (lower, models[0], upper))
        slope, curvature = (high - low) / 2, high + low - 2 * centre
        return np.asarray(blend(part) + shift * slope + spread * curvature / 2)

    wet = filtered("wet")
    wet[:, 0] += _VAPOUR_STRENGTH_SD * random.normal(1)  # the first term is the constant
    return Absorption(models[0].frequency_ghz, filtered("dry"), wet, blend("liquid"))


def _table_states() -> tuple[Floats, Floats, Floats]:
    """Pressure, temperature and vapour pressure that span the Earth's air, mostly its lowest."""
    generator = np.random.default_rng(0)
    low_hpa, high_hpa = PRESSURE_RANGE_HPA
    pressure_hpa = high_hpa * (low_hpa / high_hpa) ** (np.linspace(0, 1, _TABLE_POINTS) ** 2)
    typical_k = np.maximum(275 * (pressure_hpa / 1000) ** 0.17, 215)
    temperature_k = typical_k * generator.uniform(0.83, 1.17, _TABLE_POINTS)
    most_hpa = np.minimum(saturation_hpa(temperature_k), 0.05 * pressure_hpa)
    return pressure_hpa, temperature_k, most_hpa * generator.uniform(0.02, 1, _TABLE_POINTS)
