"""Is the contour that a pipeline reports really a 68 % region? (Armstrong et al. 2023)."""

from contest.neyman.fits import Fits

__all__ = ["Fits"]
