"""The features that `compare` is given in files: lists of names, selections and reducts."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from hpcfs.core.errors import InputError
from hpcfs.data.names import key, listing, matching
from hpcfs.data.preparation import Preparation
from hpcfs.data.provenance import Provenance, merged
from hpcfs.evaluation.comparison_record import BASELINES, REDUCT
from hpcfs.io.loading import read_text
from hpcfs.io.store.features import read_features
from hpcfs.io.store.hdf5 import is_hdf5
from hpcfs.parallel.world import World
from hpcfs.selection.criteria import CRITERIA


class FeatureLists(NamedTuple):
    features: dict[str, tuple[str, ...]]
    """The data's names for them, under what the results call each file."""
    provenance: Provenance
    cautions: list[str]


def read_lists(paths: Sequence[Path], preparation: Preparation, world: World) -> FeatureLists:
    """Find the features of some files among a dataset's columns. Collective."""
    features, provenances, cautions = {}, [], []
    for title, path in _titles(paths).items():
        is_ours = world.on_root(partial(is_hdf5, path))
        if chosen := read_features(path if is_ours else None, world):
            columns = chosen.columns_in(preparation).tolist()
            provenances.append(chosen.provenance)
        else:
            columns, missing = world.on_root(partial(_named_in, path, preparation))
            cautions.append(f"If {title} was chosen on these rows, its score is too high.")
            if missing:
                cautions.append(f"Names in {title} that the data lacks: {listing(missing)}.")
        features[title] = tuple(preparation.names[columns].tolist())
    return FeatureLists(features, merged(*provenances), cautions)


def _titles(paths: Sequence[Path]) -> dict[str, Path]:
    """Call each file by its name, unless that is another file's or a criterion's."""
    taken = Counter([*CRITERIA, REDUCT, *BASELINES, *(path.name for path in set(paths))])
    return {p.name if taken[p.name] == 1 else f"{p.parent}/{p.name}": p for p in paths}


def _named_in(path: Path, preparation: Preparation) -> tuple[list[int], list[str]]:
    """Return the columns that a file names, and the names in it that match none."""
    text, names = read_text(path), preparation.names.tolist()
    if not (columns := matching(text + "\n", names)):
        raise InputError(
            f"{path} names no feature of the data; give one name to a line, or an .h5 selection"
        )
    found = [names[column] for column in columns]
    keys = set(map(key, found))
    lines = dict.fromkeys(filter(None, map(str.strip, text.splitlines())))
    return columns, [line for line in lines if key(line) not in keys and not matching(line, found)]
