"""Seeded random numbers in float32, shaped to broadcast against arrays of cases."""

from dataclasses import dataclass

import numpy as np

from edged_drivers.blocks import Booleans, Floats


@dataclass(frozen=True)
class Randomness:
    """Each draw has one row a case, and then the given shape."""

    generator: np.random.Generator
    cases: int

    def normal(self, *shape: int) -> Floats:
        return self.generator.standard_normal((self.cases, *shape), np.float32)

    def uniform(self, low: float, high: float, *shape: int) -> Floats:
        return low + (high - low) * self.generator.random((self.cases, *shape), np.float32)

    def happens(self, probability: float | Floats, *shape: int) -> Booleans:
        return self.uniform(0, 1, *shape) < probability

    def smooth(self, position: Floats, length: float) -> Floats:
        """Noise of unit variance along `position`, correlated over about `length`."""
        knots = np.arange(position[0] - length, position[-1] + 1.5 * length, length / 2)
        bumps = np.exp(-2 * ((knots[:, None] - position) / length) ** 2)
        bumps /= np.linalg.norm(bumps, axis=0)
        # Denormal numbers would slow the product a hundredfold.
        return self.normal(len(knots)) @ bumps.round(6).astype(np.float32)
