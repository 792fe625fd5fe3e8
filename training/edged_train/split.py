"""How the four small trainers divide their data in time."""

import numpy as np

from edged.errors import EdgedError
from edged.science.days import DAY_S
from edged_drivers.blocks import Booleans, Floats
from edged_train.report import iso_date

TEST_SHARE, VALIDATION_SHARE = 0.25, 0.2
FEWEST_TEST_DAYS = 10
FOLDS = 3
FOLD_S = 14 * DAY_S  # long enough that few spells of weather lie in two folds


def start_of_test_s(time_s: Floats, chosen_s: float | None, fewest_days: int, having: str) -> float:
    """The user's choice, or else the start of the last quarter of the cases."""
    if (days := count_days(time_s)) < fewest_days:
        raise EdgedError(f"only {days} days have {having}; {fewest_days} or more are needed")
    start_s = start_of_last_s(time_s, TEST_SHARE) if chosen_s is None else chosen_s
    earlier = count_days(time_s[time_s < start_s])
    if earlier < fewest_days // 2 or days - earlier < FEWEST_TEST_DAYS:
        raise EdgedError(
            f"a test from {iso_date(start_s)} has {days - earlier} days, after {earlier} to learn "
            f"from; move --test-from to leave {FEWEST_TEST_DAYS} and {fewest_days // 2}"
        )
    return start_s


def start_of_last_s(time_s: Floats, share: float = VALIDATION_SHARE) -> float:
    return float(np.quantile(time_s, 1 - share)) // DAY_S * DAY_S


def folds(time_s: Floats) -> list[Booleans]:
    """The cases that each fold of a cross-validation holds out."""
    return [time_s // FOLD_S % FOLDS == fold for fold in range(FOLDS)]


def count_days(time_s: Floats) -> int:
    return len(np.unique(time_s // DAY_S))
