"""The candidate models. Each gives the log-odds of a cold, wet day, and then the day's index."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from sklearn.linear_model import GammaRegressor, LogisticRegression, Ridge
from torch import Tensor, nn
from torch.nn.functional import smooth_l1_loss

from edged.science.cold_wet import SEVERE_INDEX
from edged_drivers.blocks import Floats
from edged_train.cold_wet import paper, stepwise
from edged_train.events import Candidate
from edged_train.fitting import Mean, Select, Standardise, fit, linear, predict, tensor

Method = Callable[[Floats, Floats, np.random.Generator], nn.Module]  # of inputs and the index
HIDDEN, MEMBERS, EPOCHS = 24, 3, 40
WITHIN_ONE_SD = 0.683


class Mixture(nn.Module):
    """The index as a mixture of three normal distributions (Bishop 1994), and its median.

    Every day then teaches the probability, and not only the few cold, wet ones.
    """

    def __init__(self, inputs: Floats) -> None:
        super().__init__()
        self.scaling, self.trend = Standardise(inputs), nn.Linear(inputs.shape[1], 1)
        first = nn.Linear(inputs.shape[1], HIDDEN)
        self.layers = nn.Sequential(first, nn.SiLU(), nn.Linear(HIDDEN, 10))
        # Weights, means, log-deviations and median start as for dry days, wet days and downpours.
        self.start = nn.Buffer(tensor([0, 0, 0, 0, 0, 2, -1, -0.5, 0.7, 0]))

    def parts(self, inputs: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        scaled = self.scaling(inputs)
        weight, mean, log_sd, median = (self.layers(scaled) + self.start).split(3, dim=1)
        trend = self.trend(scaled)
        return weight.log_softmax(1), mean + trend, log_sd.clamp(-4, 3), median + trend

    def forward(self, inputs: Tensor) -> Tensor:
        log_weight, mean, log_sd, median = self.parts(inputs)
        above = (1 + torch.erf((mean - SEVERE_INDEX) / log_sd.exp() / 2**0.5)) / 2
        probability = (log_weight.exp() * above).sum(1, keepdim=True).clamp(1e-5, 1 - 1e-5)
        return torch.cat([(probability / (1 - probability)).log(), median], dim=1)

    def loss(self, inputs: Tensor, index: Tensor) -> Tensor:
        log_weight, mean, log_sd, median = self.parts(inputs)
        density = log_weight - log_sd - ((index[:, None] - mean) / log_sd.exp()).square() / 2
        return smooth_l1_loss(median[:, 0], index, beta=0.1) - density.logsumexp(1).mean()


class OddsOfBoth(nn.Module):
    """The mean log-odds of two models, with the index of the first."""

    def __init__(self, first: nn.Module, second: nn.Module) -> None:
        super().__init__()
        self.first, self.second = first, second

    def forward(self, inputs: Tensor) -> Tensor:
        first = self.first(inputs)
        return torch.cat([(first[:, :1] + self.second(inputs)[:, :1]) / 2, first[:, 1:]], dim=1)


class Outlook(nn.Module):
    """The index, its standard deviation, and the probability.

    The deviation grows with the probability. Rare downpours would inflate a root mean square, so it
    is scaled to hold as many of the errors as a normal distribution's does.
    """

    def __init__(self, candidate: Candidate, held_out: Floats, index: Floats) -> None:
        super().__init__()
        self.members, self.calibration = Mean(candidate.members), candidate.calibration
        odds, error = held_out[:, :1], abs(held_out[:, 1] - index) + 1e-6
        usual = GammaRegressor(alpha=0.01).fit(odds, error)
        scale = np.quantile(error / usual.predict(odds), WITHIN_ONE_SD)
        self.log_sd = linear(usual.coef_[None], [usual.intercept_ + np.log(scale)])
        self.limits = float(odds.min()), float(odds.max())

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        outputs = self.members(features)
        sd = self.log_sd(outputs[:, :1].clamp(*self.limits)).exp()
        return outputs[:, 1], sd[:, 0], self.calibration(outputs)


def regression(inputs: Floats, index: Floats, _: np.random.Generator) -> nn.Module:
    scaling = Standardise(inputs)
    scaled = predict(scaling, inputs)
    odds = LogisticRegression(C=0.3, max_iter=500).fit(scaled, index >= SEVERE_INDEX)
    value = Ridge().fit(scaled, index)
    weights = [odds.coef_[0], value.coef_], [odds.intercept_[0], value.intercept_]
    return nn.Sequential(scaling, linear(*weights))


def mixture(inputs: Floats, index: Floats, _: np.random.Generator) -> nn.Module:
    members = [Mixture(inputs) for _ in range(MEMBERS)]
    for member in members:
        fit(
            member,
            member.loss,
            (inputs, index),
            (inputs, index),
            epochs=EPOCHS,
            rate=0.01,
            decay=0.1,
        )
    return Mean(members)


def both(inputs: Floats, index: Floats, random: np.random.Generator) -> nn.Module:
    return OddsOfBoth(mixture(inputs, index, random), regression(inputs, index, random))


def as_in_paper(
    method: Method, inputs: Floats, index: Floats, random: np.random.Generator
) -> nn.Module:
    """On predictors chosen stepwise and scaled to [0, 1]. Calibration makes odds of its index."""
    selected = stepwise.select(inputs, index)
    few = inputs[:, selected]
    low, span = few.min(axis=0), np.ptp(few, axis=0)
    network = method((few - low) / span, (index - index.min()) / np.ptp(index), random)
    unscale = linear([[np.ptp(index)]] * 2, [index.min()] * 2)
    return nn.Sequential(Select(selected), linear(np.diag(1 / span), -low / span), network, unscale)


METHODS: dict[str, Method] = {
    "Linear and logistic regression on the same inputs": regression,
    "Mixture network": mixture,
    "Mixture network and logistic regression together": both,
}
PAPER_METHODS: dict[str, Method] = {
    "The paper's stepwise regression": partial(as_in_paper, paper.stepwise_regression),
    "The paper's SVR": partial(as_in_paper, paper.genetic_svr),
    "The paper's BP network": partial(as_in_paper, paper.momentum_network),
    "The paper's genetic ensemble": partial(as_in_paper, paper.genetic_ensemble),
}
