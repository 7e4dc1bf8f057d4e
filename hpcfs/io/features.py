"""The chosen features of a selection or a reduct, as `--features` takes them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hpcfs.arrays import Ints, Strings
from hpcfs.data.dataset import Preparation
from hpcfs.data.provenance import Provenance
from hpcfs.errors import InputError
from hpcfs.io.results import read_result
from hpcfs.parallel.world import World


@dataclass(frozen=True)
class Features:
    """The entries that selection and reduct files have in common."""

    features: Strings
    """Names, in order of choice."""
    columns: Ints
    """Their positions in the dataset that they were chosen from."""
    n_features: int
    """That dataset's width."""
    provenance: Provenance
    preparation: Preparation | None
    """That dataset's, which a selection of format 1 lacks."""

    def are_from(self, preparation: Preparation) -> bool:
        """Tell whether a dataset has the width, and the names in place, of theirs."""
        names = preparation.names
        return self.n_features == len(names) and bool((names[self.columns] == self.features).all())


def read_features(path: Path | None, world: World) -> Features | None:
    """Give every rank the features of a file, if one is named."""
    if not path:
        return None
    return world.on_root(lambda: read_result(path, Features, "selection", "reduct"))


def find_columns(chosen: Features, path: Path | None, preparation: Preparation) -> Ints:
    """Return where a file's features are among a dataset's columns, in order of choice."""
    names = preparation.names
    if not len(chosen.features):
        raise InputError(f"{path} holds no features; `hpcfs show` says why")
    if chosen.are_from(preparation):
        return chosen.columns
    if not preparation.named:
        if chosen.n_features != len(names):
            raise InputError(
                f"{path} was chosen from {chosen.n_features:,} columns, and the data has "
                f"{len(names):,}, with no names to match them by"
            )
        if preparation.reading.ignore_column and np.strings.isdecimal(chosen.features).all():
            raise InputError(
                f"{path} was chosen with other columns left out, and there are no names to "
                "match the rest by; give both commands the same --ignore-column"
            )
        return chosen.columns
    position = {name: column for column, name in enumerate(names.tolist())}
    for name in chosen.features.tolist():
        if name not in position:
            raise InputError(
                f"the data has no feature {name!r}, which {path} names; use the data that it "
                "was chosen from, or prepare this data with --like"
            )
    return np.array([position[name] for name in chosen.features.tolist()])
