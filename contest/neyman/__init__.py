"""Is the contour that a pipeline reports really a 68 % region? (Armstrong et al. 2023).

A pipeline is any callable ``pipeline(truth, n, rng)`` that simulates `n` data sets at the input
`truth` and returns their best fits, as an array of shape (n, parameters) or as `Fits`.

`percentile_contour` judges one input, `find_edge` searches along a ray, `confidence_region` maps
the whole region, and `check_coverage` counts how often the reported contour holds the truth. For a
pipeline that runs elsewhere, the ``read_*`` functions and `assess` do the same from its files.
"""

from contest.neyman.assessment import Assessment, assess
from contest.neyman.coverage import Coverage, check_coverage
from contest.neyman.edge import Edge, find_edge
from contest.neyman.files import read_contour, read_fits, read_simulations
from contest.neyman.fits import Fits
from contest.neyman.percentile import Percentile, percentile_contour
from contest.neyman.ray import Ray
from contest.neyman.region import Region, confidence_region
from contest.neyman.reported import ReportedContour
from contest.neyman.simulations import Simulations, simulate

__all__ = [
    "Assessment",
    "Coverage",
    "Edge",
    "Fits",
    "Percentile",
    "Ray",
    "Region",
    "ReportedContour",
    "Simulations",
    "assess",
    "check_coverage",
    "confidence_region",
    "find_edge",
    "percentile_contour",
    "read_contour",
    "read_fits",
    "read_simulations",
    "simulate",
]
