"""The candidates of one piece, with their variances conditional on the chosen columns."""

import numpy as np

from hpcfs.core.arrays import Floats, Ints, Mask
from hpcfs.core.simd import aligned_zeros
from hpcfs.parallel.exchange import Piece
from hpcfs.selection.renyi.gaussians import information
from hpcfs.selection.renyi.kernels import LANES, downdate, peak_ratios, restart
from hpcfs.selection.renyi.products import Shortlist
from hpcfs.selection.renyi.regression import Regression

NO_COLUMN = np.iinfo(np.int64).max

_GROUP = 32
"""Columns are searched through the peaks of groups of this many."""
_MASKS = np.tri(LANES + 1, LANES, -1)
"""Row n keeps the first n lanes."""


def by_ratio(columns: Ints, ratios: Floats) -> Ints:
    """Return the order of falling ratio, and among equals of rising column."""
    return np.lexsort((columns, -ratios))


class PieceScores:
    """One subset's rows on one slice of the columns. Columns keep their global numbers outside.

    Lane r describes the round that follows the first r + 1 columns on trial. Candidates are
    compared by their ratio, exp(2 · gain), which is zero for a column that cannot be chosen.
    """

    def __init__(self, piece: Piece, regression: Regression, eligible: Mask) -> None:
        """`eligible` covers all pieces' columns."""
        self.piece, self.regression, gaussians = piece, regression, regression.gaussians
        held = regression.products.held
        self._columns, count = piece.start + held, len(held)
        self._place = np.full(piece.width, count, np.int32)
        self._place[held] = np.arange(count)

        # One or more empty columns pad the last group, and stand for those not held.
        width = (count // _GROUP + 1) * _GROUP
        self._variance = aligned_zeros(width, gaussians.count, LANES)
        self._variance[:count] = (regression.products.variances + gaussians.ridge)[..., np.newaxis]
        self._variance[count:] = gaussians.ridge
        self._open_lanes = np.zeros(width, np.uint8)
        self._open_lanes[:count] = eligible[self._columns] * LANES
        self._find_peaks()

    def shortlist_products(self, columns: Ints) -> Shortlist:
        """Return those of the ascending `columns` that lie in this piece."""
        mine = columns[self._owns(columns)]
        return self.regression.products.shortlist(self._places(mine))

    def sweep(self, picks: Ints, factor: Floats, excluded: Ints) -> None:
        """Condition every candidate on the shortlist's `picks`, in one pass over the data.

        Pick r rules out the columns from `excluded[r, 0]` to `excluded[r, 1]`.
        """
        regression, variance = self.regression, self._variance.reshape(-1, LANES)
        before = np.empty(len(variance))
        restart(variance, regression.lane, before)
        regression.products.project(*regression.try_columns(picks, factor), self._variance)
        downdate(before, regression.gaussians.ridge, variance)
        self._close(excluded)
        self._find_peaks()

    def skip(self, picks: Ints, factor: Floats, excluded: Ints) -> None:
        """Do as `sweep` and `accept`, but leave the variances for `restore_variances` to set."""
        self.regression.try_columns(picks, factor)
        self._close(excluded)
        self.accept(len(picks))

    def save_variances(self, lane: int, variances: Floats) -> None:
        """Copy one lane into this piece's part of the subset's columns × models."""
        variances[self._columns] = self._variance[: len(self._columns), :, lane]

    def restore_variances(self, variances: Floats) -> None:
        """Let every lane describe the next round, with what `save_variances` gave."""
        regression = self.regression
        regression.log_determinants[:] = regression.log_determinants[regression.lane]
        # An empty column that was not held on the ranks of that run reads as zero.
        saved = np.maximum(variances[self._columns], regression.gaussians.ridge)
        self._variance[: len(self._columns)] = saved[..., np.newaxis]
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
        best = by_ratio(columns, ratios)[:count]
        return columns[best], ratios[best]

    def information(self, columns: Ints, lanes: Ints) -> Floats:
        """Return I(S ∪ {j}; Y) for each column j in its lane, or 0 if another piece has it."""
        variance = self._variance[self._places(columns), :, lanes]
        log_determinants = self.regression.log_determinants[lanes] + np.log(variance)
        scores = information(log_determinants, self.regression.gaussians.log_prior)
        return np.where(self._owns(columns), scores, 0)

    def _close(self, excluded: Ints) -> None:
        for pick, (start, stop) in enumerate(np.maximum(excluded - self.piece.start, 0).tolist()):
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
