"""A reduct with its rows' ids and its columns' meanings, as it is stored and updated."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from hpcfs.core.arrays import Ints, Mask, Strings, strings
from hpcfs.core.errors import InputError
from hpcfs.data.dataset import Dataset
from hpcfs.data.preparation import Preparation
from hpcfs.data.provenance import Provenance
from hpcfs.parallel.world import World
from hpcfs.roughset import update
from hpcfs.roughset.alternatives import explore
from hpcfs.roughset.explain import explain
from hpcfs.roughset.options import Exploring
from hpcfs.roughset.result import Alternatives, Explanation, Reduct
from hpcfs.roughset.row_index import RowIndex
from hpcfs.roughset.space import fit_scale, quantise


class NewColumns(NamedTuple):
    table: Dataset
    """This rank's block of those rows that the reduct holds."""
    rows: Ints
    """Where each row of the reduct is, in the blocks of all ranks."""
    own_columns: Ints
    """The table's columns that the reduct does not have yet."""
    columns: Ints
    """Their positions in `preparation`."""
    preparation: Preparation
    """The reduct's, with those columns."""


@dataclass(frozen=True)
class ReductRecord:
    """A reduct, its explanation, and all that is needed to update it.

    A change of the table leaves the reduct's columns as they are, for `repaired` to settle.
    """

    reduct: Reduct
    preparation: Preparation
    classes: Strings
    row_index: RowIndex
    explanation: Explanation | None = None
    """None after an update that was not asked to explain itself."""
    added_ids: Strings | None = None
    cases: Strings | None = None
    """The paper's case for each row that the last update added."""
    provenance: Provenance = ()
    core: Ints | None = None
    """The dataset's columns that every exact reduct holds, if they were asked for."""
    alternatives: Alternatives | None = None

    @property
    def columns(self) -> Ints:
        return self.reduct.columns

    @property
    def features(self) -> Strings:
        """Names, in order of choice."""
        return self.preparation.names[self.columns]

    @property
    def n_features(self) -> int:
        return len(self.preparation.names)

    @property
    def boundary_ids(self) -> Strings:
        """The rows that have a neighbour of another class under the reduct."""
        return self.row_index.ids[~self.reduct.search.positive]

    @property
    def columns_in_use(self) -> Ints:
        """The dataset's columns that the reduct is drawn from."""
        return self.reduct.space.scale.columns

    def with_cells(self, cells: Ints) -> Self:
        """Swap the table's memory, so that it can travel apart from the rest."""
        reduct = replace(self.reduct, space=replace(self.reduct.space, cells=cells))
        return replace(self, reduct=reduct)

    def without_rows(self, gone: Mask, world: World) -> Self:
        """Remove some rows. Collective."""
        reduct = update.remove_rows(self.reduct, gone, world)
        return replace(self, reduct=reduct, row_index=self.row_index.without(gone))

    def with_rows(self, batch: Dataset, allow_repeat: bool, world: World) -> Self | None:
        """Add labelled rows that were prepared like these, unless they are a repeated batch."""
        with world.together():
            cells = quantise(batch, self.reduct.space.scale)
        classes = batch.classes.renumbered_as(self.classes)
        cells, y = world.concatenate(cells), world.concatenate(classes.y)
        rows = self.row_index.with_batch(cells, classes.names[y], batch.all_ids(world))
        if rows.ends_in_repeat() and not allow_repeat:
            return None
        reduct, cases = update.add_rows(self.reduct, cells, y, world)
        cases = cases if self.cases is None else np.concatenate([self.cases, cases])
        changed = replace(self, reduct=reduct, row_index=rows, classes=classes.names, cases=cases)
        return replace(changed, preparation=batch.preparation)

    def with_columns(self, new: NewColumns, world: World) -> Self:
        scale = fit_scale(new.table, new.own_columns, world)
        cells = world.concatenate(quantise(new.table, scale))[new.rows]
        reduct = update.add_columns(self.reduct, cells, replace(scale, columns=new.columns), world)
        return replace(self, reduct=reduct, preparation=new.preparation)

    def repaired(self, world: World) -> Self:
        """Make it a true reduct of the changed table."""
        present = self.classes[np.unique(self.reduct.space.y)]
        if len(present) < 2:
            left = f"only the class {present[0]!r}" if len(present) else "no row"
            raise InputError(f"`remove=` would leave {left}; at least two classes are needed")
        cases = strings([]) if self.cases is None else self.cases
        added = self.row_index.ids[len(self.row_index.ids) - len(cases) :]
        return replace(self, reduct=update.repair(self.reduct, world), added_ids=added, cases=cases)

    def explained(self, world: World) -> Self:
        return replace(self, explanation=explain(self.reduct, len(self.classes), world))

    def explored(self, exploring: Exploring, world: World) -> Self:
        """Find the core and other reducts as asked, and where nothing is said, as before."""
        if exploring.core is None:
            exploring = replace(exploring, core=self.core is not None)
        if exploring.alternatives is None and self.alternatives:
            exploring = replace(exploring, alternatives=self.alternatives.sought)
        core, alternatives = explore(self.reduct, exploring, world)
        return replace(self, core=core, alternatives=alternatives)
