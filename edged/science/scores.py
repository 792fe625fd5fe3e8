"""How close retrieved values are to the truth. `edged compare` and training share these."""

from dataclasses import dataclass

import numpy as np

from edged_drivers.blocks import Booleans, Floats, Integers

SD_OF_90_PERCENT = 1.6449  # the half-width of a normal distribution's central 90 %


@dataclass(frozen=True)
class Scores:
    """Each is NaN where there are no pairs. Without an axis, each is a NumPy scalar."""

    count: Integers
    bias: Floats  # retrieved less true
    mae: Floats
    rmse: Floats
    correlation: Floats
    within_sd: Floats  # the share of truths inside one stated standard deviation: ideally 0.68
    within_90: Floats  # and inside the stated 90 % interval


def score(
    retrieved: Floats, truth: Floats, sd: Floats | None = None, *, axis: int | None = None
) -> Scores:
    """Over the pairs in which both are known. For (case, height), `axis=0` scores by height.

    >>> found = score(np.array([1.0, 5.0, 9.0]), np.array([2.0, 2.0, np.nan]))
    >>> int(found.count), float(found.bias), float(found.mae)
    (2, 1.0, 2.0)
    """
    retrieved, truth = np.broadcast_arrays(retrieved.astype(float), truth.astype(float))
    error = retrieved - truth
    paired = np.isfinite(error)

    def mean(values: Floats | Booleans, *, keepdims: bool = False) -> Floats:
        total = np.where(paired, values, 0).sum(axis, keepdims=keepdims)
        return total / paired.sum(axis, keepdims=keepdims)  # type: ignore[no-any-return]

    def within(sds: float) -> Floats:
        return mean(error) * np.nan if sd is None else mean(np.abs(error) <= sds * sd)

    with np.errstate(invalid="ignore", divide="ignore"):
        ours, true = (values - mean(values, keepdims=True) for values in (retrieved, truth))
        return Scores(
            count=paired.sum(axis),
            bias=mean(error),
            mae=mean(np.abs(error)),
            rmse=np.sqrt(mean(error**2)),
            correlation=mean(ours * true) / np.sqrt(mean(ours**2) * mean(true**2)),
            within_sd=within(1),
            within_90=within(SD_OF_90_PERCENT),
        )
