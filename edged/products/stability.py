"""Stability indices of the retrieved profile, with the profile's errors carried into them."""

from collections.abc import Mapping

import numpy as np

from edged.models.manifest import Manifest
from edged.products.common import WINDOW_EXCLUSIONS, estimate, humid_results
from edged.products.product import Product, Variable
from edged.retrieval.profiles import Profiles
from edged.retrieval.retrieval import Retrieval
from edged.science.stability import indices
from edged_drivers.blocks import Floats

# A retrieved profile is smooth, so a third of its levels give the same indices.
LEVELS = 32

_ESTIMATES = (
    estimate(
        Variable("cape_j_kg", "J kg-1", 0, "CAPE of the surface parcel, up to the profile's top"),
        "cape_sd_j_kg",
    ),
    estimate(
        Variable("cin_j_kg", "J kg-1", 0, "Convective inhibition of that parcel, 0 or negative"),
        "cin_sd_j_kg",
    ),
    estimate(
        Variable("k_index_k", "K", 1, "K index", standard_name="atmosphere_stability_k_index"),
        "k_index_sd_k",
    ),
    estimate(
        Variable("lifted_index_k", "K", 1, "Lifted index of the surface parcel at 500 hPa"),
        "lifted_index_sd_k",
    ),
    estimate(
        Variable("freezing_level_m", "m", 0, "Lowest height at or below 0 degC"),
        "freezing_level_sd_m",
    ),
)


def values(
    profile: Mapping[str, Floats], surface_hpa: Floats, manifest: Manifest
) -> dict[str, Floats]:
    """The model's `error_samples` are errors that it made in validation, in units of its own
    standard deviation. They show how errors at different heights go together. Each is added to
    the profile, and the spread of the indices that follow is their standard deviation.
    """
    height_m = np.array(manifest["height_m"])
    levels = np.unique(np.linspace(0, len(height_m) - 1, LEVELS).round().astype(int))
    samples = manifest["parameters"].get("error_samples", {})

    def members(name: str, sd_name: str) -> Floats:
        errors = np.array([np.zeros(len(height_m)), *samples.get(name, [])], np.float32)
        mean, sd = (profile[key].T[levels, :, None] for key in (name, sd_name))
        return np.ascontiguousarray(mean + sd * errors.T[levels, None])  # (level, case, member)

    temperature_k = members("temperature_k", "temperature_sd_k")
    humidity_percent = members("relative_humidity_percent", "relative_humidity_sd_percent")
    shape = temperature_k.shape[1:]
    found = indices(
        height_m[levels],
        temperature_k.reshape(len(levels), -1),
        humidity_percent.reshape(len(levels), -1),
        np.repeat(surface_hpa.astype(np.float32), shape[1]),
    )
    results = {}
    for value, sd in _ESTIMATES:
        central, others = np.split(getattr(found, value.name).reshape(shape), [1], axis=1)
        squares = (others - central) ** 2
        counts = np.isfinite(squares).sum(axis=1)
        results[value.name] = central[:, 0]
        results[sd.name] = np.sqrt(np.nansum(squares, axis=1) / np.where(counts, counts, np.nan))
    return results


def _of(profiles: Profiles) -> dict[str, Floats]:
    return values(profiles.outputs, profiles.surface_hpa, profiles.model.manifest)


PRODUCT: Product = Product(
    name="stability",
    meaning="Stability indices of the retrieved profile",
    variables=(*(variable for pair in _ESTIMATES for variable in pair), *WINDOW_EXCLUSIONS),
    made_from=Retrieval,
    compute=lambda retrieval: humid_results(PRODUCT, retrieval.profiles, _of),
    needs=("radiometer",),
)
