"""The two networks. They take the daemon's features and give physical units."""

import numpy as np
import torch
from torch import Tensor, nn

from edged.science.atmosphere import LEVELS
from edged.science.steps import NO_ECHO_DBZ, RADAR_LAYERS, WINDOW_STEPS
from edged.science.thermodynamics import FREEZING_K, absolute_humidity_g_m3
from edged_drivers.blocks import Floats
from edged_train.fitting import tensor

SURFACE_VALUES = 3
WIDTH = 256  # of the profile network's dense layers
_FILL_ITERATIONS = 4
_RECURRENT = 32
_KELVINS = np.arange(170.0, 341)
_LOG_SATURATION = np.polyfit(
    FREEZING_K / _KELVINS - 1, np.log(absolute_humidity_g_m3(_KELVINS, np.array(100.0))), 4
).tolist()
# Training is much faster in bfloat16 where the processor has it, and far slower elsewhere.
_BFLOAT16 = any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16"))


class Whitener(nn.Module):
    """Fills each missing reading with its linear estimate from the others, and decorrelates all.

    Channels are nearly collinear and the profile lies in their small differences. Without this a
    network spends its training on finding them, and must find them anew for each missing channel.
    """

    def __init__(self, readings: int) -> None:
        super().__init__()
        self.mean = nn.Buffer(torch.zeros(readings))
        self.unit = nn.Buffer(torch.ones(readings))  # the sd of a reading, given all the others
        self.precision = nn.Buffer(torch.eye(readings))
        self.whitening = nn.Buffer(torch.zeros(readings, 2 * readings))

    def adapt(self, readings: Floats) -> None:
        covariance = np.cov(readings, rowvar=False)
        unit = np.diag(np.linalg.inv(covariance)) ** -0.5
        covariance /= np.outer(unit, unit)
        variances, axes = np.linalg.eigh(covariance)
        standardising = np.diag(np.diag(covariance) ** -0.5)
        self.mean.copy_(tensor(readings.mean(axis=0, dtype=float)))
        self.unit.copy_(tensor(unit))
        self.precision.copy_(tensor(np.linalg.inv(covariance)))
        self.whitening.copy_(tensor(np.c_[axes / np.sqrt(variances) @ axes.T, standardising]))

    def fill(self, readings: Tensor, present: Tensor) -> Tensor:
        """Anomalies in `unit`. ONNX has no solver, so the Gaussian conditional mean comes from
        conjugate gradients, which are exact for as many gaps as they have iterations."""
        filled = (readings - self.mean) / self.unit * present
        missing = 1 - present
        residual = direction = -(filled @ self.precision) * missing
        # Sums are products with ones: onnxruntime's own would round by a row's place in the batch.
        ones = torch.ones(len(self.mean), 1)
        norm = residual * residual @ ones
        for _ in range(_FILL_ITERATIONS):
            response = direction @ self.precision * missing
            stride = norm / (direction * response @ ones + 1e-6)
            filled = filled + stride * direction
            residual = residual - stride * response
            norm, last_norm = residual * residual @ ones, norm
            direction = residual + norm / (last_norm + 1e-6) * direction
        return filled

    def forward(self, filled: Tensor, present: Tensor) -> Tensor:
        return torch.cat([filled @ self.whitening, 1 - present], 1)


class Dense(nn.Module):
    """Residual layers."""

    def __init__(self, inputs: int, width: int, depth: int, outputs: int) -> None:
        super().__init__()
        self.first = nn.Linear(inputs, width)
        self.hidden = nn.ModuleList(nn.Linear(width, width) for _ in range(depth - 1))
        self.last = nn.Linear(width, outputs)
        nn.init.normal_(self.last.weight, std=1e-3)

    def forward(self, values: Tensor) -> Tensor:
        with torch.autocast("cpu", enabled=self.training and _BFLOAT16):
            values = nn.functional.silu(self.first(values))
            for layer in self.hidden:
                values = values + nn.functional.silu(layer(values))
            return torch.Tensor.float(self.last(values))


class Regression(nn.Module):
    """The least-squares answer, in full precision. The layers only have to correct it."""

    def __init__(self, readings: int, outputs: int) -> None:
        super().__init__()
        self.slope = nn.Buffer(torch.zeros(readings, outputs))
        self.offset = nn.Buffer(torch.zeros(outputs))

    def adapt(self, filled: Floats, targets: Floats) -> None:
        solution = np.linalg.lstsq(np.c_[filled, np.ones(len(filled))], targets)[0]
        self.slope.copy_(tensor(solution[:-1]))
        self.offset.copy_(tensor(solution[-1]))

    def forward(self, filled: Tensor) -> Tensor:
        return filled @ self.slope + self.offset


class ProfileNetwork(nn.Module):
    """An LSTM follows the steps; dense layers join its last state to the window's means.

    With `recurrent` off it is the paper's BP network, which has the means alone.
    """

    OUTPUTS = (
        "relative_humidity_percent",
        "relative_humidity_sd_percent",
        "temperature_k",
        "temperature_sd_k",
        "absolute_humidity_sd_g_m3",
    )

    def __init__(self, channels: int, width: int = WIDTH, *, recurrent: bool = True) -> None:
        super().__init__()
        self.readings = channels + SURFACE_VALUES
        self.recurrent = recurrent
        self.whitener = Whitener(self.readings)
        self.regression = Regression(self.readings, LEVELS)
        self.embedding = nn.Linear(2 * self.readings + RADAR_LAYERS, _RECURRENT)
        self.lstm = nn.LSTM(_RECURRENT, _RECURRENT, batch_first=True)
        means = 4 * self.readings + 3 * RADAR_LAYERS
        self.dense = Dense(means + recurrent * _RECURRENT, width, 4, 5 * LEVELS)
        self.sd_scale = nn.Buffer(torch.ones(3, LEVELS))

    def forward(self, window: Tensor) -> tuple[Tensor, ...]:
        sizes = [self.readings, RADAR_LAYERS] * 2
        readings, dbz, present, measured = window.split_with_sizes(sizes, 2)
        count = present.sum(1)
        mean, seen = readings.sum(1) / count.clamp(min=1), count.clamp(max=1)
        filled = self.whitener.fill(mean, seen)
        echo = (dbz - NO_ECHO_DBZ) * measured / 20
        looks = measured.sum(1)
        joined = [
            self.whitener(filled, seen),
            1 - count / WINDOW_STEPS,
            echo.sum(1) / looks.clamp(min=1),
            (echo * 20).clamp(max=1).sum(1) / looks.clamp(min=1),
            looks.clamp(max=1) / 4,
        ]
        if self.recurrent:
            change = (readings - mean[:, None]) * present / self.whitener.unit
            steps = torch.cat([change / (1 + change.abs() / 3), 1 - present, echo], 2)
            with torch.autocast("cpu", enabled=self.training and _BFLOAT16):
                embedded = self.embedding(steps.flatten(0, 1))
                states = self.lstm(embedded.reshape(-1, WINDOW_STEPS, _RECURRENT))[0]
            joined.append(states[:, -1].float())
        humidity, warming, *spreads = self.dense(torch.cat(joined, 1)).split(LEVELS, 1)
        humidity_percent = 0.5 + 99.5 * torch.sigmoid(humidity)
        temperature_k = self.regression(filled) + 3 * warming
        sd = (nn.functional.softplus(torch.stack(spreads, 1)) + 0.02) * self.sd_scale
        saturated_g_m3 = saturation_g_m3(temperature_k.detach())
        return (
            humidity_percent,
            15 * sd[:, 0],
            temperature_k,
            2 * sd[:, 1],
            0.15 * saturated_g_m3 * sd[:, 2],
        )


class SpectrumNetwork(nn.Module):
    """One step's columns of vapour and liquid, and each reading as the others predict it."""

    OUTPUTS = (
        "iwv_kg_m2",
        "iwv_sd_kg_m2",
        "lwp_g_m2",
        "lwp_sd_g_m2",
        "expected_tb_k",
        "expected_tb_sd_k",
        "expected_surface",
        "expected_surface_sd",
    )

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.readings = channels + SURFACE_VALUES
        self.whitener = Whitener(self.readings)
        self.regression = Regression(self.readings, 2)
        self.column = Dense(3 * self.readings, 128, 3, 4)
        self.expectation = Dense(3 * self.readings, 64, 3, 2 * self.readings)
        self.column_sd_scale = nn.Buffer(torch.ones(2))
        self.expected_sd_scale = nn.Buffer(torch.ones(self.readings))

    def forward(self, step: Tensor) -> tuple[Tensor, ...]:
        column, column_sd = self.columns(step)
        expected, sd = self.expected(step)
        tb, surface = slice(-SURFACE_VALUES), slice(-SURFACE_VALUES, None)
        return (
            *(values[:, index] for index in (0, 1) for values in (column, column_sd)),
            *(values[:, part] for part in (tb, surface) for values in (expected, sd)),
        )

    def columns(self, step: Tensor) -> tuple[Tensor, Tensor]:
        """Vapour in kg/m2 and liquid in g/m2, then their standard deviations."""
        readings, present = step.split_with_sizes([self.readings] * 2, 1)
        filled = self.whitener.fill(readings, present)
        correction, spread = self.column(self.whitener(filled, present)).split(2, 1)
        unit = torch.tensor([1.5, 50.0])
        sd = (nn.functional.softplus(spread) + 0.03) * unit * self.column_sd_scale
        return self.regression(filled) + correction * unit, sd

    def expected(self, step: Tensor) -> tuple[Tensor, Tensor]:
        """Runs once for each reading, with that one hidden."""
        itself = torch.eye(self.readings)
        readings, present = step.split_with_sizes([self.readings] * 2, 1)
        others = (present[:, None] * (1 - itself)).flatten(0, 1)
        copies = readings[:, None].expand(-1, self.readings, -1).flatten(0, 1)
        filled = self.whitener.fill(copies, others)
        answers = torch.cat([filled, self.expectation(self.whitener(filled, others))], 1)
        own = (answers.reshape(-1, self.readings, 3, self.readings) * itself[:, None]).sum(1)
        linear, correction, spread = own.unbind(1)
        sd = (nn.functional.softplus(spread) + 0.1) * self.whitener.unit * self.expected_sd_scale
        return (linear + correction) * self.whitener.unit + self.whitener.mean, sd


def saturation_g_m3(temperature_k: Tensor) -> Tensor:
    """The daemon's formula, as a polynomial that torch can differentiate and export."""
    coldness = FREEZING_K / temperature_k.clamp(170, 340) - 1
    logarithm = torch.zeros_like(coldness)
    for coefficient in _LOG_SATURATION:
        logarithm = logarithm * coldness + coefficient
    return logarithm.exp()
