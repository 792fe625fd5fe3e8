"""The candidate models. Each is exported with its scaling and its uncertainty inside."""

import copy
from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from edged_drivers.blocks import Floats
from edged_train.fitting import Mean, fit, tensor
from edged_train.spread import Spread
from edged_train.water.columns import features, weights

PAPER_INPUTS = ("longitude", "latitude", "altitude_m", "day_of_year", "mean_temperature_k")
WEATHER_INPUTS = (
    "log_vapour_hpa",
    "temperature_k",
    "relative_humidity_percent",
    "winter",
    "spring",
)
PLACE_INPUTS = ("degrees_from_equator", "altitude_m")
_LARGEST_KG_M2 = 100.0
_EPOCHS = 150


class Estimator(nn.Module):
    """Surface features to the column and its standard deviation, both in kg/m²."""

    def __init__(self, names: Sequence[str], table: pd.DataFrame, layers: nn.Module) -> None:
        super().__init__()
        self.names, self.layers, self.spread = list(names), layers, Spread(2)
        values = self.inputs(table)
        self.low = nn.Buffer(tensor(values.min(axis=0)))
        self.high = nn.Buffer(tensor(values.max(axis=0)))

    def column(self, surface: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, surface: Tensor) -> tuple[Tensor, Tensor]:
        column = self.column(surface)
        return column, self.spread(_sizes(column)) * column.sqrt()

    def scaled(self, surface: Tensor) -> Tensor:
        """From 0 to 1 over the training data, and held there outside it."""
        return ((surface - self.low) / (self.high - self.low + 1e-6)).clamp(0, 1)

    def inputs(self, table: pd.DataFrame) -> Floats:
        found = features(table)
        return np.stack([found[name] for name in self.names], axis=1)

    def predict(self, table: pd.DataFrame) -> tuple[Floats, Floats]:
        with torch.no_grad():
            column, sd = self.eval()(tensor(self.inputs(table)))
        return column.double().numpy(), sd.double().numpy()

    def fitted(self, training: pd.DataFrame, validation: pd.DataFrame) -> Self:
        """A copy after Adam at 0.01 on the squared error, with the best weights on `validation`."""
        network = copy.deepcopy(self)

        def loss(surface: Tensor, measured: Tensor, weight: Tensor) -> Tensor:
            return (
                weight
                * ((network.column(surface) - measured) / network.usual_error(surface)).square()
            ).mean()

        arrays = [
            [self.inputs(part), part["pwv_mm"].to_numpy(), weights(part)]
            for part in (training, validation)
        ]
        batch = max(64, len(training) // 12 + 1)
        fit(network, loss, *arrays, epochs=_EPOCHS, patience=_EPOCHS, batch=batch, rate=0.01)
        return network

    def usual_error(self, surface: Tensor) -> Tensor:
        """What errors are divided by in fitting."""
        return torch.tensor(_LARGEST_KG_M2)

    def fit_uncertainty(self, unseen: pd.DataFrame) -> None:
        column = tensor(self.predict(unseen)[0])
        errors = (column - tensor(unseen["pwv_mm"])) / column.sqrt()
        self.spread.fit(_sizes(column), errors, tensor(weights(unseen)))


class PaperNetwork(Estimator):
    """Huang, Wei and Ren: five inputs, five logistic units and a logistic output."""

    def __init__(self, table: pd.DataFrame) -> None:
        layers = nn.Sequential(nn.Linear(5, 5), nn.Sigmoid(), nn.Linear(5, 1), nn.Sigmoid())
        super().__init__(PAPER_INPUTS, table, layers)

    def column(self, surface: Tensor) -> Tensor:
        return torch.mul(self.layers(self.scaled(surface))[:, 0], _LARGEST_KG_M2)


class VapourNetwork(Estimator):
    """Learns the column's ratio to the vapour pressure below it, which varies far less."""

    def __init__(self, table: pd.DataFrame, names: Sequence[str]) -> None:
        layers = nn.Sequential(nn.Linear(len(names), 12), nn.Tanh(), nn.Linear(12, 1))
        super().__init__(names, table, layers)

    def column(self, surface: Tensor) -> Tensor:
        log_ratio = self.layers(2 * self.scaled(surface) - 1)[:, 0]
        return torch.exp(surface[:, self.names.index("log_vapour_hpa")] + 0.5 + 0.5 * log_ratio)

    def usual_error(self, surface: Tensor) -> Tensor:
        """Or dry climates would hardly count. A scale from the column itself would bias it low."""
        return (surface[:, self.names.index("log_vapour_hpa")].exp() + 3).sqrt()

    @classmethod
    def mean_of(cls, members: Sequence[Self]) -> Self:
        network = copy.deepcopy(members[0])
        network.layers = Mean(member.layers for member in members)
        return network


def _sizes(column: Tensor) -> Tensor:
    size = torch.log(column / 20)
    return torch.stack([size, size.square()], dim=1)
