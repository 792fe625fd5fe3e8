"""The four models of Qin et al., with their settings. Inputs and target are scaled to [0, 1]."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import expit
from sklearn.svm import SVR
from torch import nn

from edged_drivers.blocks import Floats
from edged_train.cold_wet.genetic import POPULATION, evolve
from edged_train.cold_wet.stepwise import least_squares
from edged_train.fitting import Mean, linear
from edged_train.kernels import GaussianKernel

SVR_LOWEST, SVR_HIGHEST = (0.01, 0.01, 0.0), (300.0, 2.0, 0.3)  # C, sigma and epsilon
# The paper had 114 cases. An SVR's cost grows with their square, and the search fits thousands.
SEARCH_CASES, SVR_CASES = 250, 1500
MOMENTUM = 0.75
GOAL_ERROR = 0.01  # half the sum of squares
BATCH = 64


def stepwise_regression(inputs: Floats, target: Floats, _: np.random.Generator) -> nn.Module:
    coefficients = least_squares(inputs, target)[0]
    return linear(coefficients[None, :-1], coefficients[-1:])


def genetic_svr(inputs: Floats, target: Floats, random: np.random.Generator) -> nn.Module:
    order = random.permutation(len(target))
    fitted, held_out = np.split(order[: 3 * SEARCH_CASES], [min(SEARCH_CASES, len(order) // 2)])

    def machine(genes: Floats, rows: Any) -> Any:
        c, sigma, epsilon = genes
        return SVR(C=c, gamma=1 / (2 * sigma**2), epsilon=epsilon).fit(inputs[rows], target[rows])

    def errors(population: Floats) -> Floats:
        forecasts = [machine(genes, fitted).predict(inputs[held_out]) for genes in population]
        return np.asarray(((np.array(forecasts) - target[held_out]) ** 2).mean(axis=1))

    def mutants(population: Floats) -> Floats:
        scaled = population * random.lognormal(0, 0.5, population.shape)
        return np.asarray(np.clip(scaled, SVR_LOWEST, SVR_HIGHEST))

    first = random.uniform(SVR_LOWEST, SVR_HIGHEST, (POPULATION, 3))
    last = evolve(
        first, errors, mutants, random, generations=100, crossover=0.9, mutation=0.5, patience=5
    )
    return GaussianKernel(machine(last[0], order[:SVR_CASES]))


def momentum_network(inputs: Floats, target: Floats, random: np.random.Generator) -> nn.Module:
    genes = _first_genes(1, inputs.shape[1], 3, random) / 4
    genes[:, :3] = 1
    network = Networks.decoded(genes, 3)
    network.back_propagate(inputs, target, random, passes=1000, rate=0.9)
    return network.as_module()


def genetic_ensemble(inputs: Floats, target: Floats, random: np.random.Generator) -> nn.Module:
    """Hidden units number 0.5 to 1.5 times the inputs. The whole last generation is averaged."""
    fewest, most = max(1, inputs.shape[1] // 2), max(2, inputs.shape[1] * 3 // 2)
    first = _first_genes(POPULATION, inputs.shape[1], most, random)
    first[:, :fewest] = 1  # in every individual, so that breeding cannot switch them off

    def errors(genes: Floats) -> Floats:
        outputs = Networks.decoded(genes, most).forward(inputs)[1]
        return np.asarray(((outputs[..., 0] - target) ** 2).mean(axis=1))

    def from_others(genes: Floats) -> Floats:
        return random.permuted(genes, axis=0)

    crossover = np.where(np.arange(first.shape[1]) < most, 0.9, 0.6)
    last = evolve(
        first, errors, from_others, random, generations=50, crossover=crossover, mutation=0.05
    )
    networks = Networks.decoded(last, most)
    networks.back_propagate(inputs, target, random, passes=200, rate=0.5)
    return networks.as_module()


@dataclass(frozen=True)
class Networks:
    """Logistic networks of one hidden layer, side by side along the first dimension."""

    switches: Floats  # (network, 1, hidden): 1 for a unit that is on
    weights: list[Floats]  # hidden weights and thresholds, then output weights and threshold

    @classmethod
    def decoded(cls, genes: Floats, hidden: int) -> Self:
        switches, thresholds, output, last, rest = np.split(
            genes.copy(), [hidden, 2 * hidden, 3 * hidden, 3 * hidden + 1], axis=1
        )
        first = rest.reshape(len(genes), -1, hidden)
        return cls(
            switches[:, None], [first, thresholds[:, None], output[..., None], last[:, None]]
        )

    def forward(self, inputs: Floats) -> tuple[Floats, Floats]:
        first, thresholds, output, last = self.weights
        hidden = expit(inputs @ first + thresholds) * self.switches
        return hidden, expit(hidden @ output + last)

    def back_propagate(
        self, inputs: Floats, target: Floats, random: np.random.Generator, passes: int, rate: float
    ) -> None:
        """The paper's momentum blends two gradients: w += rate ((1 - a) D(k) + a D(k - 1))."""
        before: list[Any] = [0, 0, 0, 0]
        for _ in range(passes):
            error = 0.0
            for rows in np.array_split(random.permutation(len(target)), len(target) // BATCH + 1):
                hidden, output = self.forward(inputs[rows])
                miss = target[rows, None] - output
                error += float((miss**2).sum()) / 2 / len(miss)
                outer = miss * output * (1 - output) / len(rows)
                inner = outer * self.weights[2].mT * hidden * (1 - hidden)
                descent = [
                    inputs[rows].T @ inner,
                    inner.sum(axis=1, keepdims=True),
                    hidden.mT @ outer,
                    outer.sum(axis=1, keepdims=True),
                ]
                for weights, now, last in zip(self.weights, descent, before, strict=True):
                    weights += rate * ((1 - MOMENTUM) * now + MOMENTUM * last)
                before = descent
            if error <= GOAL_ERROR:
                return

    def as_module(self) -> nn.Module:
        return Mean(
            nn.Sequential(
                linear(first.T, thresholds[0]),
                nn.Sigmoid(),
                linear(output.T * switches, last[0]),
                nn.Sigmoid(),
            )
            for switches, first, thresholds, output, last in zip(
                self.switches, *self.weights, strict=True
            )
        )


def _first_genes(count: int, inputs: int, hidden: int, random: np.random.Generator) -> Floats:
    """Switches, then thresholds and weights within (-2, 2)."""
    reals = random.uniform(-2, 2, (count, hidden * (inputs + 2) + 1))
    return np.column_stack([random.integers(2, size=(count, hidden)), reals])
