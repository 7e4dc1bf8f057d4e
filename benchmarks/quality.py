"""Compare choices of terms on real corpora, and write the tables and plot of docs/quality.md."""

import argparse
import tempfile
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path

import numpy as np

from benchmarks.page import PAGE, fill, markdown
from benchmarks.terms.corpora import OTHERS, TUNED_ON, Corpus, Score
from benchmarks.terms.methods import KS, PEERS, criterion
from hpcfs.report.page import svg
from hpcfs.report.plots import Series, plot
from hpcfs.selection.criteria import CRITERIA, DEFAULT_CRITERION

Corpora = Callable[[str, str], Corpus]
"""Returns the corpus of some name, with some kind of term."""

NAMES = (*OTHERS, *TUNED_ON)
KINDS = ("words", "subwords")
METHODS = {"hpcfs": partial(criterion, DEFAULT_CRITERION), **PEERS}
COLUMNS = [*((kind, method) for kind in KINDS for method in METHODS), ("characters", "hpcfs")]
FILTERS = [name for name, entry in CRITERIA.items() if entry.suits_text]

MAIN_K = 200
TRIED_KS = (*range(10, 200, 10), 200, 250, 300, 400, 500)
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#56b4e9")


def scores(corpora: Corpora, name: str, k: int) -> list[Score]:
    """Return a score for each of `COLUMNS`."""
    return [METHODS[method](corpora(name, kind), k) for kind, method in COLUMNS]


def means(corpora: Corpora) -> str:
    """Return both scores at each k, averaged over the corpora that chose nothing, and over all."""
    rows = []
    for title, names in (f"The {len(OTHERS)} others", OTHERS), (f"All {len(NAMES)}", NAMES):
        for k in KS:
            mean = np.mean([scores(corpora, name, k) for name in names], axis=0)
            rows.append([title, f"{k:,}", *_pairs(mean)])
    return markdown(["Corpora", "k", *_headings()], rows)


def each(corpora: Corpora) -> str:
    """Return both scores for each corpus and k, and how often a peer is ahead on equal terms."""
    rows, leads = [], []
    for name in NAMES:
        for k in KS:
            own = np.array(scores(corpora, name, k)).round(1)
            rows.append([_marked(name), f"{k:,}", *_pairs(own)])
            by_kind = own[:-1].reshape(len(KINDS), len(METHODS), 2)
            leads.append(by_kind[:, 0] - by_kind[:, 1:].max(axis=1))
    (words_f1, words), (subwords_f1, subwords) = (np.array(leads) < 0).sum(axis=0)
    return (
        f"{markdown(['Corpus', 'k', *_headings()], rows)}\n\n"
        f"With words, some peer beats hpcfs in {words_f1} of these {len(rows)} rows by macro-F1, "
        f"and in {words} by accuracy.\nWith subwords, it is {subwords_f1} and {subwords}."
    )


def needed(corpora: Corpora) -> str:
    """Return the fewest terms with which hpcfs reaches each peer's macro-F1 at `MAIN_K`."""

    def fewest(name: str, ours: str, theirs: str, peer: str) -> str:
        goal = PEERS[peer](corpora(name, theirs), MAIN_K).macro_f1
        reach = (k for k in TRIED_KS if METHODS["hpcfs"](corpora(name, ours), k).macro_f1 >= goal)
        return str(next(reach, f">{TRIED_KS[-1]}"))

    pairs = ("words", "words"), ("subwords", "words"), ("subwords", "subwords")
    rows = [
        [_marked(name), *(" / ".join(fewest(name, *pair, p) for p in PEERS) for pair in pairs)]
        for name in NAMES
    ]
    heading = (f"Our {ours} for their {MAIN_K} {theirs}" for ours, theirs in pairs)
    return markdown(["Corpus", *heading], rows)


def criteria(corpora: Corpora) -> str:
    """Return the macro-F1 of each of hpcfs's criteria with `MAIN_K` words, and of all words."""
    rows = []
    for name in NAMES:
        corpus = corpora(name, "words")
        cells = _best_in_bold([criterion(one, corpus, MAIN_K).macro_f1 for one in FILTERS])
        rows.append([_marked(name), *cells, f"{corpus.score(None).macro_f1:.1f}"])
    return markdown(["Corpus", *(f"`{one}`" for one in FILTERS), "All words"], rows)


def picture(corpora: Corpora) -> str:
    """Plot hpcfs with each of `KINDS`, and the peers with words."""
    mean = np.mean([[scores(corpora, name, k) for k in KS] for name in OTHERS], axis=0) / 100
    shown = [("subwords", "hpcfs"), *(("words", method) for method in METHODS)]
    series = [
        Series(f"{method}, {kind}", KS, mean[:, COLUMNS.index((kind, method)), 0], colour)
        for (kind, method), colour in zip(shown, COLOURS, strict=True)
    ]
    title = f"Mean macro-F1 on {len(OTHERS)} corpora that chose no default"
    return svg(plot(title, "number of terms", series, log_x=True, percent=True))


def _headings() -> list[str]:
    return [f"{method}, {kind}" for kind, method in COLUMNS]


def _marked(name: str) -> str:
    return f"{name} †" if name in TUNED_ON else name


def _pairs(both: np.ndarray) -> list[str]:
    """Return "macro-F1 (accuracy)" for each of `COLUMNS`, with the best of each kind in bold."""
    cells = []
    for kind in np.split(both, np.arange(1, len(KINDS) + 1) * len(METHODS)):
        cells += map("{} ({})".format, *map(_best_in_bold, kind.T))
    return cells


def _best_in_bold(points: Sequence[float]) -> list[str]:
    shown = np.round(points, 1)
    return [f"**{p}**" if p == shown.max() and len(shown) > 1 else str(p) for p in shown]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.quality", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder with text/ of corpora")
    parser.add_argument("--keep", type=Path, help="a folder of results, which a later run reuses")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        corpora = cache(partial(Corpus, arguments.data, kept=arguments.keep or Path(scratch)))
        for table in (means, needed, each, criteria):
            fill(PAGE.with_name("quality.md"), table.__name__, table(corpora))
        PAGE.with_name("comparison.svg").write_text(picture(corpora) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
