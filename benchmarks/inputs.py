"""The files that the benchmarks read: real ones from a folder, or else generated stand-ins."""

import re
import shutil
from pathlib import Path

from benchmarks.generate import (
    CorpusShape,
    TableShape,
    write_categories,
    write_corpus,
    write_gaussian,
    write_table,
)
from benchmarks.measure import hpcfs

CORPORA = {
    "sms_spam": CorpusShape(4_460, 2, 8_000, 15),
    "r8": CorpusShape(5_485, 8, 20_000, 100),
    "20ng": CorpusShape(11_314, 20, 130_000, 280),
    "sogou_zh": CorpusShape(2_400, 10, 90_000, 600),
    "shopping_zh": CorpusShape(50_221, 10, 60_000, 30),
    "arxiv20": CorpusShape(144_079, 20, 150_000, 140),
    "wide": CorpusShape(40_000, 200, 2_000_000, 150, exponent=0.9),
}
TABLES = {
    "wine": TableShape(178, 3, 13),
    "waveform": TableShape(5_000, 3, 40),
    "spambase": TableShape(4_601, 2, 57),
    "letter": TableShape(20_000, 26, 16),
    "madelon": TableShape(2_600, 2, 500),
    "leukemia": TableShape(72, 2, 7_070),
    "isolet": TableShape(1_560, 26, 617),
    "shuttle": TableShape(58_000, 7, 9),
    "adult": TableShape(48_842, 2, 14),
    "clouds": TableShape(60_000, 3, 24),
}
GAUSSIAN = {
    f"{rows:,} × {columns:,}": TableShape(rows, 3, columns)
    for rows, columns in [
        (500_000, 50),
        (50_000, 500),
        (5_000, 5_000),
        (200, 200_000),
        (200, 20_000),
        (20_000, 5_000),
    ]
}
CATEGORIES = "1,000 categories"
ALWAYS_GENERATED = ("wide", "clouds")


class Inputs:
    """Makes each file in a scratch folder when it is first asked for."""

    def __init__(self, data: Path | None, scratch: Path) -> None:
        self._data, self.scratch = data, scratch

    def source(self, name: str, part: str = "train") -> Path:
        """Return a raw corpus or table."""
        if name in GAUSSIAN or name == CATEGORIES:
            return self._generated_table(name, part)
        relative = f"tables/{name}.csv.gz" if name in TABLES else f"text/{name}.{part}.jsonl.gz"
        if self._data and name not in ALWAYS_GENERATED:
            return self._data.resolve() / relative
        path = self.scratch / Path(relative).name
        if not path.exists() and name in TABLES:
            write_table(path, TABLES[name])
        elif not path.exists():
            shape = CORPORA[name]
            rows = shape.rows if part == "train" else shape.rows // 5
            write_corpus(path, shape._replace(rows=rows), seed=1 + (part == "test"))
        return path

    def dataset(self, name: str, part: str = "train") -> Path:
        """Return a prepared dataset."""
        like = [] if part == "train" else ["--like", self.dataset(name)]
        return self._made(f"{name}.{part}.h5", "prepare", self.source(name, part), *like)

    def selection(self, name: str, k: int) -> Path:
        """Return the first k terms of Rényi selection."""
        return self._made(f"{name}.{k}.h5", "select", self.dataset(name), "-k", k)

    def model(self, name: str, classifier: str) -> Path:
        """Return a model on all terms."""
        words = "train", self.dataset(name), "--classifier", classifier
        return self._made(f"{name}.{classifier}.h5", *words)

    def job(self, name: str, k: int) -> Path:
        """Return the main job: raw text, k terms, a linear SVM, predictions and the report."""
        path = self.scratch / f"{name}.toml"
        path.write_text(
            f"[data]\ntrain = '{self.source(name)}'\ntest = '{self.source(name, 'test')}'\n"
            f"[select]\nk = {k}\n[train]\n"
        )
        return path

    def clear(self, folder: str) -> None:
        """Delete a job's outputs, so that its next run reuses nothing."""
        shutil.rmtree(self.scratch / folder, ignore_errors=True)

    def _generated_table(self, name: str, part: str) -> Path:
        stem = f"{re.sub(r'[^0-9]+', '-', name)}.{part}"
        path = self.scratch / f"{stem}.{'npz' if name in GAUSSIAN else 'csv'}"
        if not path.exists() and name in GAUSSIAN:
            write_gaussian(path, GAUSSIAN[name], seed=1 + (part == "test"))
        elif not path.exists():
            write_categories(path, 100_000, 1_000)
        return path

    def _made(self, file: str, *words: object) -> Path:
        path = self.scratch / file
        if not path.exists():
            hpcfs(*words, "-o", path)
        return path
