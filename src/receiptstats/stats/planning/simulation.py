"""Simulated studies, put through the very analysis that the real one will get."""

from dataclasses import replace

import numpy as np

from receiptstats.arrays import Floats
from receiptstats.stats.analysis import Analysis, Rng, generator
from receiptstats.stats.means import estimate_means
from receiptstats.stats.sample import Sample

# A world is one population of tasks that the pilot could have come from.
N_WORLDS = 250
WORLD_SIZE = 1024
STUDIES_EACH = 12
N_STUDIES = N_WORLDS * STUDIES_EACH


class Simulation:
    """Runs the planned analysis on simulated studies. A size always gets the same studies."""

    def __init__(self, worlds: Sample | None, analysis: Analysis, seed: int) -> None:
        """Each row of `worlds` lists equally likely effects; None is the standard normal."""
        self._worlds, self._analysis, self._seed = worlds, analysis, seed
        self._done: dict[int, Floats] = {}

    def distances(self, n_tasks: int) -> Floats:
        """Truth − low, high − truth and high − low, as an array of 3 × worlds × studies."""
        if n_tasks not in self._done:
            rng = np.random.default_rng([self._seed, n_tasks])
            if self._worlds is None:
                studies, truth = Sample(_normal_studies(n_tasks, rng)), np.zeros(N_STUDIES)
            else:
                studies = replace(self._worlds, values=_studies(self._worlds.values, n_tasks, rng))
                truth = self._worlds.values.mean(axis=1).repeat(STUDIES_EACH)
            _, low, high, _ = estimate_means(studies, self._analysis)
            found = np.array([truth - low, high - truth, high - low])
            found[np.isnan(found)] = np.inf  # A study with no interval shows nothing.
            self._done[n_tasks] = found.reshape(3, N_WORLDS, STUDIES_EACH)
        return self._done[n_tasks]


def _studies(worlds: Floats, n_tasks: int, rng: np.random.Generator) -> Floats:
    values = np.empty((N_WORLDS, STUDIES_EACH * n_tasks))
    picks = rng.integers(WORLD_SIZE, size=values.shape, dtype=np.uint16)
    for world, picked, row in zip(worlds, picks, values, strict=True):
        world.take(picked, out=row, mode="clip")
    return values.reshape(N_STUDIES, n_tasks)


def _normal_studies(n_tasks: int, rng: np.random.Generator) -> Floats:
    values = rng.standard_normal((N_STUDIES, n_tasks))
    # A normal sample's mean is independent of the rest of it. Evenly spread means in place of
    # drawn ones take most of the chance out of the answer.
    means = rng.permutation(normal_scores(N_STUDIES)) / np.sqrt(n_tasks)
    values += (means - values.mean(axis=1))[:, None]
    return values


def normal_scores(n: int) -> Floats:
    """Evenly spread quantiles of the standard normal distribution."""
    from scipy.special import ndtri

    return ndtri((np.arange(n) + 0.5) / n)


def seed_from(rng: Rng) -> int:
    """One draw from the user's generator, from which every simulated size gets its own."""
    return int(generator(rng).integers(2**63))
