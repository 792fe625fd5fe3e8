import numpy as np
import pytest

from edged.science.estimation import Estimate, update

STATES = 30
CORRELATION = np.exp(-abs(np.subtract.outer(range(STATES), range(STATES))) / 5)


def problem(generator, cases, rows):
    root = generator.normal(size=(rows, rows))
    jacobian = generator.normal(size=(rows, STATES))
    jacobian[0, :9] = jacobian[1] = jacobian[2, 20:] = 0
    return jacobian, generator.normal(size=(cases, rows)), root @ root.T + np.eye(rows)


def prior(generator, cases, dtype):
    mean, sd = generator.uniform(1, 2, (2, cases, STATES)).astype(dtype)
    return Estimate.prior(mean, sd, CORRELATION.astype(dtype))


def test_two_updates_equal_the_textbook_formulas():
    generator = np.random.default_rng(0)
    estimate = prior(generator, 1, float)
    mean, covariance = estimate.mean[0], np.outer(*estimate.prior_sd[[0, 0]]) * CORRELATION
    for rows in (4, 7):
        k, innovation, noise = problem(generator, 1, rows)
        inverse = np.linalg.inv(k @ covariance @ k.T + noise)
        gain = covariance @ k.T @ inverse
        mean, covariance = mean + gain @ innovation[0], covariance - gain @ k @ covariance
        estimate = update(estimate, k, innovation, noise)
        assert estimate.mean[0] == pytest.approx(mean)
        assert estimate.sd[0] == pytest.approx(np.sqrt(covariance.diagonal()))


def test_a_case_is_the_same_to_the_bit_alone_and_among_others():
    generator = np.random.default_rng(1)
    estimate = prior(generator, 50, np.float32)
    k, innovation, noise = problem(generator, 50, 5)
    together = update(estimate, k, innovation, noise)
    for case in (0, 17, 49):
        alone = update(estimate[[case]], k, innovation[[case]], noise)
        assert np.array_equal(alone.mean[0], together.mean[case])
        assert np.array_equal(alone.sd[0], together.sd[case])
