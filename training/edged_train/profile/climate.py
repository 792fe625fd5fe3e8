"""The weather that a model is trained for, and scenes drawn from it."""

from dataclasses import dataclass

import numpy as np

from edged.models.manifest import Region
from edged.science.site import Site
from edged_drivers.blocks import Floats
from edged_train.profile.absorption import Channels, uncertain_absorption
from edged_train.profile.ascents import Ascents, climate_weights
from edged_train.profile.augment import moved, varied
from edged_train.profile.chance import Chance
from edged_train.profile.instruments import noisier
from edged_train.profile.learning import Track
from edged_train.profile.scenes import Scenes, simulate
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
            chance = Chance(generator, len(chosen))
            air = varied(moved(chosen, self._altitudes_m(chosen, chance), chance), chance)
            scenes = simulate(air, uncertain_absorption(channels, chance), chance)
            parts.append(noisier(scenes, self.noise_k, chance))
        return Scenes.join(parts)

    def at_site(self, ascents: Ascents) -> Ascents:
        """Moved to the site's altitude, if there is a site."""
        if self.site is None:
            return ascents
        chance = Chance(np.random.default_rng(0), len(ascents))
        return moved(ascents, np.full_like(ascents.altitude_m, self.site.altitude_m), chance)

    def _altitudes_m(self, ascents: Ascents, chance: Chance) -> Floats:
        if self.site:
            return self.site.altitude_m + chance.uniform(-1.2, 1.2) * _SITE_REACH_M
        anywhere_m = 3200 * chance.uniform(0, 1) ** 1.5
        nearby_m = (ascents.altitude_m + 150 * chance.normal()).clip(-100)
        return np.where(chance.happens(0.3), anywhere_m, nearby_m)
