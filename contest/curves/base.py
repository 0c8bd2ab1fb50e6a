"""What the tests of a curve share: the null, and the picture of data and model."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from contest.curves.problem import Problem
from contest.footing.inputs import Floats, InputError, numbers
from contest.hypothesis import Hypothesis

if TYPE_CHECKING:
    from matplotlib.axes import Axes

VALUES_A_BATCH = 250_000


class CurveHypothesis(Hypothesis):
    """The observations are the model plus the stated noise."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.observed = problem, problem.y
        self.n_points, self.n_dropped = len(problem.y), len(problem.kept) - len(problem.y)
        self.batch_size = min(max(VALUES_A_BATCH // self.n_points, 1), 1000)
        if problem.fit is not None:
            self.workers = "processes"

    def simulate(self, size: int, rng: np.random.Generator) -> Floats:
        data_sets = self.problem.noise.sample(size, rng)
        data_sets += self.problem.model
        return data_sets

    def as_batch(self, data_sets: ArrayLike) -> Floats:
        if self.problem.fit is not None:
            return super().as_batch(data_sets)
        batch = numbers(data_sets, "data_sets")
        if batch.values.shape[1:] != (self.n_points,) or batch.missing.any() or batch.unit:
            raise InputError(
                f"data_sets must be plain numbers of shape (data sets, {self.n_points}), "
                f"not {batch.values.shape}."
            )
        return batch.values

    def details(self) -> dict[str, Any]:
        fit = self.problem.fit
        return {"predictions": self.problem.model, "parameters": fit and fit.parameters}

    def notes(self) -> list[str]:
        notes = [self.problem.noise.description] if self.problem.noise.description else []
        if self.problem.fit is not None:
            values = ", ".join(f"{value:.6g}" for value in self.problem.fit.parameters)
            notes.append(
                f"The family fits best at ({values}), and was refitted in each simulation."
            )
        return notes

    def draw(self, ax: "Axes") -> None:
        from contest.curves.plots import draw_problem

        draw_problem(self.problem, ax)
