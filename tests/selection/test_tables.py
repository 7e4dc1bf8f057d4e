"""Selection from tables, whatever their shape, storage and scale."""

from dataclasses import replace

import numpy as np
import pytest

from hpcfs.core.arrays import strings
from hpcfs.parallel import exchange
from hpcfs.parallel.world import World
from hpcfs.selection.criteria import Scoring
from hpcfs.selection.discrete import binning
from hpcfs.selection.renyi import layout
from tests.reference import tables
from tests.reference.selection import renyi
from tests.selection.samples import (
    CRITERIA,
    assert_same,
    dense,
    mixed,
    select,
    sparse_table,
    stored_sparse,
    table,
    whole_numbers,
)
from tests.selection.test_select import UNIT_FREE, assert_resumes_without_replay
from tests.support import block_of, dataset_of


@pytest.fixture(params=["gram", "dense", "sparse"])
def products(request, monkeypatch):
    """Force one form of Rényi's products, with small blocks and parcels."""
    monkeypatch.setattr(layout, "storage_for", lambda *_: request.param)
    monkeypatch.setattr(exchange, "_PARCEL_CELLS", 100)
    monkeypatch.setattr(layout, "GRAM_BLOCK_ROWS", 25)


def centred(seed=0, rows=90, columns=22):
    """A table that is used as it is stored."""
    plain = table(seed, rows, columns)
    return replace(plain, X=plain.X - plain.X.mean(axis=0))


def with_wild_cells():
    dataset = mixed(rows=90)
    dataset.X[[3, 8], [0, 2]] = 1e9, -1e9
    return dataset


def rare(seed=0, rows=300):
    return sparse_table(seed, rows, columns=40, density=0.06)


@pytest.mark.parametrize("make", [centred, with_wild_cells])
@pytest.mark.parametrize(("subsets", "pooling"), [(1, 1.0), (3, 1.0), (1, 0.0), (2, 0.5)])
def test_every_form_of_products_follows_the_definition(products, make, subsets, pooling):
    dataset, options = make(), {"subsets": subsets, "pooling": pooling}
    view, feature, _ = tables.view(dataset.X, dataset.preparation.categories)
    picks, scores, _ = renyi(view, dataset.classes.y, 18, text=False, feature=feature, **options)
    found = select(dataset, 18, **options)
    assert found.columns.tolist() == [feature[j] for j in picks]
    np.testing.assert_allclose(found.scores, scores, rtol=0, atol=1e-8)


def test_a_rare_columns_unit_is_its_variance_over_its_share_of_non_zeros():
    dataset = rare()
    X, _, _ = tables.view(dense(dataset), {})
    unit = X.var(axis=0) / np.maximum((X != 0).mean(axis=0), 1e-9)
    picks, scores, _ = renyi(X, dataset.classes.y, 6, text=False, unit=unit)
    found = select(dataset, 6)
    assert found.columns.tolist() == picks
    np.testing.assert_allclose(found.scores, scores, rtol=0, atol=1e-8)


def test_every_form_of_products_resumes_from_a_checkpoint(products):
    assert_resumes_without_replay(centred(), "renyi", Scoring(subsets=2), World(), World())


@pytest.mark.mpi
@pytest.mark.parametrize("options", [{}, {"subsets": 2, "pooling": 0.5}, {"subsets": 5}])
@pytest.mark.parametrize("dataset", [centred(), with_wild_cells()])
def test_every_form_of_products_gives_the_same_bits_on_any_ranks(world, products, dataset, options):
    found = select(block_of(dataset, world), 20, world=world, **options)
    expected = select(dataset, 20, **options)
    assert_same(found, expected)
    assert found.scores.tolist() == expected.scores.tolist()


@pytest.mark.mpi
@pytest.mark.parametrize("criterion", UNIT_FREE)
@pytest.mark.parametrize("dataset", [rare(), whole_numbers(), centred(columns=2)])
def test_ranks_agree_with_one_on_any_table(world, criterion, dataset):
    found = select(block_of(dataset, world), 8, criterion, world=world)
    assert_same(found, select(dataset, 8, criterion))


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("make", [rare, sparse_table])
def test_storage_does_not_change_the_answer(criterion, make):
    dataset = dataset_of(abs(dense(make())), make().classes.y)
    dataset.X[:, 3] = dataset.X[:, 2]
    assert_same(select(stored_sparse(dataset), 12, criterion), select(dataset, 12, criterion))


@pytest.mark.parametrize("criterion", ["ig", "pmi", "mrmr", "jmi"])
def test_bits_and_lists_count_alike(monkeypatch, criterion):
    found = []
    for most in (0, 10**6):
        monkeypatch.setattr(binning, "MOST_BITS_PER_CELL", most)
        found.append(select(mixed(rows=500), 6, criterion, bins=200))
    assert_same(*found)


@pytest.mark.parametrize("criterion", UNIT_FREE)
@pytest.mark.parametrize("make", [centred, rare])
def test_rescaling_columns_changes_no_pick(criterion, make):
    dataset = make()
    scales = np.resize([2.0**-565, 1, 1e6, 2.0**450], dataset.n_features)
    scaled = dataset_of(dense(dataset) * scales, dataset.classes.y)
    scaled = stored_sparse(scaled) if dataset.preparation.sparse else scaled
    assert_same(select(scaled, 8, criterion), select(dataset, 8, criterion))


@pytest.mark.parametrize("rate", [0.05, 0.15])
def test_rare_noise_columns_change_no_pick(rate):
    rng, y = np.random.default_rng(0), np.arange(400) % 4
    rates = np.full((4, 150), rate)
    rates[np.arange(20) % 4, np.arange(20)] = rate + 1
    genes, noise = rng.poisson(rates[y]), rng.poisson(0.01, (400, 3000))
    found, expected = (
        select(stored_sparse(dataset_of(X, y)), 20).columns
        for X in (np.hstack([genes, noise]), genes)
    )
    assert found.tolist() == expected.tolist()
    assert sorted(found) == list(range(20))


@pytest.mark.parametrize("criterion", [*UNIT_FREE, "chi2"])
@pytest.mark.parametrize("cells", [[1000], [1e9, 50, 3e4], [999] * 3, [30, 50, 80]])
@pytest.mark.parametrize("binning", ["frequency", "width"])
def test_wild_cells_do_not_hide_a_column(criterion, cells, binning):
    rng, y = np.random.default_rng(0), np.arange(1000) % 2
    X = 9 + rng.normal(size=(1000, 6)) + np.outer(y, [0.5, 0.5, 3, 0, 0, 0])
    X[: len(cells), 2] = cells
    found = select(dataset_of(X, y), 1, criterion, binning=binning)
    assert (found.columns.tolist(), found.points_to.tolist()) == ([2], ["1"])


@pytest.mark.parametrize("criterion", ["renyi", "anova", "df"])
def test_an_indicator_that_copies_a_column_of_numbers_is_passed_over(criterion):
    y = np.arange(40) % 2
    X = np.column_stack([y, 1 - y, y, np.where(y, 0, np.nan)])
    found = select(dataset_of(X, y, {2: strings("ab"), 3: strings("x")}), 4, criterion)
    assert sorted(found.columns) == [0, 1]
