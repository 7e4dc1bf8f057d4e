"""Measure selection for numbers and sets of labels, and fill in docs/other-targets.md."""

import argparse
import tempfile
from pathlib import Path

from benchmarks.page import PAGE, fill
from benchmarks.targets import quality, speed

PARTS = {
    "numbers": quality.of_numbers,
    "sets": quality.of_sets,
    "number-speed": speed.of_numbers,
    "set-speed": speed.of_sets,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.targets", description=__doc__)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("--data", type=Path, required=True, help="a folder with targets/")
    parser.add_argument("--keep", type=Path, help="a folder of results, which a later run reuses")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        kept = (arguments.keep or Path(scratch)) / arguments.part
        text = PARTS[arguments.part](arguments.data / "targets", kept)
    print(text)
    fill(PAGE.with_name("other-targets.md"), arguments.part, text)


if __name__ == "__main__":
    main()
