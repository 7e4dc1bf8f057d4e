"""Compare the text criteria on real corpora, and write the table and plot of docs/comparing.md."""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks.inputs import ALWAYS_GENERATED, CORPORA, Inputs
from benchmarks.measure import hpcfs
from benchmarks.page import PAGE, fill, markdown
from hpcfs.evaluation.comparison_record import ALL, Average
from hpcfs.report.curves import against_k
from hpcfs.report.page import svg
from hpcfs.selection.criteria import CRITERIA

KS = (50, 200, 1000)
COMPARED = [name for name, entry in CRITERIA.items() if entry.suits_text]

PLOTTED_CORPUS = "20ng"
PLOTTED_TITLE = "Macro-F1 of a linear SVM on the 20 Newsgroups test set"
PLOTTED_KS = (10, 20, 50, 100, 200, 500, 1000, 2000)
PLOTTED_CRITERIA = ("renyi", "chi2", "anova", "ig", "mrmr", "cmim", "df", ALL)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.quality", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder with text/ of corpora")
    data = parser.parse_args().data

    with tempfile.TemporaryDirectory() as scratch:
        real = [name for name in CORPORA if name not in ALWAYS_GENERATED]
        results = {name: _compare(Inputs(data, Path(scratch)), name) for name in real}
    text = table(results)
    print(text)
    fill(PAGE.with_name("comparing.md"), "quality", text)
    plotted = [one for one in results[PLOTTED_CORPUS] if one.criterion in PLOTTED_CRITERIA]
    plot = against_k(plotted, PLOTTED_TITLE, "macro_f1", percent=True)
    PAGE.with_name("comparison.svg").write_text(svg(plot) + "\n", encoding="utf-8")


def table(results: dict[str, list[Average]]) -> str:
    """Return macro-F1 by corpus and k, with the best in bold."""
    rows, losses = [], 0
    for name, averages in results.items():
        points = {(one.criterion, one.k): round(100 * one.macro_f1, 1) for one in averages}
        for k in KS:
            scores = [points[criterion, k] for criterion in COMPARED]
            cells = [f"**{score}**" if score == max(scores) else score for score in scores]
            losses += points["renyi", k] < max(scores)
            rows.append([name, f"{k:,}", *cells, points[ALL, None]])
    heading = ["Corpus", "k", *(f"`{name}`" for name in COMPARED), "All terms"]
    return (
        f"{markdown(heading, rows)}\n\nRényi selection loses {losses} of these {len(rows)} cases."
    )


def _compare(inputs: Inputs, name: str) -> list[Average]:
    print(f"comparing on {name}", file=sys.stderr)
    ks = PLOTTED_KS if name == PLOTTED_CORPUS else KS
    values = hpcfs(
        *("compare", inputs.source(name), "--test", inputs.source(name, "test")),
        *("--criteria", ",".join(COMPARED), "-k", ",".join(map(str, ks))),
        *("-o", inputs.scratch / "comparison.h5"),
    )
    return [Average(**result) for result in values["results"]]


if __name__ == "__main__":
    main()
