"""The two tests of a density model (Stoppa et al. 2023, sections 3.2 and 3.3)."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from contest.densities.cloud import Cloud
from contest.densities.distribution import Distribution, is_distribution
from contest.densities.model import Model, Null
from contest.densities.pool import Pool
from contest.densities.sample import Sample, read_sample, require_objects, require_spread
from contest.engine import N_SIMULATIONS, run
from contest.family import Family
from contest.footing.inputs import Floats, InputError, numbers
from contest.footing.parallel import Seed, generator
from contest.hypothesis import Hypothesis, Tail
from contest.result import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes

POINTS_A_BATCH = 200_000


def outlier_test(
    observed: Any,
    model: Any,
    *,
    errors: Any = None,
    bounds: Any = None,
    alpha: float = 0.05,
    n_simulations: int = N_SIMULATIONS,
    rng: Seed = None,
) -> Result:
    """Test whether the objects are as likely under a density g as draws from g would be.

    The statistic is the mean of -log g over the objects, and both tails reject. A fit would absorb
    that mean, so for a family it is -log of the probability beyond the most extreme object.

    Parameters
    ----------
    observed : array_like or table
        One row an object, in up to 10 columns. A row with a masked cell is left out.
    model : distribution, array_like, table, Cloud, gaussian_kde or Family
        A frozen scipy distribution; simulated points, whose named columns are matched by name; a
        `gaussian_kde`, which stands for the cloud that it was built from; or a family such as
        ``Family(scipy.stats.norm)``, which is refitted in every simulation.
    errors : optional
        Measurement errors, with which the model is convolved: a sigma for all values, one an axis,
        one an object or one a value; `Asymmetric`; a scipy distribution; a dict of these by column
        name; or the `Covariance` of one object's values.
    bounds : optional
        Hard limits: (low, high) in one dimension, else a list of pairs or a dict of them by column
        name. None leaves a side open.
    alpha : float
        The false-alarm rate.
    n_simulations : int
    rng : int or Generator, optional

    Returns
    -------
    Result
        Also has `ranking`, the row numbers from the most unusual object to the least; and, one a
        row, `scores` (-log g) and `object_pvalues`, the chance that an object from the model with
        the same errors scores as high. A cloud adds `effective_size`, a family `parameters`.

    Examples
    --------
    >>> from scipy import stats
    >>> result = outlier_test([0.3, -1.2, 7.0, 0.8, -0.1], stats.norm(0, 1), rng=1)
    >>> result.rejected, int(result.ranking[0])
    (True, 2)
    """
    rng = generator(rng)
    read = _read_model(model, read_sample(observed, errors, bounds), rng)
    return run(Outliers(read, rng), alpha=alpha, n_simulations=n_simulations, rng=rng)


def density_test(
    observed: Any,
    model: Any,
    *,
    errors: Any = None,
    bounds: Any = None,
    alpha: float = 0.05,
    n_simulations: int = N_SIMULATIONS,
    rng: Seed = None,
) -> Result:
    """Test whether the objects are spread as a density g is.

    The statistic is the integral of |f - g|, where f is the kernel density estimate of the objects.
    It runs from 0 to 2, and only the upper tail rejects.

    Parameters
    ----------
    observed, model, errors, bounds, alpha, n_simulations, rng
        As in `outlier_test`.

    Returns
    -------
    Result
        A cloud adds `effective_size`, a family `parameters`.

    Examples
    --------
    >>> rng = np.random.default_rng(1)
    >>> cloud = rng.normal(size=(1000, 2))
    >>> density_test(rng.normal(1, 1, size=(50, 2)), cloud, rng=rng).rejected
    True
    """
    rng, sample = generator(rng), read_sample(observed, errors, bounds)
    require_objects(sample.size, sample.dimension + 2, "a density estimate")
    require_spread(sample.points, "observed")
    read = _read_model(model, sample, rng)
    return run(
        Densities(read, read.density_null()), alpha=alpha, n_simulations=n_simulations, rng=rng
    )


def _read_model(model: Any, sample: Sample, rng: np.random.Generator) -> Model:
    if isinstance(model, Family):
        from contest.densities.refitted import Refitted

        return Refitted(model, sample)
    if hasattr(model, "dataset") and hasattr(model, "neff"):
        model = Cloud(model.dataset.T, model.weights)
    elif is_distribution(model):
        return Distribution(model, sample)
    elif model is None or callable(model) or isinstance(model, str):
        raise InputError(
            "model must be a frozen scipy distribution, a cloud of simulated points or a Family, "
            f"not {type(model).__name__}."
        )
    return Pool(model if isinstance(model, Cloud) else Cloud(model), sample, rng)


class _Comparison(Hypothesis):
    def __init__(self, model: Model, null: Null) -> None:
        self.model, self.null, self.observed = model, null, null.observed
        sample = model.sample
        self.n_points, self.n_dropped = sample.size, sample.n_rows - sample.size
        footprint = null.footprint * sample.dimension * 2 ** len(sample.bounds.axes)
        self.batch_size = int(np.clip(POINTS_A_BATCH // footprint, 4, Hypothesis.batch_size))

    def simulate(self, size: int, rng: np.random.Generator) -> NDArray[Any]:
        return self.null.simulate(size, rng)

    def statistic(self, data_sets: NDArray[Any]) -> Floats:
        return self.null.statistic(data_sets)

    def draw(self, ax: "Axes") -> None:
        from contest.densities.picture import draw

        draw(self.model, ax, with_estimate=isinstance(self, Densities))

    def details(self) -> dict[str, Any]:
        return self.model.details

    def notes(self) -> list[str]:
        convolved = self.model.sample.scatter is not None
        return self.model.notes + convolved * ["The model is convolved with the objects' errors."]

    def as_batch(self, data_sets: ArrayLike) -> NDArray[Any]:
        if not self.model.shareable:
            return super().as_batch(data_sets)
        sample, given = self.model.sample, numbers(data_sets, "data_sets")
        batch = np.atleast_3d(given.to(sample.axes[0].unit).values)
        if batch.shape[1:] != (sample.n_rows, sample.dimension) or given.missing.any():
            raise InputError(
                f"data_sets has shape {given.values.shape}. Stack complete data sets on the first "
                f"axis, each of {sample.n_rows} rows and {sample.dimension} columns."
            )
        return sample.bounds.fold(batch[:, sample.rows])


class Densities(_Comparison):
    name = "Density test"
    tails: Mapping[Tail, str] = {"upper": "the objects are not spread as the model is."}


class Outliers(_Comparison):
    name = "Outlier test"
    tails: Mapping[Tail, str] = {
        "lower": "the objects crowd where the model is densest, more than its own draws do.",
        "upper": "objects lie where the model puts few; `ranking` lists the most unusual first.",
    }

    def __init__(self, model: Model, rng: np.random.Generator) -> None:
        super().__init__(model, model.outlier_null(rng))
        self.ranking_seed = int(rng.integers(2**63))

    def details(self) -> dict[str, Any]:
        sample = self.model.sample
        scores = self.model.scores(sample.points[None])[0]
        rivals, weights = self.model.rival_scores(np.random.default_rng(self.ranking_seed))
        weights = weights / weights.sum()
        if rivals.shape[1] == 1:
            order = np.argsort(-rivals[:, 0])
            beaten_by = np.searchsorted(-rivals[order, 0], -scores, side="right")
            share, excess = np.r_[0, np.cumsum(weights[order])][beaten_by], scores
        else:
            share, excess = weights @ (rivals >= scores), scores / np.ptp(rivals, axis=0)
            excess -= np.median(rivals, axis=0) / np.ptp(rivals, axis=0)
        # The object counts as one more draw, so that no p-value is 0.
        one = weights @ weights
        pvalues = np.minimum((share + one) / (1 + one), 1)
        by_row = np.full((2, sample.n_rows), np.nan)
        by_row[:, sample.rows] = scores, pvalues
        ranking = sample.rows[np.lexsort((-excess, pvalues))]
        found = {"ranking": ranking, "scores": by_row[0], "object_pvalues": by_row[1]}
        return self.model.details | found
