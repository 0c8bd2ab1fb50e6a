"""The ridge of a cloud of fits: a Gaussian process, constant + Matern(3/2) + white noise.

In one dimension a Matern(3/2) process is a Markov chain in its value and slope, so a Kalman filter
gives the exact likelihood and posterior mean in O(n) (Hartikainen & Sarkka 2010). A point's weight
is the number of times that it was drawn: a resample needs no new sort, and a point of weight zero
is only predicted. Throughout, x is sorted and both x and y are standardised.
"""

import numpy as np
from numba import njit

from contest.footing.inputs import Floats

LOG_LENGTH_RANGE = (np.log(1e-1), np.log(1e4))
LOG_NOISE_RANGE = (np.log(1e-10), np.log(2.0))


@njit(cache=True, nogil=True)
def _transitions(x: Floats, length: float) -> Floats:
    """The 2 x 2 matrices, flattened, that carry (value, slope) to each point from the last."""
    steps = np.empty((x.size, 4))
    for i in range(x.size):
        u = np.sqrt(3.0) * (x[i] - x[max(i - 1, 0)]) / length
        decay = np.exp(-u)
        steps[i] = decay * (1 + u), decay * u, -decay * u, decay * (1 - u)
    return steps


@njit(cache=True, nogil=True)
def _filter(
    steps: Floats, y: Floats, weights: Floats, noise: float, trace: Floats
) -> tuple[float, float, float]:
    """Return y'Cy, y'C1 and 1'C1, where C inverts the Matern + noise covariance.

    A series of ones is filtered beside y, which lets the callers add the constant kernel.
    `trace` receives, for each point: both innovations, their precision, and two covariances.
    """
    value = slope = one_value = one_slope = 0.0
    p, q, r = 1.0, 0.0, 1.0  # the state's covariance is [[p, q], [q, r]]
    y_y = y_one = one_one = 0.0
    for i in range(y.size):
        a, b, c, d = steps[i, 0], steps[i, 1], steps[i, 2], steps[i, 3]
        value, slope = a * value + b * slope, c * value + d * slope
        one_value, one_slope = a * one_value + b * one_slope, c * one_value + d * one_slope
        p, q, r = (
            1 + a * a * (p - 1) + 2 * a * b * q + b * b * (r - 1),
            a * c * (p - 1) + (a * d + b * c) * q + b * d * (r - 1),
            1 + c * c * (p - 1) + 2 * c * d * q + d * d * (r - 1),
        )
        miss, one_miss = y[i] - value, 1 - one_value
        precision = weights[i] / (weights[i] * p + noise)
        trace[i] = miss, one_miss, precision, p, q
        y_y += precision * miss * miss
        y_one += precision * miss * one_miss
        one_one += precision * one_miss * one_miss
        gain, slope_gain = p * precision, q * precision
        value, slope = value + gain * miss, slope + slope_gain * miss
        one_value, one_slope = one_value + gain * one_miss, one_slope + slope_gain * one_miss
        p, q, r = p - gain * p, q - gain * q, r - slope_gain * q
    return y_y, y_one, one_one


@njit(cache=True, nogil=True)
def _deviance(steps: Floats, y: Floats, noise: float) -> tuple[float, float]:
    """Return -2 ln(marginal likelihood) at the best constant kernel, and that constant."""
    trace = np.empty((y.size, 5))
    y_y, y_one, one_one = _filter(steps, y, np.ones(y.size), noise, trace)
    constant = max(0.0, (y_one**2 / one_one - 1) / one_one)
    spread = 1 + constant * one_one
    return y_y - constant * y_one**2 / spread + np.log(spread) - np.log(trace[:, 2]).sum(), constant


@njit(cache=True, nogil=True)
def fit_kernel(x: Floats, y: Floats) -> tuple[float, float, float]:
    """Return the constant, length scale and noise variance of greatest marginal likelihood.

    A grid finds the highest peak, and a pattern search climbs it.
    """
    lengths = np.linspace(*LOG_LENGTH_RANGE, 9)
    noises = np.linspace(*LOG_NOISE_RANGE, 13)
    least, constant, log_length, log_noise = np.inf, 0.0, 0.0, 0.0
    stride = 1.0
    while stride > 2e-3:
        before = least
        for trial_length in lengths:
            steps = _transitions(x, np.exp(trial_length))
            for trial_noise in noises:
                deviance, trial_constant = _deviance(steps, y, np.exp(trial_noise))
                if deviance < least:
                    least, constant = deviance, trial_constant
                    log_length, log_noise = trial_length, trial_noise
        if before - least < 1e-6:
            stride /= 3
        around = np.array([-stride, 0.0, stride])
        lengths = np.clip(log_length + around, *LOG_LENGTH_RANGE)
        noises = np.clip(log_noise + around, *LOG_NOISE_RANGE)
    return constant, np.exp(log_length), np.exp(log_noise)


@njit(cache=True, nogil=True)
def residuals(x: Floats, y: Floats, weights: Floats, kernel: tuple[float, float, float]) -> Floats:
    """Return y minus the posterior mean at every point, for each row of weights."""
    constant, length, noise = kernel
    steps = _transitions(x, length)
    trace = np.empty((y.size, 5))
    result = np.empty(weights.shape)
    for row in range(len(weights)):
        _, y_one, one_one = _filter(steps, y, weights[row], noise, trace)
        offset = constant * y_one / (1 + constant * one_one)
        pull = slope_pull = 0.0  # what the later points say of this one (de Jong's smoother)
        for i in range(y.size - 1, -1, -1):
            miss = trace[i, 0] - offset * trace[i, 1]
            precision, p, q = trace[i, 2], trace[i, 3], trace[i, 4]
            pull += precision * (miss - p * pull - q * slope_pull)
            result[row, i] = miss - p * pull - q * slope_pull
            a, b, c, d = steps[i, 0], steps[i, 1], steps[i, 2], steps[i, 3]
            pull, slope_pull = a * pull + c * slope_pull, b * pull + d * slope_pull
    return result
