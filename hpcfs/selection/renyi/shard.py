"""The candidates of one piece, with their variances conditional on the chosen columns."""

import numpy as np

from hpcfs.arrays import Floats, Ints, Mask
from hpcfs.parallel.exchange import Piece, Rows
from hpcfs.selection.candidates import Candidates
from hpcfs.selection.moments import Moments
from hpcfs.selection.renyi.gaussians import information
from hpcfs.selection.renyi.kernels import downdate, peak_ratios, project
from hpcfs.selection.renyi.lanes import LANES, lane_rows
from hpcfs.selection.renyi.regression import Regression, Shortlist
from hpcfs.selection.renyi.storage import Tiles

NO_COLUMN = np.iinfo(np.int64).max

_GROUP = 32
"""Columns are searched through the peaks of groups of this many."""
_MASKS = np.tri(LANES + 1, LANES, -1)
"""Row n keeps the first n lanes."""


class Shard:
    """One subset's rows on one slice of the columns. Columns keep their global numbers outside.

    Lane r describes the round that follows the first r + 1 columns on trial. Candidates are
    compared by their ratio, exp(2 · gain), which is zero for a column that cannot be chosen.
    """

    def __init__(
        self,
        piece: Piece,
        rows: Rows,
        moments: Moments,
        regression: Regression,
        candidates: Candidates,
        spare: int,
    ) -> None:
        self.piece, self.regression = piece, regression
        eligible = candidates.eligible[piece.start : piece.stop]
        held = np.zeros(len(eligible), bool)
        held[moments.cells.column] = True
        # Columns that are empty here all tie, so only the first few can ever be nominated.
        held[np.flatnonzero(eligible & ~held)[:spare]] = True
        self._columns = piece.start + np.flatnonzero(held)
        self._tiles = Tiles.of(rows, np.cumsum(held) - 1, len(self._columns))

        # One or more empty columns pad the last group, and stand for those not held.
        gaussians, count = regression.gaussians, len(self._columns)
        width = (count // _GROUP + 1) * _GROUP
        self._variance = lane_rows(gaussians.count, width)
        self._variance[:, :count] = gaussians.variances(moments)[:, held, np.newaxis]
        self._variance[:, count:] = gaussians.ridge
        self._open_lanes = np.zeros(width, np.uint8)
        self._open_lanes[:count] = eligible[held] * LANES
        self._find_peaks()

    def describe(self, columns: Ints) -> Shortlist:
        """Return those of the ascending `columns` that lie in this slice."""
        mine = columns[self._owns(columns)]
        return self.regression.describe(self._tiles.columns(self._places(mine)))

    def sweep(self, picks: Ints, factor: Floats, closing: Ints) -> None:
        """Condition every candidate on the shortlist's `picks`, in one pass for each model.

        Pick r rules out the columns from `closing[r, 0]` to `closing[r, 1]`.
        """
        regression, tiles = self.regression, self._tiles
        gaussians, lane = regression.gaussians, regression.lane
        residual = lane_rows(min(tiles.height, len(regression.y)))
        for model, (coefficients, offset) in enumerate(regression.try_columns(picks, factor)):
            lanes, weight = self._variance[model], gaussians.row_weight[model]
            before = lanes[:, lane].copy()
            lanes.fill(0)
            chosen, y = regression.chosen, regression.y
            project(tiles, chosen, y, coefficients, weight, offset, residual, lanes)
            downdate(before, gaussians.ridge, lanes)
        for pick, (start, stop) in enumerate(np.searchsorted(self._columns, closing).tolist()):
            closed = self._open_lanes[start:stop]
            np.minimum(closed, pick, out=closed)
        self._find_peaks()

    def accept(self, count: int) -> None:
        """Keep the first `count` picks of the last sweep."""
        self.regression.accept(count)
        self._open_lanes = (self._open_lanes >= count) * np.uint8(LANES)

    def best_ratios(self) -> Floats:
        """Return the largest ratio in each lane."""
        return self._peaks.max(axis=0)

    def first_reaching(self, ratios: Floats) -> Ints:
        """Return the lowest column that reaches each lane's ratio, or `NO_COLUMN`."""
        lanes = np.arange(LANES)
        places = self._members((self._peaks >= ratios).argmax(axis=0))
        reached = self._ratios(places).reshape(LANES, _GROUP, LANES)[lanes, :, lanes]
        reached = (reached >= ratios[:, np.newaxis]) & (reached > 0)
        found = reached.any(axis=1)
        first = np.full(LANES, NO_COLUMN)
        first[found] = self._columns[places[lanes * _GROUP + reached.argmax(axis=1)][found]]
        return first

    def leaders(self, count: int) -> tuple[Ints, Floats]:
        """Return the best columns for the next round, and their ratios."""
        lane = self.regression.lane
        groups = np.sort(np.argsort(-self._peaks[:, lane], kind="stable")[:count])
        places = self._members(groups)
        ratios = self._ratios(places)[:, lane]
        best = np.argsort(-ratios, kind="stable")[: min(count, np.count_nonzero(ratios))]
        return self._columns[places[best]], ratios[best]

    def information(self, columns: Ints, lanes: Ints) -> Floats:
        """Return I(S ∪ {j}; Y) for each column j in its lane, or 0 if another slice has it."""
        variance = np.moveaxis(self._variance[:, self._places(columns), lanes], 0, -1)
        log_determinants = self.regression.log_determinants[lanes] + np.log(variance)
        scores = information(log_determinants, self.regression.gaussians.log_prior)
        return np.where(self._owns(columns), scores, 0)

    def _owns(self, columns: Ints) -> Mask:
        return (self.piece.start <= columns) & (columns < self.piece.stop)

    def _places(self, columns: Ints) -> Ints:
        """Return where columns are held, or the place of the padding."""
        places = np.searchsorted(self._columns, columns)
        held = np.searchsorted(self._columns, columns, "right") > places
        return np.where(held, places, len(self._columns))

    def _members(self, groups: Ints) -> Ints:
        return (groups[:, np.newaxis] * _GROUP + np.arange(_GROUP)).ravel()

    def _find_peaks(self) -> None:
        shares = self.regression.gaussians.shares(self.regression.log_determinants)
        self._shares = np.ascontiguousarray(shares.T)
        self._peaks = self._ratios(np.arange(len(self._open_lanes)), _GROUP)

    def _ratios(self, places: Ints, group: int = 1) -> Floats:
        peaks = np.empty((len(places) // group, LANES))
        peak_ratios(self._variance, self._shares, _MASKS, self._open_lanes, places, peaks)
        return peaks
