"""What the daemon remembers besides the samples."""

from dataclasses import dataclass, field
from math import inf

from edged.daemon.instruments.intake import InstrumentState
from edged.store.packing import unpack

NOTE = "station"  # its key in the store


@dataclass
class StationState:
    clock_s: float = -inf
    horizon_s: float = inf  # the instruments' files had been read up to here
    instruments: dict[str, InstrumentState] = field(default_factory=dict)

    @staticmethod
    def of(data: bytes | None) -> "StationState":
        try:
            return unpack(StationState, data or b"")
        except ValueError:  # there is none yet, or it is another release's
            return StationState()

    def doubted_s(self) -> list[list[float]]:
        return [list(span) for each in self.instruments.values() for span in each.timing.doubted_s]
