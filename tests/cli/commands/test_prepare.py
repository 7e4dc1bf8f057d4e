from pathlib import Path

import anndata
import numpy as np
import pytest
from scipy import sparse

from tests.reference import tfidf
from tests.support import corpus, write_jsonl


def terms(records):
    return [tfidf.terms_of(record["text"]) for record in records]


@pytest.mark.parametrize("ranks", [1, 2, 3, 5])
def test_dataset_is_the_definitions_on_any_ranks(cli, ranks):
    records = corpus()
    parts = [write_jsonl(f"{n}.jsonl", records[30 * n : 30 * n + 30]) for n in range(4)]
    values = cli.json("prepare", *parts, "-o", "a.h5", ranks=ranks)
    idf, stored = tfidf.fit(terms(records)), anndata.read_h5ad("a.h5")
    assert (values["ranks"], values["n_rows"], values["n_features"]) == (ranks, 120, len(idf))
    assert list(stored.var_names) == list(idf)
    assert list(stored.obs_names) == [record["id"] for record in records]
    assert list(stored.obs["label"]) == [record["label"] for record in records]
    np.testing.assert_allclose(stored.X.toarray(), tfidf.matrix(terms(records), idf), rtol=1e-13)


def test_like_fits_nothing_on_the_new_documents(cli):
    train, test = corpus(), corpus(9, seed=1)
    cli.json("prepare", write_jsonl("train.jsonl", train), "-o", "train.h5", "--tf", "raw")
    cli.json("prepare", write_jsonl("test.jsonl", test), "-o", "test.h5", "--like", "train.h5")
    expected = tfidf.matrix(terms(test), tfidf.fit(terms(train)), "raw")
    np.testing.assert_allclose(anndata.read_h5ad("test.h5").X.toarray(), expected)


def test_documents_with_another_idf_are_weighted_again_if_they_have_every_term(cli):
    for seed in (0, 1):
        cli.json("prepare", write_jsonl("a.jsonl", corpus(seed=seed)), "-o", f"{seed}.h5")
    for source in ("1.h5", "a.jsonl"):
        cli.json("prepare", source, "-o", f"from-{source[0]}.h5", "--like", "0.h5")
    again, raw = (anndata.read_h5ad(f"from-{name}.h5").X.toarray() for name in "1a")
    np.testing.assert_allclose(again, raw, rtol=1e-12)
    cli.json("prepare", write_jsonl("a.jsonl", corpus(classes=2)), "-o", "2.h5")
    assert "--like" in cli.refusal("prepare", "2.h5", "-o", "b.h5", "--like", "0.h5")


def test_held_out_documents_do_not_shape_the_idf(cli):
    records = corpus()
    cli.json("prepare", write_jsonl("a.jsonl", records), "-o", "a.h5", "--holdout", 0.25)
    stored = anndata.read_h5ad("a.h5")
    kept = terms(record for record in records if record["id"] in stored.obs_names)
    assert len(kept) == 90
    np.testing.assert_allclose(stored.X.toarray(), tfidf.matrix(kept, tfidf.fit(kept)))


def test_stop_words_come_from_a_list_or_a_file(cli):
    source = write_jsonl("a.jsonl", [{"label": c, "text": "The 的 cat sat"} for c in "ab"])
    Path("stop.txt").write_text("的\r\nCat\r\n", encoding="utf-8-sig")
    for choice, expected in [("english", ["cat", "sat", "的"]), ("stop.txt", ["sat", "the"])]:
        cli.json("prepare", source, "-o", "a.h5", "--stop-words", choice)
        assert list(anndata.read_h5ad("a.h5").var_names) == expected


def test_count_matrix_is_weighted_like_its_documents(cli):
    records = corpus()
    documents = terms(records)
    idf = tfidf.fit(documents)
    counts = [[document.count(term) for term in ["absent", *idf]] for document in documents]
    sparse.save_npz("a.npz", sparse.csr_array(counts))
    Path("y.txt").write_text("".join(record["label"] + "\n" for record in records))
    cli.json("prepare", "a.npz", "--labels", "y.txt", "--tfidf", "-o", "a.h5")
    cli.json("prepare", "a.npz", "--like", "a.h5", "-o", "b.h5")
    for name in ("a.h5", "b.h5"):
        stored = anndata.read_h5ad(name).X.toarray()
        np.testing.assert_allclose(stored[:, 1:], tfidf.matrix(documents, idf))


def test_option_without_effect_is_refused(cli):
    assert "--min-df" in cli.refusal("prepare", "example:wine", "-o", "a.h5", "--min-df", 3)


def test_show_repeats_the_summary_and_the_command(cli):
    printed = cli("prepare", "example:wine", "-o", "a.h5").out
    shown = cli("show", "a.h5").out
    assert printed in shown and "hpcfs prepare example:wine --output a.h5" in shown


def test_a_table_of_counts_needs_only_tfidf_and_may_count_the_word_text(cli):
    Path("a.csv").write_text("text,body,ink,label\n1,0,2,a\n3,1,0,a\n0,2,1,b\n1,1,0,b\n")
    values = cli.json("prepare", "a.csv", "--tfidf", "-o", "a.h5")
    assert (values["kind"], values["n_features"]) == ("text", 3)
    assert "--kind table" in cli.refusal("prepare", "a.csv", "--tfidf", "--kind=table", "-o", "b")
