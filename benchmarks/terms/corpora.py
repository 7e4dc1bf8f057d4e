"""A corpus with one kind of term, and how a choice of its terms is judged."""

import zlib
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.criteria.memo import remembered
from hpcfs.data.dataset import Dataset
from hpcfs.data.options import Loading
from hpcfs.io.loading import load_all, load_like
from hpcfs.models.classifiers import Training
from hpcfs.models.model import fit_model
from hpcfs.parallel.world import World
from hpcfs.text.preparing import fit_preparation

SERIAL = World()

TUNED_ON = ("sms_spam", "r8", "20ng", "arxiv20", "sogou_zh", "shopping_zh", "wisesight_th")
"""The corpora that chose some default."""
OTHERS = ("ohsumed", "banking77", "mr", "thucnews_zh")
EVERY = {"arxiv20": 5}
"""All methods learn from each fifth document of this corpus, to spare the peers' time."""


class Score(NamedTuple):
    """In percent."""

    macro_f1: float
    accuracy: float


class Corpus:
    """Reads its documents only when a result is wanted that `kept` does not hold yet."""

    def __init__(self, data: Path, name: str, terms: str, kept: Path) -> None:
        self._stem, self._options = data / "text" / name, Loading(terms=terms)
        self._kept = kept / name / terms

    @cached_property
    def train(self) -> Dataset:
        counts = load_all([self._stem.with_suffix(".train.jsonl.gz")], self._options, SERIAL)
        some = counts.take(np.arange(counts.n_rows) % EVERY.get(self._stem.name, 1) == 0)
        return fit_preparation(some, SERIAL).for_learning(SERIAL)

    @cached_property
    def test(self) -> Dataset:
        paths = [self._stem.with_suffix(".test.jsonl.gz")]
        return load_like(paths, self.train.preparation, Loading(), SERIAL)

    def remembered(self, name: str, compute: Callable[[], Any]) -> Any:
        return remembered(self._kept / f"{name}.json", compute)

    def score(self, columns: list[int] | None, rows: str = "test") -> Score:
        """Train the default SVM on some terms or all, and score the "test" or "train" rows."""

        def compute() -> Score:
            model = fit_model(self.train, columns and np.sort(columns), Training(), SERIAL)
            predict = model.predictor(SERIAL)
            return self.score_of(predict(getattr(self, rows).X).predicted, rows)

        name = columns and f"{len(columns)}-{zlib.crc32(repr(sorted(columns)).encode())}"
        return Score(*self.remembered(f"{rows}-{name}", compute))

    def score_of(self, predicted: np.ndarray, rows: str = "test") -> Score:
        truth = getattr(self, rows).target.renumbered_as(self.train.target.names)
        metrics = truth.score(predicted, SERIAL)
        return Score(100 * metrics.macro_f1, 100 * metrics.accuracy)
