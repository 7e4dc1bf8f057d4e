"""Run the main job on generated corpora far larger than usual, for docs/scaling.md."""

import argparse
import tempfile
from pathlib import Path

import h5py

from benchmarks import page
from benchmarks.generate import CorpusShape, write_corpus
from benchmarks.inputs import CORPORA
from benchmarks.measure import Figures, hpcfs

PAGE = page.PAGE.with_name("scaling.md")
BASE = CORPORA["arxiv20"]
SHAPES = {
    "base": BASE,
    "tenfold": BASE._replace(rows=10 * BASE.rows, rare_rows=50),
    "wide": CorpusShape(450_000, 500, 6_000_000, 150, exponent=0.7),
}
TEST_SHARE = 0.135
"""As in arxiv20."""
RARE_TEST_ROWS = 500
STEPS = ("prepare", "select", "train", "predict")


def job(folder: Path, name: str, ranks: int, *overrides: str) -> Figures:
    """Run raw text → 1,000 terms → SVM → predictions, generating the corpus if need be."""
    shape, file = SHAPES[name], folder / f"{name}.toml"
    if not file.exists():
        rare_rows = RARE_TEST_ROWS if shape.rare_rows else 0
        test = shape._replace(rows=int(TEST_SHARE * shape.rows), rare_rows=rare_rows)
        write_corpus(folder / f"{name}.train.jsonl.gz", shape, seed=1)
        write_corpus(folder / f"{name}.test.jsonl.gz", test, seed=2)
        file.write_text(
            f"output = '{name}'\nreport = false\n[train]\n[select]\nk = 1000\n"
            f"subsets = {min(shape.rows // 50_000, 16)}\n"  # as if it had no rare class
            f"[data]\ntrain = '{name}.train.jsonl.gz'\ntest = '{name}.test.jsonl.gz'\n"
        )
    if not overrides:
        (folder / name / "selection.h5").unlink(missing_ok=True)
    return hpcfs("run", file, *(overrides or ["--force"]), ranks=ranks)


def sizes(folder: Path) -> str:
    """Tabulate each step's time, and the peak of memory up to its end."""
    rows = []
    for name, ranks in (("base", 2), ("tenfold", 2), ("tenfold", 4), ("wide", 2)):
        figures = job(folder, name, ranks)
        steps = figures["steps"]
        shape = [f"{steps[0][key]:,}" for key in ("n_rows", "n_features")]
        costs = [f"{sum(s['seconds'].values()):.1f} s, {s['peak_mib']:,.0f} MiB" for s in steps]
        rows.append([*shape, len(steps[0]["classes"]), ranks, *costs, f"{figures['wall']:.1f} s"])
    return page.markdown(["Documents", "Terms", "Classes", "Ranks", *STEPS, "Whole job"], rows)


def subsets(folder: Path) -> str:
    """Tabulate what voting costs in accuracy, overall and for a class of 50 rows."""
    rows = []
    for count in (1, 4, 16):
        scores = job(folder, "tenfold", 2, "--set", f"select.subsets={count}")["steps"][-1]
        with h5py.File(folder / "tenfold" / "predictions.h5") as file:
            recall = (file["predicted"][:][file["label"][:] == b"rare"] == b"rare").mean()
        rows.append(
            [count, f"{scores['accuracy']:.2%}", f"{scores['macro_f1']:.2%}", f"{recall:.1%}"]
        )
    return page.markdown(["Subsets", "Accuracy", "Macro-F1", "Recall of the rare class"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scale", description=__doc__)
    parser.add_argument("--keep", type=Path, help="a folder to keep the corpora in (4 GB)")
    kept = parser.parse_args().keep
    with tempfile.TemporaryDirectory() as scratch:
        folder = kept or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        hpcfs("run", Path(__file__).parent.parent / "inputs/quickstart.toml", "-o", folder / "warm")
        for measure in (sizes, subsets):
            table = measure(folder)
            print(table, end="\n\n")
            page.fill(PAGE, measure.__name__, table)


if __name__ == "__main__":
    main()
