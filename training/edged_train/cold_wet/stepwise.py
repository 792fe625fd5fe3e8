"""The paper's choice of predictors: ranking by correlation, then stepwise regression."""

import numpy as np

from edged_drivers.blocks import Floats

KEPT_CANDIDATES = 42
CRITICAL_F = 5.0


def least_squares(inputs: Floats, target: Floats) -> tuple[Floats, float]:
    """The coefficients, with the constant last, and the residual sum of squares."""
    design = np.column_stack([inputs, np.ones(len(target))])
    coefficients = np.linalg.lstsq(design, target)[0]
    return coefficients, float(((design @ coefficients - target) ** 2).sum())


def select(inputs: Floats, target: Floats) -> list[int]:
    """Add the column of largest partial F, and drop those that it makes idle (Efroymson 1960)."""

    def partial_f(column: int, others: list[int]) -> float:
        without = least_squares(inputs[:, others], target)[1]
        including = least_squares(inputs[:, [*others, column]], target)[1]
        return (without - including) / (including / (len(target) - len(others) - 2))

    ranked = sorted(range(inputs.shape[1]), key=lambda column: -partial_f(column, []))
    candidates, chosen = ranked[:KEPT_CANDIDATES], ranked[:1]
    for _ in range(2 * len(candidates)):
        gains = {column: partial_f(column, chosen) for column in candidates if column not in chosen}
        if not gains or max(gains.values()) < CRITICAL_F:
            break
        chosen.append(max(gains, key=gains.__getitem__))
        for column in list(chosen):
            if partial_f(column, [other for other in chosen if other != column]) < CRITICAL_F:
                chosen.remove(column)
    return chosen
