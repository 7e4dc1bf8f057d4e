"""What the solver asks of a loss: a function of the rows' scores alone."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from hpcfs.core.arrays import Floats, Ints, Mask
from hpcfs.models.linear.fitted import TOLERANCE
from hpcfs.models.linear.rows import Rows


class Value(NamedTuple):
    """Sums over all ranks' rows, by hyperplane. Only the hinge sets the last three."""

    loss: Floats
    capped: Floats
    """The loss that Newton's method is given."""
    gap: Floats | float = 0
    """The rows' part of the duality gap: zero if every multiplier is cost · max(0, slack)."""
    unsettled: Floats | float = 0
    """The squared distance from the shifts to the next ones, in the objective's units."""
    active: Floats | float = 0


class Sides(NamedTuple):
    """Which side of a few hyperplanes each row belongs on, and what it pays. Rows come in kinds."""

    kinds: Ints
    """Each row's, as int32."""
    sign: Floats
    """Hyperplanes × kinds: 1 or −1."""
    cost: Floats
    """Hyperplanes × kinds: C, with the weight of the class."""
    row_weights: Floats
    """What each row's cost is multiplied by. Empty if that is 1 for all."""
    sizes: Floats
    """The sum of `row_weights` for each kind, over all ranks."""


class Loss(ABC):
    """Follows the rows' scores from `first_bias` on. Methods that return sums are collective.

    `weight` and `change` have an entry for each row, in lanes. They are all that `Rows` sees.
    """

    planes: int
    weight: Floats
    change: Floats
    first_bias: Floats | float = 0
    bias_penalty = 0.0
    """1 if the bias is regularised like a weight."""
    goal = TOLERANCE
    """The gap at which to stop, as a share of the objective."""
    cg_tolerance = 0.1
    """Conjugate gradients stop when the preconditioned residual has shrunk to this share."""
    is_capped: Mask = np.zeros(1, bool)

    @abstractmethod
    def advance(self, step: Floats | float) -> Value:
        """Move the scores by `step` times `change`, and return the loss there.

        Each row's first derivative is left in `change`, and its second in `weight`.
        """

    @abstractmethod
    def along(self, step: Floats) -> Floats:
        """Return two derivatives, for scores that move by `step` times `change`."""

    def better_start(self, rows: Rows) -> Floats | None:
        """Return weights to start from, if there is a quick way to find good ones."""
        return None

    def adapt(self, value: Value, step: Floats, moments: Floats) -> Mask:
        """Change the loss that Newton's method is given after a step, and say where."""
        return np.zeros(self.planes, bool)

    # A loss that ties its hyperplanes into one problem overrides these three.

    def hessian_times(self, rows: Rows, vector: Floats, wanted: Mask, product: Floats) -> None:
        """Fill the zeros of `product` with this rank's part of the loss's Hessian · vector."""
        rows.hessian_times(self.weight, vector, wanted, product)

    def pooled(self, sums: Floats) -> Floats:
        """Turn a sum for each hyperplane into that for the problem which it is part of."""
        return sums

    def confine(self, vector: Floats) -> None:  # noqa: B027
        """Remove any part of a direction, in lanes, that the minimum is known not to have."""
