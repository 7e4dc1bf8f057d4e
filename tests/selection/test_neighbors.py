"""Parzen selection and ReliefF, and the sample and the search that they share."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from hpcfs.core.arrays import strings
from hpcfs.core.errors import InputError
from hpcfs.parallel.world import World
from hpcfs.selection.criteria import Scoring
from hpcfs.selection.neighbors import windows
from hpcfs.selection.neighbors.nearest import nearest
from hpcfs.selection.neighbors.sample import draw_sample, even_shares
from hpcfs.selection.select import require_memory, select_features, task_of
from tests.reference import neighbors as reference
from tests.selection.samples import assert_same, mixed, select, table, text
from tests.support import block_of, dataset_of

both = pytest.mark.parametrize("criterion", ["parzen", "relieff"])


def sample_of(dataset, **options):
    """Return the rows, classes and queries that a criterion with these options is given."""
    task = task_of(dataset, "parzen", 1, Scoring(**options), World())
    sample = draw_sample(dataset, task, World())
    return sample.table.X[sample.order], sample.y, np.flatnonzero(sample.is_query).tolist()


def coarse(rows, columns=20):
    """A table of few levels, so that many distances are equal."""
    rng = np.random.default_rng(rows)
    X = rng.integers(0, 3, (rows, columns))
    return dataset_of(X, (X[:, 2] + X[:, -1] + rng.integers(0, 2, rows)) % 3)


def xor(rows=600, columns=25, seed=0):
    X = np.random.default_rng(seed).normal(size=(rows, columns))
    return dataset_of(X, (X[:, 7] > 0) ^ (X[:, 19] > 0))


def with_tiny_classes():
    rng = np.random.default_rng(3)
    y = np.repeat(range(5), [1, 2, 10, 11, 40])
    X = rng.normal(size=(len(y), 5)) + y[:, None] / 2
    return dataset_of(np.where(rng.random(X.shape) < 0.1, np.nan, X), y)


CASES = {
    "numbers": (table(columns=18), {}),
    "more rows than neighbours": (table(rows=560, columns=5), {"queries": 40}),
    "a sample": (table(rows=400, columns=5), {"sample_rows": 150, "queries": 31, "seed": 5}),
    "equal distances": (coarse(540, 6), {"queries": 40}),
    "categories and missing cells": (mixed(rows=150), {"queries": 50}),
    "tiny classes": (with_tiny_classes(), {}),
}
every_case = pytest.mark.parametrize(("dataset", "options"), CASES.values(), ids=CASES)


@every_case
def test_parzen_equals_its_definition(dataset, options):
    categorical = dataset.preparation.categories
    picks, scores = reference.parzen(*sample_of(dataset, **options), 5, categorical)
    found = select(dataset, 5, "parzen", **options)
    assert found.columns.tolist() == picks
    np.testing.assert_allclose(found.scores, scores, rtol=0, atol=1e-11)


def test_parzen_builds_on_included_columns():
    picks, scores = reference.parzen(*sample_of(table()), 4, include=[8, 0])
    found = select(table(), 4, "parzen", include=[8, 0])
    assert found.columns.tolist() == picks
    np.testing.assert_allclose(found.scores, scores, rtol=0, atol=1e-11)


@pytest.mark.parametrize("dataset", [table(rows=600, columns=40), mixed(rows=600), coarse(600)])
def test_float32_is_within_the_margin_that_parzen_allows_it(dataset, monkeypatch):
    rough, errors = windows.rough_losses, []

    def checked(cells, *round_):
        columns = np.arange(dataset.n_features)
        found, exact = rough(cells, *round_), windows.mean_misses(cells, columns, *round_[:-1])
        errors.append(np.abs(found[columns] / exact.sum(axis=0) - 1).max())
        return found

    monkeypatch.setattr(windows, "rough_losses", checked)
    select(dataset, 5, "parzen")
    assert len(errors) == 5
    assert max(errors) < 1e-5


def test_columns_with_equal_ranks_tie_and_the_lowest_wins():
    x = np.arange(60)
    X = np.column_stack([x % 7, -x, np.sqrt(x), x])
    assert select(dataset_of(X, x < 25), 1, "parzen").columns.tolist() == [1]


@pytest.mark.parametrize(
    ("dataset", "options"), [*CASES.values(), (coarse(45, 600), {})], ids=[*CASES, "wide"]
)
def test_relieff_equals_its_definition(dataset, options):
    # The definition scales by the whole range, so no cell here may count as wild.
    X, categorical = dataset.X.copy(), dataset.preparation.categories
    numbers = [j for j in range(dataset.n_features) if j not in categorical]
    X[:, numbers] = np.minimum(X[:, numbers], np.nanquantile(X[:, numbers], 0.95, axis=0))
    dataset = replace(dataset, X=X)
    weights = reference.relieff(*sample_of(dataset, **options), categorical)
    found = select(dataset, dataset.n_features, "relieff", **options)
    assert sorted(found.columns) == list(range(dataset.n_features))
    np.testing.assert_allclose(found.scores, weights[found.columns], rtol=0, atol=1e-10)
    assert (np.diff(found.scores) <= 0).all()


def test_relieff_by_hand():
    # Each row's one hit is 1/4 of the range away. Its two misses average 7/8 or 5/8.
    found = select(dataset_of([[0], [1], [3], [4]], [0, 0, 1, 1]), 1, "relieff")
    assert found.scores.tolist() == [3 / 4 - 1 / 4]


def test_relieff_finds_a_pure_interaction():
    assert sorted(select(xor(), 2, "relieff").columns) == [7, 19]


def test_an_excluded_column_plays_no_part_in_who_is_near():
    dataset = table()
    without = select(dataset_of(dataset.X[:, :-1], dataset.classes.y), 8, "relieff")
    assert_same(select(dataset, 8, "relieff", exclude=[8]), without)


@both
def test_a_difference_of_spread_is_seen(criterion):
    rng, y = np.random.default_rng(0), np.arange(400) % 2
    X = rng.normal(size=(400, 10))
    X[:, 6] *= 1 + 3 * y
    assert select(dataset_of(X, y), 1, criterion).columns.tolist() == [6]


@both
@pytest.mark.parametrize("wild", [1e3, -1e9])
@pytest.mark.parametrize("count", [1, 3])
def test_wild_cells_hide_no_column(criterion, wild, count):
    rng, y = np.random.default_rng(0), np.arange(1000) % 2
    X = rng.normal(size=(1000, 8))
    X[:, 5] += 2 * y
    X[:, 2] += y
    X[:count, 5] = wild
    assert select(dataset_of(X, y), 1, criterion).columns.tolist() == [5]


def with_crowded_wild_cells():
    """A sample of 1,000 has the small class whole, so that 0.3% of the cells become 1.2%."""
    rng, y = np.random.default_rng(0), np.repeat([0, 1], [3500, 500])
    X = rng.normal(size=(4000, 20)) + np.outer(y, np.isin(range(20), [2, 5, 18]))
    X[:, [5, 18]] += y[:, None]
    X[-12:, [5, 18]] = 1e9, -1e3
    return dataset_of(X, y)


def test_wild_cells_that_crowd_a_sample_hide_no_column():
    found = select(with_crowded_wild_cells(), 2, "relieff", sample_rows=1000)
    assert sorted(found.columns) == [5, 18]


@both
def test_a_rare_class_is_not_sampled_away(criterion):
    rng, y = np.random.default_rng(0), np.repeat([0, 1], [20_000, 25])
    X = rng.normal(size=(len(y), 8))
    X[:, 3] += 3 * y
    found = select(dataset_of(X, y), 1, criterion, sample_rows=300, queries=50)
    assert found.columns.tolist() == [3]


@both
def test_the_codes_of_categories_mean_nothing(criterion):
    dataset = mixed(rows=200)
    X = dataset.X.copy()
    X[:, 1] = (3 * X[:, 1] + 2) % 4
    found, expected = (select(one, 6, criterion) for one in (replace(dataset, X=X), dataset))
    assert found.columns.tolist() == expected.columns.tolist()
    assert found.scores.tolist() == expected.scores.tolist()


@both
def test_columns_with_one_value_or_none_do_no_harm(criterion):
    X = np.column_stack([np.full((60, 2), np.nan), np.ones((60, 2)), table(columns=2).X])
    X[::2, 2] = X[::3, 3] = np.nan
    dataset = dataset_of(X, table().classes.y, {1: strings("a"), 3: strings("ab")})
    found = select(dataset, 6, criterion)
    assert sorted(found.columns) == [2, 3, 4, 5]
    assert np.isfinite(found.scores).all()


@both
def test_a_table_gives_one_answer_dense_or_sparse(criterion):
    dataset = coarse(300)
    stored = replace(dataset, X=sparse.csr_array(dataset.X))
    found, expected = (select(one, 4, criterion, sample_rows=100) for one in (stored, dataset))
    assert_same(found, expected)


@both
def test_on_text_the_choice_is_among_renyis_shortlist(criterion):
    documents = text(columns=50)
    listed = np.sort(select(documents, 12, include=[49], exclude=[3]).columns)
    as_table = dataset_of(documents.X[:, listed].toarray(), documents.classes.y)
    expected = select(as_table, 5, criterion, include=[11])
    found = select(documents, 5, criterion, shortlist=12, include=[49], exclude=[3])
    assert found.columns.tolist() == listed[expected.columns].tolist()
    with pytest.raises(InputError, match="raise `shortlist=`"):
        select(documents, 13, criterion, shortlist=12)


def test_extending_parzen_scores_only_the_new_rounds(monkeypatch):
    dataset, calls, rough = table(), [], windows.rough_losses
    whole = select(dataset, 6, "parzen")
    monkeypatch.setattr(windows, "rough_losses", lambda *a: calls.append(1) or rough(*a))
    task = task_of(dataset, "parzen", 6, Scoring(), World(), start=whole.first(4))
    assert_same(select_features(dataset, task, World()), whole)
    assert len(calls) == 2


@both
def test_a_sample_that_cannot_fit_is_refused(criterion, monkeypatch):
    monkeypatch.setenv("HPCFS_MEMORY_GIB", "0.001")
    dataset = table()
    with pytest.raises(InputError, match="lower `sample_rows=`"):
        require_memory(dataset, task_of(dataset, criterion, 2, Scoring(), World()), World())


@pytest.mark.parametrize(
    ("sizes", "total", "shares"),
    [([50, 3, 900], 43, [20, 3, 20]), ([5, 0, 2], 99, [5, 0, 2]), ([4, 4, 4], 2, [0, 1, 1])],
)
def test_even_shares(sizes, total, shares):
    assert even_shares(np.array(sizes), total).tolist() == shares


def test_the_sample_follows_the_seed_and_is_even():
    y = np.repeat([0, 1, 2], [500, 300, 7])
    dataset = dataset_of(np.arange(len(y))[:, None], y)
    (X, classes, queries), (other, *_) = (
        sample_of(dataset, sample_rows=107, queries=27, seed=seed) for seed in (0, 1)
    )
    rows = X[:, 0].astype(int)
    assert len(set(rows)) == 107
    assert y[rows].tolist() == classes.tolist() != sorted(classes)
    assert np.bincount(classes).tolist() == [50, 50, 7]
    assert np.bincount(classes[queries]).tolist() == [10, 10, 7]
    assert set(rows) != set(other[:, 0])


@pytest.mark.parametrize("levels", [1, 3, 10**9])
@pytest.mark.parametrize("counts", [[1, 1, 1], [1, 10, 10], [1, 33, 128], [1, 70, 300]])
def test_nearest_equals_sorting(levels, counts):
    rng, edges = np.random.default_rng(0), np.array([0, 1, 71, 371])
    distances = rng.integers(0, levels, (20, 371)).astype(float)
    distances[np.arange(20), rng.integers(0, 371, 20)] = np.inf
    preferred = rng.integers(0, 371, 20)
    found = nearest(distances, edges, np.array(counts), preferred)
    for row, first, own in zip(distances, preferred, found, strict=True):
        order = np.lexsort(((np.arange(371) - first) % 371, row))
        for g, part in enumerate(np.split(own, np.cumsum(counts)[:-1])):
            group = order[(edges[g] <= order) & (order < edges[g + 1])]
            assert sorted(part) == sorted(group[: counts[g]])


@pytest.mark.mpi
@both
@pytest.mark.parametrize(
    ("dataset", "options"),
    [
        *CASES.values(),
        (coarse(45, 70), {"queries": 1}),
        (table(), {"sample_rows": 2}),
        (text(columns=50), {"shortlist": 20}),
        (with_crowded_wild_cells(), {"sample_rows": 1000, "queries": 20}),
    ],
)
def test_any_ranks_give_the_same_bits(world, criterion, dataset, options):
    found = select(block_of(dataset, world), 5, criterion, world=world, **options)
    expected = select(dataset, 5, criterion, **options)
    assert_same(found, expected)
    assert found.scores.tolist() == expected.scores.tolist()
