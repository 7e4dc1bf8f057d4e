"""Measure what a tolerance costs and how fast reduction is, for docs/reduction.md."""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.measure import Figures, best_of, hpcfs, python
from benchmarks.page import PAGE, fill, markdown
from benchmarks.trial import Trial, load

TOLERANCE = 0.05
CLASSIFIERS = ("knn", "svm")
TIMED_TABLES, DELTA = ("waveform", "spambase", "letter"), "0.15"
GAUSSIAN_SHAPES = (10_000, 50), (50_000, 50), (200, 200_000)
_INFORMATIVE_COLUMNS = 5


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.reducts", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder with tables/*.csv.gz")
    parser.add_argument("--only", choices=PARTS, help="one of the two tables")
    options = parser.parse_args()
    tables = sorted(options.data.resolve().glob("tables/*.csv.gz"))
    if not tables:
        parser.error(f"{options.data} has no tables/*.csv.gz")
    for part in [options.only] if options.only else PARTS:
        with tempfile.TemporaryDirectory() as scratch:
            text = PARTS[part](
                {path.name.partition(".")[0]: path for path in tables}, Path(scratch)
            )
        print(text)
        fill(PAGE.with_name("reduction.md"), part, text)


def tolerance(tables: dict[str, Path], scratch: Path) -> str:
    """Return the length and the accuracy of exact and of approximate reducts, cross-validated."""
    rows, changes = [], []
    for name, path in tables.items():
        sweep = "compare", path, "--label", "class", "--criteria", "reduct", "-o", scratch / "c.h5"
        sweep += "--tolerance", f"0,{TOLERANCE}"
        pairs = [hpcfs(*sweep, "--classifier", one)["results"][:2] for one in CLASSIFIERS]
        long, short = (result["n_features"] for result in pairs[0])
        scores = [[100 * result["accuracy"] for result in pair] for pair in pairs]
        changes.append([1 - short / long, *(after - before for before, after in scores)])
        cells = [f"{before:.1f} → {after:.1f}" for before, after in scores]
        rows.append([name, f"{long:.1f} → {short:.1f}", f"{changes[-1][0]:.0%}", *cells])
    shorter, *points = np.mean(changes, axis=0)
    rows.append(["**Mean**", "", f"{shorter:.1%}", *(f"{change:+.2f}" for change in points)])
    heading = ["Table", "Columns", "Shorter by", *(f"Accuracy, `{one}`" for one in CLASSIFIERS)]
    return markdown(heading, rows)


def speed(tables: dict[str, Path], scratch: Path) -> str:
    """Return the time of the search, of the whole command, and of the same search in SciPy."""
    rows, dataset = [], scratch / "table.h5"
    for name in TIMED_TABLES:
        hpcfs("prepare", tables[name], "-o", dataset)
        peer = python("-m", "benchmarks.trial", "peers.scipy_reduct", dataset, DELTA)
        rows.append([name, *_timings(dataset, DELTA, peer["seconds"])])
    for shape in GAUSSIAN_SHAPES:
        _write_gaussian(scratch / "table.npz", shape)
        hpcfs("prepare", scratch / "table.npz", "-o", dataset)
        rows.append(["Gaussian, {:,} × {:,}".format(*shape), *_timings(dataset, "auto", None)])
    heading = ["Table", "Search", "Command", "of which computing", "Peak MiB", "Plain SciPy"]
    return markdown(heading, rows)


PARTS = {"tolerance": tolerance, "speed": speed}


def fit(dataset: str, delta: str) -> Trial:
    """The search alone, as a contender for `benchmarks.trial`."""
    from hpcfs import NeighborhoodReducer

    X, y = load(dataset)
    reducer = NeighborhoodReducer(delta if delta == "auto" else float(delta))
    reducer.fit(X[::4, :20], y[::4])  # to load the kernels
    return Trial(lambda: reducer.fit(X, y))


def _timings(dataset: Path, delta: str, peer: float | None) -> list[str]:
    def command() -> Figures:
        figures = hpcfs("reduce", dataset, "--delta", delta, "-o", dataset.with_name("reduct.h5"))
        phases = figures["seconds"]
        return figures | {"work": sum(phases.values()) - phases["load"]}

    search = python("-m", "benchmarks.trial", "reducts.fit", dataset, delta)["seconds"]
    whole = best_of(command, "work")
    times = search, whole["work"], whole["seconds"]["compute"]
    beside = f"{peer:.3g} s, {peer / search:.0f}×" if peer else ""
    return [*(f"{seconds:.3g} s" for seconds in times), f"{whole['peak_mib']:,.0f}", beside]


def _write_gaussian(path: Path, shape: tuple[int, int]) -> None:
    """Write noise, with two classes that follow the sum of a few columns and more noise."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=shape)
    score = X[:, :_INFORMATIVE_COLUMNS].sum(axis=1) + rng.normal(size=len(X))
    np.savez(path, X=X, y=(score > 0).astype(int))


if __name__ == "__main__":
    main()
