"""The weather that a model is trained for, and scenes drawn from it."""

from dataclasses import dataclass

import numpy as np

from edged.models.manifest import Region
from edged.science.site import Site
from edged_drivers.blocks import Floats
from edged_train.profile.progress import Track
from edged_train.profile.randomness import Randomness
from edged_train.profile.simulation.absorption import Channels, uncertain_absorption
from edged_train.profile.simulation.instruments import noisier
from edged_train.profile.simulation.scenes import Scenes, simulate
from edged_train.profile.weather.ascents import Ascents, climate_weights
from edged_train.profile.weather.variation import moved, varied
from edged_train.report import region_around

CHUNK = 500  # cases simulated at once; more would fall out of the processor's cache
WORLD = Region(latitude=(-90, 90), longitude=(-180, 180), altitude_m=(-100, 3000))
_SITE_REACH_DEG = 3.0
_SITE_REACH_M = 200.0


@dataclass(frozen=True)
class Climate:
    ascents: Ascents
    site: Site | None  # None for the whole world
    noise_k: float = 0  # the radiometer's, beyond that of a step's mean

    @property
    def region(self) -> Region:
        return region_around(self.site, _SITE_REACH_DEG, _SITE_REACH_M) if self.site else WORLD

    def scenes(
        self, channels: Channels, cases: int, generator: np.random.Generator, track: Track
    ) -> Scenes:
        rows = generator.choice(len(self.ascents), cases, p=climate_weights(self.ascents))
        parts = []
        for start in track(range(0, cases, CHUNK), "Simulating"):
            chosen = self.ascents[rows[start : start + CHUNK]]
            random = Randomness(generator, len(chosen))
            air = varied(moved(chosen, self._altitudes_m(chosen, random), random), random)
            scenes = simulate(air, uncertain_absorption(channels, random), random)
            parts.append(noisier(scenes, self.noise_k, random))
        return Scenes.join(parts)

    def at_site(self, ascents: Ascents) -> Ascents:
        """Moved to the site's altitude, if there is a site."""
        if self.site is None:
            return ascents
        random = Randomness(np.random.default_rng(0), len(ascents))
        return moved(ascents, np.full_like(ascents.altitude_m, self.site.altitude_m), random)

    def _altitudes_m(self, ascents: Ascents, random: Randomness) -> Floats:
        if self.site:
            return self.site.altitude_m + random.uniform(-1.2, 1.2) * _SITE_REACH_M
        anywhere_m = 3200 * random.uniform(0, 1) ** 1.5
        nearby_m = (ascents.altitude_m + 150 * random.normal()).clip(-100)
        return np.where(random.happens(0.3), anywhere_m, nearby_m)
