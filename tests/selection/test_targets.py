"""Selection for numbers and for sets of labels."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from sklearn.feature_selection import chi2, f_classif, f_regression

from hpcfs.core.errors import InputError
from hpcfs.data.number_target import NumberTarget
from hpcfs.parallel import memory
from hpcfs.parallel.world import World
from hpcfs.selection.criteria import CRITERIA, Scoring
from hpcfs.selection.neighbors.sample import draw_sample
from hpcfs.selection.renyi import label_gaussians
from hpcfs.selection.select import require_memory, select_features, selection_states, task_of
from tests.reference import neighbors, tables
from tests.reference import selection as plain
from tests.selection.samples import (
    assert_same,
    dense,
    in_form,
    mixed,
    select,
    sparse_table,
    suited,
    table,
    text,
    with_sets,
)
from tests.support import block_of, dataset_of

both_forms = pytest.mark.parametrize("form", ["numbers", "sets"])
STORAGES = {
    "text": text(),
    "narrow": table(),
    "wide": table(rows=30, columns=260),
    "sparse": sparse_table(),
    "mixed": mixed(),
}
every_storage = pytest.mark.parametrize("dataset", STORAGES.values(), ids=STORAGES)
ABLE = [
    (name, form)
    for name, entry in CRITERIA.items()
    for form in ("numbers", "sets")
    if form in entry.targets
]


def target_columns(dataset):
    y = dataset.target.y
    return y.toarray().astype(float) if sparse.issparse(y) else y[:, np.newaxis]


def assert_follows_definition(dataset, k, world=None, **options):
    world, is_text = world or World(), dataset.kind == "text"
    X, feature = dense(dataset), np.arange(dataset.n_features)
    if not is_text:
        X, feature, _ = tables.view(X, dataset.preparation.categories)
    strata, Y = dataset.target.strata(World()), target_columns(dataset)
    picks, scores, nominees = plain.renyi(
        X, strata, k, text=is_text, feature=feature, Y=Y, **options
    )
    found = select(block_of(dataset, world), k, world=world, **options)
    assert found.columns.tolist() == np.take(feature, picks).tolist()
    assert found.nominees.tolist() == np.take(feature, nominees).tolist()
    np.testing.assert_allclose(found.scores, scores, rtol=0, atol=1e-8)


def with_many_labels(dataset, count=40):
    """Among them are a copy of another label, the union of two, and one that every row has."""
    Y = np.random.default_rng(0).random((dataset.n_rows, count)) < 0.04
    Y[:, 0], Y[:, 2], Y[:, 3] = Y[:, 1], True, dataset.classes.y == 0
    Y[:, 4], Y[:, 5] = dataset.classes.y == 1, dataset.classes.y < 2
    return with_sets(dataset, Y)


@both_forms
@every_storage
@pytest.mark.parametrize("subsets", [1, 3])
def test_renyi_follows_the_definition(dataset, form, subsets):
    k = 2 if dataset.n_features > 100 else 5
    assert_follows_definition(in_form(dataset, form), k, subsets=subsets)


@pytest.mark.mpi
@both_forms
@pytest.mark.parametrize("storage", ["text", "narrow"])
def test_renyi_follows_the_definition_on_any_ranks(world, storage, form):
    assert_follows_definition(in_form(STORAGES[storage], form), 4, world, subsets=2)


@pytest.mark.parametrize("share", [0, 0.3, 1])
def test_rare_and_common_terms_with_labels_that_depend_on_each_other(monkeypatch, share):
    monkeypatch.setattr(label_gaussians, "RARE_SHARE", share)
    monkeypatch.setattr(label_gaussians, "PANEL", 8)
    assert_follows_definition(with_many_labels(text(rows=120, columns=22, density=0.06)), 18)


@both_forms
def test_subsets_of_a_row_or_two_lack_labels_and_spread(form):
    assert_follows_definition(in_form(text(rows=7, density=0.4), form), 3, subsets=4)


@every_storage
@pytest.mark.parametrize(("criterion", "subsets"), [("renyi", 1), ("renyi", 3), ("pmi", 1)])
def test_sets_of_one_give_the_picks_of_classes(dataset, criterion, subsets):
    sets = with_sets(dataset, np.eye(3)[dataset.classes.y])
    found, expected = (select(own, 8, criterion, subsets=subsets) for own in (sets, dataset))
    assert found.nominees.tolist() == expected.nominees.tolist()
    assert found.columns.tolist() == expected.columns.tolist()
    np.testing.assert_allclose(found.scores, expected.scores, rtol=0, atol=1e-9)


@pytest.mark.parametrize("dataset", [text(), table(), sparse_table()])
def test_anova_of_a_number_is_f_regression(dataset):
    dataset = in_form(dataset, "numbers")
    found, expected = select(dataset, 8, "anova"), f_regression(dense(dataset), dataset.target.y)[0]
    assert found.columns.tolist() == np.argsort(-expected)[:8].tolist()
    np.testing.assert_allclose(found.scores, expected[found.columns], 1e-7)


@pytest.mark.parametrize("dataset", [text(density=0.1), table()])
@pytest.mark.parametrize(("criterion", "peer"), [("chi2", chi2), ("anova", f_classif)])
def test_a_statistic_of_sets_is_that_of_the_best_label(dataset, criterion, peer):
    dataset = in_form(dataset, "sets")
    best = np.max([peer(dense(dataset), label)[0] for label in target_columns(dataset).T], axis=0)
    found = select(dataset, 99, criterion)
    np.testing.assert_allclose(found.scores, best[found.columns], 1e-7)


def levels_of(dataset):
    if dataset.kind == "text":
        return (dense(dataset) != 0).T.tolist()
    return [plain.equal_frequency(column, 5) for column in dense(dataset).T]


@pytest.mark.parametrize("dataset", [text(density=0.1), table(), sparse_table()])
def test_ig_and_pmi_of_sets_are_those_of_the_best_label(dataset):
    dataset = in_form(dataset, "sets")
    labels, levels = target_columns(dataset).T > 0, levels_of(dataset)
    gains, lifts = (select(dataset, 99, criterion) for criterion in ("ig", "pmi"))
    best = [max(plain.mutual([levels[j]], [label]) for label in labels) for j in gains.columns]
    np.testing.assert_allclose(gains.scores, best, atol=1e-12)
    for j, score in zip(lifts.columns, lifts.scores, strict=True):
        counted = [np.equal(levels[j], level) for level in set(levels[j]) if level]
        lift = max(label[rows].mean() / label.mean() for label in labels for rows in counted)
        assert score == pytest.approx(np.log(max(lift, 1)))


@pytest.mark.parametrize("criterion", ["ig", "pmi", "mrmr", "jmi", "cmim"])
@pytest.mark.parametrize("dataset", [text(), table()])
def test_the_counting_criteria_bin_a_number(dataset, criterion):
    dataset = in_form(dataset, "numbers")
    bins, usable = plain.equal_frequency(dataset.target.y, 5), plain.usable(dense(dataset))
    is_text = dataset.kind == "text"
    picks, scores = plain.counting(levels_of(dataset), bins, 4, criterion, usable, is_text)
    found = select(dataset, 4, criterion)
    assert found.columns.tolist() == picks
    np.testing.assert_allclose(found.scores, scores, atol=1e-12)


def test_parzen_of_a_number_follows_the_definition():
    dataset, options = in_form(mixed(rows=90), "numbers"), {"sample_rows": 80, "queries": 25}
    sample = draw_sample(
        dataset, task_of(dataset, "parzen", 4, Scoring(**options), World()), World()
    )
    X, queries = sample.table.X[sample.order], np.flatnonzero(sample.is_query)
    picks, scores = neighbors.parzen(X, sample.y, queries, 4, (1, 4), is_number=True)
    found = select(dataset, 4, "parzen", **options)
    assert found.columns.tolist() == picks
    np.testing.assert_allclose(found.scores, scores, atol=1e-9)


@pytest.mark.parametrize(("criterion", "form"), ABLE)
@pytest.mark.parametrize("dataset", [text(), table()])
def test_a_feature_points_to_a_direction_or_to_its_most_correlated_label(dataset, criterion, form):
    dataset = in_form(dataset, form)
    found, Y = select(dataset, 9, criterion), target_columns(dataset)
    correlations = np.corrcoef(dense(dataset)[:, found.columns].T, Y.T)[:9, 9:]
    expected = np.where(correlations[:, 0] > 0, "higher", "lower")
    if form == "sets":
        expected = np.where(correlations.max(1) > 0, correlations.argmax(1).astype(str), "")
    assert found.points_to.tolist() == expected.tolist()


@pytest.mark.parametrize("criterion", ["renyi", "anova", "parzen", "jmi"])
@pytest.mark.parametrize(("scale", "offset"), [(1, 1e9), (1e-140, 0), (1e140, 0)])
def test_a_column_that_equals_the_number_is_first_in_any_unit(criterion, scale, offset):
    dataset = table()
    y = np.random.default_rng(0).permutation(60) * 1.0
    dataset = dataset_of(np.column_stack([dataset.X, y]), dataset.classes.y)
    found, expected = (
        select(replace(dataset, target=NumberTarget(own)), 3, criterion)
        for own in (scale * y + offset, y)
    )
    assert found.columns[0] == 9 and np.isfinite(found.scores).all()
    assert found.columns.tolist() == expected.columns.tolist()


@both_forms
def test_a_checkpoint_carries_on(form):
    dataset = in_form(text(columns=30), form)
    task = task_of(dataset, "renyi", 20, Scoring(subsets=2), World())
    states = selection_states(dataset, task, World())
    saved = [states.resumable(state) for state in states]
    assert_same(select_features(dataset, replace(task, start=saved[6]), World()), saved[-1])


@pytest.mark.mpi
@pytest.mark.parametrize(("criterion", "form"), ABLE)
def test_ranks_agree_with_one(world, criterion, form):
    for dataset in suited(criterion, [text(), mixed(), sparse_table(), table(rows=8, columns=1)]):
        dataset = in_form(dataset, form)
        found = select(block_of(dataset, world), 5, criterion, world=world)
        assert_same(found, select(dataset, 5, criterion))


@pytest.mark.mpi
@pytest.mark.parametrize("dataset", [text(rows=150, columns=90, density=0.05), STORAGES["wide"]])
def test_many_labels_give_the_same_bits_on_any_ranks(world, dataset):
    dataset = with_many_labels(dataset, 25)
    found, expected = select(block_of(dataset, world), 20, world=world), select(dataset, 20)
    assert_same(found, expected)
    assert found.scores.tolist() == expected.scores.tolist()


@pytest.mark.parametrize("criterion", ["renyi", "chi2", "ig"])
def test_nothing_is_as_large_as_rows_or_terms_by_labels(criterion):
    rng, size, n_labels = np.random.default_rng(0), 20_000, 300
    X = sparse.random_array((size, size), density=3 / size, format="csr", rng=rng)
    Y = sparse.random_array((size, n_labels), density=2 / n_labels, format="csr", rng=rng)
    dataset = with_sets(dataset_of(X, np.arange(size) % 2), Y)
    select(with_many_labels(text()), 3, criterion)  # Compiling takes memory too.
    tracemalloc.start()
    select(dataset, 3, criterion)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * size * n_labels / 2


def test_too_many_labels_are_refused_with_a_remedy(monkeypatch):
    dataset = with_sets(text(), sparse.eye_array(60, 200_000))
    task = task_of(dataset, "renyi", 3, Scoring(), World())
    needs = []
    monkeypatch.setattr(memory, "check_fits", lambda _, need, __: needs.append(need))
    require_memory(dataset, task, World())
    assert needs[0].own > 8 * 200_000**2 and "rarest labels" in needs[0].remedy


@both_forms
def test_what_needs_classes_is_refused(form):
    dataset = in_form(text(), form)
    with pytest.raises(InputError, match=f"`pooling=` .* the label is {form}"):
        select(dataset, 2, pooling=0.5)
    with pytest.raises(InputError, match="`classic=`"):
        select(dataset, 2, classic=True)
    with pytest.raises(InputError, match=r"relieff takes classes.*use renyi, "):
        select(dataset, 2, "relieff")
