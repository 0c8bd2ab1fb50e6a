"""Supernova cosmology from light curves to contours: a pipeline that `contest.neyman` can drive.

`Survey.simulate`, `fit_light_curves`, `fit_bbc` and `fit_cosmology` are the stages, with tables
between them; `Pipeline` chains them.
"""

from contest.supernova.bbc import BBCFit, fit_bbc
from contest.supernova.bias import BiasCorrection
from contest.supernova.binned import BinnedPipeline
from contest.supernova.cosmology import CosmologyFit, CosmologyFits, fit_cosmology
from contest.supernova.diagram import HubbleDiagram, des_dovekie, union3
from contest.supernova.distances import distance_modulus
from contest.supernova.gaussian import GaussianPipeline
from contest.supernova.light_curves import fit_light_curves
from contest.supernova.pipeline import Experiment, Pipeline
from contest.supernova.salt import bandpass, salt3
from contest.supernova.survey import Cuts, Survey
from contest.supernova.visits import des_visits

__all__ = [
    "BBCFit",
    "BiasCorrection",
    "BinnedPipeline",
    "CosmologyFit",
    "CosmologyFits",
    "Cuts",
    "Experiment",
    "GaussianPipeline",
    "HubbleDiagram",
    "Pipeline",
    "Survey",
    "bandpass",
    "des_dovekie",
    "des_visits",
    "distance_modulus",
    "fit_bbc",
    "fit_cosmology",
    "fit_light_curves",
    "salt3",
    "union3",
]
