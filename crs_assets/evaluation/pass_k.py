"""pass^k: the chance that a system succeeds on a case in every one of k tries."""

from collections.abc import Sequence
from math import comb

import numpy as np
from numpy.typing import ArrayLike

from crs_assets.evaluation.estimates import Measured, Units


def pass_k(
    successes: Sequence[int], n_repeats: ArrayLike, k: int, units: Units | None = None
) -> Measured:
    """Measure the mean over cases of C(c, k) / C(n, k), for c successes in n repeats.

    That is the share of all choices of k repeats in which each one succeeded. A case with fewer
    than k repeats is left out.

    Args:
        successes: how many repeats of each case succeeded.
        n_repeats: the number of repeats, of all cases or of each.
        k: the number of tries that must all succeed.
        units: each case's dialogue or user. By default, the cases are independent.
    """
    counts = zip(successes, np.broadcast_to(n_repeats, len(successes)).tolist(), strict=True)
    values = [comb(c, k) / comb(n, k) if n >= k else np.nan for c, n in counts]
    return Measured.mean(values, np.arange(len(values)) if units is None else units, perfect=1.0)
