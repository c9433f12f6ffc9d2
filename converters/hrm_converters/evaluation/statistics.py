"""Agreement between answers and labels, with intervals from a bootstrap over studies.

Swallows of one patient are alike, so it is studies that are resampled.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from hrm_agent.domain.pressures import Array

_RESAMPLES = 500
_BINS = 10


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float
    """The 95% interval, with `low`."""

    def __format__(self, spec: str) -> str:
        return f"{self.value:{spec}} ({self.low:{spec}} to {self.high:{spec}})"


class Bootstrap:
    def __init__(self, studies: int) -> None:
        draws = np.random.default_rng(0).multinomial(studies, np.full(studies, 1 / studies), _RESAMPLES)
        self._weights = np.vstack([np.ones(studies), draws])

    def mean(self, values: ArrayLike, study: Array) -> Estimate:
        """`study` says whose each value is."""
        studies = self._weights.shape[1]
        totals = np.bincount(study, np.asarray(values, float), studies)
        with np.errstate(invalid="ignore"):
            return _estimate(
                (self._weights @ totals) / (self._weights @ np.bincount(study, minlength=studies))
            )

    def kappa(self, true: Array, said: Array, study: Array, classes: int) -> Estimate:
        """Cohen's kappa."""
        cells = np.zeros((self._weights.shape[1], classes, classes))
        np.add.at(cells, (study, true, said), 1)
        tables = np.tensordot(self._weights, cells, 1)
        with np.errstate(invalid="ignore", divide="ignore"):
            tables /= tables.sum(axis=(1, 2), keepdims=True)
            chance = (tables.sum(axis=1) * tables.sum(axis=2)).sum(axis=1)
            return _estimate((np.trace(tables, axis1=1, axis2=2) - chance) / (1 - chance))


def _estimate(resampled: Array) -> Estimate:
    known = resampled[np.isfinite(resampled)]
    low, high = np.percentile(known, [2.5, 97.5]) if len(known) else (np.nan, np.nan)
    return Estimate(float(resampled[0]), float(low), float(high))


def confusion(true: Array, said: Array, classes: int) -> Array:
    """True classes down, answers across."""
    return np.bincount(true * classes + said, minlength=classes**2).reshape(classes, classes)


def reliability(confidence: Array, right: Array) -> list[tuple[float, float, int]]:
    """For each tenth of confidence that occurs: the mean confidence, the share right, and the count."""
    bins = np.minimum((confidence * _BINS).astype(int), _BINS - 1)
    members = [bins == each for each in np.unique(bins)]
    return [(float(confidence[m].mean()), float(right[m].mean()), int(m.sum())) for m in members]


def calibration_error(bins: Sequence[tuple[float, float, int]]) -> float:
    total = sum(count for *_, count in bins)
    return sum(abs(confidence - right) * count for confidence, right, count in bins) / total
