"""Features with a few levels each, and the Shannon entropies that the counting criteria ask for.

An *item* is one level of one feature. Sparse data lists each row's items, and a dense table keeps
each item's rows as bits.
"""

from typing import Any, Protocol

from hpcfs.core.arrays import Floats


class Discrete(Protocol):
    """All the rows of some features. Each method but `levels` answers for every feature j."""

    def levels(self, feature: int) -> Any:
        """Return one feature, in a form that any rank's methods take as `given`."""

    def entropy(self, given: Any = None) -> Floats:
        """Return H(j | given) in nats."""

    def class_information(self, given: Any = None) -> Floats:
        """Return I(j;Y | given)."""

    def largest_lifts(self) -> Floats:
        """Return the largest P(c | level) / P(c), over the classes and the levels."""
