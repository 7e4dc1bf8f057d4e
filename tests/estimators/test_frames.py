"""Frames give what the commands make of the same table."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.datasets import load_wine
from sklearn.pipeline import make_pipeline

import hpcfs
from hpcfs import Classifier, FeatureSelector, KNNClassifier, LinearSVM, NeighborhoodReducer

TAKE_TABLES = [name for name in hpcfs.__all__ if name[0].isupper() and name != "TermVectorizer"]


def people(n_rows=240, seed=0):
    """Return a frame of every kind of column, with missing cells, and its labels."""
    rng = np.random.default_rng(seed)
    job, smokes = rng.choice(["clerk", "nurse", "NA", "pilot"], n_rows), rng.random(n_rows) < 0.4
    age, ward = rng.integers(20, 70, n_rows), rng.integers(1, 4, n_rows)
    frame = pd.DataFrame(
        {
            "noise": rng.normal(size=n_rows).round(3),
            "job": job,
            "age": pd.array(age, "Int64"),
            "smokes": pd.array(smokes, "boolean"),
            "ward": pd.Categorical([f"w{number}" for number in ward]),
            "pay": [f"{amount}" for amount in rng.integers(100, 900, n_rows)],
        }
    )
    for name in frame:
        frame.loc[rng.random(n_rows) < 0.05, name] = "?" if name == "pay" else None
    risk = 1.5 * (job == "pilot") + age / 25 + smokes + (ward == 2) + rng.normal(0, 0.4, n_rows)
    return frame, pd.Series(np.where(risk > 2.9, "high", "low"), name="class")


LIBRARIES = {
    "pandas": lambda frame: frame,
    "polars": pl.from_pandas,
    "arrow": lambda frame: pa.Table.from_pandas(frame, preserve_index=False),
    "records": lambda frame: frame.to_dict("records"),
    "objects": lambda frame: frame.to_numpy(object),
}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("people")
    for name, seed in (("train", 0), ("test", 1)):
        pd.concat(people(seed=seed), axis=1).to_csv(folder / f"{name}.csv", index=False)
    return folder


@pytest.mark.parametrize("name", TAKE_TABLES)
def test_a_frame_of_numbers_gives_the_answer_of_its_array_and_its_names_are_kept(name):
    frame, y = load_wine(return_X_y=True, as_frame=True)
    # Shuffled, so that a row's index is not its position.
    frame = frame.astype({"proline": int}).sample(frac=1, random_state=0)
    labels = y[frame.index] if "Regressor" in name else y[frame.index].map("wine {}".format)
    make = getattr(hpcfs, name)
    options = {"k": 4} if "k" in make().get_params() else {}
    on_frame = make(**options).fit(frame, labels)
    on_array = make(**options).fit(frame.to_numpy(), labels.tolist())

    assert on_frame.feature_names_in_.tolist() == frame.columns.tolist()
    if hasattr(on_frame, "predict"):
        np.testing.assert_array_equal(on_frame.predict(frame), on_array.predict(frame.to_numpy()))
    else:
        kept = on_frame.set_output(transform="pandas").transform(frame)
        assert kept.equals(frame.loc[:, on_array.get_support()])


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("criterion", ["renyi", "jmi"])
def test_a_pipeline_equals_select_train_and_predict(library, criterion, files, cli, tmp_path):
    chosen, model, said = (tmp_path / f"{name}.h5" for name in "cms")
    selected = cli.json(
        "select", files / "train.csv", "-k4", "--criterion", criterion, "-o", chosen
    )
    cli.json("train", files / "train.csv", "--features", chosen, "-o", model)
    cli.json("predict", model, files / "test.csv", "-o", said)

    (train, y), (test, _), convert = people(), people(seed=1), LIBRARIES[library]
    pipeline = make_pipeline(FeatureSelector(4, criterion=criterion), Classifier())
    pipeline.fit(convert(train), y)
    assert pipeline[0].order_.tolist() == selected["columns"]
    np.testing.assert_allclose(pipeline[0].scores_, selected["scores"])
    if library != "objects":
        assert pipeline[0].get_feature_names_out().tolist() == ["job", "age", "smokes", "ward"]
    expected = hpcfs.load(said).record.predicted.tolist()
    assert pipeline.predict(convert(test)).tolist() == expected
    assert hpcfs.load(model).predict(convert(test)).tolist() == expected


@pytest.mark.parametrize(
    ("name", "classifier"),
    [
        ("LinearSVM", "svm"),
        ("LogisticClassifier", "logistic"),
        ("CascadeSVM", "cascade"),
        ("KNNClassifier", "knn"),
        ("RoughKNNClassifier", "rsknn"),
    ],
)
def test_every_classifier_predicts_as_train_does(name, classifier, files, cli, tmp_path):
    cli.json("train", files / "train.csv", "--classifier", classifier, "-o", tmp_path / "m.h5")
    cli.json("predict", tmp_path / "m.h5", files / "test.csv", "-o", tmp_path / "p.h5")
    found = getattr(hpcfs, name)().fit(*people()).predict(people(seed=1)[0])
    assert found.tolist() == hpcfs.load(tmp_path / "p.h5").record.predicted.tolist()


def test_the_reducer_equals_reduce_and_update(files, cli, tmp_path):
    first = cli.json("reduce", files / "train.csv", "--exclude", "noise", "-o", tmp_path / "r.h5")
    later = cli.json(
        "update", tmp_path / "r.h5", "--add", files / "test.csv", "-o", tmp_path / "u.h5"
    )
    reducer = NeighborhoodReducer(exclude="noise").partial_fit(*people(), classes=["high", "low"])
    assert reducer.reduct_.tolist() == first["columns"]
    assert reducer.partial_fit(*people(seed=1)).reduct_.tolist() == later["columns"]
    with pytest.raises(ValueError, match="'other', which is not in classes"):
        reducer.partial_fit(people()[0][:1], ["other"])


@pytest.mark.parametrize(
    "labels",
    [
        [True, False],
        np.array([3, 7], np.uint8),
        [2.0, -1.0],
        ["1", "01"],
        pd.Categorical(["b", "a"]),
        pd.array([5, 6], "Int64"),
        pl.Series([8, 9]),
    ],
)
def test_labels_come_back_in_their_own_type(labels):
    said = Classifier().fit([[0], [1]], labels).predict([[0], [1]])
    assert said.tolist() == np.asarray(labels).tolist()
    assert list(map(type, said.tolist())) == list(map(type, np.asarray(labels).tolist()))


@pytest.mark.parametrize("y", [pd.array([1, None, 2], "Int64"), pl.Series([1, None, 2])])
def test_rows_with_no_label_are_left_out(y):
    with pytest.warns(UserWarning, match="no label in y: 1"):
        fitted = KNNClassifier(1).fit([[0], [4], [5]], y)
    assert fitted.predict([[4]]).dtype.kind == "i"
    assert fitted.score([[0], [0], [5]], y) == 1
    assert fitted.explain([[4]]).neighbors.tolist() == [[2]]


def test_a_column_of_names_is_left_out_unless_asked_for():
    frame, y = people()
    frame["name"] = [f"{label} {row}" for row, label in enumerate(y)]
    with pytest.warns(UserWarning, match="'name'.*categorical="):
        reducer = NeighborhoodReducer().fit(frame, y)
    assert "name" not in reducer.get_feature_names_out()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        fitted = Classifier().fit(frame, y)
    assert (fitted.predict(frame) == Classifier().fit(*people()).predict(people()[0])).all()
    assert NeighborhoodReducer(categorical="name").fit(frame, y).reduct_.tolist() == [6]


def test_later_rows_may_hold_a_column_in_another_type():
    frame, y = people()
    frame = frame.dropna().astype({"smokes": bool}).assign(ward=lambda f: f.ward.cat.codes)
    fitted = Classifier(categorical="ward").fit(frame, y[frame.index])
    other = frame.astype({"smokes": int, "age": str, "job": "category"}).astype({"ward": str})
    np.testing.assert_array_equal(fitted.decision_function(other), fitted.decision_function(frame))
    unseen, missing = frame.assign(job="judge"), frame.assign(job=np.nan)
    with pytest.warns(
        UserWarning, match="'job' is values that training never saw, such as 'judge'"
    ):
        np.testing.assert_array_equal(*map(fitted.decision_function, (unseen, missing)))


@pytest.mark.parametrize(
    ("trained", "later"),
    [
        (["01", "10"], np.array([1, 10])),
        ([0.1, 0.2], np.array([0.1, 0.2], np.float32)),
        (pd.to_datetime(["2020-01-01", "2020-01-02"]), None),
    ],
)
def test_a_category_matches_however_a_library_holds_it(trained, later):
    frame = pd.DataFrame({"code": trained}).iloc[[0, 1] * 5]
    fitted = Classifier(categorical="code").fit(frame, ["a", "b"] * 5)
    rows = pl.from_pandas(frame[:2]) if later is None else pd.DataFrame({"code": later})
    assert fitted.predict(rows).tolist() == ["a", "b"]


@pytest.mark.parametrize(
    ("estimator", "change", "message"),
    [
        (
            Classifier(),
            {"pay": ["12k", *"1" * 239]},
            "row 0: column 'pay' holds '12k'.*categorical=",
        ),
        (Classifier(), {"noise": np.inf}, "column 'noise' holds inf"),
        (Classifier(kind="text"), {}, "kind='text' needs numbers, and column 'job'"),
        (LinearSVM(standardize=False), {}, "column 'job' of X holds words; give standardize=True"),
        (FeatureSelector(include="agee"), {}, "include: .* 'agee'; did you mean 'age'"),
        (FeatureSelector(include=[2], exclude="age"), {}, "'age' is named by both include="),
        (FeatureSelector(categorical=[6]), {}, "categorical: there is no column 6"),
    ],
)
def test_an_error_names_the_column_and_the_parameter(estimator, change, message):
    frame, y = people()
    with pytest.raises(ValueError, match=message):
        estimator.fit(frame.assign(**change), y)


@pytest.mark.parametrize("convert", [LIBRARIES["pandas"], pl.from_pandas])
def test_later_rows_that_would_be_misread_are_refused(convert):
    frame, y = people()
    fitted = Classifier().fit(convert(frame), y)
    with pytest.raises(ValueError, match="order"):
        fitted.predict(convert(frame.iloc[:, ::-1]))
    with pytest.raises(ValueError, match="column 'job' of X holds numbers"):
        fitted.predict(convert(frame.assign(job=1)))


def test_a_missing_number_counts_as_its_mean_whichever_fold_has_it():
    frame, y = load_wine(return_X_y=True, as_frame=True)
    gappy = frame.copy()
    gappy.iloc[0, 0] = np.nan
    filled = gappy.fillna(gappy.mean())
    expected = LinearSVM().fit(filled, y).coef_
    np.testing.assert_allclose(LinearSVM().fit(gappy, y).coef_, expected, atol=1e-4)
    fitted = LinearSVM().fit(frame[1:], y[1:])
    np.testing.assert_allclose(*map(fitted.decision_function, (gappy, filled)))


def test_documents_are_sent_to_the_vectorizer():
    with pytest.raises(ValueError, match="TermVectorizer"):
        FeatureSelector().fit(pd.Series(["one text", "another"], [5, 6]), [0, 1])


@pytest.mark.mpi
def test_ranks_agree_on_categories_that_only_some_of_them_have(comm, world):
    frame, y = people()
    frame = frame.sort_values("job")
    y, mine = y[frame.index], world.block(len(y))
    for estimator in (FeatureSelector(3), NeighborhoodReducer(), Classifier("knn")):
        serial = estimator.fit(frame, y)
        expected = serial.predict(frame) if hasattr(serial, "predict") else serial.get_support()
        found = estimator.set_params(comm=comm).fit(frame.iloc[mine], y.iloc[mine])
        found = found.predict(frame) if hasattr(found, "predict") else found.get_support()
        np.testing.assert_array_equal(found, expected)


@pytest.mark.mpi
def test_a_rank_with_no_rows_follows_the_others(comm, world):
    frame, y = people(60)
    words, mine = frame.to_numpy(object), slice(None if world.is_root else 0)
    reducer = NeighborhoodReducer(comm=comm).fit(words[mine], y[mine])
    assert len(reducer.partial_fit(words[mine], y[mine]).positive_) == 120
    lists = [
        [label, job] if age else [label]
        for label, job, age in zip(y, "ab" * 30, range(60), strict=True)
    ]
    terms = hpcfs.TermVectorizer().fit_transform([" x".join(row) for row in lists])
    fitted = Classifier(comm=comm).fit(terms if world.is_root else terms[:0], lists[mine])
    assert (fitted.kind_, fitted.predict(terms[1:2])) == ("text", [sorted(lists[1])])
