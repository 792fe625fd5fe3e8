"""The models of Lu et al. (2018). Each is fitted to SMOTE's sample, and gives log-odds.

The paper states no training settings, so these are the usual ones (Hinton 2012, "A practical
guide to training restricted Boltzmann machines").
"""

from itertools import pairwise

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import NearestNeighbors
from sklearn.svm import SVC
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits

from edged_drivers.blocks import Booleans, Floats
from edged_train.fitting import Select, Standardise, fit, linear, predict, tensor
from edged_train.heavy_rain.cases import Cases
from edged_train.kernels import GaussianKernel

PAPER_FEATURES = 59
NEGATIVES = 16_000
POSITIVE_SHARE = 0.2  # after SMOTE
NEIGHBOURS = 5
SVM_CASES = 3000  # its cost grows with their square
LAYERS = (PAPER_FEATURES, 100, 100, 100)
PRETRAINING_EPOCHS = 8


def smote(positives: Floats, count: int, random: np.random.Generator) -> Floats:
    """Points between each positive and one of its nearest (Chawla et al. 2002)."""
    search = NearestNeighbors(n_neighbors=min(NEIGHBOURS, len(positives) - 1)).fit(positives)
    nearest = search.kneighbors(return_distance=False)
    start = np.arange(count) % len(positives)
    end = nearest[start, random.integers(nearest.shape[1], size=count)]
    blends = positives[start] + random.random((count, 1)) * (positives[end] - positives[start])
    return np.asarray(blends)


def logistic_regression(
    training: Cases, _: Cases, hour: str, random: np.random.Generator
) -> nn.Module:
    scaling, inputs, heavy = _oversampled(training, hour, random)
    fitted = LogisticRegression(max_iter=1000).fit(inputs, heavy)
    return nn.Sequential(scaling, linear(fitted.coef_, fitted.intercept_))


def svm(training: Cases, _: Cases, hour: str, random: np.random.Generator) -> nn.Module:
    scaling, inputs, heavy = _oversampled(training, hour, random)
    kept = random.permutation(len(inputs))[:SVM_CASES]
    fitted = SVC(gamma=1 / PAPER_FEATURES).fit(inputs[kept], heavy[kept])
    return nn.Sequential(scaling, GaussianKernel(fitted))


def belief_network(
    training: Cases,
    validation: Cases,
    hour: str,
    random: np.random.Generator,
    pretrained: bool = True,
) -> nn.Module:
    """Fine-tuned by back-propagation: the paper names wake-sleep, but not how it uses labels."""
    scaling, inputs, heavy = _oversampled(training, hour, random)
    stack, visible = nn.Sequential(), tensor(inputs)
    for depth, sizes in enumerate(pairwise(LAYERS)):
        layer = nn.Linear(*sizes)
        if pretrained:
            pretrain(layer, visible, gaussian=depth == 0)
            visible = layer(visible).sigmoid().detach()
        stack.extend([layer, nn.Sigmoid()])
    stack.append(nn.Linear(LAYERS[-1], 1))  # a softmax of two classes has one free output

    def loss(inputs: torch.Tensor, heavy: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
        return binary_cross_entropy_with_logits(stack(inputs)[:, 0], heavy, weight)

    # Stopped on real cases, weighted to the same balance of classes.
    event, weight = validation.heavy(hour), validation.weight
    balance = np.where(event, POSITIVE_SHARE / event.sum(), (1 - POSITIVE_SHARE) / weight.sum())
    held_out = predict(scaling, validation.features), event, weight * balance
    fit(
        stack,
        loss,
        (inputs, heavy, np.ones(len(heavy))),
        held_out,
        epochs=25,
        patience=3,
        rate=2e-3,
    )
    return nn.Sequential(scaling, stack)


@torch.no_grad()
def pretrain(layer: nn.Linear, visible: torch.Tensor, *, gaussian: bool) -> torch.Tensor:
    """Train a layer as a restricted Boltzmann machine, by CD-1. Returns the visible biases."""
    rate = 0.005 if gaussian else 0.05
    layer.weight.normal_(0, 0.01)
    layer.bias.zero_()
    visible_bias = torch.zeros(layer.in_features)
    for _ in range(PRETRAINING_EPOCHS):
        for data in torch.split(visible[torch.randperm(len(visible))], 100):
            hidden = layer(data).sigmoid()
            fantasy = (torch.rand_like(hidden) < hidden).float() @ layer.weight + visible_bias
            fantasy = fantasy if gaussian else fantasy.sigmoid()
            fantasy_hidden = layer(fantasy).sigmoid()
            layer.weight.add_(rate / len(data) * (hidden.T @ data - fantasy_hidden.T @ fantasy))
            layer.bias.add_(rate * (hidden - fantasy_hidden).mean(dim=0))
            visible_bias += rate * (data - fantasy).mean(dim=0)
    return visible_bias


def _oversampled(
    cases: Cases, hour: str, random: np.random.Generator
) -> tuple[nn.Module, Floats, Booleans]:
    """Scaled before SMOTE, or wind direction alone would decide which cases are near."""
    event, features = cases.heavy(hour), cases.features[:, :PAPER_FEATURES]
    weight = cases.weight[~event]
    negatives = random.choice(features[~event], NEGATIVES, p=weight / weight.sum())
    standardise = Standardise(negatives, constant_sd=np.inf)
    positives = predict(standardise, features[event])
    wanted = round(NEGATIVES * POSITIVE_SHARE / (1 - POSITIVE_SHARE))
    synthetic = smote(positives, max(0, wanted - len(positives)), random)
    inputs = np.concatenate([predict(standardise, negatives), positives, synthetic])
    scaling = nn.Sequential(Select(range(PAPER_FEATURES)), standardise)
    return scaling, inputs, np.arange(len(inputs)) >= NEGATIVES
