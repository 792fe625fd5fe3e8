"""Holds samples until their step may close, and joins the instruments' steps."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from math import inf
from typing import TypeVar

import numpy as np

from edged.pipeline.memory import Memory
from edged.pipeline.streams import INSTANT_S, Streams
from edged.science.channels import on_channels, require_fit
from edged.science.flags import ChannelFlag, Flag
from edged.science.periods import Periods, at_times
from edged.science.record import SERIES_S
from edged.science.screening import Care, radiometer_steps
from edged.science.screening_radar import on_common_gates, radar_layers, radar_steps
from edged.science.screening_surface import preferred, surface_means
from edged.science.site import Site
from edged.science.steps import RADAR_LAYERS, STEP_S, WINDOW_S, RadarSteps, RadiometerSteps, Steps
from edged_drivers.blocks import Block, Floats, Integers
from edged_drivers.samples import Brightness, Housekeeping, Radar, Surface

LATE_RADIOMETER_S = 3 * 86_400  # how long the others' steps are kept for its files

B = TypeVar("B", bound=Block)


@dataclass(frozen=True, kw_only=True, eq=False)
class RadarLayers(Block):
    kind = "radar_layers"

    radar_dbz: Floats
    flags: Integers


@dataclass(frozen=True, kw_only=True, eq=False)
class SampledSteps(Block):
    kind = "sampled_steps"


class Stepper:
    """Each instrument's samples become steps at its own pace, so none waits for a dead one."""

    def __init__(self, site: Site, frequency_ghz: Floats, streams: Streams, memory: Memory) -> None:
        self.care = Care()
        self.frequency_ghz = frequency_ghz
        self.counts: defaultdict[str, Counter[str]] = defaultdict(Counter)  # by instrument
        self._site, self._streams, self._memory = site, streams, memory
        self._sensors = [feed.name for feed in streams.feeds if "surface" in feed.kinds]

    def add(self, name: str, block: Block) -> None:
        """Raises ChannelMismatch. Kinds that make no steps are passed over."""
        match block:
            case Brightness():
                require_fit(block.frequency_ghz, self.frequency_ghz)
                self._hold(name, "radiometer", on_channels(block, self.frequency_ghz))
            case Steps():  # from an archive
                require_fit(block.frequency_ghz, self.frequency_ghz)
                self._memory.add("archived", on_channels(block, self.frequency_ghz))
            case Housekeeping():
                self._hold(name, "housekeeping", block)
            case Radar():
                self._hold(name, "radar", on_common_gates(block))
            case Surface():
                self._hold(name, f"surface/{name}", block)
                fresh = block.time_s > self._memory.times_s["closed/series"]
                self._memory.add(f"samples/series/{name}", block if fresh.all() else block[fresh])

    def close_radar(self) -> RadarSteps | None:
        samples = self._take("radar", Radar, self._own_pace_s("radar"))
        if not samples:
            return None
        steps = radar_steps(samples)
        self._memory.add("steps/radar", _as_layers(steps))
        return steps

    def close_series(self) -> Surface | None:
        """The next ten-minute means, for the hourly and daily products."""
        until_s = min(self._own_pace_s("surface"), self._streams.passed_s(["surface"], ["surface"]))
        until_s = min(until_s, self._streams.horizon_s - INSTANT_S)  # a record may wait just there
        if (end_s := self._close("series", until_s, SERIES_S)) is None:
            return None
        means = []
        for name in self._sensors:
            if records := self._release(f"series/{name}", Surface, end_s + INSTANT_S):
                periods = Periods(records.time_s - INSTANT_S, SERIES_S)
                means.append(surface_means(records, periods, SERIES_S))
        if not means:
            return None
        return preferred(means, np.array(sorted({end for m in means for end in m.time_s.tolist()})))

    def close_steps(self) -> Steps | None:
        """The next steps, from instruments or from an archive. Each time comes once."""
        parts = [steps] if (steps := self._close_instruments()) else []
        if archived := self._memory.recall("archived", Steps):
            archived, horizon_s = archived.in_time_order(), self._streams.horizon_s
            parts.append(archived.between(-inf, horizon_s))
            self._memory.blocks["archived"] = [archived]
            self._memory.keep_after("archived", horizon_s)
        if not parts:
            return None
        steps = Steps.join(parts).in_time_order().between(self._memory.times_s["retrieved"], inf)
        if steps:
            self._memory.times_s["retrieved"] = float(steps.time_s[-1])
        return steps

    def _close_instruments(self) -> Steps | None:
        """The steps of all instruments together, led by the radiometer."""
        self._close_radiometer()
        for name in self._sensors:
            key = f"surface/{name}"
            if records := self._take(key, Surface, self._own_pace_s("surface", name)):
                self._memory.add(f"steps/{key}", _surface_steps(records))

        until_s = self._streams.passed_s(["surface", "radar"], ["radiometer"])
        ready, joined = self._memory.blocks["steps/radiometer"], None
        if ready and ready[0].time_s[0] <= until_s:
            spectra = RadiometerSteps.join(
                [on_channels(part, self.frequency_ghz) for part in ready]
            )
            joined = self._join(spectra.between(-inf, until_s))
            self._memory.blocks["steps/radiometer"] = [spectra]
            self._memory.keep_after("steps/radiometer", until_s)
            self._memory.times_s["joined"] = float(joined.time_s[-1])
        for key in ("radar", *(f"surface/{name}" for name in self._sensors)):
            if waiting := self._memory.blocks[f"steps/{key}"]:
                # In whole hours, so that a long backlog is not rewritten at every step.
                stale_s = (waiting[-1].time_s[-1] - LATE_RADIOMETER_S) // 3600 * 3600
                self._memory.keep_after(
                    f"steps/{key}", max(self._memory.times_s["joined"], stale_s)
                )
        return joined

    def _hold(self, name: str, key: str, block: Block) -> None:
        closed_s, joined_s = self._memory.times_s[f"closed/{key}"], self._memory.times_s["joined"]
        if block.time_s.min(initial=inf) < max(closed_s, joined_s):
            fresh = block.time_s >= closed_s
            stale_s, block = block.time_s[~fresh], block[fresh]
            missed = self._in_empty_steps(stale_s) if key == "radiometer" else 0
            self.counts[name]["repeated"] += len(stale_s) - missed
            self.counts[name]["late"] += int((block.time_s < joined_s).sum()) + missed
        self._memory.add(f"samples/{key}", block)

    def _in_empty_steps(self, time_s: Floats) -> int:
        """How many of these fall into recent steps that closed without a sample."""
        if not (sampled := self._memory.recall("sampled", SampledSteps)):
            return 0
        end_s = (time_s // STEP_S + 1) * STEP_S
        return int(((end_s > sampled.time_s[0]) & ~np.isin(end_s, sampled.time_s)).sum())

    def _own_pace_s(self, kind: str, name: str | None = None) -> float:
        streams = self._streams
        if streams.complete:
            return streams.horizon_s
        own_s = self._memory.times_s[f"newest/{kind}/{name}"] if name else streams.newest_s([kind])
        return min(own_s, streams.horizon_s)

    def _take(self, key: str, kind: type[B], until_s: float) -> B | None:
        """Closes the whole steps before `until_s`, and gives their samples in time order."""
        end_s = self._close(key, until_s, STEP_S)
        return None if end_s is None else self._release(key, kind, end_s)

    def _close(self, key: str, until_s: float, length_s: float) -> float | None:
        """The end of the last whole period before `until_s`, if that is newly closed."""
        if until_s < self._memory.times_s[f"closed/{key}"] + length_s or until_s == -inf:
            return None
        self._memory.times_s[f"closed/{key}"] = end_s = until_s // length_s * length_s
        return end_s

    def _release(self, key: str, kind: type[B], end_s: float) -> B | None:
        if not (held := self._held(key, kind)):
            return None
        count = int(np.searchsorted(held.time_s, end_s))
        self._memory.blocks[f"samples/{key}"] = []
        self._memory.add(f"samples/{key}", held[np.arange(count, len(held))])  # a copy
        return held[:count]

    def _held(self, key: str, kind: type[B]) -> B | None:
        held = self._memory.recall(f"samples/{key}", kind)
        return held.in_time_order() if held else None

    def _close_radiometer(self) -> None:
        streams, times_s = self._streams, self._memory.times_s
        until_s = min(
            self._own_pace_s("radiometer"), streams.passed_s(["housekeeping"], ["radiometer"])
        )
        housekeeping = self._take("housekeeping", Housekeeping, until_s)
        samples = self._take("radiometer", Brightness, until_s)
        self._memory.keep_after("samples/housekeeping", streams.newest_s(["housekeeping"]) - 86_400)
        coming = self._memory.blocks["samples/radiometer"]
        if not samples and not (coming and until_s >= times_s["stepped"] + STEP_S):
            return
        # Empty steps count only in a silence that is known to end within a window.
        sampled_s = Periods(samples.time_s, STEP_S).end_s.tolist() if samples else []
        next_s = (
            [(min(block.time_s.min() for block in coming) // STEP_S + 1) * STEP_S] if coming else []
        )
        end_s: list[float] = []
        sampled = self._memory.blocks["sampled"]
        previous_s = sampled[-1].time_s[-1] if sampled else -inf
        for step_s in sampled_s + next_s:
            start_s = previous_s + STEP_S if step_s - previous_s <= WINDOW_S else step_s
            end_s += range(int(start_s), int(step_s) + 1, STEP_S)
            previous_s = step_s
        ends_s = np.array([s for s in end_s if times_s["stepped"] < s <= until_s], np.float64)
        if len(ends_s):
            samples = samples or coming[0][:0]
            steps = radiometer_steps(samples, housekeeping, ends_s, self._site, self.care)
            self._memory.add("steps/radiometer", steps)
            times_s["stepped"] = float(ends_s[-1])
            self._memory.add("sampled", SampledSteps(time_s=np.array(sampled_s)))
            self._memory.keep_after("sampled", (ends_s[-1] - LATE_RADIOMETER_S) // 3600 * 3600)

    def _join(self, spectra: RadiometerSteps) -> Steps:
        """An overdue instrument's last, unfinished step is used too, as a replay would use it."""
        end_s, flags = spectra.time_s, spectra.flags.copy()
        sensors = []
        for name in self._sensors:
            parts = self._memory.blocks[f"steps/surface/{name}"]
            if unfinished := self._before(f"surface/{name}", Surface, end_s[-1]):
                parts = [*parts, _surface_steps(unfinished)]
            if parts:
                sensors.append(sensor := Surface.join(parts))
                flags[at_times(sensor.rain_mm > 0, sensor.time_s, end_s, False)] |= Flag.RAIN
                flags[at_times(sensor.rain_rate_mm_h > 0, sensor.time_s, end_s, False)] |= Flag.RAIN
        surface = preferred(sensors, end_s)

        radar_dbz = np.full((len(end_s), RADAR_LAYERS), np.nan, np.float32)
        parts = self._memory.blocks["steps/radar"]
        if profiles := self._before("radar", Radar, end_s[-1]):
            parts = [*parts, _as_layers(radar_steps(profiles))]
        if parts:
            radar = RadarLayers.join(parts)
            radar_dbz = at_times(radar.radar_dbz, radar.time_s, end_s, np.nan)
            flags |= at_times(radar.flags, radar.time_s, end_s, 0)

        quality = spectra.quality_flag.copy()
        quality[flags & Flag.RAIN > 0] |= int(ChannelFlag.RAIN_DETECTED)
        return Steps(
            **replace(spectra, flags=flags, quality_flag=quality).arrays(),
            pressure_hpa=surface.pressure_hpa,
            temperature_k=surface.temperature_k,
            relative_humidity_percent=surface.relative_humidity_percent,
            radar_dbz=radar_dbz,
        )

    def _before(self, key: str, kind: type[B], end_s: float) -> B | None:
        held = self._held(key, kind)
        return held[held.time_s < end_s] if held else None


def _surface_steps(records: Surface) -> Surface:
    return surface_means(records, Periods(records.time_s, STEP_S), STEP_S)


def _as_layers(steps: RadarSteps) -> RadarLayers:
    layers_dbz = radar_layers(steps.reflectivity_dbz)
    return RadarLayers(time_s=steps.time_s, radar_dbz=layers_dbz, flags=steps.flags)
