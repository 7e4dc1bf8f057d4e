"""Stability, permutation tests, effects and a share for each class."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import LinearRegression

from hpcfs import FeatureSelector
from hpcfs.core.arrays import strings
from hpcfs.data.label_sets import LabelSets
from hpcfs.data.number_target import NumberTarget
from hpcfs.evaluation import resampling
from hpcfs.evaluation.resamples import Resamples
from hpcfs.parallel.world import World
from hpcfs.selection.criteria import Scoring
from hpcfs.selection.renyi.many import batch_selector
from hpcfs.selection.select import select_features, task_of
from tests.estimators.test_frames import people
from tests.selection.samples import text
from tests.support import dataset_of


def planted(seed=0, n_rows=48, width=60, shift=2.5):
    """Return a table whose first two columns carry the class, each for half of the rows."""
    rng, y = np.random.default_rng(seed), np.arange(n_rows) % 3
    X = rng.uniform(-1.7, 1.7, (n_rows, width))
    X[:, :2] += shift * (y[:, np.newaxis] == [0, 1])
    return X, y


@pytest.mark.parametrize("form", ["classes", "numbers", "sets"])
def test_a_batch_picks_what_each_resample_would_alone(form):
    rng, (X, y) = np.random.default_rng(1), planted(n_rows=24, width=14)
    X[:, 4:10] = X[:, 4:10] > 0
    # Copies and constants in some half-samples only.
    X[:, 10], X[:, 11], X[:, 12] = X[:, 0], np.arange(24) < 3, 1
    X[0, 10] += 0.5
    data = dataset_of(X, y)
    if form == "numbers":
        data = replace(data, target=NumberTarget(y + rng.normal(size=24)))
    if form == "sets":
        marks = sparse.csr_array(rng.random((24, 4)) < [0.5, 0.4, 0.3, 0.1])
        data = replace(data, target=LabelSets(marks, strings("abcd")))
    task = task_of(data, "renyi", 13, Scoring(smoothing=2), World(), exclude=[3])
    draw = Resamples(data, 0, World())
    batch = [*map(draw.half, range(8)), *map(draw.shuffle, range(3))]
    found = batch_selector(data, task)(batch)
    assert len({len(columns) for columns, *_ in found}) > 1
    for resample, (columns, scores, explained) in zip(batch, found, strict=True):
        alone = select_features(draw.block_of(resample).for_learning(World()), task, World())
        assert columns.tolist() == alone.columns.tolist()
        np.testing.assert_allclose(scores, alone.scores, rtol=1e-9)
        np.testing.assert_allclose(explained, alone.explained, rtol=1e-9)


@pytest.mark.parametrize("criterion", ["renyi", "anova", "jmi", "cmim"])
def test_planted_features_are_significant_and_the_noise_after_them_is_not(criterion):
    options = {"criterion": criterion, "bins": 3, "permutations": 19, "stability": 8}
    fitted = FeatureSelector(5, **options).fit(*planted(n_rows=120, width=30))
    assert sorted(fitted.order_[:2]) == [0, 1]
    assert fitted.selection_.significant_k == 2
    assert fitted.p_values_[:2].tolist() == [0.05, 0.05]
    assert fitted.frequency_[:2].tolist() == [1, 1]
    assert fitted.frequency_[2:].min() < 1


def test_noise_is_seldom_significant():
    fits = [FeatureSelector(6, permutations=39).fit(*planted(seed, shift=0)) for seed in range(60)]
    least = np.array([fitted.p_values_.min() for fitted in fits])
    assert (least <= 0.05).sum() <= 6
    assert 20 <= (least <= 0.5).sum() <= 40


def test_copies_of_one_subject_are_not_taken_for_evidence():
    X, y = planted(seed=1, n_rows=12, shift=0)
    groups = np.repeat(np.arange(12), 6)
    X = X[groups] + np.random.default_rng(0).normal(0, 0.05, (72, 60))
    selector = FeatureSelector(1, permutations=99)
    assert selector.fit(X, y[groups]).p_values_[0] == 0.01
    assert selector.fit(X, y[groups], groups=groups).p_values_[0] > 0.05


def test_a_number_that_differs_between_subjects_is_found():
    rng, groups = np.random.default_rng(0), np.arange(80) // 4
    X = rng.normal(size=(20, 10))[groups] + rng.normal(0, 0.1, (80, 10))
    y = X[:, 0].reshape(20, 4).mean(axis=1)[groups] + rng.normal(0, 0.01, 80)
    assert FeatureSelector(1, permutations=39).fit(X, y, groups=groups).p_values_[0] == 0.025


def test_uneven_weights_within_groups_are_not_taken_for_evidence():
    groups, found = np.repeat(np.arange(24), 4), 0
    for seed in range(8):
        X, y = planted(seed, n_rows=96, width=12, shift=0)
        weights = np.where((np.arange(96) % 4 > 0) & (X[:, -1] > 1.2), 30, 1)
        selector = FeatureSelector(1, criterion="anova", permutations=19)
        found += selector.fit(X[:, :-1], y[groups], weights, groups).p_values_[0] <= 0.05
    assert found <= 2


def test_data_that_was_cut_down_by_its_own_labels_is_not_resampled(cli):
    cli.json("select", "example:wine", "-k", 4, "-o", "s.h5")
    cli.json("export", "example:wine", "--features", "s.h5", "-o", "cut.h5")
    for option in ("--stability", "--permutations"):
        assert "cut down to s.h5" in cli.refusal("select", "cut.h5", option, 20, "-o", "t.h5")


def test_resamples_keep_to_their_groups():
    groups, y = np.array([0, 0, 1, 1, 1, 2, 3, 3, 4, 4]), np.array([0, 0, 1, 1, 1, 0, 0, 1, 1, 0])
    draw = Resamples(replace(dataset_of(np.eye(10), y), groups=strings(groups)), 0, World())
    shuffles = {tuple(y[draw.shuffle(number).label_rows]) for number in range(200)}
    # Groups 0 to 2 exchange their labels, and 3 and 4 each shuffle their own.
    assert len(shuffles) == 3 * 2 * 2
    assert all(s[0] == s[1] and s[2] == s[3] == s[4] and s[6] != s[7] for s in shuffles)
    for number in range(10):
        inside = np.isin(np.arange(10), draw.half(number).rows)
        assert inside.any() and not set(groups[inside]) & set(groups[~inside])


def test_a_near_copy_that_the_full_run_missed_is_named():
    X, y = planted()
    X[:, [0, 5]] = X[:, [0]] + np.random.default_rng(0).normal(0, 0.3, (len(y), 2))
    record = FeatureSelector(2, stability=50).fit(X, y).selection_
    assert {*record.missed.tolist(), *record.features.tolist()} == {"0", "1", "5"}
    assert record.frequency.sum() + record.missed_frequency.sum() == pytest.approx(2, abs=0.1)


@pytest.mark.mpi
@pytest.mark.parametrize("criterion", ["renyi", "anova"])
@pytest.mark.parametrize("most_dealt", [resampling.MOST_BYTES_DEALT, 0])
def test_any_ranks_give_the_serial_evidence(criterion, most_dealt, comm, world, monkeypatch):
    monkeypatch.setattr(resampling, "MOST_BYTES_DEALT", most_dealt)
    (X, y), mine, groups = (
        planted(shift=1),
        world.block(48),
        np.arange(48) % 21 + (np.arange(48) > 40),
    )
    count = 30 if most_dealt else 3
    options = {"criterion": criterion, "stability": count, "permutations": count, "effects": True}
    serial = FeatureSelector(4, **options).fit(X, y, groups=groups).to_frame()
    found = FeatureSelector(4, **options, comm=comm).fit(X[mine], y[mine], groups=groups[mine])
    pd.testing.assert_frame_equal(found.to_frame().to_pandas(), serial.to_pandas(), rtol=1e-9)


def effect_by_definition(values, having, inside):
    present = ~np.isnan(values)
    one, other = values[inside & present], values[~inside & present]
    pooled = (one.var() * len(one) + other.var() * len(other)) / (present.sum() - 2)
    shares = (having[rows & present].mean() for rows in (inside, ~inside))
    return (one.mean() - other.mean()) / np.sqrt(pooled), *shares


@pytest.mark.parametrize("form", ["classes", "numbers"])
def test_effects_in_a_table(form):
    frame, y = people()
    frame, noise = frame.drop(columns="pay"), np.random.default_rng(0).random(len(y))
    y = y if form == "classes" else (y == "high") + noise
    found = FeatureSelector(5, effects=True).fit(frame, y).to_frame()
    for row in found.iter_rows(named=True):
        cells = frame[row["feature"]]
        if row["category"]:
            values = (
                (cells.astype(str).str.lower() == row["category"].lower())
                .where(cells.notna())
                .astype(float)
            )
        else:
            values = cells.astype(float)
        inside = y == row["points_to"] if form == "classes" else y > y.mean()
        inside = ~inside if row["points_to"] == "lower" else inside
        expected = effect_by_definition(*map(np.asarray, (values, values > values.mean(), inside)))
        assert (row["effect_size"], row["share_inside"], row["share_outside"]) == pytest.approx(
            expected
        )


def test_effects_of_terms_count_weights_as_repeats():
    data = text()
    X, y, weights = data.X, data.target.y, np.arange(data.n_rows) % 3 + 1
    found = FeatureSelector(4, effects=True, kind="text").fit(X, y, weights).selection_
    rows = np.repeat(np.arange(len(y)), weights)
    for at, column in enumerate(found.columns):
        values = X[rows][:, [column]].toarray().ravel()
        expected = effect_by_definition(values, values > 0, y[rows] == int(found.points_to[at]))
        own = found.effect_sizes[at], found.shares_inside[at], found.shares_outside[at]
        assert own == pytest.approx(expected)


@pytest.mark.parametrize("count", [2, 3])
def test_the_share_explained_is_that_of_least_squares(count):
    X, y = planted()
    X[:, 2] = y == 0  # This tells one class from the rest, and no more.
    fitted = FeatureSelector(3, smoothing=1e-6).fit(X, y := np.minimum(y, count - 1))
    for k, share in enumerate(fitted.selection_.explained, 1):
        chosen, marks = X[:, fitted.order_[:k]], np.eye(count)[y]
        assert share == pytest.approx(LinearRegression().fit(chosen, marks).score(chosen, marks))


@pytest.mark.parametrize("criterion", ["renyi", "anova", "mrmr"])
def test_each_class_gets_its_share_of_the_features(criterion):
    rng, y = np.random.default_rng(0), np.repeat([0, 1, 2, 3], [60, 60, 10, 10])
    # Class 2 has three weak columns, and class 3 only one.
    owner, strength = np.repeat([0, 1, 2, 3], [8, 8, 3, 1]), np.repeat([1.5, 0.9], [16, 4])
    X = rng.uniform(-1, 1, (140, 20)) + strength * (y[:, np.newaxis] == owner)
    plain = FeatureSelector(8, criterion=criterion, include=[7]).fit(X, y)
    assert np.count_nonzero(plain.points_to_ == 2) < 2
    fair = FeatureSelector(8, criterion=criterion, include=[7], per_class=2).fit(X, y)
    counts = np.bincount(owner[fair.order_])
    assert fair.points_to_.tolist() == owner[fair.order_].tolist()
    assert (counts.sum(), counts[2], counts[3], counts[:2].min() >= 2) == (8, 2, 1, True)
    assert fair.order_[:3].tolist() == plain.order_[:3].tolist()
    replayed = FeatureSelector(8, criterion=criterion, include=fair.order_).fit(X, y)
    np.testing.assert_allclose(fair.scores_, replayed.scores_)
    least, grown = (FeatureSelector("auto", max_k=2, per_class=n).fit(X, y) for n in (0, 1))
    assert grown.order_[: least.k_].tolist() == least.order_.tolist()
    assert set(grown.points_to_) == {0, 1, 2, 3}
    with pytest.raises(ValueError, match="per_class=3 needs 12 features; raise k="):
        FeatureSelector(8, per_class=3).fit(X, y)
