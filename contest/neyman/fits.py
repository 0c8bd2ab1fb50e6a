"""What a pipeline returns for a batch of simulated data sets."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Fits(NamedTuple):
    """The fits to data sets that were all simulated at one input.

    Attributes
    ----------
    best : ndarray, shape (data sets, parameters)
        The best fits. A failed fit is a row of NaN.
    delta_chi2 : ndarray, shape (data sets,), optional
        chi2(input) - chi2(best fit) for each data set. Likelihood-ratio ordering and the direct
        check need it.
    """

    best: NDArray[np.float64]
    delta_chi2: NDArray[np.float64] | None = None
