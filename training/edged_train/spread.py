"""The standard deviation of a fitted model's error, as a part of its graph."""

import torch
from torch import Tensor, nn

_PENALTY = 0.05  # on the squared weights: a few weeks of errors cannot support strong ones


class Spread(nn.Module):
    """Its logarithm is linear in the inputs, which should be of the order of 1."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.weight, self.bias = nn.Parameter(torch.zeros(inputs)), nn.Parameter(torch.zeros(1))

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.exp(((inputs * self.weight).sum(-1) + self.bias).clamp(-3, 3))

    def fit(self, inputs: Tensor, errors: Tensor, weights: Tensor) -> None:
        """By Gaussian likelihood. The errors must be of cases that the model was not fitted to."""
        optimiser = torch.optim.LBFGS(self.parameters(), max_iter=40, line_search_fn="strong_wolfe")

        def loss() -> Tensor:
            optimiser.zero_grad()
            sd = self(inputs)
            each = sd.log() + (errors / sd).square() / 2
            value: Tensor = (each * weights).sum() / weights.sum()
            value = value + _PENALTY * self.weight.square().sum()
            torch.autograd.backward(value)
            return value

        optimiser.step(loss)  # type: ignore[no-untyped-call]
