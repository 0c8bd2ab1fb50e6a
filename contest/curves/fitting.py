"""Least squares for a family of curves, on many data sets at once."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from contest.footing.inputs import Bools, Floats, InputError
from contest.footing.noise import Noise

MAX_ITERATIONS = 200
# A fit is finished when a step changes chi-square by less than this.
TOLERANCE = 1e-7
# Derivatives are taken over the change in each parameter that moves the curve by this many sigma.
PROBE = 1e-4


class Fit:
    """The member of a family with the least D for the observations, and the means to refit it."""

    def __init__(self, f: Callable[..., Floats], start: Floats, y: Floats, noise: Noise) -> None:
        from scipy.optimize import least_squares

        self.f, self.noise, self.n_points, self.broadcasts = f, noise, len(y), False
        # Fitting the offset from the start keeps the first steps small beside, say, a Julian date.
        with np.errstate(all="ignore"):
            steps = self._probe_steps(start)
            found = least_squares(
                lambda offset: noise.whiten(y - self.curves((start + offset * steps)[None])[0]),
                np.zeros_like(start),
                jac=lambda offset: -self._slopes(start + offset * steps, y, steps).T * steps,
                x_scale="jac",
                max_nfev=1000 * len(start),
            )
            self.parameters = start + found.x * steps
            self.steps = self._probe_steps(self.parameters)
            self.parameters = self._descend(self.parameters[None], y[None])[0]
        if not found.success:
            raise InputError("the family's fit did not converge from p0. Start closer to the data.")
        self.curve = self.curves(self.parameters[None])[0]
        self._learn_shortcuts()

    def curves(self, parameters: Floats) -> Floats:
        """One curve for each row of parameters."""
        if self.broadcasts:
            return np.broadcast_to(
                self.f(*parameters.T[:, :, None]), (len(parameters), self.n_points)
            )
        return np.array(
            [np.broadcast_to(np.ravel(self.f(*row)), self.n_points) for row in parameters]
        )

    def refit(self, data_sets: Floats) -> Floats:
        """The best-fitting curve for each row of `data_sets`."""
        with np.errstate(all="ignore"):
            shift = self.noise.whiten(data_sets - self.curve) @ self.solver
            curves = np.array(self.curves(self.parameters + shift))
            # Where the family is linear in its parameters, that one shared step was the answer.
            bend = self.noise.scores(curves - self.curve - shift @ self.basis)
            pending = ~(np.einsum("kn,kn->k", bend, bend) < TOLERANCE) | (not self.noise.linear)
            if pending.any():
                rest = data_sets[pending]
                helped = self._misfit(rest, curves[pending]) < self._misfit(rest, self.curve)
                start = self.parameters + np.where(helped[:, None], shift[pending], 0)
                curves[pending] = self.curves(self._descend(start, rest))
        return curves

    def without(self, rows: Bools, y: Floats) -> Floats:
        """The curve, at every point, that best fits the points outside `rows`."""

        def inliers(*parameters: Floats) -> Floats:
            return self.curves(np.array([parameters]))[0, ~rows]

        fit = Fit(inliers, self.parameters, y[~rows], self.noise.take(~rows))
        return self.curves(fit.parameters[None])[0]

    def _learn_shortcuts(self) -> None:
        probes = self.parameters + np.diag(self.steps)
        self.basis = (self.curves(probes) - self.curve) / self.steps[:, None]
        whitened = self.noise.whiten(self.basis * self.steps[:, None])
        if not self.noise.linear:
            whitened = self.basis * self.steps[:, None] / np.mean(self.noise.widths(), axis=0)
        self.solver = np.linalg.pinv(whitened, rcond=1e-7) * self.steps
        # A function written for one set of parameters may fail on columns of them, or mix them up.
        trials = self.parameters + self.steps / PROBE * np.arange(-3, 4)[:, None] / 3
        with suppress(Exception), np.errstate(all="ignore"):
            together, apart = self.f(*trials.T[:, :, None]), self.curves(trials)
            difference = np.abs(self.noise.scores(together - apart) - self.noise.scores(0 * apart))
            self.broadcasts = together.ndim == 2 and bool(difference.max() < PROBE**2)

    def _probe_steps(self, parameters: Floats) -> Floats:
        sigma = np.mean(self.noise.widths(), axis=0)
        curve = self.curves(parameters[None])
        size = np.where(parameters == 0, 1.0, np.abs(parameters))
        # Rounding must stay far below the probe even for data of very high signal to noise.
        wanted = max(PROBE, 1e-10 * float(np.linalg.norm(curve / sigma)))
        steps = 1e-8 * size
        for _ in range(4):
            moved = np.linalg.norm(
                (self.curves(parameters + np.diag(steps)) - curve) / sigma, axis=1
            )
            factor = np.where(np.isfinite(moved), np.minimum(wanted / moved, 1e4), 1e-2)
            steps = np.maximum(steps * factor, 1e-14 * np.abs(parameters))
        # A parameter that does nothing here, such as a phase at zero amplitude, gives no scale.
        steps = np.where(moved > 0, steps, 1e-8 * size)
        return (parameters + steps) - parameters

    def _slopes(self, parameters: Floats, y: Floats, steps: Floats) -> Floats:
        curves = self.curves(np.vstack([parameters, parameters + np.diag(steps)]))
        residuals = self.noise.whiten(y - curves)
        return np.nan_to_num(residuals[0] - residuals[1:]) / steps[:, None]

    def _misfit(self, data_sets: Floats, curves: Floats) -> Floats:
        residuals = self.noise.whiten(data_sets - curves)
        return np.einsum("kn,kn->k", residuals, residuals)

    def _descend(self, start: Floats, data_sets: Floats) -> Floats:
        """Levenberg-Marquardt, with each data set leaving the batch as it converges."""
        best, active = start.copy(), np.arange(len(start))
        residuals = self.noise.whiten(data_sets - self.curves(best))
        damping, identity = np.full(len(start), 1e-9), np.eye(start.shape[1])
        for _ in range(MAX_ITERATIONS):
            y, here = data_sets[active], best[active]
            slopes = np.stack(
                [
                    residuals - self.noise.whiten(y - self.curves(here + step))
                    for step in np.diag(self.steps)
                ],
                axis=1,
            )
            slopes[~np.isfinite(slopes)] = 0
            normal, gradient = slopes @ slopes.mT, slopes @ residuals[:, :, None]
            ridge = damping[:, None, None] * (normal * identity + PROBE**2 * identity)
            move = np.linalg.solve(normal + ridge, gradient)
            trial = here + move[:, :, 0] * self.steps
            tried = self.noise.whiten(y - self.curves(trial))
            gain = np.einsum("kn,kn->k", residuals - tried, residuals + tried)
            better = gain > 0
            best[active[better]], residuals[better] = trial[better], tried[better]
            damping = np.where(
                better, np.maximum(damping / 10, 1e-12), np.maximum(damping * 10, 1e-3)
            )
            going = (move * gradient).sum(axis=(1, 2)) > TOLERANCE
            if not going.any():
                break
            active, residuals, damping = active[going], residuals[going], damping[going]
        return best
