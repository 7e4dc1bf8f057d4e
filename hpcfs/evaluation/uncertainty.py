"""How far a held-out score, or the difference of two, may lie from the true one.

The error that comes from the test rows is the jackknife's, over blocks of them. The corrected
resampled t-test (Nadeau and Bengio, 2003) adds that which comes from the training rows.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from hpcfs.core.arrays import Array, Floats
from hpcfs.data.metrics import Score
from hpcfs.data.targets import Target
from hpcfs.evaluation.measures import MEASURES

LEVEL = 0.05
"""An interval misses the truth this often, and a p-value up to this is significant."""

_MOST_BLOCKS, _FEWEST_BLOCKS, _MOST_TALLIES = 200, 20, 1 << 20
_MOST_LOG_RATIO = 20

Interval = tuple[float, float]


class Estimate(NamedTuple):
    """A figure whose error, over the root of its `variance`, follows Student's t."""

    value: float
    variance: float
    freedom: int
    """The degrees of freedom. With none, the error is unknown."""

    @classmethod
    def of_rows(cls, scores: Floats) -> Self:
        """Work from `Jackknife.scores`, or from the difference of two."""
        whole, left_out = float(scores[0]), scores[1:]
        freedom = max(len(left_out) - 1, 0)
        return cls(whole, freedom * float(left_out.var()) if freedom else math.inf, freedom)

    @classmethod
    def of_folds(cls, by_fold: Floats, ratio: float, rows: Self) -> Self:
        """Work from the figure of each fold, which has `ratio` test rows for each training row.

        A few folds may agree by luck, so the variance is at least that which the `rows` give. For
        a single fold, that stands in for the variance between folds.
        """
        if len(by_fold) == 1:
            return cls(float(by_fold[0]), (1 + ratio) * rows.variance, rows.freedom)
        variance = (1 / len(by_fold) + ratio) * float(by_fold.var(ddof=1))
        freedom = min(len(by_fold) - 1, rows.freedom)
        return cls(float(by_fold.mean()), max(variance, rows.variance), freedom)

    def p_value(self) -> float:
        """Test, on both sides, whether the true figure is zero."""
        from scipy.special import stdtr

        if not (self.value and self.freedom):
            return 1.0
        t = abs(self.value) / math.sqrt(self.variance) if self.variance else math.inf
        return float(2 * stdtr(self.freedom, -t))

    def interval(self, score: Score, n_units: int) -> Interval | None:
        """Return the 95% interval of a score on this many independent rows or groups.

        A share gets Wilson's, for as many rows as its variance is worth, which is not empty at 1.
        Any other score is an error, which is skewed, so its interval is even in the logarithm.
        """
        from scipy.special import stdtrit

        if not self.freedom:
            return None
        t, value = float(stdtrit(self.freedom, 1 - LEVEL / 2)), self.value
        if score.is_share:
            spread = value * (1 - value)
            pull = t**2 * max(self.variance / spread if spread else 0, 1 / n_units)
            reach = math.sqrt(pull * spread + pull**2 / 4)
            low, high = ((value + pull / 2 + side * reach) / (1 + pull) for side in (-1, 1))
            return float(np.clip(low, 0, value)), float(np.clip(high, value, 1))
        error = value - score.perfect
        log_ratio = t * math.sqrt(self.variance) / abs(error) if error else 0
        ratio = math.exp(min(log_ratio, _MOST_LOG_RATIO))
        low, high = sorted([score.perfect + error / ratio, score.perfect + error * ratio])
        return low, high


class Jackknife:
    """Scores of some labelled rows, with each of up to 200 random blocks left out in turn.

    Rows with equal `units` are not independent, and share a block.
    """

    def __init__(self, truth: Target, units: Array | None = None) -> None:
        self.truth, self.measure = truth, MEASURES[truth.form]
        unit = np.arange(truth.n_rows) if units is None else np.unique_inverse(units)[1]
        self.n_units = int(unit.max(initial=-1)) + 1
        affordable = max(_MOST_TALLIES // max(len(truth.names), 1), _FEWEST_BLOCKS)
        self._count = min(self.n_units, _MOST_BLOCKS, affordable)
        self._blocks = np.random.default_rng(0).permutation(self.n_units)[unit] % self._count

    def scores(self, predicted: Any) -> dict[str, Floats]:
        """Return each score on all the rows, followed by its value without each block."""
        tallies = self.measure.tallies(self.truth, predicted, self._blocks, self._count)
        total = tallies.sum(axis=0)
        rests = total - tallies if self._count > 1 else ()
        metrics = [self.measure.metrics(tally) for tally in (total, *rests)]
        names = (score.name for score in self.measure.scores)
        return {name: np.array([getattr(one, name) for one in metrics]) for name in names}

    def main(self, predicted: Any) -> Floats:
        """Return the `scores` of the main score."""
        return self.scores(predicted)[self.measure.main.name]


def score_intervals(
    truth: Target, predicted: Any, groups: Array | None = None
) -> dict[str, Interval | None]:
    """Return the 95% interval of each score on one test set, of which some rows have labels.

    It is None for one row or one group. This is local, so give it the rows of all ranks.
    """
    rows = truth.labelled
    jackknife = Jackknife(truth.take(rows), None if groups is None else groups[rows])
    scores = jackknife.scores(predicted[rows])
    return {
        score.name: Estimate.of_rows(scores[score.name]).interval(score, jackknife.n_units)
        for score in jackknife.measure.scores
    }


def holm(p_values: Floats) -> Floats:
    """Adjust p-values, so that the chance of any false finding among them is that of one."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1)


class Chance(NamedTuple):
    """Whether the best of some attempts is more than luck."""

    score: float
    """The most that guessing can be expected to score."""
    is_beaten: bool

    def warning(self, score: Score) -> list[str]:
        """Return a line for the summary, if nothing is more than luck."""
        line = (
            f"Nothing here clearly beats the baseline of guessing, which can score "
            f"{score.show(self.score)} {score.title}: the features may be noise."
        )
        return [] if self.is_beaten else [line]


def against_chance(
    jackknife: Jackknife, attempts: Sequence[Floats], folds: int, ratio: float
) -> Chance:
    """Test, on one side and allowing for their number, whether any attempt beats guessing.

    An attempt is the `main` scores of the held-out rows of some `folds`, with their `ratio`.
    """
    chance = jackknife.measure.chance(jackknife.truth)
    # As in `of_folds`, where repeats add no new rows.
    inflation = 1 + min(folds * ratio, 1 + ratio) if folds > 1 else 1
    for attempt in attempts:
        value, variance, freedom = Estimate.of_rows(attempt)
        if jackknife.measure.main.is_share:  # A few rows may all be right by luck.
            variance = max(variance, chance * (1 - chance) / jackknife.n_units)
        lead = Estimate(value - chance, inflation * variance, freedom)
        if lead.value > 0 and lead.p_value() / 2 * len(attempts) <= LEVEL:
            return Chance(chance, True)
    return Chance(chance, False)
