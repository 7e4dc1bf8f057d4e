"""Subwords, characters, and scripts without spaces."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hpcfs.io.store.datasets import read_preparation
from hpcfs.text import merging, term_counts
from hpcfs.text.vectorizer import Vectorizer
from tests.reference import terms, tfidf
from tests.support import ROOT, corpus, write_jsonl
from tests.text.test_text import prepared

KINDS = ["words", "subwords", "characters"]
WORDS = [
    "a",
    "of",
    "Card",
    "cardiology",
    "étés",
    "ＡＢ",
    "x_1",
    "北京",
    "我",
    "𠀀",
    "手机很好",
    "한국어",
]
WORDS += ["新しい", "ｻｯｶｰ", "の", "ก", "อร่อยมาก", "ສະບາຍດີ", "សួស្តី", "မင်္ဂလာပါ", "हिन्दी"]
GAPS = [" ", "", "", "。", "\0", "😀", "\u200b", "-"]
texts = st.lists(st.tuples(st.sampled_from(WORDS), st.sampled_from(GAPS)), max_size=8).map(
    lambda pairs: "".join(word + gap for word, gap in pairs)
)
MIXED = [" ".join(np.random.default_rng(seed).choice(WORDS, seed % 7)) for seed in range(40)]


@given(
    st.lists(texts, min_size=1, max_size=6),
    st.sampled_from(KINDS),
    st.sampled_from([(), ("card", "我")]),
    st.integers(1, 3),
)
def test_terms_equal_the_definition(documents, kind, stop, ngrams):
    documents = [*documents, "some words", ""]
    expected = [terms.terms_of(text, kind, stop, ngrams) for text in documents]
    idf = tfidf.fit(expected, min_df=1)
    dataset = prepared(documents, stop=stop, terms=kind, ngrams=ngrams, min_df=1)
    assert dataset.preparation.names.tolist() == list(idf)
    np.testing.assert_allclose(dataset.X.toarray(), tfidf.matrix(expected, idf))
    assert (Vectorizer(dataset.preparation).transform(documents) != dataset.X).nnz == 0


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("Cardio art", {"terms": "subwords"}, "art card* cardi* cardio cardio*"),
        ("北京", {"terms": "subwords"}, "京 北 北京"),
        ("of", {"terms": "characters"}, "<of <of> of>"),
        ("okมาก", {}, "ok มา มาก าก"),
        ("高い", {}, "い 高 高い"),
        ("高い มาก", {"token_pattern": r"\S+"}, "い มาก 高"),
        (
            "a-bcd 北京",
            {"token_pattern": r"\S+", "terms": "subwords"},
            "a-bc* a-bcd a-bcd* 京 北 北京",
        ),
    ],
)
def test_examples(text, options, expected):
    assert set(prepared([text], min_df=1, **options).preparation.names) == set(expected.split())


@pytest.mark.parametrize("options", [{"terms": "characters"}, {"ngrams": 2}])
def test_small_blocks_change_nothing(monkeypatch, options):
    expected = prepared(MIXED, **options)
    monkeypatch.setattr(term_counts, "BLOCK_CHARACTERS", 50)
    monkeypatch.setattr(term_counts, "SPLIT_BYTES", 20)
    monkeypatch.setattr(merging, "_NAMES_AT_ONCE", 7)
    assert (prepared(MIXED, **options).X != expected.X).nnz == 0
    assert (Vectorizer(expected.preparation).transform(MIXED) != expected.X).nnz == 0


def test_vectorizer_is_shared_by_threads_and_pickled():
    dataset = prepared(MIXED, terms="subwords")
    vectorizer = pickle.loads(pickle.dumps(Vectorizer(dataset.preparation)))
    with ThreadPoolExecutor(4) as pool:
        rows = [*pool.map(lambda text: vectorizer.transform([text]).toarray(), MIXED * 5)]
    assert np.array_equal(np.vstack(rows), np.tile(dataset.X.toarray(), (5, 1)))
    assert vectorizer.transform([]).shape == (0, dataset.n_features)
    assert (vectorizer.transform(["card\ud800of"]) != vectorizer.transform(["card of"])).nnz == 0


def test_words_behind_a_prefix_survive_cutting_down():
    documents = ["cardiac cardiology", "cardiology cards", "cardiology cardiac", "cardinal cart"]
    preparation = prepared(documents, terms="subwords", ngrams=2, min_df=1).preparation
    names, vocabulary = preparation.names, preparation.vocabulary
    columns = np.array([names.tolist().index(name) for name in ("cart", "card*", "cardia*")])
    expected = ["", "cardiology, cardiac, cardinal", "cardiac"]
    assert vocabulary.words_behind(names, columns).tolist() == expected
    fewer = vocabulary.cut_down(names, columns)
    assert fewer.words_behind(names[columns], np.array([2, 1])).tolist() == expected[:0:-1]


def test_format_1_keeps_runs_of_thai_and_kana_whole():
    old = read_preparation(ROOT / "tests/formats/1/dataset.h5")
    names = np.array(["okมาก", "しい", "มา", "新"], old.names.dtype)
    old = replace(old, names=names, vocabulary=replace(old.vocabulary, idf=np.ones(4)))
    rows = Vectorizer(old).transform(["okมาก", "新しい"]).toarray()
    assert (rows > 0).tolist() == [[1, 0, 0, 0], [0, 1, 0, 1]]


@pytest.mark.parametrize(
    "words",
    [
        ("やきゅう", "パソコン", "とても", "です", "が", "新しい", "を"),
        ("อร่อย", "แพงมาก", "วันนี้", "ร้าน", "ไป", "กิน", "ครับ"),
    ],
)
def test_text_without_spaces_is_learnt_with_no_option(cli, words):
    for seed, name in enumerate(["train.jsonl", "test.jsonl"]):
        rng, labels = np.random.default_rng(seed), [0, 1] * 30
        rows = ([words[label], *rng.choice(words[2:], 6)] for label in labels)
        documents = ("".join(rng.permutation(row)) for row in rows)
        write_jsonl(name, [{"label": y, "text": t} for y, t in zip(labels, documents, strict=True)])
    cli.json("select", "train.jsonl", "-k", 5, "-o", "terms.h5")
    cli.json("train", "train.jsonl", "--features", "terms.h5", "-o", "model.h5")
    assert cli.json("predict", "model.h5", "test.jsonl", "-o", "a.h5")["accuracy"] == 1


@pytest.mark.parametrize("kind", ["subwords", "characters"])
def test_kind_of_term_is_stored_with_the_model(cli, kind):
    write_jsonl("train.jsonl", corpus())
    # No word is as in training, but their parts are.
    write_jsonl("test.jsonl", [r | {"text": r["text"].replace("word", "wort")} for r in corpus()])
    cli.json("train", "train.jsonl", "--terms", kind, "-o", "model.h5")
    assert cli.json("predict", "model.h5", "test.jsonl", "-o", "a.h5")["accuracy"] > 0.9


@pytest.mark.mpi
@pytest.mark.parametrize("kind", KINDS)
def test_matrix_is_identical_on_any_ranks(world, kind):
    serial, block = (prepared(MIXED, each, terms=kind, ngrams=2) for each in (None, world))
    assert block.preparation.names.tolist() == serial.preparation.names.tolist()
    assert np.array_equal(block.X.toarray(), serial.X[world.block(len(MIXED))].toarray())
