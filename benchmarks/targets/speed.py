"""The time that Rényi selection takes, on generated data that is already in memory."""

import time
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse

from benchmarks.criteria.memo import remembered
from benchmarks.measure import best_of
from benchmarks.page import markdown
from benchmarks.targets.selectors import Selector, by_mrmr, by_pursuit, ours
from hpcfs.core.arrays import Matrix, strings
from hpcfs.data.dataset import Dataset
from hpcfs.data.label_sets import LabelSets
from hpcfs.data.number_target import NumberTarget
from hpcfs.data.numeric import unit_rows
from hpcfs.data.preparation import Preparation
from hpcfs.data.targets import Classes, Target

K = 200
TABLE_SHAPES = [
    (2000, 500),
    (500, 10_000),
    (2000, 5000),
    (5000, 2000),
    (20_000, 1000),
    (100_000, 250),
]
MRMR_SHAPES = TABLE_SHAPES[:1]
"""mrmr-selection would take many minutes on the others."""
TEXT_SHAPE = 4000, 8000
DOCUMENTS, TERMS, WORDS, LABELS, CLASSES = 100_000, 100_000, 100, 1000, 20


def of_numbers(data: Path, kept: Path) -> str:
    rows = [remembered(kept / str(shape), partial(_table_row, *shape)) for shape in TABLE_SHAPES]
    rows.append(remembered(kept / "text", _text_row))
    peers = "`OrthogonalMatchingPursuit`", "Ratio", "`mrmr_regression`", "Ratio"
    return markdown(["Table", "`renyi`", *peers], rows)


def of_sets(data: Path, kept: Path) -> str:
    parts = (remembered(kept / str(skew), partial(_set_rows, skew)) for skew in (1, 0))
    heading = ["Labels' sizes", "k", f"{CLASSES} classes", f"{LABELS:,} labels", "Ratio"]
    return markdown(heading, [row for part in parts for row in part])


def regression_table(n_rows: int, width: int) -> Dataset:
    """Return columns that share 20 factors, and a noisy sum of 100 of them."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 20)) @ rng.normal(size=(20, width)) / 5
    X += rng.normal(size=X.shape)
    y = X[:, rng.choice(width, 100, replace=False)] @ rng.normal(size=100)
    return _dataset(X, NumberTarget(y + 3 * rng.normal(size=n_rows)))


def tagged_corpus(skew: float) -> tuple[Dataset, Dataset]:
    """Return documents with one to five labels each, and the same with classes of their first.

    Words follow Zipf's law, and a tenth of them are favourites of one of the document's labels.
    Label r is drawn in proportion to r to the power of −`skew`.
    """
    rng = np.random.default_rng(0)
    drawn, counts = _zipf(rng, LABELS, skew, (DOCUMENTS, 5)), rng.integers(1, 6, (DOCUMENTS, 1))
    words = _zipf(rng, TERMS, 1, (DOCUMENTS, WORDS))
    topics = np.take_along_axis(drawn, rng.integers(counts, size=(DOCUMENTS, WORDS // 10)), axis=1)
    favourites = rng.integers(50, TERMS // 5, (LABELS, 30))
    words[:, : WORDS // 10] = favourites[topics, rng.integers(30, size=topics.shape)]
    X = _tfidf(words, TERMS)
    Y = _counts(np.where(np.arange(5) < counts, drawn, drawn[:, :1]), LABELS)
    classes = Classes((drawn[:, 0] % CLASSES).astype(np.int32), strings(np.arange(CLASSES)))
    return _dataset(X, LabelSets(Y.astype(bool), strings(np.arange(LABELS)))), _dataset(X, classes)


def _table_row(n_rows: int, width: int) -> list[str]:
    table = regression_table(n_rows, width)
    own, pursuit = (_seconds(select, table, K) for select in (ours("renyi"), by_pursuit))
    row = [f"{n_rows:,} × {width:,}", f"{own:.3f} s", *_beside(pursuit, own)]
    if (n_rows, width) not in MRMR_SHAPES:
        return [*row, "", ""]
    mrmr = _seconds(by_mrmr, table, K)
    return [*row, f"{mrmr:.1f} s", f"{mrmr / own:,.0f}×"]


def _text_row() -> list[str]:
    """The pursuit takes no sparse matrix, so it is given a dense copy beforehand."""
    rng, (n_rows, width) = np.random.default_rng(0), TEXT_SHAPE
    X = _tfidf(_zipf(rng, width, 1, (n_rows, WORDS)), width)
    target = NumberTarget(X @ rng.normal(size=width) + rng.normal(size=n_rows))
    own = _seconds(ours("renyi"), _dataset(X, target), K)
    pursuit = _seconds(by_pursuit, _dataset(X.toarray(), target), K)
    return [f"{n_rows:,} × {width:,}, TF-IDF", f"{own:.3f} s", *_beside(pursuit, own), "", ""]


def _beside(theirs: float, own: float) -> tuple[str, str]:
    return f"{theirs:.3f} s", f"{theirs / own:.1f}×"


def _set_rows(skew: float) -> list[list[str]]:
    corpora, rows = tagged_corpus(skew), []
    for k in (50, K, 1000):
        sets, classes = (_seconds(ours("renyi"), corpus, k) for corpus in corpora)
        times = f"{classes:.2f} s", f"{sets:.2f} s", f"{sets / classes:.1f}×"
        rows.append(["Zipf's law" if skew else "equal", f"{k:,}", *times])
    return rows


def _seconds(select: Selector, rows: Dataset, k: int) -> float:
    def run() -> dict[str, float]:
        start = time.perf_counter()
        select(rows, k)
        return {"seconds": time.perf_counter() - start}

    select(rows, 2)  # It may compile or import.
    return best_of(run)["seconds"]


def _zipf(rng: np.random.Generator, count: int, skew: float, shape: tuple[int, int]) -> np.ndarray:
    chances = np.arange(1.0, count + 1) ** -skew
    return rng.choice(count, shape, p=chances / chances.sum())


def _tfidf(words: np.ndarray, width: int) -> sparse.csr_array:
    X, n_rows = _counts(words, width), len(words)
    X.data *= np.log(n_rows / np.bincount(X.indices).clip(1, n_rows - 1))[X.indices]
    return unit_rows(X)


def _counts(items: np.ndarray, width: int) -> sparse.csr_array:
    indptr = np.arange(0, items.size + 1, items.shape[1], dtype=np.int32)
    parts = np.ones(items.size), items.astype(np.int32).ravel(), indptr
    counts = sparse.csr_array(parts, shape=(len(items), width))
    counts.sum_duplicates()
    return counts


def _dataset(X: Matrix, target: Target) -> Dataset:
    kind = "text" if sparse.issparse(X) else "table"
    return Dataset(X, target, None, Preparation(kind, strings(np.arange(X.shape[1]))))
