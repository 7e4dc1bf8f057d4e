"""The chosen features of a selection or a reduct, as `features` takes them."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from hpcfs.core.arrays import Ints, Strings
from hpcfs.core.errors import InputError
from hpcfs.data.preparation import Preparation
from hpcfs.data.provenance import Provenance
from hpcfs.io.store.results import read_result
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
    path: Path = Path()

    def columns_in(self, preparation: Preparation) -> Ints:
        """Return where they are among a dataset's columns, in order of choice."""
        return _find_columns(self, preparation)

    def are_from(self, preparation: Preparation) -> bool:
        """Tell whether a dataset has the width, and the names in place, of theirs."""
        names = preparation.names
        return self.n_features == len(names) and bool((names[self.columns] == self.features).all())


def read_features(path: Path | None, world: World) -> Features | None:
    """Give every rank the features of a file, if one is named."""
    if not path:
        return None
    found = world.on_root(lambda: read_result(path, Features, "selection", "reduct"))
    return replace(found, path=path)


def _find_columns(chosen: Features, preparation: Preparation) -> Ints:
    path = chosen.path
    names = preparation.names
    if not len(chosen.features):
        raise InputError(f"{path} holds no features; its summary says why")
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
                "match the rest by; give both commands the same `ignore_column=`"
            )
        return chosen.columns
    position = {name: column for column, name in enumerate(names.tolist())}
    for name in chosen.features.tolist():
        if name not in position:
            raise InputError(
                f"the data has no feature {name!r}, which {path} names; use the data that it "
                "was chosen from, or prepare this data with `like=`"
            )
    return np.array([position[name] for name in chosen.features.tolist()])
