"""Pressure, dew point and the boundary layer, and their deviations beside random profiles."""

import numpy as np
import pytest

from edged.science.atmosphere import HEIGHT_M, LEVELS
from edged.science.boundary_layer import boundary_layer, boundary_layer_with_sd
from edged.science.derived import dew_point_with_sd_k, pressure_with_sd_hpa, vapour_sd
from edged.science.estimation import Estimate, update
from edged.science.thermodynamics import absolute_humidity_g_m3
from edged_drivers.humidity import saturation_hpa

STANDARD_K = 288.15 - 0.0065 * HEIGHT_M


def through(*points):
    height_m, temperature_k = np.transpose(points)
    return np.interp(HEIGHT_M, height_m, temperature_k)


@pytest.mark.parametrize(
    ("points", "strength_k", "top_m", "mixing_m"),
    [
        ([(0, 280), (250, 285), (10_000, 220)], 5, 250, 17),
        ([(0, 281), (25, 280), (250, 285), (10_000, 220)], 4, 250, 64),  # a thin cooler layer
        ([(0, 280), (400, 276.1), (600, 285), (10_000, 220)], 0, 0, 409),  # a lifted inversion
        ([(0, 300), (1200, 288.3), (10_000, 244.3)], 0, 0, 1296),
    ],
)
def test_the_boundary_layer_of_a_drawn_profile(points, strength_k, top_m, mixing_m):
    found = np.ravel(boundary_layer(HEIGHT_M, through(*points)[:, None]))
    assert found[:2] == pytest.approx([strength_k, top_m])
    assert found[2] == pytest.approx(mixing_m, abs=6)


def test_dry_standard_air_has_the_standard_pressure():
    state = np.r_[STANDARD_K, np.zeros(LEVELS)][None]
    estimate = Estimate.prior(state, 0 * state, np.eye(2 * LEVELS))
    hpa, sd_hpa = pressure_with_sd_hpa(HEIGHT_M, estimate, np.array([1013.25]), np.False_)
    assert np.interp([1000, 5000], HEIGHT_M, hpa[0]) == pytest.approx([898.7, 540.2], abs=0.15)
    assert sd_hpa[0, 0] == pytest.approx(10)


def test_the_dew_point_is_that_of_the_tables_and_exists_in_dry_air():
    dew_k, sd_k = dew_point_with_sd_k(np.full(3, 293.15), np.array([100, 50, 0]), np.ones(3))
    assert dew_k[:2] == pytest.approx([293.15, 282.42], abs=0.05)
    assert dew_k[2] < 230 and np.isfinite(sd_k).all()


def test_the_deviations_are_the_spread_over_random_profiles():
    generator, height = np.random.default_rng(0), np.log(HEIGHT_M + 100)
    correlation = np.kron([[1, -0.4], [-0.4, 1]], np.exp(-abs(height - height[:, None])))
    state = np.r_[STANDARD_K - 8 * np.exp(-HEIGHT_M / 150), np.full(LEVELS, 60)][None]
    prior = Estimate.prior(state, np.repeat([[1.5, 5]], LEVELS, axis=1), correlation)
    estimate = update(prior, np.eye(2 * LEVELS)[[3, 40, 100]], np.zeros((1, 3)), np.eye(3))
    drawn = generator.multivariate_normal(
        state[0], estimate.covariance_of(np.arange(2 * LEVELS))[0], 3000
    )
    kelvin, percent = np.hsplit(drawn, 2)

    surface_hpa = generator.normal(1000, 0.5, len(drawn))
    members = Estimate.prior(drawn, 0 * drawn, correlation)
    hpa = pressure_with_sd_hpa(HEIGHT_M, members, surface_hpa, np.True_)[0]
    sd_hpa = pressure_with_sd_hpa(HEIGHT_M, estimate, np.array([1000.0]), np.True_)[1]
    assert sd_hpa[0] == pytest.approx(hpa.std(axis=0), rel=0.08)

    vapour_percent = percent * saturation_hpa(kelvin) / saturation_hpa(state[0, :LEVELS])
    assert vapour_sd(estimate)[0] == pytest.approx(vapour_percent.std(axis=0), rel=0.1)
    spread_g_m3 = absolute_humidity_g_m3(kelvin, percent).std(axis=0)
    dew_sd_k = dew_point_with_sd_k(*np.split(state[0], 2), spread_g_m3)[1]
    assert dew_sd_k == pytest.approx(dew_point_with_sd_k(kelvin, percent, 0)[0].std(0), rel=0.1)

    inversion_sd_k = boundary_layer_with_sd(HEIGHT_M, estimate)[1].surface_inversion_k
    inversions_k = boundary_layer(HEIGHT_M, kelvin.T).surface_inversion_k
    assert inversion_sd_k[0] == pytest.approx(inversions_k.std(), rel=0.2)
