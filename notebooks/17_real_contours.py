# %% [markdown]
# # Do the contours of real surveys cover?
#
# So far the data were simulated. Here are two real Hubble diagrams: the five-year supernova sample
# of the Dark Energy Survey, as recalibrated in arXiv:2511.07517 (Dovekie), and Union3 (Rubin et al.,
# arXiv:2311.12098). Alone, supernovae give a long, curved contour in $\Omega_M$ and $w$. The usual
# rule, that $\Delta\chi^2 < 2.28$ is a 68 % region, is exact only for a model that is linear in its
# parameters. Does it survive so much curvature?

# %% tags=["parameters"]
n_simulations: int = 2000
n_checks: int = 20000
seed: int = 1
output_dir: str = ""

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from contest import neyman, supernova
from contest.workflow import Outputs
from contest.workflow.edges import LABELS

outputs = Outputs("17_real_contours", output_dir)
rng = np.random.default_rng(seed)
diagrams = {"DES-Dovekie": supernova.des_dovekie(), "Union3": supernova.union3()}

# %% [markdown]
# ## What can be tested from a release
#
# A survey releases distances $\mu$ and their covariance $C$, statistical and systematic together.
# All that we can simulate from these is
#
# $$\mu_\mathrm{sim} \sim \mathcal N\big(\mu(z;\ \Omega_M, w),\ C\big),$$
#
# fitted with the same $C$. This **tests the last step**, from a Hubble diagram to a contour: the
# curvature of the model, the degeneracy and the limits of the fit. It **does not test** the
# photometry, the calibration, the selection, the bias correction or $C$ itself, all of which it
# assumes to be right. That takes the survey's own pipeline and
# [the contour template](template_contour.ipynb).
#
# The contours are our fits of flat $w$CDM to the released diagrams. As in Armstrong et al. (2023),
# $\Omega_M$ may be negative, so that no limit cuts the contour.

# %% tags=["nbval-check-output"]
fits = {name: supernova.fit_cosmology(diagram) for name, diagram in diagrams.items()}
contours, pipelines = {}, {}
for name, fit in fits.items():
    contours[name] = neyman.ReportedContour(fit.omega_m_grid, fit.w_grid, fit.surface)
    pipelines[name] = supernova.GaussianPipeline(diagrams[name])
    print(f"{name}: Omega_M = {fit.omega_m:.3f}, w = {fit.w:.3f}")

# %% [markdown]
# ## The Neyman regions
#
# For each survey we simulate on rings around its best fit, and rank the data sets in both of the
# ways that the [previous notebook](16_full_construction.ipynb) compared.

# %%
ORDERINGS = {"ellipse": "the paper's ellipse", "likelihood_ratio": "likelihood ratio"}
regions = {}
for name, contour in contours.items():
    runs = neyman.simulate(pipelines[name], contour.mesh(), n_simulations=n_simulations, rng=rng)
    for ordering in ORDERINGS:
        regions[name, ordering] = neyman.confidence_region(
            runs, fits[name].best, ordering=ordering, reported=contour, n_bootstrap=200, rng=rng
        )

# %% [markdown]
# The ellipse's 95 % region reaches beyond the simulated inputs, so only its 68 % region is drawn.

# %%
fig, axes = plt.subplots(2, 2, figsize=(12, 9), sharex="row", sharey="row")
for ax, ((name, ordering), region) in zip(axes.flat, regions.items()):
    region.plot(ax, levels=[0.68] if ordering == "ellipse" else [0.68, 0.95], labels=LABELS)
    ax.set_title(f"{name}: {ORDERINGS[ordering]}")
outputs.figure(fig, "extra_real_contours")

# %% [markdown]
# The table gives the extent of each 68 % region. These are the limits of a joint region, so they
# are wider than either parameter's own error bar.

# %% tags=["nbval-check-output"]
extents = {}
for name, contour in contours.items():
    extents[name, "reported contour"] = np.sort(np.vstack(contour.outline()), axis=0)[[0, -1]].T
    for ordering, title in ORDERINGS.items():
        extents[name, title] = regions[name, ordering].limits()
columns = ["omega_m from", "omega_m to", "w from", "w to"]
index = pd.MultiIndex.from_tuples(extents, names=["survey", "region"])
table = pd.DataFrame([limits.ravel() for limits in extents.values()], index, columns)
outputs.table(table, "extra_real_contours")
table.round(2) + 0.0

# %% [markdown]
# ## The direct check
#
# If the universe had $\Omega_M = 0.3$ and a cosmological constant, how often would each survey's
# contour hold that point? With this many simulations, a departure of under one point would show.

# %% tags=["nbval-check-output"]
fig, axes = plt.subplots(1, 2, figsize=(12, 4), sharey=True)
for ax, (name, pipeline) in zip(axes, pipelines.items()):
    check = neyman.check_coverage(pipeline, (0.3, -1.0), n_simulations=n_checks, rng=rng)
    check.plot(ax)
    ax.set_title(name)
    print(f"{name}: the 68 % contour covers in {check.rate:.1%} ± {check.error:.1%} of data sets")
outputs.figure(fig, "extra_real_coverage")

# %% [markdown]
# ## What it means
#
# For both surveys the likelihood-ratio region lies on the reported contour, and the direct check
# finds close to the nominal rate. The banana is curved in $\Omega_M$ and $w$, but the distances that
# those parameters can produce form a nearly flat surface, and that is what the $\Delta\chi^2$ rule
# needs. Given the released covariance, the contours mean what they say.
#
# The ellipse's region is again displaced towards low $\Omega_M$, further than in the paper because
# these contours are longer. There is no bias correction in these simulations; it is the ordering.
