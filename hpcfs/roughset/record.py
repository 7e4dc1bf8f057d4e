"""The contents of a reduct file."""

from dataclasses import dataclass

from hpcfs.arrays import Ints, Strings
from hpcfs.data.dataset import Preparation
from hpcfs.data.provenance import Provenance
from hpcfs.roughset.result import Explanation, Reduct


@dataclass(frozen=True)
class Ledger:
    """Which rows the table holds, and where they came from."""

    ids: Strings
    next_id: int
    """The id of the next row that comes without one."""
    batches: Strings
    """The fingerprint of each batch of rows, starting with those that were first reduced."""
    batch: Ints
    """Each row's position in `batches`."""


@dataclass(frozen=True)
class ReductRecord:
    """A reduct, its explanation, and all that is needed to update it."""

    features: Strings
    """Names, in order of choice."""
    columns: Ints
    n_features: int
    classes: Strings
    boundary_ids: Strings
    """The rows that have a neighbour of another class under the reduct."""
    preparation: Preparation
    reduct: Reduct
    ledger: Ledger
    explanation: Explanation | None = None
    """None after an update that was not asked to explain itself."""
    added_ids: Strings | None = None
    cases: Strings | None = None
    """The paper's case for each row that the last update added."""
    provenance: Provenance = ()


def record_of(
    reduct: Reduct, preparation: Preparation, classes: Strings, ledger: Ledger
) -> ReductRecord:
    """Fill in the entries that follow from the others."""
    return ReductRecord(
        features=preparation.names[reduct.columns],
        columns=reduct.columns,
        n_features=len(preparation.names),
        classes=classes,
        boundary_ids=ledger.ids[~reduct.search.positive],
        preparation=preparation,
        reduct=reduct,
        ledger=ledger,
    )
