import numpy as np
import pytest

from edged.science.scores import score


def test_scores_by_height_use_only_whole_pairs():
    truth = np.array([[1.0, np.nan], [2.0, np.nan], [3.0, np.nan], [np.nan, 1.0]])
    retrieved = np.array([[2.0, 5.0], [4.0, 5.0], [6.0, 5.0], [9.0, np.nan]])
    found = score(retrieved, truth, np.full((4, 2), 1.5), axis=0)
    assert found.count.tolist() == [3, 0]
    first = [found.bias, found.rmse, found.correlation, found.within_sd, found.within_90]
    assert [values[0] for values in first] == pytest.approx([2, (14 / 3) ** 0.5, 1, 1 / 3, 2 / 3])
    assert np.isnan([values[1] for values in first]).all()


def test_an_honest_standard_deviation_covers_its_share():
    error = np.random.default_rng(0).normal(0, 2, 50_000)
    found = score(error, np.zeros_like(error), np.full_like(error, 2))
    assert (found.within_sd, found.within_90) == pytest.approx((0.683, 0.9), abs=0.01)
    assert found.mae == pytest.approx(2 * (2 / np.pi) ** 0.5, abs=0.02)
