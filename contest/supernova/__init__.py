"""Supernova cosmology from light curves to contours: a pipeline that `contest.neyman` can drive."""

from contest.supernova.cosmology import CosmologyFit, CosmologyFits, fit_cosmology
from contest.supernova.diagram import HubbleDiagram, des_dovekie, union3
from contest.supernova.distances import distance_modulus
from contest.supernova.gaussian import GaussianPipeline

__all__ = [
    "CosmologyFit",
    "CosmologyFits",
    "GaussianPipeline",
    "HubbleDiagram",
    "des_dovekie",
    "distance_modulus",
    "fit_cosmology",
    "union3",
]
