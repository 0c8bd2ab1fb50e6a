"""Is a model consistent with the observations? The four tests of Stoppa et al. (2023).

`contest.neyman` checks the contours of any pipeline, and `contest.supernova` is one such pipeline.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from contest.curves.diagnosis import Diagnosis, diagnose
    from contest.curves.regression import regression_test
    from contest.curves.smoothed import smoothed_test
    from contest.densities import Cloud, density_test, outlier_test
    from contest.family import Family
    from contest.footing.errors import Asymmetric, Covariance
    from contest.footing.inputs import InputError
    from contest.footing.tables import read_table
    from contest.regions import Region, confidence_region
    from contest.result import Result
    from contest.studies import Rate, rejection_rate

__version__ = "0.1.0"

__all__ = [
    "Asymmetric",
    "Cloud",
    "Covariance",
    "Diagnosis",
    "Family",
    "InputError",
    "Rate",
    "Region",
    "Result",
    "confidence_region",
    "density_test",
    "diagnose",
    "outlier_test",
    "read_table",
    "regression_test",
    "rejection_rate",
    "smoothed_test",
]

# Names load on first use, so that one test does not wait for the libraries of all the others.
_HOMES = {
    "curves.diagnosis": ("Diagnosis", "diagnose"),
    "curves.regression": ("regression_test",),
    "curves.smoothed": ("smoothed_test",),
    "densities": ("Cloud", "density_test", "outlier_test"),
    "family": ("Family",),
    "footing.inputs": ("InputError",),
    "footing.errors": ("Asymmetric", "Covariance"),
    "footing.tables": ("read_table",),
    "regions": ("Region", "confidence_region"),
    "result": ("Result",),
    "studies": ("Rate", "rejection_rate"),
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            globals()[name] = getattr(import_module(f"contest.{home}"), name)
            return globals()[name]
    if name in ("neyman", "supernova"):
        return import_module(f"contest.{name}")
    raise AttributeError(f"module 'contest' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "neyman", "supernova"]
