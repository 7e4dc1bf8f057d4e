"""Which criterion won a contest: the first, unless another is ahead by more than the noise."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hpcfs.core.arrays import Array, Floats
from hpcfs.data.targets import Target
from hpcfs.evaluation.measures import MEASURES
from hpcfs.evaluation.uncertainty import Chance, Estimate, Jackknife, against_chance
from hpcfs.parallel.world import World


@dataclass(frozen=True)
class Contest:
    """The predictions for the held-out rows of all ranks. Equal on every rank."""

    criteria: tuple[str, ...]
    ks: tuple[int, ...]
    classifiers: tuple[str, ...]
    truth: Target
    predicted: Array
    """Criteria × ks × classifiers × rows."""
    folds: int
    ratio: float = 0.25
    """How many test rows a fold has for each training row."""
    units: Array | None = None
    """Equal for the rows of a group."""


class Standing(NamedTuple):
    """A criterion with the k and the classifier that suit it best."""

    criterion: str
    k: int
    classifier: str
    score: float
    """The target's main score."""
    by_classifier: dict[str, float]
    """Every classifier's score at that k."""
    lead: float = 0.0
    """Its score less its rival's."""
    noise: float = 0.0
    """The standard error of that lead."""


@dataclass(frozen=True)
class Verdict:
    """The criterion to use. Where there was no contest, there is no more to it."""

    criterion: str
    classifier: str | None = None
    """The judge that suited it."""
    standings: tuple[Standing, ...] = ()
    """Each criterion's, with the first as its rival."""
    better: Standing | None = None
    """One that is clearly ahead of the winner, but by a classifier that was not a judge."""
    folds: int = 0
    target: str = "classes"
    chance: Chance | None = None
    """Whether anything in the contest scores more than guessing."""
    unopposed: str = ""
    """Why there was no contest, as the start of a sentence."""


def decide(contest: Contest, judges: Collection[str]) -> Verdict:
    """Judge each criterion at its best k, by the best of the `judges`."""
    scores = np.apply_along_axis(lambda one: _score(contest.truth, one), -1, contest.predicted)
    jackknife = Jackknife(contest.truth, contest.units)
    first, *others = _standings(contest, scores, judges)
    others = [_against(first, other, contest, jackknife) for other in others]
    winner = _best([first, *(other for other in others if other.lead > other.noise)])
    free = _best(_standings(contest, scores, contest.classifiers))
    better = None if free.classifier in judges else _against(winner, free, contest, jackknife)
    better = better if better and better.lead > better.noise else None
    attempts = list(map(jackknife.main, contest.predicted.reshape(scores.size, -1)))
    return Verdict(
        winner.criterion,
        winner.classifier,
        (first, *others),
        better,
        contest.folds,
        contest.truth.form,
        against_chance(jackknife, attempts, contest.folds, contest.ratio),
    )


def _standings(contest: Contest, scores: Floats, judges: Collection[str]) -> list[Standing]:
    is_judge, standings = [name in judges for name in contest.classifiers], []
    for criterion, own in zip(contest.criteria, scores, strict=True):
        rung, judge = np.unravel_index(np.where(is_judge, own, -np.inf).argmax(), own.shape)
        each = dict(zip(contest.classifiers, own[rung].tolist(), strict=True))
        classifier = contest.classifiers[judge]
        standings.append(Standing(criterion, contest.ks[rung], classifier, each[classifier], each))
    return standings


def _best(standings: list[Standing]) -> Standing:
    return max(standings, key=lambda standing: standing.score)


def _against(
    rival: Standing, standing: Standing, contest: Contest, jackknife: Jackknife
) -> Standing:
    """Add the lead over a rival, and its standard error."""
    theirs, ours = (
        contest.predicted[
            contest.criteria.index(one.criterion),
            contest.ks.index(one.k),
            contest.classifiers.index(one.classifier),
        ]
        for one in (rival, standing)
    )
    lead = Estimate.of_rows(jackknife.main(ours) - jackknife.main(theirs))
    return standing._replace(lead=standing.score - rival.score, noise=math.sqrt(lead.variance))


def _score(truth: Target, predicted: Array) -> float:
    return getattr(truth.score(predicted, World()), MEASURES[truth.form].main.name)
