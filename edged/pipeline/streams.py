"""Who has come how far in data time, and so how far steps may close."""

from collections import deque
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from math import inf
from typing import TYPE_CHECKING, Self, TypeVar

from edged.science.steps import STEP_S
from edged_drivers.blocks import Block
from edged_drivers.samples import Surface

if TYPE_CHECKING:
    from edged.config import Instrument

# Sets (start, end] apart from [start, end): a logger's 12:00 belongs to the period before it.
INSTANT_S = 1e-3

T = TypeVar("T")


@dataclass(frozen=True)
class Feed:
    """An instrument, as far as the pipeline needs to know it."""

    name: str
    kinds: tuple[str, ...]
    wait_s: float
    is_slow: bool = False  # as a rule its data comes far later than it is waited for

    @classmethod
    def of(cls, instrument: "Instrument") -> Self:
        return cls(instrument.name, instrument.driver.kinds, instrument.wait_s, instrument.is_slow)


@dataclass
class StreamsState:
    newest_s: dict[str, dict[str, float]] = field(default_factory=dict)  # by instrument and kind
    first_s: dict[str, float] = field(default_factory=dict)  # by kind


class Streams:
    """A stream is one kind of data from one instrument.

    `complete` is for a replay: all the data is there, so nothing is worth waiting for.
    """

    def __init__(self, feeds: Sequence[Feed], state: StreamsState, *, complete: bool) -> None:
        self.feeds = feeds
        self.complete = complete
        self.has_ended = False
        self.slow = {feed.name for feed in feeds if feed.is_slow}  # waiting for these is in vain
        self._state = state
        self._waiting_from_s = {feed.name: -inf for feed in feeds}
        # How far each kind had come at an instrument's last two reads. The older one judges
        # whether it is overdue, as it has been read again since and so had its chance.
        self._seen = {feed.name: deque[dict[str, float]]([{}], maxlen=2) for feed in feeds}
        self._kinds = {kind for feed in feeds for kind in feed.kinds}

    @property
    def horizon_s(self) -> float:
        """Nothing that is waiting to be read is older."""
        return min(self._waiting_from_s.values(), default=inf)

    def is_next(self, name: str) -> bool:
        """Whether to take this instrument's next reading now, so that a backlog merges by time."""
        return self._waiting_from_s[name] in (inf, self.horizon_s)

    def take_over(self, other: "Streams") -> None:
        """Go on reading where another pipeline has come to."""
        self._waiting_from_s, self._seen, self.slow = other._waiting_from_s, other._seen, other.slow

    def note_records(self, name: str, block: Block) -> None:
        if not len(block):
            return
        newest_s = self._state.newest_s.setdefault(name, {})
        kind = Surface.kind if isinstance(block, Surface) else block.kind  # its means too
        newest_s[kind] = max(newest_s.get(kind, -inf), float(block.time_s.max()))
        self._state.first_s.setdefault(kind, float(block.time_s.min()))

    def end(self) -> None:
        """A replay has read everything: let the step of its last record close."""
        by_kind = self._state.newest_s.values()
        newest_s = max((time_s for own in by_kind for time_s in own.values()), default=-inf)
        end_s = (newest_s // STEP_S + 1) * STEP_S if newest_s > -inf else -inf
        self._waiting_from_s = dict.fromkeys(self._waiting_from_s, end_s + 1)
        self.has_ended = True

    def note_read(self, name: str, waiting_from_s: float) -> None:
        self._waiting_from_s[name] = waiting_from_s
        if not self.complete:
            self._seen[name].append({kind: self.newest_s([kind]) for kind in self._kinds})

    def newest_s(self, kinds: Collection[str]) -> float:
        by_kind = self._state.newest_s.values()
        return max((own[kind] for own in by_kind for kind in kinds if kind in own), default=-inf)

    def newest_from_s(self, name: str, kind: str) -> float:
        return self._state.newest_s.get(name, {}).get(kind, -inf)

    def by_preference(self, by_name: Mapping[str, T]) -> list[T]:
        """What belongs to each instrument, in the order in which they are configured."""
        return [by_name[feed.name] for feed in self.feeds if feed.name in by_name]

    def passed_s(self, kinds: Collection[str], leaders: Collection[str]) -> float:
        """How far every stream of these kinds has come that is not overdue behind the leaders."""
        awaited_s = [
            newest_s
            for feed, newest_s in (() if self.complete else self._of(kinds))
            if self._lag_s(feed, newest_s, leaders) <= feed.wait_s
            and (feed.name not in self.slow or feed.kinds[0] in leaders)
        ]
        return min([self.horizon_s, *awaited_s])

    def is_within(self, kind: str, leaders: Collection[str], wait_s: float) -> bool:
        """Whether any stream of this kind is no further than that behind the leaders."""
        return any(self._lag_s(*stream, leaders) <= wait_s for stream in self._of([kind]))

    def _lag_s(self, feed: Feed, newest_s: float, leaders: Collection[str]) -> float:
        if self.complete:
            return min(self.newest_s(leaders), self.horizon_s) - newest_s
        lead_s = max(self._seen[feed.name][0].get(kind, -inf) for kind in leaders)
        # One that has never delivered is waited for from the leaders' first record.
        first_s = min(self._state.first_s.get(kind, inf) for kind in leaders)
        return lead_s - max(newest_s, first_s)

    def _of(self, kinds: Collection[str]) -> Iterator[tuple[Feed, float]]:
        for feed in self.feeds:
            for kind in feed.kinds:
                if kind in kinds:
                    yield feed, self.newest_from_s(feed.name, kind)
