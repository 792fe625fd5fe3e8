"""Corrects an NWP run by the errors of the runs before it. It needs no training, so it serves
anywhere. The constants were fitted to ten stations in Hebei; docs/validation.md has the scores.
"""

import numpy as np

from edged_drivers.blocks import Floats

_YESTERDAY_SHARE = _ALL_HOURS_SHARE = 0.15  # of the bias; the rest is the week's mean at the hour
_DAILY_NOISE_K2 = 3.0  # a mean error counts as a bias only where it stands out from this
_START_SHARE, _START_FADES_H = 1.2, 5.0  # an unusual error at the start lingers
_SURER_SHARE, _SURER_FADES_H = 0.6, 3.0
_LEAST_SD_K = 1.25
_FIRST_SCATTER_K, _FIRST_COUNTS_DAYS = 2.2, 0.5  # gives 2.5 K in all, as for an uncorrected run


def correction_k(errors_k: Floats, start_error_k: Floats, lead_h: Floats) -> tuple[Floats, Floats]:
    """What to add to each (run, step), and the standard deviation of the error that is left.

    `errors_k` is observed minus NWP as (days ago, run, step), and the last step is at the hour of
    the start. `start_error_k` is (run, 1). Missing is NaN.
    """
    days, at_hour_k = np.isfinite(errors_k).sum(axis=0), mean_of_known(errors_k)
    all_hours_k = np.nan_to_num(mean_of_known(at_hour_k.T))[:, None]
    week_k = first_known(at_hour_k, all_hours_k)
    mean_k = week_k + _YESTERDAY_SHARE * np.nan_to_num(errors_k[0] - week_k)
    mean_k += _ALL_HOURS_SHARE * (all_hours_k - week_k)
    noise_k2 = _DAILY_NOISE_K2 / np.maximum(days, 1)
    bias_k = mean_k**3 / (mean_k**2 + noise_k2)
    unusual_k = np.nan_to_num(start_error_k - bias_k[:, -1:])
    # Before there is any history, half of it may be the analysis's own, and half may be a bias.
    doubtful_k = (days == 0) * unusual_k / 2

    scatter_k = mean_of_known(mean_of_known(abs(errors_k - at_hour_k)).T)[:, None]
    scatter_k2 = days * np.nan_to_num(scatter_k) ** 2 + _FIRST_COUNTS_DAYS * _FIRST_SCATTER_K**2
    variance_k2 = _LEAST_SD_K**2 + scatter_k2 / (np.maximum(days - 1, 0) + _FIRST_COUNTS_DAYS)
    variance_k2 += doubtful_k**2
    surer = np.isfinite(start_error_k) * _SURER_SHARE * np.exp(-lead_h / _SURER_FADES_H)
    lingering_k = (unusual_k - doubtful_k) * _START_SHARE * np.exp(-lead_h / _START_FADES_H)
    return bias_k + lingering_k, np.sqrt(variance_k2) * (1 - surer)


def mean_of_known(values: Floats) -> Floats:
    """Over the first dimension. Python's sum keeps one order at any size."""
    count = np.isfinite(values).sum(axis=0)
    return np.asarray(sum(np.nan_to_num(values)) / np.where(count, count, np.nan))


def first_known(values: Floats, otherwise: Floats) -> Floats:
    return np.where(np.isnan(values), otherwise, values)
