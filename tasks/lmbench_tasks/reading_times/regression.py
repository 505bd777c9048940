"""Linear regressions of reading times, and how well they predict rows that they have not seen."""

import math

import numpy as np

from lmbench.text import Floats, Ints

FOLDS = 10


def fit(predictors: Floats, times: Floats) -> Floats:
    """The coefficients, by ordinary least squares."""
    return np.linalg.lstsq(predictors, times)[0]


def held_out_loglikelihood(predictors: Floats, times: Floats, groups: Ints) -> Floats:
    """Each row's Gaussian log-density, from a fit to the folds that its group is not in.

    Groups are numbered from 0, and dealt to the folds in turn.
    """
    densities = np.empty(len(times))
    folds = groups % FOLDS
    for fold in np.unique(folds):
        held = folds == fold
        residuals = times - predictors @ fit(predictors[~held], times[~held])
        variance = np.mean(residuals[~held] ** 2)
        densities[held] = -(math.log(2 * math.pi * variance) + residuals[held] ** 2 / variance) / 2
    return densities


def slope(predictors: Floats, times: Floats, columns: slice) -> tuple[float, Floats]:
    """The sum of these columns' coefficients, and how far each row moves it."""
    inverse = np.linalg.pinv(predictors)
    coefficients = inverse @ times
    residuals = times - predictors @ coefficients
    return float(coefficients[columns].sum()), inverse[columns].sum(0) * residuals


def clustered_interval(estimate: float, influence: Floats, groups: Ints) -> tuple[float, float]:
    """The 95% interval of an estimate, where only the rows of different groups are independent."""
    from scipy.special import stdtrit

    by_group = np.bincount(groups, influence)
    size = len(by_group)
    error = math.sqrt(size / (size - 1) * (by_group @ by_group))
    half = float(stdtrit(size - 1, 0.975)) * error
    return estimate - half, estimate + half
