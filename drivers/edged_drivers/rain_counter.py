"""A rain gauge's running total, turned into amounts."""

from dataclasses import dataclass
from math import nan

# More between two readings is a garbled digit. The rate is the WMO's record for an hour.
_LARGEST_STEP_MM, _RECORD_MM_H = 50, 305


@dataclass
class RainCounter:
    total_mm: float = nan
    before_fall_mm: float = nan

    def amount_mm(self, total_mm: float, elapsed_s: float = 0) -> float:
        """The first reading and a reset give none."""
        # A total that falls and at once comes back was garbled, not reset.
        base_mm = self.before_fall_mm if total_mm >= self.before_fall_mm else self.total_mm
        self.before_fall_mm = base_mm if total_mm < base_mm else nan
        self.total_mm = total_mm
        largest_mm = max(_LARGEST_STEP_MM, _RECORD_MM_H * elapsed_s / 3600)
        return total_mm - base_mm if 0 <= total_mm - base_mm <= largest_mm else nan
