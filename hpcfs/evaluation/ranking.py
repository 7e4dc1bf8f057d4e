"""How well scores put the rows of one class ahead of the other's, whatever the threshold."""

import numpy as np

from hpcfs.core.arrays import Floats, Mask


def ranking_scores(scores: Floats, positive: Mask) -> tuple[float, float]:
    """Return the area under the ROC curve, and average precision. Both classes must occur."""
    threshold = np.unique_inverse(-scores)[1]
    hits, misses = np.bincount(threshold, positive), np.bincount(threshold, ~positive)
    hits_so_far, misses_so_far = np.cumsum(hits), np.cumsum(misses)
    # A tie counts as half right.
    area = misses @ (hits_so_far - hits / 2) / (hits.sum() * misses.sum())
    precision = hits_so_far / (hits_so_far + misses_so_far)
    return float(area), float(hits @ precision / hits.sum())
