import pickle
from dataclasses import fields

import anndata
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from hpcfs import Classifier, FeatureSelector
from hpcfs.data.weighting import Weighting
from hpcfs.estimators.vectorizer import TermVectorizer
from hpcfs.text import term_counts
from tests.support import corpus, write_jsonl

RECORDS = corpus()
TEXTS, LABELS = ([record[field] for record in RECORDS] for field in ("text", "label"))


def same(a, b):
    return a.shape == b.shape and (a != b).nnz == 0


@pytest.mark.parametrize(
    "options",
    [{}, {"terms": "subwords", "ngrams": 2, "stop_words": "english", "tf": "raw", "min_df": 3}],
)
def test_pipeline_equals_the_commands(cli, options):
    flags = [part for name, v in options.items() for part in (f"--{name.replace('_', '-')}", v)]
    write_jsonl("train.jsonl", RECORDS)
    test = corpus(seed=1)
    cli.json("prepare", "train.jsonl", *flags, "-o", "train.h5")
    chosen = cli.json("select", "train.h5", "-k", 4, "-o", "terms.h5")["features"]
    cli.json("train", "train.h5", "--features", "terms.h5", "-o", "model.h5")
    cli.json("predict", "model.h5", write_jsonl("test.jsonl", test), "-o", "predicted.h5")
    cli.json("export", "predicted.h5", "-o", "predicted.csv")

    steps = TermVectorizer(**options), FeatureSelector(k=4), Classifier()
    pipeline = make_pipeline(*steps).fit(TEXTS, LABELS)
    assert same(pipeline[0].transform(TEXTS), anndata.read_h5ad("train.h5").X)
    assert pipeline[0].get_feature_names_out()[pipeline[1].order_].tolist() == chosen
    predicted = pipeline.predict([record["text"] for record in test])
    assert predicted.tolist() == pl.read_csv("predicted.csv")["predicted"].to_list()


def test_parameters_are_the_options_of_weighting():
    options = {field.name: field.default for field in fields(Weighting) if field.name != "tfidf"}
    assert TermVectorizer().get_params() == options | {"comm": None}


@pytest.mark.parametrize(
    "check",
    [
        "no_attributes_set_in_init",
        "parameters_default_constructible",
        "set_params",
        "valid_tag_types",
    ],
)
def test_conventions_of_scikit_learn(check):
    # Its other checks feed numbers, and pass over an estimator that takes strings.
    getattr(estimator_checks, f"check_{check}")("TermVectorizer", TermVectorizer())


@pytest.mark.parametrize(
    "holder",
    [
        tuple,
        iter,
        np.array,
        pl.Series,
        lambda texts: pd.Series(texts, index=range(len(texts), 0, -1)),
        lambda texts: pd.Series(texts, dtype="string"),
        lambda texts: pd.Series(texts, dtype="category"),
        lambda texts: pd.DataFrame({"text": texts}),
        lambda texts: pl.DataFrame({"text": texts}),
    ],
)
def test_documents_in_any_holder_with_missing_ones(holder):
    expected = TermVectorizer().fit_transform([*TEXTS, ""])
    assert same(TermVectorizer().fit_transform(holder([*TEXTS, None])), expected)


def test_a_column_of_a_frame():
    frame = pd.DataFrame({"text": ["red wine", "red tea", "tea"], "price": [3, 2, 1]})
    columns = make_column_transformer((TermVectorizer(), "text"), remainder="passthrough")
    names = columns.fit(frame).get_feature_names_out()
    assert [name.split("__")[1] for name in names] == ["red", "tea", "price"]


@pytest.mark.parametrize("options", [{}, {"min_df": 3, "min_weight": 1.5, "max_features": 25}])
def test_whole_weights_equal_repeated_documents(monkeypatch, options):
    monkeypatch.setattr(term_counts, "BLOCK_CHARACTERS", 500)
    texts = [f"{text} only{row}" for row, text in enumerate(TEXTS[:20])]
    weights = np.arange(20) % 4
    weighted = TermVectorizer(**options).fit(texts, sample_weight=weights)
    repeated = TermVectorizer(**options).fit(np.repeat(texts, weights))
    assert weighted.vocabulary_ == repeated.vocabulary_
    assert same(weighted.transform(TEXTS), repeated.transform(TEXTS))


def test_weights_that_are_shares_drop_no_terms():
    shares = TermVectorizer().fit(TEXTS, sample_weight=np.full(len(TEXTS), 1 / len(TEXTS)))
    np.testing.assert_allclose(shares.idf_, TermVectorizer().fit(TEXTS).idf_)


def test_stop_words_from_a_list_or_a_file(tmp_path):
    (tmp_path / "stop.txt").write_text("The\nof\n")
    for words in (["The", "of"], {"the", "OF"}, tmp_path / "stop.txt", "english"):
        fitted = clone(TermVectorizer(stop_words=words, min_df=1)).fit(["the art of war"])
        assert fitted.vocabulary_ == {"art": 0, "war": 1}


@pytest.mark.parametrize(
    ("options", "X", "weights", "cause"),
    [
        ({}, "one text", None, "list of documents"),
        ({}, ["text", 3], None, "document 1 of X"),
        ({}, [["some", "words"]], None, "document 0 of X"),
        ({}, np.ones((2, 2)), None, "only the column"),
        ({}, [], None, "no term is left in 0 documents"),
        ({}, TEXTS, [1, 2], "sample_weight"),
        ({}, TEXTS, [0] * len(TEXTS), "weight of zero"),
        ({"terms": "letters"}, TEXTS, None, "terms cannot be"),
        ({"min_df": 0.1}, TEXTS, None, "min_df cannot be"),
        ({"stop_words": 3}, TEXTS, None, "stop_words takes"),
        ({"token_pattern": "("}, TEXTS, None, "unclosed"),
    ],
)
def test_bad_input_names_the_cause(options, X, weights, cause):
    vectorizer = TermVectorizer(**options)
    with pytest.raises(ValueError, match=cause):
        vectorizer.fit(X, sample_weight=weights)
    with pytest.raises(NotFittedError):
        vectorizer.transform(TEXTS)


@pytest.mark.mpi
@pytest.mark.parametrize("rows", [2, 120])
def test_same_bits_on_any_ranks(comm, world, rows):
    texts, weights, mine = (
        TEXTS[:rows],
        np.random.default_rng(0).random(rows) * 3,
        world.block(rows),
    )
    serial, shared = TermVectorizer("subwords"), TermVectorizer("subwords", comm=comm)
    expected = serial.fit_transform(texts, sample_weight=weights)
    assert same(shared.fit_transform(texts[mine], sample_weight=weights[mine]), expected[mine])
    assert same(pickle.loads(pickle.dumps(shared)).transform(texts), expected)


@pytest.mark.mpi
def test_one_ranks_bad_document_is_refused_on_all(comm):
    with pytest.raises(ValueError, match="document 0 of X"):
        TermVectorizer(comm=comm).fit(TEXTS if comm.rank else [1])
