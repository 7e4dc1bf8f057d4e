import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from hpcfs.core.csr import Csr
from hpcfs.parallel.exchange import deliver, fixed_blocks, plan_pieces
from hpcfs.parallel.sums import ExactSum
from hpcfs.parallel.world import World
from hpcfs.selection.renyi.voting import deal_rows
from tests.support import classes_of


@given(st.lists(st.integers(1, 50), min_size=1, max_size=30), st.integers(1, 9), st.integers(1, 12))
def test_a_plan_covers_every_subset_once_in_equal_shares(work, subsets, ranks):
    plan = plan_pieces(np.array(work), subsets, ranks)
    covered = [(piece.subset, j) for piece in plan for j in range(piece.start, piece.stop)]
    assert covered == [(subset, j) for subset in range(subsets) for j in range(len(work))]
    for rank in range(ranks):
        load = sum(sum(work[piece.start : piece.stop]) for piece in plan if piece.rank == rank)
        assert abs(load - sum(work) * subsets / ranks) <= max(work)


@pytest.mark.mpi
@pytest.mark.parametrize("subsets", [1, 2, 5])
def test_each_piece_arrives_whole_in_order_and_stratified(world, subsets):
    X = sparse.random_array((40, 17), density=0.3, format="csr", rng=0)
    y = np.repeat(np.arange(2, dtype=np.int32), [30, 10])
    mine, plan = world.block(40), plan_pieces(np.ones(17, int), subsets, world.size)
    subset_of = deal_rows(classes_of(y[mine], 2), subsets, world)[mine]
    arrived = list(deliver(Csr.of(X[mine]), y[mine], subset_of, plan, world))
    assert [piece for piece, _, _ in arrived] == [p for p in plan if p.rank == world.rank]
    for piece, rows, classes in arrived:
        expected = X[piece.subset :: subsets, piece.start : piece.stop]
        found = sparse.csr_array((rows.data, rows.indices, rows.indptr), shape=expected.shape)
        assert np.array_equal(found.toarray(), expected.toarray())
        assert np.bincount(classes).tolist() == [30 // subsets, 10 // subsets]


@pytest.mark.mpi
@pytest.mark.parametrize("sizes", [(23, 0, 4), (0, 0, 9), (1, 1, 30), (5, 10, 5)])
def test_fixed_blocks_and_their_sum_do_not_depend_on_the_ranks(world, sizes):
    edges = np.cumsum([0, *sizes[: world.size]])
    rng = np.random.default_rng(0)
    values = rng.normal(size=(edges[-1], 2)) * 10.0 ** rng.integers(-9, 0, (edges[-1], 1))
    mine = values[edges[world.rank] : edges[world.rank + 1]]
    totals = []
    for rows, ranks in ((mine, world), (values, World())):
        blocks = [block for (block,) in fixed_blocks([rows], 5, ranks)]
        every = [block.tolist() for theirs in ranks.allgather(blocks) for block in theirs]
        assert every == [values[top : top + 5].tolist() for top in range(0, len(values), 5)]
        total = ExactSum((2,), bound=100)
        for block in blocks:
            total.add(block.sum(axis=0))
        totals.append(total.total(ranks).tolist())
    assert totals[0] == totals[1] == pytest.approx(values.sum(axis=0), rel=1e-14)
