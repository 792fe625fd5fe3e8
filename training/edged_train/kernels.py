"""A fitted support vector machine as a torch module, so that it is exported like any network."""

from typing import Any

import torch

from edged_train.fitting import tensor


class GaussianKernel(torch.nn.Module):
    """The decision function of scikit-learn's SVC, or the prediction of its SVR, as one column."""

    def __init__(self, machine: Any) -> None:
        super().__init__()
        self.gamma = float(machine.gamma)
        self.intercept = float(machine.intercept_[0])
        self.vectors = torch.nn.Buffer(tensor(machine.support_vectors_.T))
        self.coefficients = torch.nn.Buffer(tensor(machine.dual_coef_.T))

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        lengths = inputs.square().sum(dim=1, keepdim=True) + self.vectors.square().sum(dim=0)
        kernel = torch.exp(-self.gamma * (lengths - 2 * inputs @ self.vectors))
        return kernel @ self.coefficients + self.intercept
