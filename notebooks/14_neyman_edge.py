# %% [markdown]
# # Is the 68 % contour really a 68 % region?
#
# The [previous notebook](13_supernova_pipeline.ipynb) ended with a contour in $\Omega_M$ and $w$.
# It came from a chi-square, but behind that chi-square lie selection cuts, light-curve fits and a
# bias correction, and nobody can write down their true likelihood. Armstrong et al. (2023,
# sections 3 and 4) therefore check the contour by simulation alone. This notebook reproduces their
# Figures 4 and 6 to 10 and Tables 2 and 3. All data in it are simulated, from light curves up.

# %% tags=["parameters"]
n_simulations: int = 150
seed: int = 1
output_dir: str = ""

# %%
import matplotlib.pyplot as plt
import numpy as np

from contest import neyman, supernova
from contest.footing.style import PUBLISHED
from contest.workflow import Outputs
from contest.workflow.edges import (
    LABELS,
    NAMES,
    OWN_DRAWS,
    published_inputs,
    report_edges,
    report_largest_shift,
    report_trials,
)

outputs = Outputs("14_neyman_edge", output_dir)
paper = published_inputs()
pipeline = supernova.Pipeline()

# %% [markdown]
# ## The idea
#
# Neyman's construction asks of each cosmology in turn: *if this were the truth, how unusual would
# the observed best fit be?* Simulate many data sets at that **input**, fit them all, and rank the
# observed fit among the results. The share of simulated fits that are less extreme is the input's
# **percentile**. The 68 % confidence region is the set of inputs whose percentile is at most 68 %.
# It holds the truth in 68 % of experiments, whatever the pipeline does to the data.
#
# "Extreme" needs a definition, called an *ordering*. The paper's has two steps. The fits lie along
# a curved ridge, so a Gaussian process $w^*(\Omega_M)$ is fitted to them and subtracted. In the
# straightened plane, $\mathbf u = (\Omega_M,\ w - w^*)$, the fits have a covariance $C$, and each
# has a distance from the input $\mathbf u_0$:
#
# $$d^2 = (\mathbf u - \mathbf u_0)^T C^{-1} (\mathbf u - \mathbf u_0)$$
#
# The *coverage ellipse* is the curve on which $d$ equals that of the observed fit.
#
# ## One input
#
# We begin with the paper's own example: the input $(0.188, -0.783)$ and an observed $(0.3, -1)$.

# %%
inputs = paper.loc[["1a", "2a"], NAMES].to_numpy()
simulations = neyman.simulate(pipeline, inputs, n_simulations=n_simulations, rng=seed)
example, further = (
    neyman.percentile_contour(fits, truth, (0.3, -1.0), rng=seed)
    for fits, truth in zip(simulations.fits, inputs)
)
print(example)

# %%
outputs.figure(example.plot(labels=LABELS), "armstrong_fig04_percentile")

# %% [markdown]
# Drawn in the plane of the fits, the ellipse bends with the ridge. Below, the ridge is subtracted
# and the ellipse is a true one. The fits inside it are the percentile.

# %%
fig, (top, bottom) = plt.subplots(2, 1, figsize=(6.4, 7), sharex=True)
example.plot(top, labels=LABELS)
example.plot(bottom, straightened=True, labels=LABELS)
top.set_xlabel("")
bottom.set_title("The same fits, less the ridge")
bottom.get_legend().remove()
outputs.figure(fig, "armstrong_fig06_ridge")

# %%
for figure, label, ours in [(4, "1a", example), (6, "1a", example), (8, "2a", further)]:
    value, error = paper.loc[label, ["percentile", "error"]]
    where = "Armstrong", f"Figure {figure}", f"percentile of the paper's input {label}"
    theirs = {"published": value, "published_error": error, "reason": OWN_DRAWS}
    outputs.claim(*where, ours=ours.percentile, error=ours.error, **theirs)
    print(
        f"Figure {figure}, input {label}: {ours.percentile:.0%} ± {ours.error:.0%} "
        f"(the paper: {value:.0%} ± {error:.0%})"
    )

# %% [markdown]
# Our simulated survey constrains the cosmology somewhat more tightly than the authors' does (see
# the previous notebook), so the same input tends to lie on a higher percentile. The fair comparison
# is between points on each experiment's own contour, which come next.
#
# ## Searching for the edge
#
# Simulating the whole plane was beyond the authors' means, so they look for the region's edge along
# four rays only: through the two ends of the reported contour (a, b) and its two nearest points
# (c, d). Each search starts on the contour, moves outwards if the percentile is under 68 % and
# inwards if it is over, and ends by interpolating. We ask a little more than the paper does: trials
# on both sides of 68 %, one of them within its error of it.
#
# The contour under test is that of our own "experiment", the data set of the previous notebook,
# drawn where $\Delta\chi^2$ has its usual 68 % value.

# %%
fit = pipeline.experiment((0.3, -1.0), 150, rng=seed).cosmology
contour = neyman.ReportedContour(fit.omega_m_grid, fit.w_grid, fit.surface)
edges = [
    neyman.find_edge(pipeline, fit.best, ray, n_simulations=n_simulations, rng=rng)
    for ray, rng in zip(contour.rays(fit.best), np.random.default_rng(seed).spawn(4))
]
result = neyman.Assessment(edges, contour)
print(result)

# %%
fig, ax = plt.subplots(figsize=(6.4, 5))
ax.plot(paper.omega_m, paper.w, "x", color=PUBLISHED, label="the paper's inputs")
outputs.figure(result.plot(ax, labels=LABELS), "armstrong_fig07_inputs")
first_levels = [contour.level_at(edge.history[0].truth) for edge in edges]
quantity = "reported level at the four first inputs"
outputs.claim(
    "Armstrong", "Figure 7", quantity, ours=f"{np.mean(first_levels):.0%}", published="68%"
)

# %% [markdown]
# Table 2 lists every input. `reported` is the level of the pipeline's contour through it, which
# `percentile` should match. Of the paper's percentiles we have only the two that its text quotes.

# %%
report_trials(outputs, result)

# %% [markdown]
# Ray a is the paper's example of a search. On the right, its trials close in on the level.

# %%
fig, (plane, search) = plt.subplots(1, 2, figsize=(11, 4))
neyman.Assessment(edges[:1], contour).plot(plane, labels=LABELS)
edges[0].plot(search)
outputs.figure(fig, "armstrong_fig08_search")

# %% [markdown]
# ## How well is a percentile known?
#
# These are the straightened fits at the first and the last input of each ray.

# %%
fig, axes = plt.subplots(2, 4, figsize=(13, 6.4))
for column, (name, edge) in zip(axes.T, result.rays.items()):
    for ax, number in zip(column, (1, len(edge.history))):
        edge.history[number - 1].plot(ax, straightened=True, labels=LABELS)
        ax.set_title(f"{number}{name}: {ax.get_title()}")
        ax.get_legend().remove()
fig.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=5)
outputs.figure(fig, "armstrong_fig09_ellipses")

# %% [markdown]
# The paper quotes $\pm 4$ % for each. That is what a bootstrap gives if it resamples the fits but
# keeps the ridge and the ellipse, so that only the counting varies. Both were estimated from the
# same fits, however, and our bootstrap estimates them again in every resample.

# %%
held, refitted = np.array([(t.counting_error, t.error) for t in result.trials.values()]).T
why = "The paper's bootstrap holds the ridge and the ellipse fixed; ours refits them."
theirs = {"published": 0.04, "published_error": 0.003, "reason": why}  # it is rounded to 1 %
for quantity, errors in {"ridge and ellipse held": held, "both refitted": refitted}.items():
    where = "Armstrong", "Figure 9", f"error of a percentile, {quantity}"
    error = errors.std(ddof=1) / len(errors) ** 0.5
    outputs.claim(*where, ours=errors.mean(), error=error, **theirs)
    print(f"Error with {quantity}: {errors.min():.1%} to {errors.max():.1%}")

# %% [markdown]
# ## The region against the contour

# %%
fig, ax = plt.subplots(figsize=(6.4, 5))
outputs.figure(result.plot(ax, trials=False, labels=LABELS), "armstrong_fig10_region")
report_largest_shift(outputs, 10, result)

# %%
shifts = report_edges(outputs, 3, result)
shifts

# %% [markdown]
# Each trial decides where the next one goes, so another computer's rounding sends the searches
# along other paths, and the tables above change within their errors. This much should not:

# %% tags=["nbval-check-output"]
print(f"The paper's input 1a lies on percentile {example.percentile:.1f}.")
print("Refitting enlarges the error of a percentile:", refitted.mean() > 1.2 * held.mean())
gaps = shifts["shift"].abs() - shifts["size of the paper's shift"]
agree = gaps.abs() <= 3 * np.sqrt(2) * shifts["error"]
print(f"{agree.sum()} of {len(agree)} shifts agree with the paper's, if its errors are like ours.")

# %% [markdown]
# ## What it means
#
# The paper finds that the region and the contour agree at the contour's sides and part at its ends:
# the region reaches further at low $\Omega_M$ (ray a) and stops short at high $\Omega_M$ (ray b).
# Read our shifts, and theirs, against the `error` column. With 150 data sets an input, an edge is
# known only roughly, and least well on ray a.
#
# The authors attribute the offset to the bias correction, which is made at a single cosmology. The
# [next notebook](15_bias_correction.ipynb) repeats their test of that idea, and
# [the one after](16_full_construction.ipynb) runs a control with far more simulations.
