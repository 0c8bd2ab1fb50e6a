"""The simulated examples of Stoppa et al. 2023, section 2.1."""

import numpy as np

from contest.footing.inputs import Floats

SCENARIOS = {1: "all is well", 2: "biased model", 3: "errors halved"}


def true_curve(x: Floats) -> Floats:
    return np.exp(-0.3 * x) * np.sin(8 * x) + 2


def draw_scenario(
    scenario: int, n: int, rng: np.random.Generator, size: int | None = None
) -> tuple[Floats, Floats, Floats, Floats]:
    """Draw x, y, errors and model; with `size`, y holds that many data sets at the same x.

    Examples
    --------
    >>> x, y, errors, model = draw_scenario(2, 10, np.random.default_rng(1), size=3)
    >>> y.shape
    (3, 10)
    """
    x = rng.uniform(size=n)
    truth = true_curve(x)
    sigma = 0.05 * truth
    y = rng.normal(truth, sigma, n if size is None else (size, n))
    errors, model = {1: (sigma, truth), 2: (sigma, np.sin(8 * x) + 2), 3: (sigma / 2, truth)}[
        scenario
    ]
    return x, y, errors, model
