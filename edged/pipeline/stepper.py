"""Holds samples until their step may close, and joins the instruments' steps."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from math import inf
from typing import Any, TypeVar

import numpy as np

from edged.pipeline.lane import Lane
from edged.pipeline.streams import Streams
from edged.science.channels import ChannelMismatch, listed
from edged.science.flags import ChannelFlag, Flag
from edged.science.inputs import (
    FIELDS,
    FOLLOWERS,
    Columns,
    Follower,
    has_number,
    on_channels,
    steps_of,
)
from edged.science.periods import Periods, at_times
from edged.science.recent import Recent
from edged.science.screening.radiometer import RadiometerSettings, radiometer_steps
from edged.science.site import Site
from edged.science.steps import STEP_S, WINDOW_S, RadiometerSteps, Steps
from edged_drivers.blocks import Block, Floats
from edged_drivers.samples import Brightness, Housekeeping

LATE_RADIOMETER_S = 2 * 86_400  # how long the others' samples and steps are kept for its files

S = TypeVar("S", bound=RadiometerSteps)

_FROM_FOLLOWERS = int(Flag.RAIN | Flag.RADAR_PRECIPITATION | Flag.STRONG_ECHO_ALOFT)
_AWAITED = [follower.kind for follower in FOLLOWERS if follower.is_awaited]


@dataclass
class StepperState:
    radiometer: Lane = field(default_factory=Lane)
    housekeeping: Recent[Housekeeping] = field(default_factory=Recent)
    followers: dict[str, dict[str, Lane]] = field(default_factory=dict)  # by kind and instrument
    # Pieces whose channels may differ, since a radiometer or its model can be exchanged:
    unjoined: list[RadiometerSteps] = field(default_factory=list)
    archived: list[Steps] = field(default_factory=list)
    # The ends of the latest step that had samples, that was made, and that was given out:
    sampled_s: float = -inf
    stepped_s: float = -inf
    released_s: float = -inf


class Stepper:
    """Each instrument's samples become steps at its own pace, so none waits for a dead one.

    `channels_for` gives the channels to use for those that a radiometer has.
    """

    def __init__(
        self,
        site: Site,
        streams: Streams,
        state: StepperState,
        channels_for: Callable[[Floats], Floats],
        settings: RadiometerSettings,
    ) -> None:
        self.channels_for, self.settings = channels_for, settings
        # Steps close up to here without waiting: all of a replay's, or those that closed before.
        self.settled_s = inf if streams.complete else -inf
        self._site, self._streams, self._state = site, streams, state

    def add(self, name: str, block: Block) -> None:
        """Raises ChannelMismatch. Kinds that make no steps are passed over."""
        state = self._state
        if isinstance(block, Brightness | RadiometerSteps):
            block = on_channels(block, self.channels_for(block.frequency_ghz))
        if isinstance(block, Steps):
            state.archived.append(block)
        elif type(block) is Brightness:
            self._allow_for_exchange(block)
            state.radiometer.hold(block)
        elif isinstance(block, Housekeeping):
            state.housekeeping.add(block)
        for follower in FOLLOWERS:
            if samples := follower.screen(block):
                lane = state.followers.setdefault(follower.kind, {}).setdefault(name, Lane())
                if lane.samples and _channels(lane.samples.blocks[0]) != _channels(samples):
                    lane.samples, lane.steps = Recent(), Recent()
                lane.hold(samples)

    def closed_s(self, name: str, kind: str) -> float:
        """An older sample of this instrument would have belonged to a step that has closed."""
        state = self._state
        own = state.followers.get(kind, {}).get(name)
        if kind in (Brightness.kind, Housekeeping.kind):
            own = state.radiometer
        return max(state.released_s, own.closed_s if own else -inf)

    def close_followers(self) -> list[Block]:
        """The new steps of each instrument but the radiometer."""
        closed = []
        for follower in FOLLOWERS:
            for lane in self._lanes(follower):
                if lane.steps:  # in whole hours, so that a long wait is not copied at every step
                    lane.steps.keep_after((lane.closed_s - LATE_RADIOMETER_S) // 3600 * 3600)
                if samples := lane.close(self._own_pace_s(lane), STEP_S):
                    closed.append(follower.step(samples))
                    lane.steps.add(closed[-1])
        return closed

    def close_steps(self) -> Iterator[Steps]:
        """The next steps, from instruments or from an archive. Each time comes once."""
        state, streams = self._state, self._streams
        settled_s = min(self.settled_s, streams.horizon_s)
        until_s = max(streams.passed_s([Housekeeping.kind], [Brightness.kind]), settled_s)
        self._close_radiometer(min(self._own_pace_s(state.radiometer), until_s))
        until_s = max(streams.passed_s(_AWAITED, [Brightness.kind]), settled_s)
        new = [self._join(steps_of(**piece.arrays())) for piece in _take(state.unjoined, until_s)]
        archived = [self._join(piece) for piece in _take(state.archived, settled_s)]
        for piece in _by_channels([*(_over(archived, each) for each in new), *archived]):
            if steps := piece.between(state.released_s, inf):
                state.released_s = float(steps.time_s[-1])
                yield steps
        for lanes in state.followers.values() if new or archived else ():
            for lane in lanes.values():
                lane.steps.keep_after(state.released_s)

    def _lanes(self, follower: Follower) -> list[Lane]:
        return self._streams.by_preference(self._state.followers.get(follower.kind, {}))

    def _own_pace_s(self, lane: Lane) -> float:
        return min(max(lane.newest_s, self.settled_s), self._streams.horizon_s)

    def _allow_for_exchange(self, block: Brightness) -> None:
        """Samples on other channels end the steps of those before them."""
        lane = self._state.radiometer
        if lane.samples and (held_ghz := _channels(lane.samples.blocks[0])) != _channels(block):
            if block.time_s.min() <= lane.newest_s:
                raise ChannelMismatch(f"another radiometer ({listed(held_ghz)} GHz) has this time")
            self._close_radiometer(lane.newest_s + STEP_S)

    def _close_radiometer(self, until_s: float) -> None:
        state, lane = self._state, self._state.radiometer
        samples: Brightness | None = lane.close(until_s, STEP_S)
        housekeeping = None
        if state.housekeeping and (samples or until_s >= state.stepped_s + STEP_S):
            housekeeping = state.housekeeping.take_before(lane.closed_s)
            state.housekeeping.keep_after(
                self._streams.newest_s([Housekeeping.kind]) - LATE_RADIOMETER_S
            )
        coming = lane.samples.blocks
        if not samples and not (coming and until_s >= state.stepped_s + STEP_S):
            return
        # Empty steps count only in a silence that is known to end within a window.
        sampled_s = Periods(samples.time_s, STEP_S).end_s.tolist() if samples else []
        next_s = [(min(b.time_s.min() for b in coming) // STEP_S + 1) * STEP_S] if coming else []
        end_s: list[float] = []
        previous_s = state.sampled_s
        for step_s in sampled_s + next_s:
            start_s = previous_s + STEP_S if step_s - previous_s <= WINDOW_S else step_s
            end_s += range(int(start_s), int(step_s) + 1, STEP_S)
            previous_s = step_s
        ends_s = np.array([s for s in end_s if state.stepped_s < s <= until_s], np.float64)
        if len(ends_s):
            samples = samples or coming[0][:0]
            steps = radiometer_steps(samples, housekeeping, ends_s, self._site, self.settings)
            state.unjoined.append(steps)
            state.stepped_s, state.sampled_s = float(ends_s[-1]), max([state.sampled_s, *sampled_s])

    def _join(self, steps: Steps) -> Steps:
        """The other instruments fill in what the steps lack, in their order of preference."""
        columns, flags = steps.columns(), steps.flags.copy()
        for follower in FOLLOWERS:
            for lane in self._lanes(follower):
                found = _columns_at(follower, lane, steps)
                flags |= found.pop("flags", 0)
                columns |= {name: _or_else(columns[name], values) for name, values in found.items()}
        quality = steps.quality_flag.copy()
        quality[flags & Flag.RAIN > 0] |= int(ChannelFlag.RAIN_DETECTED)
        columns |= {"flags": flags, "quality_flag": quality}
        return steps_of(frequency_ghz=steps.frequency_ghz, **columns)


def _over(archived: Sequence[Steps], new: Steps) -> Steps:
    """The radiometer's new steps, with what else an archive has for them.

    A step is left to the archive where that has more of the radiometer's samples.
    """
    for old in archived:
        if np.isin(new.time_s, old.time_s).any():
            was = {
                name: at_times(values, old.time_s, new.time_s, FIELDS[name].missing)
                for name, values in on_channels(old, new.frequency_ghz).columns().items()
                if name in FIELDS
            }
            names = (name for follower in FOLLOWERS for name in follower.fields)
            kept = {name: _or_else(getattr(new, name), was[name]) for name in names}
            is_filled = np.any(
                [has_number(kept[n]) & ~has_number(getattr(new, n)) for n in kept], axis=0
            )
            kept["flags"] = np.where(
                is_filled, new.flags | was["flags"] & _FROM_FOLLOWERS, new.flags
            )
            new = replace(new, **kept)[new.samples >= was["samples"]]
    return new


def _or_else(values: Floats, fallback: Floats) -> Any:
    """Row by row."""
    return np.where(has_number(values).reshape(-1, *[1] * (values.ndim - 1)), values, fallback)


def _columns_at(follower: Follower, lane: Lane, spectra: RadiometerSteps) -> Columns:
    """An overdue instrument's last, unfinished step is used too, as a replay would use it."""
    end_s = spectra.time_s
    closed = lane.steps.joined()
    parts: list[Any] = [closed.between(end_s[0] - 1, end_s[-1])] if closed else []
    if (held := lane.samples.joined()) and held.time_s[0] < end_s[-1]:
        parts.append(follower.step(held[held.time_s < end_s[-1]]))
    if not any(parts):
        return {}
    steps = parts[0].join(parts)
    if _channels(steps):
        steps = on_channels(steps, spectra.frequency_ghz)
    return {
        name: at_times(values, steps.time_s, end_s, 0 if name == "flags" else np.nan)
        for name, values in follower.columns(steps).items()
    }


def _channels(block: Block) -> list[float]:
    return list(getattr(block, "frequency_ghz", ()))


def _by_channels(pieces: Sequence[S]) -> list[S]:
    """As few pieces as the channels allow, in time order. Of one time twice, the first stays."""
    runs = [list(run) for _, run in groupby(filter(None, pieces), _channels)]
    return sorted((run[0].join(run).in_time_order() for run in runs), key=lambda s: s.time_s[0])


def _take(waiting: list[S], until_s: float) -> list[S]:
    """The steps up to that time, which leave the list."""
    if not any(piece.time_s[0] <= until_s for piece in waiting):
        return []
    pieces = _by_channels(waiting)
    waiting[:] = filter(None, (piece[piece.time_s > until_s] for piece in pieces))
    return list(filter(None, (piece.between(-inf, until_s) for piece in pieces)))
