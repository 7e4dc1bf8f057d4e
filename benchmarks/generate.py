"""Made-up corpora and tables with the shape of real ones."""

import gzip
import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

_BLOCK = 10_000
_TOPICAL_SHARE = 0.12
_FAVOURITES = 300


class CorpusShape(NamedTuple):
    rows: int
    classes: int
    terms: int
    """How many words there are to draw from, with Zipf's law."""
    length: int
    """The mean number of words in a document."""
    exponent: float = 1.1
    rare_rows: int = 0
    """The size of one more class, named "rare"."""


class TableShape(NamedTuple):
    rows: int
    classes: int
    columns: int


def write_corpus(path: Path, shape: CorpusShape, seed: int) -> None:
    """Write gzipped JSON Lines. Corpora that differ only in rows and seed share their topics."""
    with gzip.open(path, "wt", encoding="utf-8", compresslevel=1) as file:
        for row, (label, text) in enumerate(_documents(shape, np.random.default_rng(seed))):
            file.write(json.dumps({"id": f"{seed}-{row}", "label": label, "text": text}) + "\n")


def write_table(path: Path, shape: TableShape) -> None:
    """Write gzipped CSV in which each class is a cloud, and half of the columns are noise."""
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(shape.classes, shape.columns)) * (np.arange(shape.columns) % 2)
    y = rng.integers(shape.classes, size=shape.rows)
    cells = np.column_stack([centres[y] + rng.normal(size=(shape.rows, shape.columns)), y])
    header = ",".join([*(f"x{column}" for column in range(shape.columns)), "class"])
    np.savetxt(path, cells, "%.4g", ",", header=header, comments="")


def write_gaussian(path: Path, shape: TableShape, seed: int) -> None:
    """Write `.npz` of standard normal cells, with class means that differ in ten columns."""
    layout, rng = np.random.default_rng(0), np.random.default_rng(seed)
    telling = layout.choice(shape.columns, 10, replace=False)
    X, y = (
        rng.normal(size=(shape.rows, shape.columns)),
        rng.integers(shape.classes, size=shape.rows),
    )
    X[:, telling] += 0.6 * layout.normal(size=(shape.classes, 10))[y]
    np.savez(path, X=X, y=y)


def write_categories(path: Path, rows: int, categories: int) -> None:
    """Write CSV with five numbers and one column of many categories, all of which tell a little."""
    rng = np.random.default_rng(0)
    X, code = rng.normal(size=(rows, 5)), rng.integers(categories, size=rows)
    y = X.sum(axis=1) + rng.normal(size=categories)[code] + rng.normal(size=rows) > 0
    cells, formats = np.column_stack([X, code, y]), ["%.4f"] * 5 + ["c%d", "%d"]
    np.savetxt(path, cells, formats, ",", header="a,b,c,d,e,code,class", comments="")


def _documents(shape: CorpusShape, rng: np.random.Generator) -> Iterator[tuple[str, str]]:
    words = np.array([f"w{number:x}" for number in range(shape.terms)], object)
    background = _zipf(shape.terms, shape.exponent)
    # Favourites are shared out of one pool, so that classes overlap as real topics do.
    pool = min(shape.terms, 100 * (shape.classes + 20))
    favourites = np.random.default_rng(0).integers(20, pool, (shape.classes + 1, _FAVOURITES))
    labels = [*(f"topic{number}" for number in range(shape.classes)), "rare"]

    y = rng.integers(shape.classes, size=shape.rows)
    y[rng.choice(shape.rows, shape.rare_rows, replace=False)] = shape.classes
    for start in range(0, shape.rows, _BLOCK):
        block = y[start : start + _BLOCK]
        lengths = 1 + rng.gamma(4, shape.length / 4, len(block)).astype(int)
        drawn = np.searchsorted(background, rng.random(lengths.sum()))
        topical = rng.random(len(drawn)) < _TOPICAL_SHARE
        ranks = np.searchsorted(_zipf(_FAVOURITES, 0.5), rng.random(topical.sum()))
        drawn[topical] = favourites[np.repeat(block, lengths)[topical], ranks]
        for label, text in zip(block, np.split(words[drawn], lengths.cumsum()[:-1]), strict=True):
            yield labels[label], " ".join(text.tolist())


def _zipf(count: int, exponent: float) -> np.ndarray:
    cumulative = np.cumsum(np.arange(1, count + 1) ** -exponent)
    return cumulative / cumulative[-1]
