"""Whether an earlier command set aside the rows that this one holds out."""

from pathlib import Path
from types import SimpleNamespace

from hpcfs.io.header import read_header
from hpcfs.options.commands import Predict, Train
from hpcfs.options.splitting import Splitting


def other_split(result: Path, options: Train | Predict) -> str | None:
    """Say how a result was made from the same source, if it has seen rows now held out."""
    if not options.holdout:
        return None
    made = read_header(result).options
    # Only names are compared, since the paths may have been given from another folder.
    if [Path(path).name for path in made.get("data", ())] != [path.name for path in options.data]:
        return None
    split = Splitting.of(SimpleNamespace(**made))
    if not split.holdout:
        return "without --holdout"
    if split != Splitting.of(options):
        return f"with --holdout {split.holdout} --seed {split.seed}"
    return None
