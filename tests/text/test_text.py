import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hpcfs.core.arrays import strings
from hpcfs.core.errors import InputError
from hpcfs.data.preparation import Preparation
from hpcfs.data.vocabulary import Vocabulary
from hpcfs.data.weighting import Weighting
from hpcfs.parallel.world import World
from hpcfs.text import term_counts
from hpcfs.text.corpus import CorpusCounter
from hpcfs.text.documents import Documents
from hpcfs.text.lexicon import UNKNOWN, Lexicon
from hpcfs.text.preparing import back_to_counts, fit_preparation, prepare_like
from hpcfs.text.spans import Spans
from tests.reference import tfidf
from tests.support import corpus

WORDS = ["a", "ab", "AB", "nan", "null", "x_1", "42", "Été", "ﬁn", "ＡＢ", "straße", "да", "it's"]
GAPS = [" ", "\n", ", ", "-", "\0", "—", "\u00a0", ""]
texts = st.lists(st.tuples(st.sampled_from(WORDS), st.sampled_from(GAPS)), max_size=12).map(
    lambda pairs: "".join(word + gap for word, gap in pairs)
)


def blocks_of(documents, world, size, labels=None):
    labels = labels or ["x"] * len(documents)
    for start in range(0, len(documents), size)[world.rank :: world.size]:
        rows = slice(start, start + size)
        yield (start,), Documents(pl.Series(documents[rows]), strings(labels[rows]))


def prepared(documents, world=None, size=3, stop=(), labels=None, **options):
    world = world or World()
    nothing = np.empty(0)
    vocabulary = Vocabulary(Weighting(**options), strings(stop), nothing, nothing, nothing)
    counter = CorpusCounter(Preparation("text", strings([]), vocabulary=vocabulary), world)
    return fit_preparation(counter.count_all(blocks_of(documents, world, size, labels)), world)


@given(
    st.lists(texts, min_size=1, max_size=12),
    st.sampled_from([None, r"\w+", r"[a-z']*"]),
    st.booleans(),
    st.sampled_from([(), ("ab", "да")]),
    st.integers(1, 3),
    st.fixed_dictionaries(
        {
            "tf": st.sampled_from(["log", "raw"]),
            "min_df": st.integers(1, 2),
            "min_weight": st.sampled_from([0.0, 0.8]),
            "max_features": st.sampled_from([None, 3]),
        }
    ),
)
def test_matrix_equals_the_definition(documents, pattern, keep_case, stop, ngrams, weighting):
    documents = [*documents, "some words " * 3, "some words " * 3, "", "", ""]
    plain_pattern = (pattern or r"\w\w+").replace("*", "+")
    terms = [tfidf.terms_of(text, plain_pattern, keep_case, stop, ngrams) for text in documents]
    idf = tfidf.fit(terms, **weighting)
    options = {"token_pattern": pattern, "keep_case": keep_case, "ngrams": ngrams}
    dataset = prepared(documents, stop=stop, **options, **weighting)
    assert dataset.preparation.names.tolist() == list(idf)
    assert dataset.X.has_canonical_format and dataset.X.data.all()
    np.testing.assert_allclose(dataset.X.toarray(), tfidf.matrix(terms, idf, weighting["tf"]))


@given(st.lists(texts, min_size=1, max_size=8))
def test_new_documents_take_the_stored_terms_and_idf(documents):
    training = ["ab nan", "ab fin 42", "été nan", "fin"]
    like = prepared(training).preparation
    raw = CorpusCounter(like, World()).count_all(blocks_of(documents, World(), 3))
    idf = tfidf.fit([tfidf.terms_of(text) for text in training])
    expected = tfidf.matrix([tfidf.terms_of(text) for text in documents], idf)
    np.testing.assert_allclose(prepare_like(raw, like).X.toarray(), expected)


def test_chinese_is_segmented_and_single_characters_count():
    names = prepared(["我爱北京，iPhone手机 x"], min_df=1).preparation.names
    assert set(names) == {"我", "爱", "北京", "iphone", "手机"}


def test_unlabelled_rows_are_weighted_but_not_fitted_on():
    dataset = prepared(["aa bb", "aa", "cc", "bb aa"], labels=["x", "x", "y", ""])
    assert dataset.preparation.names.tolist() == ["aa"]
    assert dataset.preparation.vocabulary.idf == pytest.approx(np.log(3 / 2))
    assert dataset.X.toarray().ravel().tolist() == [1, 1, 0, 1]


@pytest.mark.parametrize(("tf", "estimate"), [("log", [1, 2.42]), ("raw", [1, 10])])
def test_counts_behind_weights_are_estimated_only_where_none_is_1(tf, estimate):
    documents = ["aa " * 5 + "bb " * 50, "aa bb bb bb", "aa cc", "cc", "cc"]
    counts = back_to_counts(prepared(documents, tf=tf))
    assert counts.X.toarray()[0, :2] == pytest.approx(estimate, abs=0.005)
    assert counts.X.toarray()[1:].tolist() == [[1, 3, 0], [1, 0, 1], [0, 0, 1], [0, 0, 1]]
    # The weights under another IDF are those of the true counts.
    refitted = fit_preparation(counts.take(np.arange(5) < 4), World())
    np.testing.assert_allclose(refitted.X.toarray(), prepared(documents[:4], tf=tf).X.toarray())


def test_forgetting_pieces_changes_nothing(monkeypatch):
    documents = [record["text"] for record in corpus()]
    expected = prepared(documents)
    monkeypatch.setattr(term_counts, "REMEMBERED_BYTES", 10)
    assert (prepared(documents).X != expected.X).nnz == 0


def test_no_term_left_names_the_option():
    with pytest.raises(InputError, match="min_df="):
        prepared(["one", "two"])


def test_bad_token_pattern_is_refused():
    with pytest.raises(InputError, match=r"token_pattern=.*unclosed"):
        prepared(["one"], token_pattern="(")


def test_lexicon_numbers_like_a_dict_as_it_grows():
    words = [f"é{n}" * (n % 7 + 1) for n in np.random.default_rng(0).integers(0, 9000, 20000)]
    words.append("long" * 100_000)
    lexicon, expected = Lexicon(), {}
    numbers = lexicon.number(Spans.of(words))
    assert numbers.tolist() == [expected.setdefault(word, len(expected)) for word in words]
    assert lexicon.spans().series().to_list() == list(expected)
    assert lexicon.number(Spans.of(["new", words[0]]), False).tolist() == [UNKNOWN, 0]


@pytest.mark.mpi
@pytest.mark.parametrize(("rows", "size"), [(100, 7), (100, 1000), (2, 1)])
def test_matrix_is_identical_on_any_ranks(world, rows, size):
    documents = [record["text"] for record in corpus(rows)]
    serial, block = prepared(documents, min_df=1), prepared(documents, world, size, min_df=1)
    assert block.preparation.names.tolist() == serial.preparation.names.tolist()
    assert np.array_equal(block.X.toarray(), serial.X[world.block(rows)].toarray())
