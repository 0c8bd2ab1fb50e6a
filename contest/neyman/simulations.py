"""Run a pipeline at many inputs: in batches, on any number of workers, saving as it goes."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from contest.footing.inputs import Floats, InputError, count
from contest.footing.parallel import Seed, Workers, backend_chosen, generator, spread_lazily
from contest.neyman import fits as door
from contest.neyman.fits import MAX_FAILED, Fits, Pipeline
from contest.neyman.saving import Batch, SavedRun, describe
from contest.result import Explained

if TYPE_CHECKING:
    import pandas as pd

MAX_INPUTS = 100_000
BATCHES_AT_AN_INPUT = 6


@dataclass(frozen=True, repr=False, eq=False)
class Simulations(Explained):
    """Fits at several inputs, from `simulate` or `read_simulations`.

    Attributes
    ----------
    inputs : ndarray, shape (inputs, parameters)
        The distinct inputs.
    fits : list of Fits
        The fits at each, failed ones included.
    layout : ndarray of int
        ``inputs[layout]`` is the list or mesh of inputs that was asked for.
    """

    inputs: Floats
    fits: list[Fits]
    layout: NDArray[np.intp]

    def summary(self) -> list[str]:
        best = np.concatenate([fits.best for fits in self.fits])
        return [
            f"{len(best):,} simulated data sets at {len(self.inputs):,} inputs.",
            *door.failures_note(int((~np.isfinite(best).all(axis=1)).sum())),
        ]

    def table(self, names: Sequence[str]) -> "pd.DataFrame":
        """One row a data set, in the columns that `read_simulations` looks for."""
        import pandas as pd

        columns = [*(f"{name}_true" for name in names), *names]
        blocks = [
            pd.DataFrame(np.hstack([np.broadcast_to(truth, best.shape), best]), columns=columns)
            for truth, (best, _) in zip(self.inputs, self.fits, strict=True)
        ]
        table = pd.concat(blocks, ignore_index=True)
        if all(fits.delta_chi2 is not None for fits in self.fits):
            table["delta_chi2"] = np.concatenate([np.asarray(f.delta_chi2) for f in self.fits])
        return table


def simulate(
    pipeline: Pipeline,
    inputs: ArrayLike,
    *,
    n_simulations: int = 150,
    rng: Seed = None,
    **options: Any,
) -> Simulations:
    """Simulate and fit data sets at each input.

    The work is spread over the cores, or over the joblib back end that you have chosen. The result
    is the same for any number of workers.

    Parameters
    ----------
    pipeline : callable
        ``pipeline(truth, n, rng)`` returns `n` best fits, shape (n, parameters), or `Fits`. It runs
        in other processes, or in threads if it has an attribute ``thread_safe = True``.
    inputs : array_like, shape (..., parameters)
        A list or a mesh of inputs. A repeated input is simulated once.
    n_simulations : int
        Data sets at each input.
    rng : int or Generator, optional
        Without it, a saved run goes on with the seed that it began with.
    save_to : path, optional
        A folder that receives each batch as it finishes. The same call then resumes from it, and a
        call with other settings is refused.
    batch_size : int, optional
        Data sets in one call of the pipeline; a sixth of `n_simulations` by default. It decides
        the random streams, so changing it is like changing the seed.
    max_failed : float
        The run stops if a larger share of the fits at one input fail; 0.05 by default.

    Returns
    -------
    Simulations

    Examples
    --------
    >>> def pipeline(truth, n, rng):
    ...     return truth + rng.normal(size=(n, 2))
    >>> simulate(pipeline, [(0, 0), (1, 0)], rng=1)
    300 simulated data sets at 2 inputs.
    """
    distinct, layout = distinct_inputs(inputs)
    runner = Runner(pipeline, n_simulations, rng, **options)
    return Simulations(distinct, runner.run(distinct), layout)


def distinct_inputs(inputs: ArrayLike) -> tuple[Floats, NDArray[np.intp]]:
    """The distinct inputs in order of appearance, and where each given one is among them."""
    points = np.atleast_2d(door.as_points(inputs, "inputs"))
    rows = points.reshape(-1, points.shape[-1])
    door.as_point(rows[0], "Each row of inputs")
    _, first, sorted_place = np.unique(rows, axis=0, return_index=True, return_inverse=True)
    count(len(first), "The number of inputs", 1, MAX_INPUTS)
    return rows[np.sort(first)], np.argsort(np.argsort(first))[sorted_place].reshape(
        points.shape[:-1]
    )


class Runner:
    """Numbers the inputs as they come, so a search that picks them one by one can resume too."""

    def __init__(
        self,
        pipeline: Pipeline,
        n_simulations: int,
        rng: Seed,
        *,
        save_to: str | PathLike[str] | None = None,
        batch_size: int | None = None,
        max_failed: float = MAX_FAILED,
    ) -> None:
        if not callable(pipeline):
            raise InputError("pipeline must be a callable: pipeline(truth, n, rng) -> best fits.")
        total = count(n_simulations, "n_simulations", door.MIN_FITS, door.MAX_FITS)
        size = -(-total // BATCHES_AT_AN_INPUT) if batch_size is None else batch_size
        size = count(size, "batch_size", 1, door.MAX_FITS)
        self.sizes = [min(size, total - start) for start in range(0, total, size)]
        self.n_simulations, self.max_failed, self.n_inputs = total, max_failed, 0
        in_threads = getattr(pipeline, "thread_safe", False) and not backend_chosen()
        self.workers: Workers = "threads" if in_threads else "processes"
        self.saved = SavedRun(save_to) if save_to else None
        self.seed = generator(rng).integers(2**63, size=2).tolist()
        if self.saved and rng is None:
            self.seed = self.saved.settings.get("rng", self.seed)
        self.task = partial(_run_batch, pipeline, self.seed)
        if self.saved:
            settings = {"rng": self.seed, "n_simulations": total, "batch_size": size}
            self.saved.claim(settings | describe(pipeline), self._rerun)

    def run(self, inputs: Floats, *, needs_delta_chi2: bool = False) -> list[Fits]:
        """Simulate, stopping at the first input whose fits could not be used."""
        plan = [
            [Batch(number, index, truth, size) for index, size in enumerate(self.sizes)]
            for number, truth in enumerate(inputs, start=self.n_inputs)
        ]
        self.n_inputs += len(inputs)
        batches = [batch for at_input in plan for batch in at_input]
        loaded = {batch[:2]: self.saved and self.saved.load(batch) for batch in batches}
        to_do = [batch for batch in batches if not loaded[batch[:2]]]
        fresh = spread_lazily(self.task, to_do, workers=self.workers)

        def finished(batch: Batch) -> Fits:
            if not (fits := loaded[batch[:2]]):
                fits = next(fresh)
                if self.saved:
                    self.saved.save(batch, fits)
            return fits

        results = []
        try:
            for truth, at_input in zip(inputs, plan, strict=True):
                results.append(_joined([finished(batch) for batch in at_input]))
                usable, _ = door.successful(results[-1], truth, self.max_failed)
                if needs_delta_chi2:
                    door.required_delta_chi2(usable, "Likelihood-ratio ordering")
            next(fresh, None)  # lets the workers wind up
        finally:
            with warnings.catch_warnings(action="ignore"):  # joblib's, on cancelled tasks
                fresh.close()  # type: ignore[attr-defined]
        return results

    def analysis_rng(self) -> np.random.Generator:
        """A stream for judging the latest inputs, which a resumed run finds again."""
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=(self.n_inputs,)))

    def _rerun(self, batch: Batch) -> Fits:
        (fits,) = spread_lazily(self.task, [batch], workers=self.workers)
        return fits


def _run_batch(pipeline: Pipeline, seed: list[int], batch: Batch) -> Fits:
    stream = np.random.SeedSequence(seed, spawn_key=(int(batch[0]), int(batch[1])))
    returned = pipeline(batch.truth.copy(), int(batch.size), np.random.default_rng(stream))
    fits = door.as_fits(returned, len(batch.truth), "What the pipeline returned")
    if len(fits.best) != batch.size:
        raise InputError(
            f"The pipeline was asked for {batch.size} fits and returned {len(fits.best)}. "
            "Return a row of NaN for each fit that fails."
        )
    return fits


def _joined(batches: list[Fits]) -> Fits:
    first, *rest = (fits.best for fits in batches)
    if (
        len(first) >= door.MIN_FITS
        and np.ptp(first, axis=0).any()
        and rest
        and np.array_equal(first, rest[0])
    ):
        raise InputError(
            "The pipeline returned the same fits twice. Draw its random numbers from the rng that "
            "it is given, not from a fixed seed."
        )
    delta_chi2 = [fits.delta_chi2 for fits in batches if fits.delta_chi2 is not None]
    complete = len(delta_chi2) == len(batches)
    return Fits(np.concatenate([first, *rest]), np.concatenate(delta_chi2) if complete else None)
