"""`hpcfs.load` and `hpcfs.read`, against what the commands make of the same files."""

import json
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.datasets import dump_svmlight_file
from sklearn.metrics import average_precision_score, roc_auc_score

import hpcfs
from hpcfs.evaluation.ranking import ranking_scores
from tests.estimators.test_frames import people
from tests.support import Cli, corpus


@pytest.fixture(scope="module")
def news(tmp_path_factory):
    """Documents, a selection of their terms, a small logistic model, and its predictions."""
    folder, cli, rows = tmp_path_factory.mktemp("news"), Cli(), corpus(300)
    twin = rows[0] | {"text": f" {rows[0]['text'].upper()}!"}
    for name, part in (("train", rows[:200]), ("test", [twin, *rows[200:]])):
        (folder / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in part))
    cli.json("prepare", folder / "train.jsonl", "-o", folder / "train.h5")
    cli.json("select", folder / "train.h5", "-k", 12, "-o", folder / "terms.h5")
    more = "--features", folder / "terms.h5", "--classifier", "logistic"
    cli.json("train", folder / "train.h5", *more, "-o", folder / "model.h5")
    more = "--explain", 3, "-o", folder / "said.h5"
    cli.json("predict", folder / "model.h5", folder / "test.jsonl", *more)
    return folder


def test_a_model_of_documents_says_what_predict_does(news):
    model, said = hpcfs.load(news / "model.h5"), hpcfs.load(news / "said.h5").record
    texts, _ = hpcfs.read(news / "test.jsonl")
    forms = texts, np.array(texts), pd.Series(texts), pl.DataFrame({"id": 1, "Text": texts})
    for X in forms:
        np.testing.assert_allclose(model.predict_proba(X), said.probabilities, atol=1e-12)
    assert model.predict(texts).tolist() == said.predicted.tolist()
    assert pickle.loads(pickle.dumps(model)).predict(texts[1]).tolist() == [said.predicted[1]]
    assert len(model.predict([])) == 0
    reasons = model.explain(texts, n=3)
    assert reasons["feature"].to_list() == said.telling[said.telling != ""].tolist()
    assert reasons["label"].to_list() == said.predicted[reasons["row"]].tolist()


def test_an_explanation_is_the_largest_of_value_times_weight(news):
    model, terms = hpcfs.load(news / "model.h5"), hpcfs.load(news / "terms.h5")
    texts, said = hpcfs.read(news / "test.jsonl").X, hpcfs.load(news / "said.h5").record
    weights = model.to_frame().to_pandas().set_index("feature").loc[terms.features]
    for row, values in enumerate(terms.transform(texts).toarray()):
        amounts = weights[f"weight_{said.predicted[row]}"] * values / (np.linalg.norm(values) or 1)
        expected = amounts[amounts != 0].nlargest(3)
        assert said.telling[row, : len(expected)].tolist() == expected.index.tolist()
        np.testing.assert_allclose(said.contributions[row, : len(expected)], expected)


def test_a_model_keeps_only_its_terms_and_predicts_as_the_whole_would(news, cli, tmp_path):
    model, terms = hpcfs.load(news / "model.h5"), hpcfs.load(news / "terms.h5")
    assert model.record.preparation.names.tolist() == model.features == sorted(terms.features)
    cli.json("prepare", news / "test.jsonl", "--like", news / "terms.h5", "-o", tmp_path / "t.h5")
    (train, y), (test, _) = hpcfs.read(news / "train.h5"), hpcfs.load(tmp_path / "t.h5")
    whole = hpcfs.Classifier("logistic").fit(terms.transform(train), y)
    expected = whole.predict_proba(terms.transform(test))
    np.testing.assert_allclose(model.predict_proba(test), expected, atol=1e-6)
    values = cli.json("predict", news / "model.h5", tmp_path / "t.h5", "-o", tmp_path / "p.h5")
    np.testing.assert_allclose(
        hpcfs.load(tmp_path / "p.h5").record.probabilities, expected, atol=1e-6
    )
    assert values["n_repeated"] == hpcfs.load(news / "said.h5").values["n_repeated"] == 1


def test_a_loaded_model_needs_no_scikit_learn(news):
    code = "import sys; sys.modules['sklearn'] = None; import hpcfs; "
    code += "hpcfs.load(sys.argv[1]).predict('a')"
    subprocess.run([sys.executable, "-c", code, news / "model.h5"], check=True)


@pytest.fixture
def table(tmp_path):
    frame, y = people()
    frame.assign(id=range(len(y)), label=(y == "high") * 7).to_csv(tmp_path / "t.csv", index=False)
    return tmp_path / "t.csv"


def test_a_table_is_read_as_a_frame_that_gives_the_commands_answers(table, cli, tmp_path):
    X, y = data = hpcfs.read(table, ignore_column="noise")
    assert X.columns == data.names == ["job", "age", "smokes", "ward", "pay"]
    assert X["job"].to_list() == people()[0]["job"].tolist()
    assert set(y.tolist()) == {0, 7}
    assert pickle.loads(pickle.dumps(data)).ids[:2].tolist() == ["0", "1"]
    found = cli.json("select", table, "--ignore-column", "noise", "-k", 3, "-o", tmp_path / "s.h5")
    assert hpcfs.FeatureSelector(3).fit(X, y).scores_ == pytest.approx(found["scores"])
    chosen = hpcfs.load(tmp_path / "s.h5")
    assert chosen.transform(people()[0]).equals(people()[0][found["features"]])
    assert chosen.to_frame()["feature"].to_list() == found["features"]


@pytest.mark.parametrize("classifier", ["svm", "knn"])
def test_a_model_of_a_table_matches_columns_by_name(classifier, table, cli, tmp_path):
    cli.json("reduce", table, "--tolerance", 0.5, "-o", tmp_path / "r.h5")
    more = "--features", tmp_path / "r.h5", "--classifier", classifier
    cli.json("train", table, *more, "-o", tmp_path / "m.h5")
    values = cli.json("predict", tmp_path / "m.h5", table, "-o", tmp_path / "p.h5")
    model, (X, y) = hpcfs.load(tmp_path / "m.h5"), hpcfs.read(table)
    few = hpcfs.load(tmp_path / "r.h5").transform(X)
    assert few.width < X.width
    for rows in (X, few.rename(str.upper), pd.read_csv(table, keep_default_na=False).iloc[:, ::-1]):
        assert (model.predict(rows) == y).mean() == values["accuracy"]
    scores = model.decision_function(X)
    assert values["roc_auc"] == pytest.approx(roc_auc_score(y, scores))
    assert hasattr(model, "predict_proba") == (classifier == "knn")
    assert model.explain(X[:2], 2)["row"].to_list() == [0, 0, 1, 1]
    with pytest.raises(ValueError, match=f"lacks the training data's column '{few.columns[0]}'"):
        model.predict(X.drop(few.columns[0]))


def test_a_model_takes_a_row_in_any_form_with_trainings_missing_values(table, cli, tmp_path):
    more = "--missing", 30, "--missing", "pilot", "-o", tmp_path / "m.h5"
    cli.json("train", table, *more)
    cli.json("predict", tmp_path / "m.h5", table, "-o", tmp_path / "p.h5")
    model, frame = hpcfs.load(tmp_path / "m.h5"), people()[0]
    expected = hpcfs.load(tmp_path / "p.h5").record.scores[:, 1]
    np.testing.assert_allclose(model.decision_function(frame), expected)
    for row in (frame.iloc[3], frame.iloc[3].to_dict(), pl.from_pandas(frame[3:4]).lazy()):
        np.testing.assert_allclose(model.decision_function(row), expected[3:4])


def test_train_counts_the_kind_of_term_that_its_features_are(news, cli, tmp_path):
    source, chosen = news / "train.jsonl", tmp_path / "s.h5"
    terms = cli.json("select", source, "--terms", "characters", "-k", 5, "-o", chosen)["features"]
    cli.json("train", source, "--features", chosen, "-o", tmp_path / "m.h5")
    assert hpcfs.load(tmp_path / "m.h5").features == sorted(terms)


@pytest.mark.parametrize("options", [["--tfidf"], ["--normalize", "counts"], []])
def test_a_model_of_a_matrix_prepares_it_as_training_did(options, cli, tmp_path):
    counts = np.random.default_rng(0).poisson(0.2, (60, 30))
    dump_svmlight_file(counts, counts[:, 0] > 0, str(source := tmp_path / "c.svm"))
    cli.json("train", source, *options, "-o", tmp_path / "m.h5")
    cli.json("predict", tmp_path / "m.h5", source, "-o", tmp_path / "p.h5")
    X, model = hpcfs.read(source).X, hpcfs.load(tmp_path / "m.h5")
    assert sparse.issparse(X)
    for rows in (X, counts):
        expected = hpcfs.load(tmp_path / "p.h5").record.scores[:, 1]
        np.testing.assert_allclose(model.decision_function(rows), expected, atol=1e-12)
    with pytest.raises(ValueError, match="had 30 features"):
        model.predict(counts[:, 1:])


@pytest.mark.parametrize("labels", [[0.5, None, 2.25, 4.0], [["a"], None, ["a", "b"], []]])
def test_numbers_and_sets_come_back_as_they_were_written(labels, cli, tmp_path):
    rows = [{"text": f"w{row % 4} common", "label": labels[row % 4]} for row in range(80)]
    (source := tmp_path / "d.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    X, y = hpcfs.read(source)
    np.testing.assert_equal(
        y[:4].tolist(), [np.nan if v is None and labels[0] == 0.5 else v for v in labels]
    )
    cli.json("train", source, "--classifier", "knn", "-o", tmp_path / "m.h5")
    values = cli.json("predict", tmp_path / "m.h5", source, "-o", tmp_path / "p.h5")
    assert (values["n_labelled"], values.get("r2", values.get("micro_f1"))) == (60, 1)
    said = list(hpcfs.load(tmp_path / "m.h5").predict(X[2:4]))
    assert said == (pytest.approx(labels[2:]) if values["target"] == "numbers" else labels[2:])


def test_options_of_read_are_checked(table):
    with pytest.raises(ValueError, match="no option 'lable'; did you mean 'label'"):
        hpcfs.read(table, lable="job")
    with pytest.raises(ValueError, match=r"^label: .* has no 'jobs'"):
        hpcfs.read(table, label="jobs")
    assert hpcfs.read(table, label=1).y[0] == people()[0]["job"][0]


@pytest.mark.parametrize("seed", range(5))
def test_ranking_scores_are_scikit_learns_even_with_ties(seed):
    rng = np.random.default_rng(seed)
    scores, positive = rng.integers(0, 8, 50) / 4, rng.random(50) < 0.3
    expected = roc_auc_score(positive, scores), average_precision_score(positive, scores)
    assert ranking_scores(scores, positive) == pytest.approx(expected)
