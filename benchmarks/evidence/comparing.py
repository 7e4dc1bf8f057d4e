"""Run `compare` on many small data sets, and count false findings and intervals that miss.

A setting's true score is what it gets on many fresh rows, after learning from the whole data set.
"""

import argparse
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from benchmarks.page import markdown
from hpcfs.core.arrays import strings
from hpcfs.data.dataset import Dataset
from hpcfs.data.label_sets import LabelSets
from hpcfs.data.number_target import NumberTarget
from hpcfs.data.preparation import Preparation
from hpcfs.data.targets import Classes
from hpcfs.evaluation.compare import try_design
from hpcfs.evaluation.comparison_record import RANDOM, Comparison
from hpcfs.evaluation.conclusion import Tried, conclude
from hpcfs.evaluation.splits import Fold, cross_validation, fold_of_test
from hpcfs.evaluation.trials import Design
from hpcfs.evaluation.uncertainty import LEVEL
from hpcfs.parallel.world import World

SERIAL = World()
ROWS, COLUMNS, FRESH_ROWS, FOLDS = 60, 100, 2000, 5
DESIGN = Design(("renyi", "anova", RANDOM), (2, 8))


class Scenario(NamedTuple):
    target: str
    repeats: int = 1
    test_rows: int = 0
    """If there are any, they are scored in place of folds."""
    signal: float = 0.0
    """How strongly the first two columns decide the label."""


SCENARIOS = {
    "classes": Scenario("classes"),
    "classes, 3 repeats": Scenario("classes", repeats=3),
    "classes, test set": Scenario("classes", test_rows=60),
    "classes, small test set": Scenario("classes", test_rows=20),
    "numbers": Scenario("numbers"),
    "numbers, test set": Scenario("numbers", test_rows=60),
    "sets": Scenario("sets"),
    "sets, test set": Scenario("sets", test_rows=60),
    "planted classes": Scenario("classes", signal=3),
    "planted numbers": Scenario("numbers", signal=3),
}


class Outcome(NamedTuple):
    """One data set's findings, or their means over many."""

    any_difference: float
    beats_chance: float
    covered: float
    """The share of the settings whose interval holds the true score."""


def generate(scenario: Scenario, rows: int, rng: np.random.Generator) -> Dataset:
    X = rng.normal(size=(rows, COLUMNS))
    hidden = scenario.signal * X[:, :2].sum(axis=1, keepdims=True) + rng.normal(size=(rows, 3))
    target = {
        "classes": Classes((hidden[:, 0] > 0.3).astype(np.int32), strings("ab")),
        "numbers": NumberTarget(hidden[:, 0]),
        "sets": LabelSets(sparse.csr_array(hidden > [0, 0.3, 0.6]), strings("abc")),
    }[scenario.target]
    return Dataset(X, target, None, Preparation("table", strings(range(COLUMNS))))


def outcome(scenario: Scenario, seed: int, design: Design = DESIGN) -> Outcome:
    rng = np.random.default_rng(seed)
    sizes = ROWS, scenario.test_rows or ROWS, FRESH_ROWS
    train, test, fresh = (generate(scenario, rows, rng) for rows in sizes)
    design = replace(design, scoring=replace(design.scoring, seed=seed))
    folds = cross_validation(train, FOLDS, seed, SERIAL, scenario.repeats)
    folds = [fold_of_test(train, test, (), SERIAL)] if scenario.test_rows else folds
    found = _compare(train, folds, design)
    truth = _compare(train, [fold_of_test(train, fresh, (), SERIAL)], design)
    true, (low, high) = getattr(truth, truth.measure.main.name)[0], found.interval.T
    covered = np.mean((low <= true) & (true <= high))
    return Outcome((found.p_value <= LEVEL).any(), found.beats_chance, covered)


def mean_outcome(scenario: Scenario, count: int, design: Design = DESIGN) -> Outcome:
    return Outcome(*np.mean([outcome(scenario, seed, design) for seed in range(count)], axis=0))


def _compare(data: Dataset, folds: list[Fold], design: Design) -> Comparison:
    names = data.preparation.names
    state = try_design(folds, names, design, SERIAL)
    return conclude([Tried(design, names, state)], folds, "folds" if len(folds) > 1 else "test")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.evidence.comparing", None, __doc__)
    parser.add_argument("--only", action="append", choices=SCENARIOS, help="repeat for more")
    parser.add_argument("--count", type=int, default=200, help="data sets for each scenario")
    options = parser.parse_args()
    rows = [
        [name, *(f"{share:.1%}" for share in mean_outcome(SCENARIOS[name], options.count))]
        for name in options.only or SCENARIOS
    ]
    print(markdown(["Data", "Any p ≤ 0.05", "Beats guessing", "Intervals that cover"], rows))


if __name__ == "__main__":
    main()
