"""pyrtlib's absorption, tabulated once and interpolated by a polynomial.

The logarithm of absorption is smooth in log pressure, log temperature and vapour fraction. So
a whole column costs one matrix product, and models are blended by blending their coefficients.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.polynomial.chebyshev import chebvander
from pyrtlib.absorption_model import H2OAbsModel, LiqAbsModel, N2AbsModel, O2AbsModel
from pyrtlib.rt_equation import RTEquation

from edged_drivers.blocks import Floats
from edged_train.profile.atmosphere import Air, saturation_hpa
from edged_train.profile.chance import Chance

Channels = tuple[float, ...]  # centre frequencies in GHz

HATPRO_GHZ: Channels = (
    22.24, 23.04, 23.84, 25.44, 26.24, 27.84, 31.4, 51.26, 52.28, 53.86, 54.94, 56.66, 57.3, 58.0,
)  # fmt: skip
TRAINING_MODELS = ("R98", "R16", "R17", "R24")
_CONCENTRATIONS = 0.25, 0.1, 0.2, 0.35  # of a Dirichlet blend: mostly one model, often the newest
TEST_MODEL = "R20"

_TABLE_POINTS = 160
_PRESSURE_HPA = 6.0, 1090.0
_LIQUID_K = np.arange(233.0, 314.0)
_SIDEBAND_GHZ = 0.1
# Filters are a few hundred MHz wide, and in some instruments tens of MHz off their centre.
_CENTRE_SD_GHZ = 0.006
_WIDEST_GHZ = 0.3
_VAPOUR_STRENGTH_SD = 0.01  # all models share the same laboratory line strengths


@dataclass(frozen=True)
class Absorption:
    """One model for all cases, or one for each, along the first dimension."""

    frequency_ghz: Floats
    dry: Floats  # (case, term, channel)
    wet: Floats
    liquid: Floats  # (case, _LIQUID_K, channel)

    def gas_np_km(self, air: Air) -> Floats:
        """(case, level, channel)"""
        terms = _terms(air.pressure_hpa, air.temperature_k, air.vapour_hpa)
        return np.asarray(
            np.exp(terms @ self.dry) + np.exp(terms @ self.wet) * air.vapour_hpa[..., None]
        )

    def liquid_np_km(self, temperature_k: Floats, liquid_g_m3: Floats) -> Floats:
        rows = (temperature_k - _LIQUID_K[0]).round().clip(0, len(_LIQUID_K) - 1).astype(int)
        cases = np.arange(len(self.liquid))[:, None]
        return np.asarray(self.liquid[cases, rows] * liquid_g_m3[..., None])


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
    terms = _terms(*states).astype(float)
    liquid = [
        [LiqAbsModel.liquid_water_absorption(1.0, f, kelvin) for f in channels]
        for kelvin in _LIQUID_K
    ]
    return Absorption(
        np.array(channels, np.float32),
        dry=np.linalg.lstsq(terms, np.log(dry.T))[0][None].astype(np.float32),
        wet=np.linalg.lstsq(terms, np.log(wet.T))[0][None].astype(np.float32),
        liquid=np.array([liquid], np.float32),
    )


def uncertain_absorption(channels: Channels, chance: Chance) -> Absorption:
    """For each case a blend of the training models, seen through imperfect filters."""
    models = [tabulate(name, channels) for name in TRAINING_MODELS]
    lower, upper = (
        tabulate(TRAINING_MODELS[0], tuple(f + side * _SIDEBAND_GHZ for f in channels))
        for side in (-1, 1)
    )
    shift = chance.normal(1, len(channels)) * np.exp(chance.normal(1, 1))
    shift = (shift * (_CENTRE_SD_GHZ / _SIDEBAND_GHZ)).clip(-2, 2)
    spread = (chance.uniform(0, _WIDEST_GHZ, 1, 1) / _SIDEBAND_GHZ) ** 2 / 12

    def blend(part: str) -> Floats:
        weights = chance.generator.dirichlet(_CONCENTRATIONS, chance.cases)
        weights = 1.1 * weights - 0.1 / len(models)  # the truth need not lie between the models
        tables = np.concatenate([getattr(model, part) for model in models])
        return np.tensordot(weights.astype(np.float32), tables, axes=1)

    def filtered(part: str) -> Floats:
        low, centre, high = (getattr(table, part) for table in (lower, models[0], upper))
        slope, curvature = (high - low) / 2, high + low - 2 * centre
        return np.asarray(blend(part) + shift * slope + spread * curvature / 2)

    wet = filtered("wet")
    wet[:, 0] += _VAPOUR_STRENGTH_SD * chance.normal(1)  # the first term is the constant
    return Absorption(models[0].frequency_ghz, filtered("dry"), wet, blend("liquid"))


def _table_states() -> tuple[Floats, Floats, Floats]:
    """Pressure, temperature and vapour pressure that span the Earth's air, mostly its lowest."""
    generator = np.random.default_rng(0)
    low_hpa, high_hpa = _PRESSURE_HPA
    pressure_hpa = high_hpa * (low_hpa / high_hpa) ** (np.linspace(0, 1, _TABLE_POINTS) ** 2)
    typical_k = np.maximum(275 * (pressure_hpa / 1000) ** 0.17, 215)
    temperature_k = typical_k * generator.uniform(0.83, 1.17, _TABLE_POINTS)
    most_hpa = np.minimum(saturation_hpa(temperature_k), 0.05 * pressure_hpa)
    return pressure_hpa, temperature_k, most_hpa * generator.uniform(0.02, 1, _TABLE_POINTS)


def _terms(pressure_hpa: Floats, temperature_k: Floats, vapour_hpa: Floats) -> Floats:
    low_hpa, high_hpa = _PRESSURE_HPA
    depth = np.log(pressure_hpa / low_hpa) / float(np.log(high_hpa / low_hpa))
    orders = np.moveaxis(chebvander(2 * depth.clip(0, 1.01) - 1, 7), -1, 0)
    warmth = 4 * np.log(temperature_k / 250)
    moisture = np.log1p(40 * vapour_hpa / pressure_hpa)  # vapour also broadens its own lines
    terms = [
        *orders,
        *orders[:6] * warmth,
        *orders[:4] * warmth**2,
        warmth * warmth**2,
        *orders[:2] * moisture,
        moisture * warmth,
        moisture * warmth**2,
        moisture**2,
        moisture**2 * warmth,
        moisture**2 * moisture,
    ]
    return np.moveaxis(np.array(terms, np.float32), 0, -1)
