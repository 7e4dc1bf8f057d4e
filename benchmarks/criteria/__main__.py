"""Measure the criteria for tables, and write the tables of docs/criteria.md."""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.criteria import quality, scoring, speed
from benchmarks.criteria.tables import read_table, table_files
from benchmarks.page import PAGE, fill


def _quality(data: Path, kept: Path) -> str:
    scores, shapes = {}, {}
    for name, path in table_files(data).items():
        print(f"comparing on {name}", file=sys.stderr)
        table = read_table(path)
        folds = range(scoring.FOLDS)
        scores[name] = np.array(
            [quality.fold_scores(table, f, kept / name / str(f)) for f in folds]
        )
        shapes[name] = table.n_rows, table.n_features
    return quality.report(scores, shapes)


def _speed(data: Path, kept: Path) -> str:
    return speed.report([speed.measure(case, data, kept / "seconds") for case in speed.CASES])


PARTS = {"quality": _quality, "speed": _speed}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.criteria", description=__doc__)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("--data", type=Path, required=True, help="a folder with tables/ and wide/")
    parser.add_argument("--keep", type=Path, help="a folder of results, which a later run reuses")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        text = PARTS[arguments.part](arguments.data, arguments.keep or Path(scratch))
    print(text)
    fill(PAGE.with_name("criteria.md"), arguments.part, text)


if __name__ == "__main__":
    main()
