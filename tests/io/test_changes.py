from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

from hpcfs.data.options import Loading
from hpcfs.io.changes import ReductUpdate, update_training_rows
from hpcfs.io.loading import load_training
from hpcfs.parallel.world import World
from hpcfs.roughset.options import Changing
from tests.roughset.tables import is_shared
from tests.selection.samples import stored_sparse
from tests.support import ROOT

ROWS = "a,b,class\n0,2.5,x\n1.5,0,y\n"


@pytest.mark.parametrize(
    ("option", "text", "stays_sparse"),
    [
        ("add", "a,b,class\n0,3.5,x\n", True),
        ("add", "a,b,class\n,3.5,x\n", True),
        ("add", ROWS, True),
        ("add_columns", "c,d\n0,1.5\n4.5,0\n", True),
        ("add_columns", "c,d\n,1.5\n4.5,0\n", True),
        ("add_columns", "c,d\nred,1.5\nred,0\n", False),
    ],
    ids=[
        "rows",
        "missing cell",
        "repeated batch",
        "columns",
        "missing cell in a column",
        "category",
    ],
)
def test_a_sparse_table_is_changed_as_a_dense_one_is(cli, option, text, stays_sparse):
    Path("t.csv").write_text(ROWS)
    Path("more.csv").write_text(text)
    table = load_training([Path("t.csv")], Loading(), World())
    changing = Changing(**{option: ["more.csv"] if option == "add" else "more.csv"})
    dense, stored = (
        update_training_rows(rows, np.arange(2), changing, World()).X
        for rows in (table, stored_sparse(table))
    )
    assert sparse.issparse(stored) == stays_sparse
    np.testing.assert_array_equal(stored.toarray() if stays_sparse else stored, dense)


@pytest.mark.mpi
def test_the_ranks_of_a_node_share_a_stored_reducts_table(world, monkeypatch):
    monkeypatch.setattr("hpcfs.parallel.mpi.SHARED_BYTES", 1)
    path = ROOT / "tests/formats/2/reduct.h5"
    ours, serial = (ReductUpdate(path, each).record.reduct.space.cells for each in (world, World()))
    assert is_shared(ours) and np.array_equal(ours, serial)
