"""Time hpcfs beside its peers, and write the tables and the plot of docs/performance.md."""

import argparse
import json
import re
import sys
import tempfile
from pathlib import Path

from benchmarks import page
from benchmarks.inputs import Inputs
from benchmarks.suite import cases


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder with text/ and tables/ of real data")
    parser.add_argument("--only", default="", help="measure cases that match this expression")
    options = parser.parse_args()

    # A full run starts afresh; with --only, the other cases keep their last figures.
    record = Path("results") / f"benchmarks-{'real' if options.data else 'generated'}.json"
    record.parent.mkdir(exist_ok=True)
    known = json.loads(record.read_text()) if options.only and record.exists() else {}
    with tempfile.TemporaryDirectory() as scratch:
        everything = cases(Inputs(options.data, Path(scratch)))
        named = {f"{case.section}: {case.task}: {case.input}": case for case in everything}
        for name, case in named.items():
            if re.search(options.only, name):
                about = {"section": case.section, "task": case.task, "input": case.input}
                known[name] = about | case.measure()
                record.write_text(json.dumps(known, indent=1))
                print(*page.tables([known[name]])[case.section].split("\n")[2:], file=sys.stderr)

    results = [known[name] for name in named if name in known]
    tables = page.tables(results)
    print("\n\n".join(tables.values()))
    if len(results) == len(named):
        origin = "the real data below" if options.data else "generated stand-ins for the data below"
        for section, text in (tables | {"origin": f"These figures are from {origin}."}).items():
            page.fill(page.PAGE, section, text)
        page.plot(results, page.PAGE.with_suffix(".png"))


if __name__ == "__main__":
    main()
