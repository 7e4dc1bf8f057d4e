"""The candidates of one piece, with their variances conditional on the chosen columns."""

import numpy as np
from scipy.sparse import csr_array

from hpcfs.core.arrays import Floats, Ints, Mask
from hpcfs.core.csr import ENTRY_BYTES, Csr
from hpcfs.core.simd import aligned_zeros
from hpcfs.data.dataset import Dataset
from hpcfs.data.numeric import view_width
from hpcfs.parallel.exchange import Piece
from hpcfs.parallel.memory import Need
from hpcfs.parallel.world import World
from hpcfs.selection.candidates import Candidates
from hpcfs.selection.moments import Moments
from hpcfs.selection.protocol import Task
from hpcfs.selection.renyi.gaussians import information
from hpcfs.selection.renyi.kernels import LANES, downdate, peak_ratios, project, restart
from hpcfs.selection.renyi.regression import Regression, Shortlist
from hpcfs.selection.renyi.storage import ColumnTiles

NO_COLUMN = np.iinfo(np.int64).max

_GROUP = 32
"""Columns are searched through the peaks of groups of this many."""
_MASKS = np.tri(LANES + 1, LANES, -1)
"""Row n keeps the first n lanes."""


def best_first(columns: Ints, ratios: Floats) -> Ints:
    """Return the order of falling ratio, and among equals of rising column."""
    return np.lexsort((columns, -ratios))


class PieceScores:
    """One subset's rows on one slice of the columns. Columns keep their global numbers outside.

    Lane r describes the round that follows the first r + 1 columns on trial. Candidates are
    compared by their ratio, exp(2 · gain), which is zero for a column that cannot be chosen.
    """

    def __init__(
        self,
        piece: Piece,
        rows: Csr,
        moments: Moments,
        regression: Regression,
        candidates: Candidates,
        spare: int,
    ) -> None:
        self.piece, self.regression = piece, regression
        eligible = candidates.eligible[piece.start : piece.stop]
        nonzeros = moments.by_column(moments.cells.nonzeros)
        # Columns that are empty here all tie, so only the first few can ever be nominated.
        held = np.concatenate(
            [np.flatnonzero(nonzeros), np.flatnonzero(eligible & (nonzeros == 0))[:spare]]
        )
        # With the fullest first, neighbouring runs have like lengths, and a sweep is quicker.
        held = held[np.argsort(-nonzeros[held])]
        self._columns, count = piece.start + held, len(held)
        self._place = np.full(len(eligible), count, np.int32)
        self._place[held] = np.arange(count)
        self._tiles = ColumnTiles.of(rows, self._place, count)

        # One or more empty columns pad the last group, and stand for those not held.
        gaussians, width = regression.gaussians, (count // _GROUP + 1) * _GROUP
        self._variance = aligned_zeros(width, gaussians.count, LANES)
        self._variance[:count] = gaussians.variances(moments)[held, :, np.newaxis]
        self._variance[count:] = gaussians.ridge
        self._open_lanes = np.zeros(width, np.uint8)
        self._open_lanes[:count] = eligible[held] * LANES
        self._find_peaks()

    def describe(self, columns: Ints) -> Shortlist:
        """Return those of the ascending `columns` that lie in this piece."""
        mine = columns[self._owns(columns)]
        return self.regression.describe(self._tiles.columns(self._places(mine)))

    def sweep(self, picks: Ints, factor: Floats, closing: Ints) -> None:
        """Condition every candidate on the shortlist's `picks`, in one pass for two models.

        Pick r rules out the columns from `closing[r, 0]` to `closing[r, 1]`.
        """
        regression, gaussians = self.regression, self.regression.gaussians
        variance = self._variance.reshape(-1, LANES)
        before = np.empty(len(variance))
        restart(variance, regression.lane, before)
        coefficients, offset = regression.try_columns(picks, factor)
        project(
            self._tiles,
            regression.chosen,
            regression.y,
            coefficients,
            gaussians.row_weight,
            offset,
            aligned_zeros(min(self._tiles.height, len(regression.y)), 2, LANES),
            self._variance,
        )
        downdate(before, gaussians.ridge, variance)
        self._close(closing)
        self._find_peaks()

    def skip(self, picks: Ints, factor: Floats, closing: Ints) -> None:
        """Do as `sweep` and `accept`, but leave the variances for `restore` to set."""
        self.regression.try_columns(picks, factor)
        self._close(closing)
        self.accept(len(picks))

    def store(self, lane: int, variances: Floats) -> None:
        """Copy one lane into this piece's part of the subset's columns × models."""
        variances[self._columns] = self._variance[: len(self._columns), :, lane]

    def restore(self, variances: Floats) -> None:
        """Let every lane describe the next round, with the variances that `store` gave."""
        regression = self.regression
        regression.log_determinants[:] = regression.log_determinants[regression.lane]
        # An empty column that was not held on the ranks of that run reads as zero.
        self._variance[: len(self._columns)] = np.maximum(
            variances[self._columns, :, np.newaxis], regression.gaussians.ridge
        )
        self._find_peaks()

    def accept(self, count: int) -> None:
        """Keep the first `count` picks of the last sweep."""
        self.regression.accept(count)
        self._open_lanes = (self._open_lanes >= count) * np.uint8(LANES)

    def best_ratios(self) -> Floats:
        """Return the largest ratio in each lane."""
        return self._peaks.max(axis=0)

    def first_reaching(self, ratios: Floats) -> Ints:
        """Return the lowest column that reaches each lane's positive ratio, or `NO_COLUMN`."""
        places = self._members(np.flatnonzero((self._peaks >= ratios).any(axis=1)))
        reaching = np.where(self._ratios(places) >= ratios, self._columns[places, None], NO_COLUMN)
        return reaching.min(axis=0, initial=NO_COLUMN)

    def leaders(self, count: int) -> tuple[Ints, Floats]:
        """Return the best columns for the next round, and their ratios."""
        peaks = self._peaks[:, self.regression.lane]
        least = max(np.sort(peaks)[-count] if len(peaks) >= count else 0, np.finfo(float).tiny)
        places = self._members(np.flatnonzero(peaks >= least))
        ratios = self._ratios(places)[:, self.regression.lane]
        columns, ratios = self._columns[places[ratios >= least]], ratios[ratios >= least]
        best = best_first(columns, ratios)[:count]
        return columns[best], ratios[best]

    def information(self, columns: Ints, lanes: Ints) -> Floats:
        """Return I(S ∪ {j}; Y) for each column j in its lane, or 0 if another piece has it."""
        variance = self._variance[self._places(columns), :, lanes]
        log_determinants = self.regression.log_determinants[lanes] + np.log(variance)
        scores = information(log_determinants, self.regression.gaussians.log_prior)
        return np.where(self._owns(columns), scores, 0)

    def _close(self, closing: Ints) -> None:
        for pick, (start, stop) in enumerate(np.maximum(closing - self.piece.start, 0).tolist()):
            closed = self._place[start:stop]
            self._open_lanes[closed] = np.minimum(self._open_lanes[closed], pick)

    def _owns(self, columns: Ints) -> Mask:
        return (self.piece.start <= columns) & (columns < self.piece.stop)

    def _places(self, columns: Ints) -> Ints:
        """Return where columns are held; the place of another piece's column means nothing."""
        places = self._place.take(columns - self.piece.start, mode="clip")
        return places.astype(np.int64)

    def _members(self, groups: Ints) -> Ints:
        places = (groups[:, np.newaxis] * _GROUP + np.arange(_GROUP)).ravel()
        return places[places < len(self._columns)]

    def _find_peaks(self) -> None:
        shares = self.regression.gaussians.shares(self.regression.log_determinants)
        self._shares = np.ascontiguousarray(shares.T)
        self._peaks = self._ratios(np.arange(len(self._open_lanes)), _GROUP)

    def _ratios(self, places: Ints, group: int = 1) -> Floats:
        peaks = np.empty((len(places) // group, LANES))
        peak_ratios(self._variance, self._shares, _MASKS, self._open_lanes, places, peaks)
        return peaks


_TILED_ENTRY_BYTES = 10
_LANES_BYTES = 8 * LANES


def need(dataset: Dataset, task: Task, world: World) -> Need:
    """Count a rank's pieces of the data, its candidates' variances, and the factors."""
    values, width = world.total(dataset.X.size), _columns_with_values(dataset, world)
    models = 2 if task.options.pooling_in_force == 1 else 1 + len(dataset.classes.names)
    pieces, arriving = _LANES_BYTES * models * width / world.size, 0.0
    if dataset.kind == "text":
        pieces += _TILED_ENTRY_BYTES * values / world.size
        if task.subsets * world.size > 1:
            # A piece that has arrived is still held while it is laid out again.
            arriving = ENTRY_BYTES * values / max(task.subsets, world.size)
    # Only a triangle of each factor is touched, and by then the block of rows is gone.
    k = min(task.k, width)
    factors = 4.0 * k * k * models * max(task.subsets / world.size, 1) - dataset.n_bytes
    remedy = Need().remedy
    if factors > pieces:
        remedy = "lower `k=`" + ", or start fewer ranks on each node" * (world.size > 1)
    if models > 3:
        remedy = f"use `pooling=1`, or {remedy}"
    return Need(pieces + max(factors, arriving), remedy=remedy)


def _columns_with_values(dataset: Dataset, world: World) -> int:
    """Count the view's columns, less the empty ones that a wide matrix may be full of."""
    if not isinstance(dataset.X, csr_array) or dataset.preparation.vocabulary:
        return view_width(dataset.preparation)
    used = np.zeros(dataset.n_features, np.uint8)
    used[dataset.X.indices] = 1
    return int(np.count_nonzero(world.reduce(used, "max")))
