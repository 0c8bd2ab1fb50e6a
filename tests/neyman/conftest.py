"""Pipelines whose confidence regions are known."""

from dataclasses import dataclass

import numpy as np
import pytest

from contest import neyman


@dataclass(frozen=True)
class Banana:
    """Two unit Gaussians u and v, reported as x = u and y = -u - curvature u^2 + width v.

    Chi-square is exact in (u, v). With no curvature it is a correlated Gaussian.
    """

    curvature: float = 0.25
    width: float = 0.3
    error_scale: float = 1.0
    thread_safe = True

    def latent(self, x, y):
        return np.stack(np.broadcast_arrays(x, (y + x + self.curvature * x**2) / self.width), -1)

    def point(self, u, v):
        return np.stack([u, -u - self.curvature * u**2 + self.width * v], axis=-1)

    def delta_chi2(self, x, y):
        """For data whose best fit is (0, 0)."""
        return (self.latent(x, y) ** 2).sum(axis=-1)

    def contour(self):
        return neyman.ReportedContour(
            np.linspace(-6, 6, 121), np.linspace(-16, 8, 241), self.delta_chi2
        )

    def __call__(self, truth, n, rng):
        noise = rng.normal(size=(n, 2))
        best = self.point(*(self.latent(*truth) + noise).T)
        return neyman.Fits(best, (noise**2).sum(axis=1) / self.error_scale**2)


@pytest.fixture
def banana():
    return Banana()


@pytest.fixture
def gaussian():
    return Banana(curvature=0.0, width=0.5)


@pytest.fixture
def radius():
    """Of the 68 % region of two unit Gaussians."""
    return np.sqrt(-2 * np.log(1 - 0.68))


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    import matplotlib.pyplot as plt

    plt.close("all")
