"""Least squares for a family of curves, on many data sets at once."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from contest.curves.probes import PROBE, independent_steps, single_steps
from contest.footing.inputs import Bools, Floats, InputError
from contest.footing.noise import Gaussian, Noise

MAX_ITERATIONS = 200
# A fit is finished when a step would change chi-square by less than this.
TOLERANCE = 1e-7


class Fit:
    """The member of a family with the least D for the observations, and the means to refit it."""

    def __init__(self, f: Callable[..., Floats], start: Floats, y: Floats, noise: Noise) -> None:
        self.f, self.noise, self.n_points, self.broadcasts = f, noise, len(y), False
        self.sigma = np.mean(noise.widths(), axis=0)
        # Far from the data, normal scores are too flat to lead anywhere.
        self.rough = noise if noise.linear else Gaussian(self.sigma)
        with np.errstate(all="ignore"):
            self._settle(self._approach(start, y), y)
            self.curve = self.curves(self.parameters[None])[0]
            self._learn_shortcuts()

    def curves(self, parameters: Floats) -> Floats:
        """One curve for each row of parameters."""
        if self.broadcasts:
            together = self.f(*parameters.T[:, :, None])
            return np.broadcast_to(together, (len(parameters), self.n_points))
        return np.array(
            [np.broadcast_to(np.ravel(self.f(*row)), self.n_points) for row in parameters]
        )

    def refit(self, data_sets: Floats) -> Floats:
        """The best-fitting curve for each row of `data_sets`."""
        with np.errstate(all="ignore"):
            shift = self.rough.whiten(data_sets - self.curve) @ self.solver
            stepped = self.parameters + shift @ self.steps
            curves = np.array(self.curves(stepped))
            # Where the family is linear in its parameters, that one shared step was the answer.
            bend = (curves - self.curve - shift @ self.basis) / self.sigma
            pending = ~(np.einsum("kn,kn->k", bend, bend) < TOLERANCE) | (not self.noise.linear)
            if pending.any():
                rest = data_sets[pending]
                helped = self._misfit(rest, curves[pending]) < self._misfit(rest, self.curve)
                start = np.where(helped[:, None], stepped[pending], self.parameters)
                curves[pending] = self.curves(self._descend(start, rest))
        return curves

    def without(self, rows: Bools, y: Floats) -> Floats:
        """The curve, at every point, that best fits the points outside `rows`."""

        def inliers(*parameters: Floats) -> Floats:
            return self.curves(np.array([parameters]))[0, ~rows]

        try:
            fit = Fit(inliers, self.parameters, y[~rows], self.noise.take(~rows))
        except InputError:  # some parameter rests on those rows alone
            return self.curve
        return self.curves(fit.parameters[None])[0]

    def _in_sigmas(self, parameters: Floats) -> Floats:
        return self.curves(parameters) / self.sigma

    def _probe_size(self, parameters: Floats, y: Floats) -> float:
        """Rounding must stay far below a probe, even for data of very high signal to noise."""
        signal = np.maximum(np.abs(self._in_sigmas(parameters[None])), np.abs(y) / self.sigma)
        return max(PROBE, 1e-11 * float(np.linalg.norm(signal)))

    def _approach(self, start: Floats, y: Floats) -> Floats:
        """From a user's guess, which takes a trust region, to near the best fit."""
        from scipy.optimize import least_squares

        size = self._probe_size(start, y)
        steps = single_steps(self._in_sigmas, start, size)[0]

        def residuals(offsets: Floats) -> Floats:
            return self.rough.whiten(y - self.curves(start + np.atleast_2d(offsets) * steps))

        def slopes(offset: Floats) -> Floats:
            return np.nan_to_num(residuals(offset + np.eye(len(start))) - residuals(offset)).T

        found = least_squares(
            lambda offset: residuals(offset)[0], 0 * start, slopes, x_scale="jac", gtol=None
        )
        return start + found.x * steps

    def _settle(self, parameters: Floats, y: Floats) -> None:
        """Descend, with steps that suit each new place, until that gains nothing."""
        misfit = np.inf
        for _ in range(20):
            self.size = self._probe_size(parameters, y)
            steps, moved = single_steps(self._in_sigmas, parameters, self.size)
            self.steps = independent_steps(self._in_sigmas, parameters, steps, self.size)
            parameters = self._descend(parameters[None], y[None])[0]
            before, misfit = misfit, self._misfit(y[None], self.curves(parameters[None]))[0]
            if before - misfit < 1e-4 + 1e-9 * misfit:
                break
        else:
            raise InputError("the family's fit did not converge from p0. Start closer to the data.")
        # A jump, as at the edge of a box, moves the curve by far more than a probe or not at all.
        if len(stuck := np.flatnonzero((moved == 0) | (moved > 100 * self.size))):
            raise InputError(
                f"the family cannot be fitted: the curve does not change smoothly with "
                f"p0[{stuck[0]}] near {parameters[stuck[0]]:.6g}. Start closer to the data, give "
                "sharp edges a width, or hold that parameter fixed inside f."
            )
        self.parameters = parameters

    def _learn_shortcuts(self) -> None:
        self.basis = self.curves(self.parameters + self.steps) - self.curve
        self.solver = np.linalg.pinv(self.rough.whiten(np.nan_to_num(self.basis)), rcond=1e-3)
        # A function written for one set of parameters may fail on columns of them, or mix them up.
        trials = self.parameters + np.vstack([self.steps, -self.steps]) / PROBE
        with suppress(Exception):
            together, apart = self.f(*trials.T[:, :, None]), self.curves(trials)
            agree = np.isclose(together, apart, 1e-14, 1e-9 * self.sigma, equal_nan=True)
            self.broadcasts = together.ndim == 2 and bool(agree.all())

    def _misfit(self, data_sets: Floats, curves: Floats) -> Floats:
        residuals = self.noise.for_fitting(data_sets - curves)
        return np.einsum("kn,kn->k", residuals, residuals)

    def _descend(self, start: Floats, data_sets: Floats) -> Floats:
        """Levenberg-Marquardt, with each data set leaving the batch as it converges."""
        best, active = start.copy(), np.arange(len(start))
        curves = np.array(self.curves(best))
        residuals = self.noise.for_fitting(data_sets - curves)
        damping, identity = np.full(len(start), 1e-6), np.eye(start.shape[1])
        for _ in range(MAX_ITERATIONS):
            y, here = data_sets[active], best[active]
            moves = np.stack([self.curves(here + step) - curves for step in self.steps], axis=1)
            slopes = self._slopes(moves, y - curves, residuals)
            normal, gradient = slopes @ slopes.mT, slopes @ residuals[:, :, None]
            ridge = damping[:, None, None] * (normal + self.size**2) * identity
            move = np.linalg.solve(normal + ridge, gradient)
            going = (move * gradient).sum(axis=(1, 2)) > TOLERANCE
            trial = here + move[:, :, 0] @ self.steps
            tried_curves = self.curves(trial)
            tried = self.noise.for_fitting(y - tried_curves)
            better = np.einsum("kn,kn->k", residuals - tried, residuals + tried) > 0
            best[active[better]] = trial[better]
            if not going.any():
                break
            curves = np.where(better[:, None], tried_curves, curves)[going]
            residuals = np.where(better[:, None], tried, residuals)[going]
            eased, raised = np.maximum(damping / 10, 1e-9), np.maximum(damping * 10, 0.1)
            active, damping = active[going], np.where(better, eased, raised)[going]
        return best

    def _slopes(self, moves: Floats, offsets: Floats, residuals: Floats) -> Floats:
        """How the `residuals` of `offsets` fall with each of the curve's `moves`."""
        moves[~np.isfinite(moves)] = 0
        if self.noise.linear:
            return self.noise.whiten(moves)
        nudge = 1e-6 * self.sigma
        return moves * ((self.noise.for_fitting(offsets + nudge) - residuals) / nudge)[:, None]
