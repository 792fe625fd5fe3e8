"""What surface sensors on a port have in common: readings with no time, and a rain total."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import isnan, nan

import numpy as np

from edged_drivers.lines import LineDecoder
from edged_drivers.samples import Surface
from edged_drivers.transports.links import PortSettings
from edged_drivers.units import QUANTITIES, UNITS

# Values by field of Surface, in its units. In a message, "rain_mm" is the sensor's running total.
Values = dict[str, float]

_LONGEST_LINE = 1024


def surface_of(rows: Sequence[Mapping[str, float]], time_s: float = nan) -> Surface:
    columns = {name: [row.get(name, nan) for row in rows] for name in UNITS}
    with np.errstate(over="ignore"):
        return Surface.of(np.full(len(rows), time_s), **columns)


def rows_of(block: Surface, rain_total_mm: float = 0) -> Iterator[Values]:
    """What a sensor would read, its rain counter starting from `rain_total_mm`."""
    for values in zip(*(getattr(block, name).tolist() for name in QUANTITIES), strict=True):
        row = {name: v for name, v in zip(QUANTITIES, values, strict=True) if not isnan(v)}
        if "rain_mm" in row:
            row["rain_mm"] = rain_total_mm = rain_total_mm + row["rain_mm"]
        yield row


@dataclass(frozen=True, kw_only=True)
class SensorSettings(PortSettings):
    rain_total_resets: bool = False  # the sensor clears its total after every message

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.path:
            raise ValueError("its messages carry no time, so give its port instead of a path")


class SensorDecoder(LineDecoder):
    """One message a line. A message with nothing that we use gives no record."""

    def __init__(self, settings: SensorSettings) -> None:
        super().__init__(_LONGEST_LINE)
        self._is_total = not settings.rain_total_resets

    @abstractmethod
    def message_start(self, line: str) -> int:
        """Where the line's last message starts: a torn one runs into the next."""

    @abstractmethod
    def decode_message(self, message: str) -> Values:
        """ValueError if it is damaged."""

    def decode_lines(self, lines: list[str]) -> list[Surface]:
        rows = []
        for line in lines:
            start = self.message_start(line)
            try:
                row = self.decode_message(line[start:].rstrip("\0\t"))
            except ValueError:
                self.damaged += 1
                continue
            self.damaged += start > 0
            if self._is_total and "rain_mm" in row:
                row["rain_total_mm"] = row.pop("rain_mm")
            if row:
                rows.append(row)
        return [surface_of(rows)] if rows else []
