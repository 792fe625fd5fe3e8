"""Fits every model, chooses one on the validation winters, and only then scores the test."""

import numpy as np
import pandas as pd
import torch
from sklearn.linear_model import GammaRegressor
from torch import nn
from torch.nn.functional import smooth_l1_loss

from edged.science.days import DAY_S
from edged_drivers.blocks import Floats
from edged_train.card import Row
from edged_train.cold_wet import paper, stepwise
from edged_train.cold_wet.days import Winters
from edged_train.fitting import Mean, Select, Standardise, fit, linear, predict
from edged_train.report import bootstrap_interval

PAPER_MODELS = {
    "stepwise regression (paper)": paper.stepwise_regression,
    "SVR, genetic search (paper)": paper.genetic_svr,
    "BP with momentum (paper)": paper.momentum_network,
    "genetic ensemble (paper)": paper.genetic_ensemble,
}
HIDDEN, MEMBERS = 24, 5
SEVERE_INDEX = 2.0


class Outlook(nn.Module):
    """A forecast and its standard deviation, which grows with the forecast as rain gets likely."""

    def __init__(self, network: nn.Module, winters: Winters) -> None:
        super().__init__()
        forecast = predict(network, winters.own[winters.validation])
        squares = (forecast[:, 0] - winters.index_tomorrow[winters.validation]) ** 2
        variance = GammaRegressor(alpha=0.01).fit(forecast, squares + 1e-6)
        self.network = network
        self.log_sd = linear(variance.coef_[None] / 2, [variance.intercept_ / 2])
        self.limits = float(forecast.min()), float(forecast.max())

    def forward(self, features: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        forecast = self.network(features)
        return forecast[:, 0], self.log_sd(forecast.clamp(*self.limits)).exp()[:, 0]


def fit_models(
    predictors: pd.DataFrame, winters: Winters, random: np.random.Generator
) -> tuple[dict[str, nn.Module], list[str]]:
    """Each model by name, and the predictors that stepwise regression selected."""
    inputs, target = predictors.to_numpy(), winters.index_tomorrow
    selected = stepwise.select(inputs[winters.fitting], target[winters.fitting])
    few, known = inputs[winters.fitting][:, selected], target[winters.fitting]
    low, span = few.min(axis=0), np.ptp(few, axis=0)
    scale = nn.Sequential(Select(selected), linear(np.diag(1 / span), -low / span))
    unscale = linear([[np.ptp(known)]], [known.min()])
    scaled = (few - low) / span, (known - known.min()) / np.ptp(known)
    models: dict[str, nn.Module] = {
        name: nn.Sequential(scale, method(*scaled, random), unscale)
        for name, method in PAPER_MODELS.items()
    }
    models["median network"] = Mean(_median_network(inputs, winters) for _ in range(MEMBERS))
    return models, list(predictors.columns[selected])


def _median_network(inputs: Floats, winters: Winters) -> nn.Module:
    """Fitted to absolute error: under squared error, rare downpours make every day too wet."""
    network = nn.Sequential(
        Standardise(inputs[winters.fitting]),
        nn.Linear(inputs.shape[1], HIDDEN),
        nn.SiLU(),
        nn.Linear(HIDDEN, 1),
    )

    def loss(features: torch.Tensor, index: torch.Tensor) -> torch.Tensor:
        return smooth_l1_loss(network(features)[:, 0], index, beta=0.1)

    parts = [
        (inputs[rows], winters.index_tomorrow[rows])
        for rows in (winters.fitting, winters.validation)
    ]
    fit(network, loss, parts[0], parts[1], epochs=150, patience=15, batch=128, rate=5e-3, decay=0.1)
    return network


def scores(forecast: Floats, winters: Winters) -> Row:
    errors = abs(forecast - winters.index_tomorrow)
    error, fortnight = errors[winters.test], winters.date_s[winters.test] // (14 * DAY_S)
    ends = bootstrap_interval(fortnight, [error, np.ones(len(error))], np.divide)
    return {
        "Validation MAE": round(float(errors[winters.validation].mean()), 3),
        "MAE": round(float(error.mean()), 3),
        "Interval": [round(end, 2) for end in ends],
        "RMSE": round(float(np.sqrt(np.mean(error**2))), 2),
    }
