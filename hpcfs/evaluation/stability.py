"""How alike the features are that one method chooses from different rows."""

import math

from hpcfs.arrays import Ints


def nogueira_index(times_chosen: Ints, runs: int, n_features: int) -> float:
    """Return 1 for the same choice in every run, and about 0 for choices at random.

    With p the share of the runs that chose a feature, and k their mean size, this is
    1 − Σ p (1 − p) · runs / (runs − 1) / (k (1 − k / n_features)): Nogueira, Sechidis and Brown
    (2018). It is NaN for one run, and when every run chose nothing or everything.
    """
    total = int(times_chosen.sum())
    if runs < 2 or total in (0, runs * n_features):
        return math.nan
    shares, size = times_chosen / runs, total / runs
    variance = float((shares * (1 - shares)).sum()) * runs / (runs - 1)
    return 1 - variance / (size * (1 - size / n_features))
