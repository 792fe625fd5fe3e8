"""The indices against MetPy, an independent implementation."""

import metpy.calc as mpcalc
import numpy as np
import pytest
from metpy.units import units

from edged.products import stability
from edged.science.stability import indices

HEIGHT_M = np.linspace(0, 100, 93) ** 2


def atmosphere(surface_k, lapse_k_km, surface_percent, inversion_k=0):
    kelvin = surface_k - lapse_k_km * HEIGHT_M / 1000 + inversion_k * np.tanh(HEIGHT_M / 600)
    return kelvin, 30 + (surface_percent - 30) * np.exp(-HEIGHT_M / 4000)


def published(kelvin, percent, surface_hpa, **error_samples):
    profile = {
        "temperature_k": kelvin,
        "temperature_sd_k": np.full(93, 1.5),
        "relative_humidity_percent": percent,
        "relative_humidity_sd_percent": np.full(93, 10),
    }
    manifest = {"height_m": HEIGHT_M, "parameters": {"error_samples": error_samples}}
    cases = {name: np.float32(values)[None] for name, values in profile.items()}
    found = stability.values(cases, np.array([surface_hpa]), manifest)
    return {name: float(values[0]) for name, values in found.items()}


def by_metpy(kelvin, percent, surface_hpa):
    t = kelvin * units.K
    dew = mpcalc.dewpoint_from_relative_humidity(t, percent / 100).to("K")
    hpa = surface_hpa * np.exp(-HEIGHT_M / 8000)
    for _ in range(2):
        virtual_k = mpcalc.virtual_temperature_from_dewpoint(hpa * units.hPa, t, dew).m_as("K")
        falls = 9.80665 / 287.05 * np.diff(HEIGHT_M) * 2 / (virtual_k[1:] + virtual_k[:-1])
        hpa = surface_hpa * np.exp(-np.concatenate([[0], falls.cumsum()]))
    p = hpa * units.hPa
    parcel = mpcalc.parcel_profile(p, t[0], dew[0])
    cape, cin = mpcalc.cape_cin(p, t, dew, parcel)
    return cape.m, cin.m, mpcalc.k_index(p, t, dew).m, mpcalc.lifted_index(p, t, parcel).m[0]


@pytest.mark.parametrize(
    ("air", "surface_hpa"),
    [
        ((303, 7.0, 75), 1005),
        ((300, 7.8, 70, 4), 960),
        ((295, 7.5, 60), 900),
        ((291, 7.2, 90, 2), 1013),
        ((270, 5.0, 80, 5), 1030),
    ],
)
def test_indices_agree_with_metpy(air, surface_hpa):
    found = published(*atmosphere(*air), surface_hpa)
    cape, cin, k_index, lifted_index = by_metpy(*atmosphere(*air), surface_hpa)
    assert found["cape_j_kg"] == pytest.approx(cape, rel=0.03, abs=20)
    assert found["cin_j_kg"] == pytest.approx(cin, rel=0.1, abs=8)
    assert found["k_index_k"] == pytest.approx(k_index, abs=0.2)
    assert found["lifted_index_k"] == pytest.approx(lifted_index, abs=0.2)


def test_freezing_level():
    assert published(*atmosphere(286.15, 6.5, 60), 1000)["freezing_level_m"] == pytest.approx(
        2000, 1e-3
    )
    assert published(*atmosphere(272, 6.5, 60, 9), 1000)["freezing_level_m"] == 0


def test_a_mountain_station_has_no_k_index():
    found = published(*atmosphere(285, 7, 60), 760)
    assert np.isnan(found["k_index_k"])
    assert np.isfinite(found["lifted_index_k"])


def test_errors_of_the_profile_are_carried_into_the_indices():
    aloft = np.minimum(HEIGHT_M / 1000, 1)
    found = published(
        *atmosphere(300, 7.5, 70),
        1000,
        temperature_k=[aloft, -aloft],
        relative_humidity_percent=np.zeros((2, 93)),
    )
    assert found["freezing_level_sd_m"] == pytest.approx(1.5 / 7.5 * 1000, 1e-3)
    assert found["lifted_index_sd_k"] == pytest.approx(1.5, abs=0.3)
    assert found["cape_sd_j_kg"] == pytest.approx(9.81 * 1.5 / 260 * 9000, rel=0.25)


def test_perfectly_dry_air_has_indices():
    kelvin = atmosphere(300, 6, 0)[0][:, None]
    assert np.isfinite(indices(HEIGHT_M, kelvin, 0 * kelvin, np.array([1000.0]))).all()
