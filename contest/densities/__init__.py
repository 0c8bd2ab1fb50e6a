"""Is a sample consistent with a model of its population? The outlier and density tests."""

from contest.densities.cloud import Cloud
from contest.densities.hypotheses import density_test, outlier_test

__all__ = ["Cloud", "density_test", "outlier_test"]
