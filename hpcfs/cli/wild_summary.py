"""The line of a summary that names a table's wild cells."""

import numpy as np

from hpcfs.core.arrays import Ints
from hpcfs.data.dataset import Dataset
from hpcfs.data.names import shorten
from hpcfs.parallel.world import World

LIMITED = "Each is drawn in to just beyond the rest."
_MOST_NAMED = 5


def wild_cell_lines(
    dataset: Dataset, columns: Ints | None, world: World, effect: str = LIMITED
) -> list[str]:
    """Look in some columns or in all, and say what `effect` any that are found have. Collective."""
    if dataset.kind == "text":
        return []
    from hpcfs.data.profile import profile_of

    columns = np.arange(dataset.n_features) if columns is None else np.unique(columns)
    profile = profile_of(dataset, columns, world)
    figures, names = profile.figures, dataset.preparation.names
    wild = np.flatnonzero(figures.n_wild)
    named = [
        f"{figures.n_wild[j]:,.0f} in {shorten(names[profile.columns[j]])} (out to "
        f"{figures.wildest[j]:g}; the rest lie from {figures.tame_low[j]:.4g} to "
        f"{figures.tame_high[j]:.4g})"
        for j in wild[:_MOST_NAMED]
    ]
    if len(wild) > len(named):
        named.append(f"and more in {len(wild) - len(named):,} of the other columns")
    return [f"Wild cells: {', '.join(named)}. {effect}"] if named else []
