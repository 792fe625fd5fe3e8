"""The genetic algorithm that tunes the SVR and breeds the ensemble."""

from collections.abc import Callable

import numpy as np

from edged_drivers.blocks import Floats

POPULATION = 50


def evolve(
    genes: Floats,
    errors: Callable[[Floats], Floats],
    mutants: Callable[[Floats], Floats],
    random: np.random.Generator,
    *,
    generations: int,
    crossover: Floats | float,
    mutation: float,
    patience: int | None = None,
) -> Floats:
    """The last generation of (individual, gene), led by the best that there has been.

    Parents are drawn by roulette wheel on a fitness of 1 / error. `crossover` is the probability
    that a pair exchanges genes, which may differ by gene; a gene that mutates is replaced by that
    of `mutants(genes)`. The search ends early after `patience` generations without a gain of 0.1 %.
    """
    history = []
    error = errors(genes)
    for _ in range(generations):
        history.append(error.min())
        if patience and len(history) > patience and history[-1] > 0.999 * history[-1 - patience]:
            break
        parents = genes[random.choice(len(genes), len(genes), p=1 / error / (1 / error).sum())]
        mothers, fathers = np.split(parents, 2)
        mating = random.random((len(mothers), 1)) < crossover
        swapped = mating & (random.random(mothers.shape) < 0.5)
        children = np.concatenate(
            [np.where(swapped, fathers, mothers), np.where(swapped, mothers, fathers)]
        )
        children = np.where(random.random(genes.shape) < mutation, mutants(children), children)
        children[0] = genes[error.argmin()]
        genes, error = children, errors(children)
    return genes[np.argsort(error)]
