"""Microwave absorption by air and cloud, as polynomials that training fitted to a line model.

The logarithm of absorption is smooth in log pressure, log temperature and vapour fraction. So
a whole column costs one matrix product, and models are blended by blending their coefficients.
"""

from dataclasses import dataclass
from functools import lru_cache
from importlib.resources import files

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from edged.errors import EdgedError
from edged.science.atmosphere import Air
from edged_drivers.blocks import Floats

PRESSURE_RANGE_HPA = 6.0, 1090.0
LIQUID_RANGE_K = 233.0, 313.0
PARTS = "dry", "wet", "liquid"

_PASSBAND = np.linspace(-0.45, 0.45, 10)  # the middles of its tenths


@dataclass(frozen=True)
class Absorption:
    """One model for all cases, or one for each. Coefficients are (case, term, channel)."""

    frequency_ghz: Floats
    dry: Floats
    wet: Floats
    liquid: Floats

    def gas_np_km(self, air: Air) -> Floats:
        """(case, level, channel)"""
        return self.at_np_km(air.pressure_hpa, air.temperature_k, air.vapour_hpa)

    def at_np_km(self, pressure_hpa: Floats, temperature_k: Floats, vapour_hpa: Floats) -> Floats:
        terms = gas_terms(pressure_hpa, temperature_k, vapour_hpa)
        return np.asarray(
            np.exp(terms @ self.dry) + np.exp(terms @ self.wet) * vapour_hpa[..., None]
        )

    def liquid_np_km(self, temperature_k: Floats, liquid_g_m3: Floats) -> Floats:
        per_g_m3 = np.exp(liquid_terms(temperature_k) @ self.liquid)
        return np.asarray(per_g_m3 * liquid_g_m3[..., None])


@lru_cache(16)
def shipped_absorption(
    frequency_ghz: tuple[float, ...], bandwidth_ghz: tuple[float, ...] | float = 0.0
) -> Absorption:
    """From the table in `exported_models`, averaged over each channel's passband."""
    centre_ghz = np.array(frequency_ghz)
    wanted_ghz = centre_ghz[:, None] + np.reshape(bandwidth_ghz, (-1, 1)) * _PASSBAND
    with (files("exported_models") / "absorption/table.npz").open("rb") as file:
        table = dict(np.load(file))
    grid_ghz = table["frequency_ghz"]
    if wanted_ghz.min() < grid_ghz[0] or wanted_ghz.max() > grid_ghz[-1]:
        raise EdgedError(f"absorption is known only from {grid_ghz[0]:g} to {grid_ghz[-1]:g} GHz")
    parts = (
        [[np.interp(wanted_ghz, grid_ghz, term).mean(axis=1) for term in table[part]]]
        for part in PARTS
    )
    return Absorption(centre_ghz.astype(np.float32), *(np.array(p, np.float32) for p in parts))


def gas_terms(pressure_hpa: Floats, temperature_k: Floats, vapour_hpa: Floats) -> Floats:
    """The polynomial's terms, along a new last axis. The first is the constant."""
    low_hpa, high_hpa = PRESSURE_RANGE_HPA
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
    return np.stack(terms, axis=-1, dtype=np.float32)


def liquid_terms(temperature_k: Floats) -> Floats:
    low_k, high_k = LIQUID_RANGE_K
    warmth = (2 * (temperature_k - low_k) / (high_k - low_k) - 1).clip(-1, 1)
    return np.ascontiguousarray(chebvander(warmth, 6), np.float32)
