"""The rows that a run trains or validates on."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from deap import gp

from deapx.arrays import Floats, Positions
from deapx.data import TableEncoder, copy_groups
from deapx.gp.batch_fitness import BatchFitness
from deapx.gp.fitness import AUCFitness, MeasureFitness
from deapx.gp.leaves import clip_extremes
from deapx.tasks import validation_split


@dataclass(frozen=True)
class Samples:
    """Rows of a table, with their positions in ``classes_`` and any weights."""

    encoder: TableEncoder
    table: Any
    targets: Positions
    weights: Floats | None
    #: Whether columns are scaled, so that a huge value can only be a stray one.
    scaled: bool

    def features(self) -> Floats:
        """Return the matrix. It is not kept, since a fitness has its own copy."""
        matrix = self.encoder.transform(self.table)
        return clip_extremes(matrix) if self.scaled else matrix

    def take(self, rows: Positions) -> Self:
        """Return the rows at these positions."""
        weights = None if self.weights is None else self.weights[rows]
        table = self.table.take(rows, axis=0)
        return type(self)(self.encoder, table, self.targets[rows], weights, self.scaled)

    def fitness(
        self,
        pset: gp.PrimitiveSetTyped,
        position: int,
        measure: str | Callable[..., float],
        n_jobs: int = 1,
        features: Floats | None = None,
    ) -> BatchFitness:
        """Return the fitness for one class against the rest. Pass ``features`` if at hand."""
        X, positive = self.features() if features is None else features, self.targets == position
        if measure == "auc" and self.weights is None:
            return AUCFitness(pset, X, positive, n_jobs=n_jobs)
        return MeasureFitness(pset, X, positive, measure, self.weights, n_jobs=n_jobs)


def split_samples(
    samples: Samples, fraction: float | None, seed: int
) -> tuple[Samples, Samples | None]:
    """Return the rows to train on, and those to validate on if there is a ``fraction``."""
    if fraction is None:
        return samples, None
    rng, groups = np.random.default_rng(seed), copy_groups(samples.table, samples.targets)
    train, held_out = validation_split(samples.targets, fraction, rng, groups)
    counts = np.unique_counts(samples.targets).counts
    if len(np.unique(samples.targets[held_out])) < len(counts):
        raise ValueError(
            f"validation_fraction={fraction} holds out no row of the rarest class, which has "
            f"{counts.min()}. Raise it, or pass patience=None."
        )
    return samples.take(train), samples.take(held_out)
