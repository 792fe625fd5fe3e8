"""What the small networks share: scaling inside the graph, and fitting with early stopping."""

import copy
import math
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import torch
from numpy.typing import ArrayLike

from edged_drivers.blocks import Floats


def seed_everything(seed: int) -> np.random.Generator:
    torch.set_num_threads(1)  # sums then keep their order, and networks this small gain nothing
    torch.manual_seed(seed)
    return np.random.default_rng(seed)


def tensor(values: ArrayLike) -> torch.Tensor:
    return torch.from_numpy(np.array(values, np.float32, order="C"))


def predict(network: torch.nn.Module, *inputs: ArrayLike) -> Floats:
    with torch.no_grad():
        return np.asarray(network.eval()(*map(tensor, inputs)), np.float64)


def linear(weight: ArrayLike, bias: ArrayLike) -> torch.nn.Linear:
    """A layer with known coefficients; `weight` is (output, input)."""
    layer = torch.nn.Linear(*np.shape(weight)[::-1])
    layer.load_state_dict({"weight": tensor(weight), "bias": tensor(bias)})
    return layer


class Standardise(torch.nn.Module):
    """Gives the last dimension the zero mean and unit variance that it has in `examples`.

    With an infinite `constant_sd`, what never varied has no effect if it does later.
    """

    def __init__(self, examples: Floats, constant_sd: float = 1) -> None:
        super().__init__()
        rows = examples.reshape(-1, examples.shape[-1])
        sd = rows.std(axis=0, dtype=np.float64)
        self.mean = torch.nn.Buffer(tensor(rows.mean(axis=0, dtype=np.float64)))
        self.sd = torch.nn.Buffer(tensor(np.where(sd > 1e-6, sd, constant_sd)))

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        return (values - self.mean) / self.sd


class Select(torch.nn.Module):
    """Keeps some of the features, so that models which use different ones can share an input."""

    def __init__(self, columns: Iterable[int]) -> None:
        super().__init__()
        self.columns = torch.nn.Buffer(torch.tensor(list(columns), dtype=torch.long))

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        return values.index_select(1, self.columns)


class Mean(torch.nn.Module):
    """An ensemble."""

    def __init__(self, members: Iterable[torch.nn.Module]) -> None:
        super().__init__()
        self.members = torch.nn.ModuleList(members)

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        return torch.stack([member(values) for member in self.members]).mean(dim=0)


def fit(
    network: torch.nn.Module,
    loss: Callable[..., torch.Tensor],
    training: Sequence[ArrayLike],
    validation: Sequence[ArrayLike],
    *,
    epochs: int = 100,
    patience: int = 10,
    batch: int = 256,
    rate: float = 1e-3,
    decay: float = 0.0,
) -> float:
    """Minimise `loss(*arrays)` with AdamW, and keep the weights of the best validation loss.

    `loss` calls the network itself, so it may take any inputs, targets and weights. Returns that
    best loss.
    """
    arrays, held_out = list(map(tensor, training)), list(map(tensor, validation))
    optimiser = torch.optim.AdamW(network.parameters(), lr=rate, weight_decay=decay)
    best_loss, best_epoch, best_state = math.inf, 0, copy.deepcopy(network.state_dict())
    for epoch in range(epochs):
        network.train()
        for rows in torch.split(torch.randperm(len(arrays[0])), batch):
            optimiser.zero_grad()
            torch.autograd.backward(loss(*(array[rows] for array in arrays)))
            optimiser.step()
        network.eval()
        with torch.no_grad():
            epoch_loss = float(loss(*held_out))
        if epoch_loss < best_loss:
            best_loss, best_epoch = epoch_loss, epoch
            best_state = copy.deepcopy(network.state_dict())
        elif epoch - best_epoch >= patience:
            break
    network.load_state_dict(best_state)
    return best_loss
