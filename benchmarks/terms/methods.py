"""The score of each way to choose k terms: hpcfs's criteria, and the strongest peers."""

import tempfile
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from benchmarks.terms.corpora import SERIAL, Corpus, Score
from hpcfs.models.classifiers import Training
from hpcfs.models.model import fit_classifier
from hpcfs.selection.criteria import Scoring
from hpcfs.selection.select import select_features, task_of
from hpcfs.text.preparing import back_to_counts

KS = (50, 100, 200, 1000)

L1_STRENGTHS = (0.03, 0.1, 0.3, 1.0)
HALVE_ABOVE, SHARE_KEPT = 4000, 0.85
FASTTEXT = {"dim": 50, "lr": 0.5, "thread": 12, "verbose": 0}
"""With fewer than 11 threads, fastText 0.9.3 leaves some of its vectors uninitialised."""
FASTTEXT_DOCUMENTS = {"fasttext": 300_000, "fasttext-brief": 0}
"""Two lengths of training, in documents read. Each makes at least 5 and at most 50 passes."""


def criterion(name: str, corpus: Corpus, k: int) -> Score:
    most = max(k, *KS)

    def select() -> list[int]:
        task = task_of(corpus.train, name, most, Scoring(), SERIAL)
        return select_features(corpus.train, task, SERIAL).columns.tolist()

    return corpus.score(corpus.remembered(f"{name}-{most}", select)[:k])


def l1_weights(corpus: Corpus, k: int) -> Score:
    """Take the heaviest terms of an L1 SVM, whose C is the best for this k on the training rows."""

    def heaviest(C: float) -> list[int]:
        from sklearn.svm import LinearSVC

        svm = LinearSVC(penalty="l1", C=C, dual=False, tol=1e-3, random_state=0)
        with warnings.catch_warnings(action="ignore"):
            return _by_length(svm.fit(corpus.train.X, corpus.train.target.y).coef_.T)[: max(KS)]

    choices = [corpus.remembered(f"l1-{C}", lambda C=C: heaviest(C))[:k] for C in L1_STRENGTHS]
    return corpus.score(max(choices, key=lambda columns: corpus.score(columns, "train")))


def elimination(corpus: Corpus, k: int) -> Score:
    """Train a linear SVM, drop its lightest terms, and repeat. One path passes through every k."""
    columns = list(range(corpus.remembered("terms", lambda: corpus.train.n_features)))

    def heaviest(size: int) -> list[int]:
        # Scaling the rows to unit length again at each step did far worse.
        left = np.sort(columns)
        svm = fit_classifier(corpus.train.X[:, left], corpus.train.target, Training(), SERIAL)
        return left[_by_length(svm.weights)[:size]].tolist()

    for size in _sizes(len(columns), k):
        columns = corpus.remembered(f"elimination-{size}", lambda size=size: heaviest(size))
    return corpus.score(columns)


def _sizes(size: int, k: int) -> Iterator[int]:
    while size > k:
        fewer = max(size // 2, HALVE_ABOVE) if size > HALVE_ABOVE else int(size * SHARE_KEPT)
        yield (size := max(fewer, *(stop for stop in KS if stop < size)))


def pruned_fasttext(corpus: Corpus, k: int) -> Score:
    """Keep the terms with the longest vectors, as fastText's `cutoff` does, and train again.

    The length of training is the better for this k on the training rows. Then fastText itself or
    the linear SVM is trained again, whichever scores better.
    """

    def longest(length: str) -> list[int]:
        model = _fasttext(corpus, np.arange(corpus.train.n_features), length)
        words = model.words
        in_order = (words[at] for at in _by_length(model.get_input_matrix()))
        return [int(word) for word in in_order if word.isdecimal()][: max(KS)]

    def own_score() -> Score:
        model = _fasttext(corpus, np.array(columns), "fasttext")
        labels, _ = model.predict(_lines(back_to_counts(corpus.test).X, np.array(columns)))
        return corpus.score_of(np.array([int(label.split("_")[-1]) for (label,) in labels]))

    choices = {n: corpus.remembered(n, partial(longest, n))[:k] for n in FASTTEXT_DOCUMENTS}
    length, columns = max(choices.items(), key=lambda choice: corpus.score(choice[1], "train"))
    return max(Score(*corpus.remembered(f"{length}-{k}", own_score)), corpus.score(columns))


def _fasttext(corpus: Corpus, columns: np.ndarray, length: str) -> Any:
    import fasttext

    lines, y = _lines(back_to_counts(corpus.train).X, columns), corpus.train.target.y
    shuffled = np.random.default_rng(0).permutation(len(y))
    passes = int(np.clip(FASTTEXT_DOCUMENTS[length] // len(y), 5, 50))
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "train.txt")
        path.write_text("".join(f"__label__{y[row]} {lines[row]}\n" for row in shuffled))
        return fasttext.train_supervised(str(path), epoch=passes, **FASTTEXT)


def _lines(counts: csr_array, columns: np.ndarray) -> list[str]:
    """Write each document's terms by their numbers, each as often as it occurs."""
    counts, words = counts[:, columns], np.array([*map(str, columns)], object)
    rows = (slice(*bounds) for bounds in zip(counts.indptr[:-1], counts.indptr[1:], strict=True))
    repeats = counts.data.round().astype(int)
    return [" ".join(words[counts.indices[row]].repeat(repeats[row])) for row in rows]


def _by_length(vectors: np.ndarray) -> list[int]:
    return np.argsort(-np.linalg.norm(vectors, axis=1), kind="stable").tolist()


PEERS = {"L1 weights": l1_weights, "Elimination": elimination, "fastText": pruned_fasttext}
