"""The chosen features of a selection or a reduct, as `features` takes them."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from hpcfs.core.arrays import Ints, Strings
from hpcfs.core.errors import InputError
from hpcfs.data.preparation import Preparation
from hpcfs.data.provenance import Provenance
from hpcfs.data.weighting import Weighting
from hpcfs.io.store.results import read_entries, read_result
from hpcfs.io.store.schema import COLUMNS_IN_USE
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
        path, names = self.path, preparation.names
        if not len(self.features):
            raise InputError(f"{path} holds no features; its summary says why")
        if self.are_from(preparation):
            return self.columns
        if not preparation.named:
            if self.n_features != len(names):
                raise InputError(
                    f"{path} was chosen from {self.n_features:,} columns, and the data has "
                    f"{len(names):,}, with no names to match them by"
                )
            if preparation.reading.ignore_column and np.strings.isdecimal(self.features).all():
                raise InputError(
                    f"{path} was chosen with other columns left out, and there are no names to "
                    "match the rest by; give both commands the same `ignore_column=`"
                )
            return self.columns
        position = {name: column for column, name in enumerate(names.tolist())}
        if lacking := [name for name in self.features.tolist() if name not in position]:
            raise InputError(
                f"the data has no feature {lacking[0]!r}, which {path} names; use the data that it "
                "was chosen from, or prepare this data with `like=`"
            )
        return np.array([position[name] for name in self.features.tolist()])

    def in_use(self, preparation: Preparation, world: World) -> Ints:
        """Return those of a dataset's columns that a reduct's table or a selection has."""
        [offered] = world.on_root(lambda: read_entries(self.path, COLUMNS_IN_USE))
        columns, names = self.columns, self.features
        if offered is not None and self.preparation:
            columns, names = offered, self.preparation.names[offered]
        if not preparation.named:
            return np.intersect1d(columns, np.arange(len(preparation.names)))
        wanted = set(names.tolist())
        return np.flatnonzero([name in wanted for name in preparation.names.tolist()])

    def with_their_terms(self, options: Any) -> Any:
        """Have raw documents counted as those were that the features came from, unless told how."""
        own = self.preparation
        if (
            not (own and own.vocabulary and own.of_documents)
            or Weighting.of(options) != Weighting()
        ):
            return options
        return replace(options, **vars(own.vocabulary.weighting))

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
