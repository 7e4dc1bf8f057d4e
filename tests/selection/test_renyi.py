import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import load_wine

from hpcfs.core.errors import InputError
from hpcfs.selection.criteria import Scoring
from hpcfs.selection.protocol import NOBODY
from hpcfs.selection.renyi import regression, storage, sweeps
from hpcfs.selection.renyi.voting import winning_subset
from tests.reference import tables
from tests.reference.selection import renyi
from tests.selection.samples import assert_same, dense, mixed, select, table, text
from tests.support import dataset_of


def assert_follows_definition(dataset, k, **options):
    found = select(dataset, k, **options)
    picks, scores, nominees = renyi(
        dense(dataset), dataset.classes.y, k, text=dataset.kind == "text", **options
    )
    assert found.columns.tolist() == picks
    assert found.nominees.tolist() == nominees
    assert found.votes.tolist() == [row.count(j) for row, j in zip(nominees, picks, strict=True)]
    np.testing.assert_allclose(found.scores, scores, rtol=0, atol=1e-8)


@pytest.mark.parametrize("make", [text, table])
@pytest.mark.parametrize("subsets", [1, 3, 4])
@pytest.mark.parametrize("pooling", [0.0, 0.5, 1.0])
def test_picks_scores_and_votes_follow_the_definition(make, subsets, pooling):
    assert_follows_definition(make(seed=subsets), 6, subsets=subsets, pooling=pooling)


@given(
    seed=st.integers(0, 10**6),
    rows=st.integers(4, 20),
    subsets=st.integers(1, 4),
    pooling=st.sampled_from([0.0, 0.3, 1.0]),
)
def test_tiny_subsets_with_absent_classes_and_empty_columns(seed, rows, subsets, pooling):
    dataset = text(seed, rows, columns=7, classes=4, density=0.25)
    assert_follows_definition(dataset, 4, subsets=subsets, pooling=pooling)


@pytest.mark.parametrize("make", [text, table])
def test_classic_is_unpooled_barely_smoothed_and_counts_own_voters(make):
    dataset = make(rows=120)
    assert_follows_definition(dataset, 6, subsets=4, pooling=0.0, smoothing=1e-3, classic=True)
    spelt_out = select(dataset, 6, subsets=4, pooling=0.0, smoothing=1e-3, classic=True)
    assert_same(select(dataset, 6, classic=True), spelt_out)


def test_many_sweeps_over_many_tiles_follow_the_definition(monkeypatch):
    monkeypatch.setattr(storage, "TILE_ROWS", 16)
    assert_follows_definition(text(rows=90, columns=70), 36)


def test_many_bands_of_rows_and_panels_of_the_factor(monkeypatch):
    monkeypatch.setattr(regression, "_PANEL", 5)
    assert_follows_definition(text(rows=1100, columns=24), 24)


@pytest.mark.parametrize("options", [{}, {"subsets": 3, "pooling": 0.5}])
def test_wrong_guesses_do_not_change_the_result(monkeypatch, options):
    dataset = text(rows=200, columns=300, density=0.05)
    expected = select(dataset, 50, **options)
    for shortlist in (1, 5, 300):
        monkeypatch.setattr(sweeps, "SHORTLIST", [shortlist])
        assert_same(select(dataset, 50, **options), expected)


def test_wine():
    wine = dataset_of(*load_wine(return_X_y=True))
    found = select(wine, 5)
    assert found.columns.tolist() == [6, 12, 9, 0, 11]
    assert found.scores[-1] == pytest.approx(1.367056, abs=1e-6)
    assert select(wine, 5, subsets=3).columns.tolist() == [6, 9, 12, 0, 11]


def test_categories_are_indicators_and_missing_numbers_are_means():
    dataset = mixed()
    view, feature, category = tables.view(dataset.X, dataset.preparation.categories)
    picks, scores, _ = renyi(view, dataset.classes.y, 9, text=False, subsets=2, feature=feature)
    found = select(dataset, 9, subsets=2)
    assert found.columns.tolist() == [feature[j] for j in picks]
    assert found.categories.tolist() == [category[j] for j in picks]
    np.testing.assert_allclose(found.scores, scores, rtol=0, atol=1e-8)


def test_later_rounds_are_conditional_on_the_included_features():
    dataset, first = text(columns=24), list(range(20, 2, -1))
    found = select(dataset, 21, include=first, subsets=2)
    picks, scores, _ = renyi(
        dense(dataset), dataset.classes.y, 21, text=True, subsets=2, first=first
    )
    assert found.columns.tolist() == picks
    np.testing.assert_allclose(found.scores, scores, rtol=0, atol=1e-8)
    assert (found.nominees[:18] == NOBODY).all()
    assert not found.votes[:18].any()


@pytest.mark.parametrize("scale", [1e-100, 1e100])
def test_the_unit_of_text_does_not_matter(scale):
    dataset = text()
    assert_same(select(dataset_of(dataset.X * scale, dataset.classes.y), 8), select(dataset, 8))


@pytest.mark.parametrize("smoothing", [1e-300, 1e-3, 1e300])
@pytest.mark.parametrize("pooling", [0.0, 1.0])
def test_more_features_than_rows_stay_finite(smoothing, pooling):
    found = select(table(rows=8, columns=40), 40, smoothing=smoothing, pooling=pooling)
    assert sorted(found.columns) == list(range(40))
    assert np.isfinite(found.scores).all()


def test_votes_outrank_information_which_outranks_the_index():
    information = np.array([[1.0, 0.0, 0.0], [0.9, 1.0, 1.0], [0.9, 1.0, 1.0]])
    assert winning_subset(np.array([2, 7, 7]), information, False) == 1
    assert winning_subset(np.array([9, 7, 5]), information, False) == 0
    assert winning_subset(np.array([9, 7, 5]), information, True) == 2


def test_automatic_subsets_follow_the_rows():
    counts = [Scoring().subset_count([rows]) for rows in (2, 99_999, 100_000, 10**7)]
    assert counts == [1, 1, 2, 16]
    assert [Scoring().subset_count([10**7, rare]) for rare in (1, 50, 192)] == [1, 4, 16]
    assert [Scoring(classic=True).subset_count([rows]) for rows in (2, 10**7)] == [2, 4]


def test_refusals():
    with pytest.raises(InputError, match="lower `subsets=`"):
        select(text(rows=5), 2, subsets=6)
    values = np.arange(1.0, sweeps.MOST_ROUNDS + 2)
    wide = dataset_of(sparse.csr_array([values, 0 * values]), [0, 1])
    with pytest.raises(InputError, match="lower `k=`"):
        select(wide, len(values))
