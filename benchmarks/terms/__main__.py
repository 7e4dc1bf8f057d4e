"""Time each kind of term beside scikit-learn on one core, and write the table of docs/text.md."""

import argparse
import gzip
import json
import os
import tempfile
from pathlib import Path
from timeit import timeit
from typing import Any, NamedTuple

import rjieba
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks.criteria.memo import remembered
from benchmarks.measure import best_of, hpcfs
from benchmarks.page import PAGE, fill, markdown
from hpcfs.estimators.vectorizer import TermVectorizer


class Case(NamedTuple):
    corpus: str
    terms: str = "words"
    ngrams: int = 1


CASES = (
    Case("arxiv20"),
    Case("20ng"),
    Case("20ng", "subwords"),
    Case("20ng", "characters"),
    Case("20ng", ngrams=3),
    Case("ohsumed", "characters"),
    Case("shopping_zh"),
    Case("shopping_zh", "subwords"),
    Case("shopping_zh", "characters"),
    Case("wisesight_th"),
)


def measure(case: Case, data: Path, scratch: Path) -> dict[str, Any]:
    source = data / "text" / f"{case.corpus}.train.jsonl.gz"
    options = "--terms", case.terms, "--ngrams", case.ngrams, "-o", scratch / "dataset.h5"

    command = best_of(lambda: hpcfs("prepare", source, *options), "wall", least=2)
    with gzip.open(source, "rt", encoding="utf-8") as file:
        texts = [json.loads(line)["text"] for line in file]
    ours = _seconds(TermVectorizer(case.terms, ngrams=case.ngrams), texts, least=2)
    peer = None if case.terms == "subwords" else _seconds(_peer(case), texts, least=1)
    return {"command": command["wall"], "ours": ours, "peer": peer}


def _seconds(vectorizer: Any, texts: list[str], least: int) -> float:
    def run() -> dict[str, float]:
        return {"seconds": timeit(lambda: vectorizer.fit_transform(texts), number=1)}

    return best_of(run, least=least)["seconds"]


def _peer(case: Case) -> TfidfVectorizer:
    """Return what counts most nearly the same terms."""
    language = case.corpus.partition("_")[2]
    options: dict[str, Any] = {"ngram_range": (1, case.ngrams)}
    if case.terms == "characters" or language == "th":
        lengths = {"zh": (1, 2), "th": (2, 4)}.get(language, (3, 5))
        options = {"analyzer": "char_wb", "ngram_range": lengths}
    elif language == "zh":
        options |= {"tokenizer": rjieba.cut, "token_pattern": None}
    return TfidfVectorizer(sublinear_tf=True, min_df=2, **options)


def row(case: Case, seconds: dict[str, Any]) -> list[str]:
    def cell(own: float) -> str:
        return f"{own:.2f} s" + (f" ({seconds['peer'] / own:.1f}×)" if seconds["peer"] else "")

    terms = case.terms + (f", `--ngrams {case.ngrams}`" if case.ngrams > 1 else "")
    peer = f"{seconds['peer']:.2f} s" if seconds["peer"] else ""
    return [case.corpus, terms, peer, cell(seconds["ours"]), cell(seconds["command"])]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.terms", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder with text/ of corpora")
    parser.add_argument("--keep", type=Path, help="a folder of results, which a later run reuses")
    arguments, rows = parser.parse_args(), []
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    with tempfile.TemporaryDirectory() as scratch:
        for case in CASES:
            path = (arguments.keep or Path(scratch)) / f"{'-'.join(map(str, case))}.json"
            seconds = remembered(path, lambda c=case: measure(c, arguments.data, Path(scratch)))
            rows.append(row(case, seconds))
    text = markdown(["Corpus", "Terms", "`TfidfVectorizer`", "`TermVectorizer`", "`prepare`"], rows)
    print(text)
    fill(PAGE.with_name("text.md"), "speed", text)


if __name__ == "__main__":
    main()
