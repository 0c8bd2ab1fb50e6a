# %% [markdown]
# # The full construction, and where the offset comes from
#
# Armstrong et al. (2023) could afford four rays. Here we simulate over the whole plane, and then
# take up the question that they leave open. Their region parts from the reported contour at its two
# ends. Is the bias correction (BBC) to blame, as they suggest, or the ellipse with which they rank
# the fits? All data in this notebook are simulated.
#
# By default the plane is simulated at a **cheaper level** than light curves: Gaussian binned
# distances, with the mean shift and the errors that the light-curve pipeline has at each input. The
# project's tests check that the two levels agree, and the control below compares them again. For
# light curves at every input, which takes some minutes:
#
# ```sh
# contest run notebooks/16_full_construction.py light_curves=True n_simulations=150
# ```
#
# Add `save_to=some/folder` to be able to resume that run if it is interrupted.

# %% tags=["parameters"]
light_curves: bool = False
n_simulations: int = 2000
n_rings: int = 6
n_spokes: int = 18
n_control: int = 20000
n_light_curves: int = 600
save_to: str = ""
seed: int = 1
output_dir: str = ""

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from contest import neyman, supernova
from contest.footing.style import MUTED
from contest.workflow import Outputs
from contest.workflow.edges import LABELS, NAMES

outputs = Outputs("16_full_construction", output_dir)
rng = np.random.default_rng(seed)
pipeline = supernova.Pipeline()
binned = supernova.BinnedPipeline(pipeline)
experiment = pipeline.experiment((0.3, -1.0), 150, rng=seed)
fit = experiment.cosmology
contour = neyman.ReportedContour(fit.omega_m_grid, fit.w_grid, fit.surface)

# %% [markdown]
# ## Two orderings
#
# A Neyman region holds the truth at its stated rate under *any* rule for ranking data sets, but
# each rule gives a region of another shape. The paper ranks best fits by an ellipse around the
# input ([notebook 14](14_neyman_edge.ipynb)). Feldman and Cousins (1998) rank data sets by the
# likelihood ratio,
#
# $$\Delta\chi^2 = \chi^2(\text{input}) - \chi^2(\text{best fit}).$$
#
# The reported contour is itself a line of constant $\Delta\chi^2$, drawn at the value that theory
# expects. The second ordering keeps that statistic and only replaces the expected value by a
# simulated one. So if the pipeline is right, this region and the contour coincide. The ellipse
# makes no such promise.
#
# ## The whole plane
#
# The inputs lie on rings that follow the reported contours. One set of simulations serves both
# orderings.

# %% tags=["nbval-check-output"]
simulations = neyman.simulate(
    pipeline if light_curves else binned,
    contour.mesh(n_rings, n_spokes),
    n_simulations=n_simulations,
    save_to=save_to,
    rng=rng,
)
print(simulations)

# %%
ORDERINGS = {"ellipse": "The paper's ellipse", "likelihood_ratio": "Likelihood ratio"}
options = {"reported": contour, "n_bootstrap": 200, "rng": rng}
regions = {}
for ordering, title in ORDERINGS.items():
    regions[ordering] = neyman.confidence_region(
        simulations, fit.best, ordering=ordering, **options
    )
    outputs.table(regions[ordering].table(NAMES), f"extra_full_construction_{ordering}")
    (low, high), _ = regions[ordering].limits()
    print(f"{title}: Omega_M from {low:.3f} to {high:.3f}")
low, high = np.sort(np.vstack(contour.outline())[:, 0])[[0, -1]]
print(f"Reported contour: Omega_M from {low:.3f} to {high:.3f}")

# %%
fig, axes = plt.subplots(1, 2, figsize=(12, 5.2), sharex=True, sharey=True)
for ax, (ordering, title) in zip(axes, ORDERINGS.items()):
    regions[ordering].plot(ax, labels=LABELS)
    ax.set_title(f"{title} ({'light curves' if light_curves else 'binned distances'})")
outputs.figure(fig, "extra_full_construction")

# %% [markdown]
# Under the ellipse, the region is displaced along the valley towards low $\Omega_M$, as the paper
# found. Under the likelihood ratio, the *same simulations* follow the contour closely.
#
# ## The control
#
# Now remove the suspect. The control draws Gaussian distances around the true curve, with the
# experiment's own redshifts and errors. It has no selection and no bias correction, and its
# chi-square is exactly right. Any offset that it shows cannot come from BBC.
#
# We find the percentile at the four starting points, where the reported level is 68 %. For the
# ellipse we also try the parameters in the other order, with the ridge $\Omega_M^*(w)$: a change of
# description that alters neither the data nor the fits.


# %%
def percentiles(simulations):
    for ray, truth, fits in zip("abcd", simulations.inputs, simulations.fits):
        ratio = neyman.percentile_contour(
            fits, truth, fit.best, ordering="likelihood_ratio", **options
        )
        ellipse = neyman.percentile_contour(fits, truth, fit.best, **options)
        swapped = neyman.percentile_contour(
            fits.best[:, ::-1], truth[::-1], fit.best[::-1], **options
        )
        for ordering, result in zip(RANKINGS, (ellipse, swapped, ratio)):
            yield ordering, ray, 100 * result.percentile, 100 * result.error


RANKINGS = ["ellipse", "ellipse, parameters swapped", "likelihood ratio"]
starts = contour.starting_points(fit.best)
control = supernova.GaussianPipeline(experiment.diagram)
runs = {
    "control, no BBC": neyman.simulate(control, starts, n_simulations=n_control, rng=rng),
    "BBC, binned": neyman.simulate(binned, starts, n_simulations=n_control, rng=rng),
    "BBC, light curves": neyman.simulate(
        pipeline, starts[:2], n_simulations=n_light_curves, rng=rng
    ),
}

# %%
rows = [(name, *row) for name, run in runs.items() for row in percentiles(run)]
table = pd.DataFrame(rows, columns=["pipeline", "ordering", "ray", "percentile", "error"])
outputs.table(table, "extra_offset_control")
cells = table.assign(text=[f"{p:.1f} ± {e:.1f}" for p, e in zip(table.percentile, table.error)])
cells.pivot(index=["ordering", "pipeline"], columns="ray", values="text").fillna("")

# %%
fig, axes = plt.subplots(1, 3, figsize=(12, 3.8), sharey=True)
for ax, ordering in zip(axes, RANKINGS):
    ax.axhline(68, color=MUTED, lw=1, label="reported level")
    for nudge, name in zip((-0.15, 0, 0.15), runs):
        part = table[(table.ordering == ordering) & (table.pipeline == name)]
        ax.errorbar(np.arange(len(part)) + nudge, part.percentile, part.error, fmt="o", label=name)
    ax.set_xticks(range(4), ["a (end)", "b (end)", "c (side)", "d (side)"])
    ax.set(title=ordering.capitalize(), xlabel="point on the reported contour")
axes[0].set_ylabel("percentile [%]")
axes[-1].legend()
outputs.figure(fig, "extra_offset_control")

# %% [markdown]
# A percentile under 68 % means that the region's edge lies further out than the contour. How far,
# in the control? We run the paper's search on the two ends, and split each end's departure from
# 68 % into the part that the control has too and the part that selection and BBC add.

# %%
ends = table.query("ordering == 'ellipse'").set_index(["ray", "pipeline"])
for name, ray in zip("ab", contour.rays(fit.best)):
    edge = neyman.find_edge(control, fit.best, ray, n_simulations=n_control, **options)
    without, with_bbc = ends.loc[name, "control, no BBC"], ends.loc[name, "BBC, binned"]
    added = with_bbc.percentile - without.percentile
    print(
        f"Ray {name}: without BBC the edge shifts by {edge.shift[0]:+.3f} in Omega_M and "
        f"{edge.shift[1]:+.3f} in w.\n  Percentile - 68: {without.percentile - 68:+.1f} points "
        f"without BBC, which adds {added:+.1f} ± {np.hypot(without.error, with_bbc.error):.1f}."
    )

# %% tags=["nbval-check-output"]
without, with_bbc = ends.percentile["a", "control, no BBC"], ends.percentile["a", "BBC, binned"]
cause = "the ellipse" if abs(without - 68) > abs(with_bbc - without) else "the bias correction"
why = "A control with no selection and no bias correction has the same offset."
where = "Armstrong", "Figure 10", "main cause of the offset at the ends"
outputs.claim(*where, ours=cause, published="the bias correction", reason=why)
print(f"The larger part of the offset on ray a comes from {cause}.")
for ordering in ("ellipse", "likelihood ratio"):
    a, b = table.query("pipeline == 'control, no BBC' and ordering == @ordering").percentile[:2]
    print(f"The control's ends under the {ordering}: {a:.0f} % and {b:.0f} %.")

# %% [markdown]
# ## The direct check
#
# One test needs no ordering at all: simulate at a known input, and count how often each data set's
# own contour holds it. We use the light curves at the two ends, where the bias correction is
# furthest from the truth.

# %%
fig, axes = plt.subplots(1, 2, figsize=(12, 4), sharey=True)
for ax, name, truth, fits in zip(axes, "ab", starts, runs["BBC, light curves"].fits):
    check = neyman.check_coverage(fits, truth)
    check.plot(ax)
    ax.set_title(f"Light curves at end {name}")
    print(
        f"End {name}: {check.rate:.1%} covered (an honest pipeline gives {check.band[0]:.1%} to "
        f"{check.band[1]:.1%}); errors {check.error_scale:.2f} times as large would cover."
    )
outputs.figure(fig, "extra_direct_check")

# %% [markdown]
# ## What it means
#
# **The offset comes from the ellipse.** It appears, in the paper's directions, in a control that
# has no bias correction to blame. It changes when the two parameters merely swap places. And it is
# gone under the likelihood ratio.
#
# The reason is that the scatter of the best-fit $\Omega_M$ is not the same everywhere in the
# valley. At low $\Omega_M$ the fits have a long tail away from the observed point. An ellipse is
# symmetric, so it counts that tail as more extreme than the observed fit, and the input looks more
# acceptable than its $\Delta\chi^2$ says. At the other end the reverse happens.
#
# Neither region is wrong: both hold the truth 68 % of the time. But a difference between the
# ellipse's region and the reported contour is no evidence against a pipeline.
#
# What selection and BBC themselves do shows in the likelihood-ratio rows and in the direct check.
# It is small beside the ellipse's offset, and the same at the ends as at the sides: the contour is
# very slightly too small all round, not displaced. These findings are for our simulation of the
# survey and our BBC, not for Pippin's.
