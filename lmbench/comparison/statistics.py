"""Tests of whether a figure fell."""

import math
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from lmbench.text import Floats

PERMUTATIONS = 20_000


@dataclass(frozen=True, eq=False)
class Evidence:
    """For each figure: a one-sided p-value, corrected for their number, and the least drop that
    would have been significant."""

    p: Floats
    visible: Floats


def paired_p(changes: Floats) -> float:
    """The chance of changes this negative if each were as likely to go the other way.

    It is exact, a sign test, if all changes are of one size, and Student's test otherwise.
    """
    from scipy import special

    moved = changes[changes != 0]
    if not len(moved):
        return 1.0
    if np.isinf(moved).any():
        moved = np.sign(moved[np.isinf(moved)])
    if np.allclose(np.abs(moved), abs(moved[0])):
        return float(special.bdtr((moved > 0).sum(), len(moved), 0.5))
    statistic = moved.mean() / (moved.std(ddof=1) / math.sqrt(len(moved)))
    return max(float(special.stdtr(len(moved) - 1, statistic)), 0.5 ** len(moved))


def over_runs(
    base: Floats, new: Floats, noise: Floats, level: float, *, stochastic: bool
) -> Evidence:
    """Compare [run, figure] matrices. `noise` is the variance that drawing items gives one run.

    With enough runs this is the max-T permutation test (Westfall and Young 1993). With too few
    for that ever to reach `level`, it is Student's test with Bonferroni's correction.
    """
    from scipy import special

    runs, size, figures = np.vstack([base, new]), len(new), base.shape[1]
    runs = runs - runs.mean(0)
    rest, scale = len(base), 1 / len(base) + 1 / size

    def drop_and_error(is_new: Floats) -> tuple[Floats, Floats]:
        total = is_new @ runs
        within = (runs**2).sum(0) - total**2 * scale
        variance = np.maximum(within / max(len(runs) - 2, 1), noise) + 1e-12
        return -total * scale, np.sqrt(variance * scale)

    drop, error = drop_and_error(np.repeat([0.0, 1.0], [rest, size]))
    if math.comb(len(runs), size) * level >= 1:
        maxima = np.divide(*drop_and_error(_assignments(len(runs), size))).max(1)
        p = (maxima[:, None] >= drop / error - 1e-9).mean(0)
        return Evidence(p, np.quantile(maxima, 1 - level) * error)
    if len(runs) == 2 and stochastic:  # One run against one says nothing of how seeds vary.
        return Evidence(np.ones(figures), np.full(figures, np.inf))
    freedom = len(runs) - 2 or 1000
    p = np.minimum(special.stdtr(freedom, -drop / error) * figures, 1)
    return Evidence(p, special.stdtrit(freedom, 1 - level / figures) * error)


def _assignments(runs: int, size: int) -> Floats:
    """Ways to call `size` of the runs new: all of them, or the true one and a fixed sample."""
    if math.comb(runs, size) <= PERMUTATIONS:
        chosen = np.array(list(combinations(range(runs), size)))
    else:
        orders = np.random.default_rng(0).permuted(
            np.tile(np.arange(runs), (PERMUTATIONS, 1)), axis=1
        )
        chosen = np.vstack([np.arange(runs - size, runs), orders[:, :size]])
    is_new = np.zeros((len(chosen), runs))
    np.put_along_axis(is_new, chosen, 1, axis=1)
    return is_new
