"""Our model, small networks on the changes in the weather and the rain so far, and its rivals."""

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits

from edged_train.fitting import Mean, Select, Standardise, fit, linear, predict, tensor
from edged_train.heavy_rain.cases import Cases, feature_names
from edged_train.heavy_rain.paper import PAPER_FEATURES

# Lighter rain is far more common and has the same signs, so it teaches what the few events cannot.
AMOUNTS = (1, 0.1, 0.25, 0.5, 1.5)  # as shares of the threshold
LEVELS = ("pressure_0h", "temperature_0h", "humidity_0h", "specific_humidity_0h", "wind_speed_0h")
LOST_SHARES = {"rain_": 0.15, "rain_0h": 0.02, "rain_1h": 0.02, "rain_2h": 0.02, "wind_": 0.1}
HIDDEN = 48
MEMBERS = 2


def inputs_for(hour: str) -> list[int]:
    """This hour's own rain is the answer to the first question, so only the second may see it."""
    return [
        index
        for index, name in enumerate(feature_names())
        if (index >= PAPER_FEATURES or name in LEVELS)
        and not (hour == "this_hour" and name.startswith("rain_0h"))
    ]


def persistence(training: Cases, _: Cases, hour: str, __: np.random.Generator) -> nn.Module:
    """The latest hour's rain alone, which calibration turns into a probability."""
    return Select([feature_names().index("rain_1h" if hour == "this_hour" else "rain_0h")])


def logistic_regression(
    training: Cases, _: Cases, hour: str, random: np.random.Generator
) -> nn.Module:
    degraded, scaling = _degraded(training, hour, random)
    fitted = LogisticRegression(solver="newton-cholesky")
    fitted.fit(predict(scaling, degraded.features), degraded.heavy(hour), degraded.weight)
    return nn.Sequential(scaling, linear(fitted.coef_, fitted.intercept_))


def recent_weather_network(
    training: Cases, validation: Cases, hour: str, random: np.random.Generator
) -> nn.Module:
    degraded, scaling = _degraded(training, hour, random)
    arrays = [
        (
            predict(scaling, cases.features),
            (cases.amount_mm(hour) / cases.threshold_mm)[:, None],
            cases.weight[:, None],
        )
        for cases in (degraded, validation)
    ]
    members = [_member(*arrays) for _ in range(MEMBERS)]
    return nn.Sequential(scaling, Mean(members), Select([0]))


def _degraded(cases: Cases, hour: str, random: np.random.Generator) -> tuple[Cases, nn.Module]:
    """Sensors are taken from some cases, so that a model serves a station that lacks them."""
    for prefix, share in LOST_SHARES.items():
        cases = cases.without(prefix, random.random(len(cases)) < share)
    select = Select(inputs_for(hour))
    return cases, nn.Sequential(select, Standardise(predict(select, cases.features), np.inf))


def _member(training: tuple[np.ndarray, ...], validation: tuple[np.ndarray, ...]) -> nn.Module:
    output = nn.Linear(HIDDEN, len(AMOUNTS))
    nn.init.constant_(output.bias, -5)  # rain is rare
    first = nn.Linear(training[0].shape[1], HIDDEN)
    network = nn.Sequential(first, nn.SiLU(), nn.Linear(HIDDEN, HIDDEN), nn.SiLU(), output)
    amounts = tensor(AMOUNTS)

    def loss(inputs: torch.Tensor, rain: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
        exceeded = (rain > amounts).float()
        return binary_cross_entropy_with_logits(network(inputs), exceeded, weight)

    fit(network, loss, training, validation, epochs=40, patience=6, batch=512, rate=3e-3, decay=0.1)
    return network
