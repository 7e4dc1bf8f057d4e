"""Selection from rows that have weights."""

import numpy as np
import pytest

from hpcfs.core.errors import InputError
from hpcfs.selection.criteria import CRITERIA
from tests.selection.samples import (
    assert_same,
    in_form,
    mixed,
    select,
    sparse_table,
    suited,
    table,
    text,
    weighed_and_repeated,
    weighted,
)
from tests.support import block_of

ABLE = [(name, form) for name, own in CRITERIA.items() if own.takes_weights for form in own.targets]
DATASETS = [
    text(),
    table(),
    table(rows=30, columns=260),
    sparse_table(density=0.1),
    mixed(),
]


def assert_alike(found, expected):
    for name in ("columns", "categories", "points_to"):
        assert getattr(found, name).tolist() == getattr(expected, name).tolist(), name
    np.testing.assert_allclose(found.scores, expected.scores, 1e-8, 1e-10)


@pytest.mark.parametrize(("criterion", "form"), ABLE)
def test_whole_weights_equal_repeated_rows(criterion, form):
    for dataset in suited(criterion, DATASETS):
        both = weighed_and_repeated(in_form(dataset, form))
        assert_alike(*(select(own, 8, criterion) for own in both))


@pytest.mark.parametrize("dataset", DATASETS)
@pytest.mark.parametrize(
    ("criterion", "options"), [("renyi", {"pooling": 0.4}), ("ig", {"binning": "width"})]
)
def test_whole_weights_equal_repeated_rows_under_other_options(dataset, criterion, options):
    assert_alike(*(select(own, 8, criterion, **options) for own in weighed_and_repeated(dataset)))


@pytest.mark.parametrize("dataset", DATASETS)
@pytest.mark.parametrize("weight", [4, 1e30])
def test_a_row_takes_its_whole_weight_to_one_subset(dataset, weight):
    # Only the ridge knows how many rows there are.
    found = select(
        weighted(dataset, np.full(dataset.n_rows, weight)), 6, subsets=3, smoothing=10 * weight
    )
    assert_same(found, select(dataset, 6, subsets=3, smoothing=10))


@pytest.mark.parametrize("criterion", ["renyi", "anova"])
def test_weights_that_average_below_one_are_raised_to_that(criterion):
    dataset, weights = table(), np.tile([0.25, 0.5, 2.25], 20)
    assert_alike(*(select(weighted(dataset, own), 5, criterion) for own in (weights / 60, weights)))


@pytest.mark.mpi
@pytest.mark.parametrize(("criterion", "form"), ABLE)
def test_ranks_agree_with_one(world, criterion, form):
    for dataset in [*suited(criterion, DATASETS), table(rows=8, columns=1)]:
        weights = np.random.default_rng(0).lognormal(size=dataset.n_rows)
        dataset = weighted(in_form(dataset, form), weights)
        found = select(block_of(dataset, world), 5, criterion, world=world, subsets=2)
        assert_same(found, select(dataset, 5, criterion, subsets=2))


@pytest.mark.parametrize("criterion", ["mrmr", "jmi", "cmim", "parzen", "relieff"])
def test_the_other_criteria_refuse_weights(criterion):
    with pytest.raises(InputError, match=f"{criterion} takes no weights.*use renyi, "):
        select(weighted(table(), np.ones(60)), 2, criterion)
