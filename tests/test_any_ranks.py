"""Every method gives one answer on 1 to 5 ranks, also when a rank has no rows or no columns."""

from functools import partial

import numpy as np
from scipy import sparse

from hpcfs.core.arrays import strings
from hpcfs.core.errors import InputError
from hpcfs.estimators.base import world_of
from hpcfs.models.classifiers import CLASSIFIERS, Training
from hpcfs.models.model import broadcast_model, fit_model
from hpcfs.parallel.world import World
from hpcfs.roughset.options import Reducing
from hpcfs.roughset.reduce import find_reduct
from hpcfs.selection.criteria import CRITERIA, Scoring
from hpcfs.selection.select import select_features, task_of
from tests.support import ROOT, dataset_of, launch

RANKS = 5
SHAPES = [(2, 1), (4, 7), (9, 1), (12, 3), (6, 40), (60, 2), (40, 6)]


def sample(seed):
    """Return a tiny table or sparse matrix, whose columns differ widely in what they hold."""
    rng = np.random.default_rng(seed)
    rows, columns = SHAPES[seed % len(SHAPES)]
    X = rng.integers(1, rng.choice([2, 4, 1000], columns), (rows, columns)).astype(float)
    X *= rng.random(X.shape) < rng.choice([0, 0.1, 0.5, 1], columns)
    # One full column is more than a rank's share of the work.
    X[:, rng.integers(columns)] = rng.integers(1, 50, rows)
    y = np.r_[0, 1, rng.choice(3, rows - 2, p=[0.7, 0.2, 0.1])]
    y = np.sort(y) if rng.random() < 0.5 else y
    if seed % 2:
        return dataset_of(sparse.csr_array(X), y)
    categories = {j: strings("abc") for j in range(columns) if rng.random() < 0.3}
    X[:, list(categories)] %= 3
    X[rng.random(X.shape) < rng.choice([0, 0.2])] = np.nan
    return dataset_of(X, y, categories)


def selected(criterion, scoring, block, whole, world):
    found = select_features(block, task_of(block, criterion, 4, scoring, world), world)
    return (found.columns, found.categories, found.points_to), found.scores


def reduced(reducing, block, whole, world):
    found = find_reduct(block, reducing, world)
    return (found.columns, found.search.positive), found.delta


LINEAR = "svm", "logistic"


def predicted(training, block, whole, world):
    model = fit_model(block, None, training, world)
    found = broadcast_model(model if world.is_root else None, world).predictor(world)(whole.X)
    # The linear solver's tolerance may tip a tie.
    return () if training.classifier in LINEAR else (found.predicted,), found.scores


METHODS = [
    *((partial(selected, criterion, Scoring()), 1e-9) for criterion in tuple(CRITERIA)),
    (partial(selected, "renyi", Scoring(subsets=3)), 1e-9),
    (partial(selected, "renyi", Scoring(classic=True)), 1e-9),
    *((partial(reduced, Reducing(classic=classic)), 0) for classic in (False, True)),
    *(
        (partial(predicted, Training(classifier=name, neighbors=3)), 1e-3 if name in LINEAR else 0)
        for name in CLASSIFIERS
        if "classes" in CLASSIFIERS[name].targets
    ),
]
"""Each returns what must be identical, and what must agree within the tolerance beside it."""


def answer(method, whole, world, cuts=()):
    """Run a method on this rank's rows between the cuts; a refusal is an answer too."""
    rows = np.split(np.arange(whole.n_rows), cuts)[world.rank]
    try:
        return method(whole.take(np.isin(np.arange(whole.n_rows), rows)), whole, world)
    except InputError as refusal:
        return str(refusal), 0


def compare_rank_counts(seeds):
    """Compare serial answers with those of groups of 2 and 3 ranks, of 4 and 1, and of 5."""
    from mpi4py.MPI import COMM_WORLD as everyone

    groups = [world_of(everyone.Split(int(everyone.rank < first))) for first in (2, 4, RANKS)]
    refused = []
    for seed in seeds:
        whole = sample(seed)
        for turn, (method, tolerance) in enumerate(METHODS):
            world = groups[(seed + turn) % len(groups)]
            cuts = np.random.default_rng([seed, turn]).integers(0, whole.n_rows + 1, world.size - 1)
            expected, found = (
                answer(method, whole, World()),
                answer(method, whole, world, sorted(cuts)),
            )
            case = f"seed {seed} on {world.size} ranks: {method}"
            np.testing.assert_equal(found[0], expected[0], case)
            np.testing.assert_allclose(found[1], expected[1], tolerance, tolerance, err_msg=case)
            refused.append(isinstance(expected[0], str))
    assert np.mean(refused) < 0.1, "too many cases were refused to show anything"


def test_tiny_and_lopsided_data_give_one_answer():
    script = f"import tests.test_any_ranks as t; t.compare_rank_counts(range({2 * len(SHAPES)}))"
    outcome = launch(RANKS, "-m", "mpi4py", "-c", script, cwd=ROOT, timeout=600)
    assert outcome.status == 0, outcome.err
