"""A table's profile and its numeric views."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from hpcfs.core.arrays import strings
from hpcfs.data.class_sums import class_sums
from hpcfs.data.matrices import dense_columns
from hpcfs.data.numeric import DampedView, fit_view
from hpcfs.data.profile import profile_of
from hpcfs.parallel.world import World
from tests.reference import tables
from tests.selection.samples import (
    FORMS,
    in_form,
    mixed,
    sparse_table,
    stored_sparse,
    weighed_and_repeated,
    weighted,
)
from tests.support import block_of, dataset_of

both_storages = pytest.mark.parametrize("store", [lambda table: table, stored_sparse])


def awkward(seed=0, rows=400):
    """Columns with long tails, wild cells, offsets, missing cells and rare non-zeros."""
    rng = np.random.default_rng(seed)
    draws = [rng.normal, rng.exponential, rng.lognormal, rng.standard_cauchy, rng.poisson]
    X = np.column_stack([draw(size=rows) for draw in draws * 4]) * rng.choice([-1, 1], 20)
    X *= rng.random(X.shape) < rng.choice([1, 1, 0.6, 0.1], 20)
    for j in rng.choice(20, 12):
        X[rng.choice(rows, 2), j] = rng.choice([-1, 1], 2) * 10 ** rng.uniform(1, 5, 2)
    X[rng.random(X.shape) < rng.choice([0, 0, 0.1], 20)] = np.nan
    X[:, 0] += 1e6
    X[:, 5], X[:, 10] = 0.1, np.nan
    return dataset_of(X, np.arange(rows) % 3)


def figures_of(table, world=None):
    return profile_of(table, np.arange(table.n_features), world or World()).figures


@given(rows=st.integers(0, 30), width=st.integers(1, 19))
def test_class_sums_equal_numpys(rows, width):
    rng = np.random.default_rng(rows * width)
    X, y = rng.integers(-3, 4, (rows, width)).astype(float), rng.integers(0, 3, rows)
    sums, members = class_sums(X, y, 3), np.eye(3)[y].T
    assert (sums.total == members @ X).all() and (sums.squares == members @ X**2).all()
    assert (sums.minimum == X.min(axis=0, initial=np.inf)).all()
    assert (sums.maximum == X.max(axis=0, initial=-np.inf)).all()
    assert (sums.nonzeros == (X != 0).sum(axis=0)).all()


@both_storages
@pytest.mark.parametrize("rows", [2, 15, 40, 400, 3000])
@pytest.mark.parametrize("seed", range(4))
def test_the_profile_follows_the_definition(store, rows, seed):
    table = awkward(seed, rows)
    found, (expected, _, _) = figures_of(store(table)), tables.view(table.X, {})
    assert found.n_wild.tolist() == [tables.wild(column).sum() for column in table.X.T]
    assert found.n_wild.any() or rows < 40
    assert found.nonzeros.tolist() == (expected != 0).sum(axis=0).tolist()
    for name, plain in [("mean", np.mean), ("deviation", np.std), ("maximum", np.max)]:
        np.testing.assert_allclose(getattr(found, name), plain(expected, 0), 1e-9, 1e-12)


@pytest.mark.parametrize("draw", ["normal", "exponential", "lognormal", "geometric", "binomial"])
def test_a_long_tail_or_a_rare_value_is_not_wild(draw):
    more = {"geometric": [0.7], "binomial": [1, 0.001]}.get(draw, [])
    X = getattr(np.random.default_rng(0), draw)(*more, size=(5000, 20))
    assert not figures_of(dataset_of(X, np.arange(5000) % 2)).n_wild.any()


@both_storages
@pytest.mark.parametrize("rows", [3, 15, 40, 1000])
@pytest.mark.parametrize("seed", range(4))
def test_whole_weights_give_the_profile_of_repeated_rows(store, rows, seed):
    weighed, repeated = weighed_and_repeated(store(awkward(seed, rows)), seed)
    found, expected = figures_of(weighed)._asdict(), figures_of(repeated)._asdict()
    assert ((found.pop("n_wild") > 0) == (expected["n_wild"] > 0)).all()
    for name in ("mean", "deviation", "minimum", "maximum", "nonzeros", "typical"):
        np.testing.assert_allclose(found[name], expected[name], 1e-9, 1e-12, err_msg=name)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("table", [mixed(), sparse_table(columns=30, density=0.04)])
def test_whole_weights_give_the_view_of_repeated_rows_for_any_target(table, form):
    both = weighed_and_repeated(in_form(table, form))
    found, expected = (fit_view(own, None, World()).apply(table.X) for own in both)
    np.testing.assert_allclose(dense_columns(found, None), dense_columns(expected, None), 0, 1e-9)


def test_weights_that_are_shares_still_show_wild_cells():
    table = awkward()
    shares = weighted(table, np.full(table.n_rows, 2.0**-20))
    assert figures_of(shares).n_wild.tolist() == figures_of(table).n_wild.tolist()


@pytest.mark.mpi
@pytest.mark.parametrize("table", [mixed(), awkward(), stored_sparse(awkward())])
def test_a_weighted_profile_is_the_same_on_any_ranks(world, table):
    table = weighted(in_form(table, "numbers"), 3 * np.random.default_rng(0).random(table.n_rows))
    assert np.array_equal(figures_of(block_of(table, world), world), figures_of(table))


def test_later_rows_are_limited_by_the_stored_bounds():
    X = np.tile(np.linspace(-1, 1, 101)[:, np.newaxis], 2)
    X[50, 0] = 1000
    view = fit_view(dataset_of(X, np.arange(101) % 2), None, World())
    seen = view.apply(np.array([[7.0, 3.0], [-1e9, -1e9]])) * view.deviation + view.mean
    np.testing.assert_allclose(seen, [[1 + 3 * X[:, 0].clip(-1, 1).std(), 3], [-1, -5]])


def test_wild_cells_are_found_among_the_few_non_zeros_of_a_rare_column():
    column = np.repeat([0.0, 1, 1000], [1970, 24, 6])
    assert figures_of(dataset_of(column[:, np.newaxis], np.arange(2000) % 2)).n_wild == 6


@both_storages
@pytest.mark.parametrize("scale", [1e-170, 1e140])
def test_a_columns_scale_does_not_change_its_view(store, scale):
    table = awkward()
    scaled = store(replace(table, X=table.X * scale))
    found, expected = (fit_view(own, None, World()).apply(own.X) for own in (scaled, table))
    np.testing.assert_allclose(found, expected, atol=1e-8)


def many_categories(rows=300):
    table = mixed(rows=rows)
    table.X[::2, 1] = np.arange(rows // 2) % 80
    return dataset_of(table.X, table.classes.y, {1: strings(range(80)), 4: strings("ny")})


def test_many_categories_stay_sparse_and_only_lack_their_centring():
    table = many_categories()
    later = table.X.copy()
    later[:5, 1] = 80  # A category that training has not seen.
    plain, kept = (fit_view(table, None, World(), may_be_sparse) for may_be_sparse in (False, True))
    found = kept.apply(later)
    assert found.nnz <= later.size and found.has_canonical_format
    shift = np.where(kept.centred, 0, kept.mean / kept.deviation)
    np.testing.assert_allclose(found.toarray() - shift, plain.apply(later), atol=1e-12)


def counts(rows=200, columns=60):
    rng = np.random.default_rng(0)
    X = rng.integers(1, 5, (rows, columns)) * (rng.random((rows, columns)) < 0.06)
    return dataset_of(np.column_stack([X, 40 + rng.normal(size=rows)]), np.arange(rows) % 2)


@both_storages
def test_many_columns_of_a_mostly_zero_table_are_weighted_like_terms(store):
    X = counts().X
    units = [np.exp(np.log(column[column > 0]).mean()) for column in X.T[:-1]]
    scaled = np.column_stack([X[:, :-1] / units, (X[:, -1] - X[:, -1].mean()) / X[:, -1].std()])
    damped = np.sign(scaled) * np.log1p(abs(scaled))
    table = store(counts())
    found = fit_view(table, None, World()).apply(table.X)
    assert sparse.issparse(found)
    np.testing.assert_allclose(found.toarray(), damped / np.linalg.norm(damped, axis=1)[:, None])
    assert not isinstance(fit_view(table, np.arange(19), World()), DampedView)


def test_flags_in_a_mostly_zero_table_count_alike_however_common():
    flags = (counts().X > 0) & (np.arange(200) % 4 > 0)[:, None]
    found = fit_view(dataset_of(flags * 1.0, np.arange(200) % 2), None, World()).apply(flags * 1.0)
    np.testing.assert_allclose(found.toarray(), flags / np.sqrt(flags.sum(axis=1).clip(1))[:, None])


@pytest.mark.mpi
@pytest.mark.parametrize(
    "table", [awkward(), stored_sparse(awkward()), many_categories(), counts(), awkward(rows=2)]
)
def test_ranks_learn_the_same_view_as_one(world, table):
    found, expected = (
        dense_columns(fit_view(block_of(table, ranks), None, ranks, True).apply(table.X), None)
        for ranks in (world, World())
    )
    assert (found == expected).all()
