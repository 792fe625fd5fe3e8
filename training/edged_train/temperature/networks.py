"""The candidate models. Each is exported with its scaling and its uncertainty inside."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from edged.science.temperature_forecast import NWP_FIELDS, TEMPERATURE, model_inputs
from edged_drivers.blocks import Floats
from edged_train.fitting import fit, tensor
from edged_train.spread import Spread
from edged_train.temperature.cases import Cases

WIDTH = 27
BATCH = 128
FARTHEST_SD = 5  # an input is clipped here, so that a wild one cannot carry the forecast with it

PAPER_INPUTS = (
    "temperature_850hpa_k",
    "relative_humidity_850hpa_percent",
    "relative_humidity_700hpa_percent",
    "vorticity_850hpa_per_s",
    "vorticity_700hpa_per_s",
    TEMPERATURE,
    "sun_elevation_deg",
    "sun_azimuth_deg",
    "yesterday_k",
)
# None of these grows with the season's temperature, so they hold in a season not yet seen.
RELATIVE_INPUTS = (
    *(name for name in NWP_FIELDS if not name.startswith("temperature")),
    *("lead_h", "sun_height", "sun_east", "interpolated", "days_remembered", "correction_sd_k"),
    *("error_week_k", "error_week_all_hours_k", "error_week_spread_k", "error_three_days_k"),
    *("error_yesterday_k", "error_last_day_k", "error_now_k", "error_now_unusual_k"),
    *("warmer_than_start_k", "warmer_than_mean_k", "warmer_than_yesterday_k", "warmer_than_week_k"),
    *("moister_than_week_percent", "windier_than_week_m_s"),
)


class PaperLstm(nn.Module):
    """Ni and Liang (2018): dense 27, two LSTM layers of 27, dense 1, all on every step."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.first, self.last = nn.Linear(inputs, WIDTH), nn.Linear(WIDTH, 1)
        self.lstm = nn.LSTM(WIDTH, WIDTH, num_layers=2, batch_first=True, dropout=0.2)
        self.dropout = nn.Dropout(0.2)
        self.start_weights()

    def start_weights(self) -> None:
        nn.init.normal_(self.first.weight)
        nn.init.constant_(self.last.weight, 0.1)

    def forward(self, steps: Tensor) -> Tensor:
        output: Tensor = self.last(self.dropout(self.lstm(self.first(steps))[0]))
        return output[..., 0]


class LinearByLead(nn.Module):
    """A regression whose weights are a common set plus a small change for each lead."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.common = nn.Parameter(torch.zeros(inputs))
        self.by_lead = nn.Parameter(torch.zeros(8, inputs))
        self.offset = nn.Parameter(torch.zeros(1))

    def forward(self, steps: Tensor) -> Tensor:
        return (steps * (self.common + 0.3 * self.by_lead)).sum(-1) + self.offset


class SmallStartLstm(PaperLstm):
    """With torch's own small first weights. The paper's saturate the gates from the start."""

    def start_weights(self) -> None:
        nn.init.zeros_(self.last.weight)


@dataclass(frozen=True)
class Recipe:
    label: str
    inputs: tuple[str, ...]
    corrects: tuple[str, ...]  # the features whose sum it corrects
    members: tuple[Callable[[int], nn.Module], ...]  # fitted apart, then averaged
    improved: bool = True  # else fitted as in the paper, and only on inputs without made faults


_CORRECTED = (TEMPERATURE, "correction_k")
LINEAR = "Linear regression on the same inputs"
PAPER_RECIPES = (
    Recipe("The paper's LSTM", PAPER_INPUTS, (), (PaperLstm,), improved=False),
    Recipe("The same, correcting the NWP", PAPER_INPUTS, (TEMPERATURE,), (PaperLstm,), False),
)
RECIPES = (
    Recipe(LINEAR, RELATIVE_INPUTS, _CORRECTED, (LinearByLead,)),
    Recipe(
        "Mean of two LSTMs and the linear regression",
        RELATIVE_INPUTS,
        _CORRECTED,
        (SmallStartLstm, SmallStartLstm, LinearByLead),
    ),
)


class Forecaster(nn.Module):
    """(steps, present) to the temperature and its standard deviation, both (run, step) in K."""

    def __init__(self, recipe: Recipe, whole: Cases, cases: Cases) -> None:
        """It takes the inputs that the table mostly has, scaled as they are in `cases`."""
        super().__init__()
        self.recipe = recipe
        wanted = dict.fromkeys([*recipe.inputs, *recipe.corrects])
        self.names = [name for name in wanted if np.isfinite(whole.features[name]).mean() > 0.5]
        values = np.stack([cases.features[name].ravel() for name in self.names])
        sd = np.nanstd(values, axis=1)
        self.mean = nn.Buffer(tensor(np.nanmean(values, axis=1)))
        self.sd = nn.Buffer(tensor(np.where(sd > 1e-9, sd, 1)))
        self.corrects = nn.Buffer(tensor([name in recipe.corrects for name in self.names]))
        change_k = cases.observed_k - self._base_k(tensor(self.inputs(cases)[0])).numpy()
        self.change_mean_k = 0.0 if recipe.improved else float(np.nanmean(change_k))
        self.change_sd_k = float(np.nanstd(change_k))
        self.renew_members()
        self.spread = Spread(3 * len(self.names))

    def renew_members(self) -> None:
        width = len(self.names) * (2 if self.recipe.improved else 1)
        self.members = nn.ModuleList(member(width) for member in self.recipe.members)

    def forward(self, steps: Tensor, present: Tensor) -> tuple[Tensor, Tensor]:
        each_k = [self.member_k(member, steps, present) for member in self.members]
        sd_k = self.usual_sd_k(steps) * self.spread(self.spread_inputs(steps, present))
        return torch.stack(each_k).mean(0), sd_k

    def usual_sd_k(self, steps: Tensor) -> Tensor | float:
        """That of the recent errors, so that the deviation follows another NWP model's quality."""
        return steps[..., self.names.index("correction_sd_k")] if self.recipe.improved else 1.0

    def member_k(self, member: nn.Module, steps: Tensor, present: Tensor) -> Tensor:
        scaled = self._scaled(steps, present)
        change = member(torch.cat([scaled, 1 - present], -1) if self.recipe.improved else scaled)
        return self._base_k(steps) + self.change_mean_k + torch.mul(change, self.change_sd_k)

    def spread_inputs(self, steps: Tensor, present: Tensor) -> Tensor:
        scaled = self._scaled(steps, present)
        return torch.cat([scaled, scaled.abs(), 1 - present], -1)

    def inputs(self, cases: Cases) -> list[Floats]:
        return list(model_inputs(cases.features, self.names).values())

    def predict(self, cases: Cases) -> tuple[Floats, Floats]:
        with torch.no_grad():
            temperature_k, sd_k = self.eval()(*map(tensor, self.inputs(cases)))
        return temperature_k.double().numpy(), sd_k.double().numpy()

    def _scaled(self, steps: Tensor, present: Tensor) -> Tensor:
        return ((steps - self.mean) / self.sd).clamp(-FARTHEST_SD, FARTHEST_SD) * present

    def _base_k(self, steps: Tensor) -> Tensor:
        return (steps * self.corrects).sum(-1)


def fit_as_in_paper(network: Forecaster, training: Cases, validation: Cases, updates: int) -> None:
    """Adam at 0.001 on the squared error, stopped early."""

    def loss(steps: Tensor, present: Tensor, observed_k: Tensor) -> Tensor:
        error_k = _errors_k(network.member_k(network.members[0], steps, present), observed_k)
        return (error_k / network.change_sd_k).square().mean()

    arrays = [[*network.inputs(cases), cases.observed_k] for cases in (training, validation)]
    epochs = max(1, 4 * updates * 32 // len(training))
    fit(network, loss, *arrays, epochs=epochs, patience=max(3, epochs // 8), batch=32)


def fit_improved(network: Forecaster, training: Cases, updates: int) -> None:
    """From new weights, for a set number of steps, so that it can be repeated on all the data."""
    network.renew_members()
    arrays = [tensor(array) for array in (*network.inputs(training), training.observed_k)]
    updates = min(updates, max(250, 25 * len(training) // BATCH))
    network.train()
    for member in network.members:
        optimiser = torch.optim.AdamW(member.parameters(), weight_decay=0.1)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total_steps=updates)
        for rows in torch.randint(len(training), (updates, BATCH)):
            steps, present, observed_k = (array[rows] for array in arrays)
            error_k = _errors_k(network.member_k(member, steps, present), observed_k)
            optimiser.zero_grad()
            torch.autograd.backward(nn.functional.huber_loss(error_k, torch.zeros_like(error_k)))
            optimiser.step()
            schedule.step()


def fit_uncertainty(network: Forecaster, unseen: Cases) -> None:
    """From the errors on cases that the members have not been fitted to."""
    steps, present = map(tensor, network.inputs(unseen))
    error_k = tensor(network.predict(unseen)[0] - unseen.observed_k)
    known = error_k.isfinite()
    steps, present, error_k = steps[known], present[known], error_k[known]
    errors = error_k / network.usual_sd_k(steps)
    network.spread.fit(network.spread_inputs(steps, present), errors, torch.ones_like(errors))


def _errors_k(forecast_k: Tensor, observed_k: Tensor) -> Tensor:
    known = observed_k.isfinite()
    return forecast_k[known] - observed_k[known]
