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
        return np.asarray(np.sqrt((self.prior_sd**2 - (self.explained**2).sum(axis=1)).clip(0)))

    def covariance_of(self, states: Integers) -> Floats:
        """(case, state, state), for a few of the states."""
        sd, explained = self.prior_sd[:, states], self.explained.take(states, axis=2)
        covariance = sd[:, None] * sd[..., None] * self.correlation[np.ix_(states, states)]
        return np.asarray(covariance - explained.mT @ explained if explained.size else covariance)

    def covariance_with(self, jacobian: Floats) -> Floats:
        """K P, (case, measurement, state), for one K or one a case."""
        sd = self.prior_sd[:, None]
        cross = (jacobian * sd) @ self.correlation
        cross *= sd
        if self.explained.size:
            cross -= (jacobian @ self.explained.mT) @ self.explained
        return np.asarray(cross)


@dataclass(frozen=True, kw_only=True)
class Update:
    estimate: Estimate
    misfit: Floats  # chi-square of the innovation: on average, the number of measurements
    jacobian: Floats
    whitening: Floats  # its square is the inverse of K P K' + R

    @property
    def share(self) -> Floats:
        """(case, state): the diagonal of G K, which says how much the measurements gave."""
        added = self.estimate.explained[:, -self.whitening.shape[1] :]
        return np.asarray((added * (self.whitening @ self.jacobian)).sum(axis=1))


def update(prior: Estimate, jacobian: Floats, innovation: Floats, noise: Floats) -> Update:
    """With G = P K' (K P K' + R)^-1, the mean gains G (y - F(x)) and P loses G K P.

    `innovation` is y - F(x), (case, measurement). `jacobian` K and the covariance `noise` R are
    one matrix, or one a case. A missing measurement is a zero in the innovation, a zero row of K,
    and in R a variance that is correlated with no other.
    """
    dtype = prior.mean.dtype
    jacobian = np.ascontiguousarray(jacobian, dtype)
    cross = prior.covariance_with(jacobian)
    whitening = np.linalg.inv(np.linalg.cholesky(cross @ jacobian.mT + noise)).astype(dtype)
    explained = whitening @ cross
    surprise = whitening @ np.ascontiguousarray(innovation, dtype)[..., None]
    estimate = replace(
        prior,
        mean=prior.mean + (surprise.mT @ explained)[:, 0],
        explained=np.concatenate([prior.explained, explained], axis=1),
    )
    misfit = (surprise[..., 0] ** 2).sum(axis=1)
    return Update(estimate=estimate, misfit=misfit, jacobian=jacobian, whitening=whitening)
