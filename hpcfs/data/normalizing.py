"""Counts of molecules or reads, made comparable between rows as single-cell tools do."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from hpcfs.core.errors import InputError
from hpcfs.data.dataset import Dataset
from hpcfs.parallel.world import World

TOTAL = 10_000
"""Fixed, so that nothing is fitted and each row can be normalized alone."""

_LARGEST = np.log1p(TOTAL)
"""No normalized value is larger."""
_SAMPLE_VALUES = 10_000


def normalized(counts: Dataset, world: World) -> Dataset:
    """Scale each row to `TOTAL`, and take log(1 + x). Collective."""
    X, preparation = counts.X.copy(), counts.preparation
    values = X.data if isinstance(X, csr_array) else X
    if preparation.categories or preparation.vocabulary or counts.has_negatives(world):
        raise InputError(
            "`normalize=counts` needs counts in every column, and the data has categories, "
            "weighted terms or negative values; see `ignore_column=` and `matrix_path=`"
        )
    n_large, n_fractions = (world.total(int(m.sum())) for m in (values > _LARGEST, values % 1 > 0))
    if n_fractions and not n_large:
        raise InputError(
            "`normalize=counts` needs raw counts, and these look like logarithms already; an "
            "AnnData file may keep its counts under `matrix_path=layers/counts`"
        )
    if isinstance(X, csr_array):
        totals = csr_array((np.nan_to_num(values), X.indices, X.indptr), shape=X.shape).sum(axis=1)
    else:
        totals = np.nansum(X, axis=1)
    scales = TOTAL / np.where(totals > 0, totals, 1)
    values *= np.repeat(scales, np.diff(X.indptr)) if isinstance(X, csr_array) else scales[:, None]
    np.log1p(values, out=values)
    preparation = replace(preparation, reading=replace(preparation.reading, normalize="counts"))
    note = f"Each row is scaled to a total of {TOTAL:,}, and then each value x is log(1 + x)."
    return replace(counts, X=X, preparation=preparation).with_notes(note)


def looks_like_counts(dataset: Dataset, world: World) -> bool:
    """Tell whether cells by genes, from a matrix file, seem to hold raw counts. Collective."""
    preparation, X = dataset.preparation, dataset.X
    if dataset.ids is None or not (preparation.named and preparation.reading.matrix_path):
        return False
    values = (X.data if isinstance(X, csr_array) else X.reshape(-1))[:_SAMPLE_VALUES]
    others = preparation.categories or preparation.vocabulary
    are_counts = not others and ((values >= 0) & (values % 1 == 0)).all()
    return not world.total(int(not are_counts)) and world.total(int((values > 1).any())) > 0
