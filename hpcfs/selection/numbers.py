"""A dataset as numbers, for the criteria that see values: text as it is, a table in its view."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from hpcfs.core.arrays import Floats, Ints, Mask
from hpcfs.core.csr import Csr
from hpcfs.data.dataset import Dataset
from hpcfs.data.numeric import TableView
from hpcfs.data.profile import Delivered, Profile, profile_of
from hpcfs.parallel.exchange import Piece, Rows, deliver_columns
from hpcfs.parallel.world import World
from hpcfs.selection.candidates import Candidates, plan_columns, text_candidates
from hpcfs.selection.moments import DenseMoments
from hpcfs.selection.protocol import Task
from hpcfs.selection.relation import Relation, relation_of
from hpcfs.selection.response import Response, response_of
from hpcfs.selection.usable import usable, view_digests

WIDEST_DENSE_VIEW = 2
"""A view with more columns than this, for each of the table's, is kept sparse."""


@dataclass(frozen=True)
class Numbers:
    """This rank's rows. A cell in its column's own unit is `offset` + `scale` × its number."""

    rows: Csr | Floats
    response: Response
    """Of all ranks' rows."""
    n_features: int
    candidates: Candidates
    offset: Floats
    scale: Floats
    profile: Profile | None = None
    """Of a table."""

    @property
    def delivered(self) -> Delivered | None:
        """What the profile brought to this rank, if the table is used as it is stored."""
        is_plain = self.profile and not self.profile.figures.needs_mending.any()
        return self.profile.delivered if self.profile and is_plain else None

    def relation(self, world: World) -> Relation:
        """Relate this rank's slice of the columns to the target, over all the rows."""
        if kept := self.delivered:
            response = self.response.take(np.arange(len(kept.y)))
            moments = DenseMoments.of(kept.sums, kept.y, response.weights)
            return relation_of(kept.piece, kept.X, response, moments)
        nonzeros = self.candidates.nonzeros
        return relation_of(*deliver_slice(self.rows, nonzeros, self.response, world))

    def has_negatives(self, world: World) -> Mask:
        """Tell which columns hold a negative value."""
        if self.profile:
            return self.profile.figures.minimum < 0
        assert isinstance(self.rows, Csr)
        negative = self.rows.indices[self.rows.data < 0]
        return world.reduce(np.bincount(negative, minlength=len(self.scale))) > 0


def deliver_slice(
    rows: Rows, nonzeros: Ints, response: Response, world: World
) -> tuple[Piece, Rows, Response]:
    """Exchange this rank's rows for all the rows of a slice of the columns, with their target."""
    plan = plan_columns(rows, nonzeros, world)
    piece, rows, positions = deliver_columns(rows, row_positions(rows, world), plan, world)
    return piece, rows, response.take(positions)


def row_positions(rows: Csr | Floats, world: World) -> Ints:
    """Return where this rank's rows are among all. Collective."""
    own = world.own_rows(rows.n_rows if isinstance(rows, Csr) else len(rows))
    return np.arange(own.start, own.stop)


def numbers_of(dataset: Dataset, task: Task, world: World) -> Numbers:
    """Find the candidates. The matrix is copied only if it has a cell or a column to mend."""
    X, about = dataset.X, (response_of(dataset.target, world), dataset.n_features)
    offset, scale = np.zeros(dataset.n_features), np.ones(dataset.n_features)
    if dataset.kind == "text":
        return Numbers(Csr.of(X), *about, text_candidates(X, task, world), offset, scale)

    profile = profile_of(dataset, np.arange(dataset.n_features), world)
    figures, shares = profile.figures, profile.figures.nonzeros / profile.weight
    eligible = usable(profile.columns, figures.deviation > 0, view_digests(X, profile, world), task)
    nonzeros = np.rint(shares * world.total(dataset.n_rows)).astype(np.int64)
    candidates = Candidates(profile.columns, profile.category, eligible, nonzeros)
    if dataset.preparation.categories or figures.needs_mending.any():
        view = TableView.of(profile)
        if isinstance(X, csr_array) or len(view.columns) > WIDEST_DENSE_VIEW * dataset.n_features:
            view = replace(view, centred=view.mostly_filled(shares))
        X, scale = view.apply(X), view.deviation
        is_shifted = True if view.centred is None else view.centred | (scale == 0)
        offset = view.mean * is_shifted
    rows = Csr.of(X) if isinstance(X, csr_array) else X
    return Numbers(rows, *about, candidates, offset, scale, profile)
