"""Optimal estimation, linear: Rodgers (2000), Inverse Methods for Atmospheric Sounding, ch. 4.

Every product is taken case by case, so a case's result does not depend on the other cases.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from edged_drivers.blocks import Booleans, Floats, Integers


@dataclass(frozen=True, kw_only=True)
class Estimate:
    """States with Gaussian errors, one row a case.

    The covariance is never built: it is the prior's, less `explained' explained`.
    """

    mean: Floats  # (case, state)
    prior_sd: Floats  # (case, state)
    correlation: Floats  # (state, state), of the prior
    explained: Floats  # (case, measurement, state)

    @classmethod
    def prior(cls, mean: Floats, sd: Floats, correlation: Floats) -> "Estimate":
        nothing = np.empty((len(mean), 0, mean.shape[1]), mean.dtype)
        return cls(mean=mean, prior_sd=sd, correlation=correlation, explained=nothing)

    def __getitem__(self, cases: slice | Integers | Booleans) -> "Estimate":
        rows = {name: getattr(self, name)[cases] for name in ("mean", "prior_sd", "explained")}
        return replace(self, **rows)

    @cached_property
    def sd(self) -> Floats:
        explained = np.einsum("cms,cms->cs", self.explained, self.explained)
        return np.asarray(np.sqrt((self.prior_sd**2 - explained).clip(0)))

    def covariance_of(self, states: Integers) -> Floats:
        """(case, state, state), for a few of the states."""
        sd, explained = self.prior_sd[:, states], self.explained.take(states, axis=2)
        covariance = sd[:, None] * sd[..., None] * self.correlation[np.ix_(states, states)]
        return np.asarray(covariance - explained.mT @ explained if explained.size else covariance)

    def covariance_with(self, jacobian: Floats) -> Floats:
        """K P, (case, measurement, state)."""
        sd = self.prior_sd[:, None]
        cross = np.zeros((len(sd), *jacobian.shape), sd.dtype)
        for row, weights in enumerate(jacobian):
            if len(seen := weights.nonzero()[0]):  # most measurements see only a few states
                span = slice(seen[0], seen[-1] + 1)
                scaled = weights[span] * sd[..., span]
                np.matmul(scaled, self.correlation[span], out=cross[:, row, None])
        cross *= sd
        if self.explained.size:
            cross -= (self.explained @ jacobian.T).mT @ self.explained
        return np.asarray(cross)


def update(prior: Estimate, jacobian: Floats, innovation: Floats, noise: Floats) -> Estimate:
    """With G = P K' (K P K' + R)^-1, the mean gains G (y - F(x)) and P loses G K P.

    `innovation` is y - F(x), (case, measurement). The covariance `noise` R is one matrix, or one
    a case.
    """
    jacobian = np.ascontiguousarray(jacobian, prior.mean.dtype)
    cross = prior.covariance_with(jacobian)
    return update_with(prior, cross, cross @ jacobian.T + noise, innovation)


def update_with(prior: Estimate, cross: Floats, spread: Floats, innovation: Floats) -> Estimate:
    """The same for a caller that already has K P and K P K' + R."""
    dtype, known = prior.mean.dtype, prior.explained.shape[1]
    whitening = _inverse_of_lower(np.linalg.cholesky(spread).astype(dtype))
    explained = np.empty((len(cross), known + cross.shape[1], cross.shape[2]), dtype)
    explained[:, :known] = prior.explained
    added = np.matmul(whitening, cross, out=explained[:, known:])
    surprise = whitening @ np.ascontiguousarray(innovation, dtype)[..., None]
    return replace(prior, mean=prior.mean + (surprise.mT @ added)[:, 0], explained=explained)


def _inverse_of_lower(lower: Floats) -> Floats:
    """By forward substitution, in a fifth of the time of a general inverse."""
    inverse = np.zeros_like(lower)
    for row in range(lower.shape[1]):
        inverse[:, row] = -(lower[:, row, None, :row] @ inverse[:, :row])[:, 0]
        inverse[:, row, row] = 1
        inverse[:, row] /= lower[:, row, row, None]
    return inverse
