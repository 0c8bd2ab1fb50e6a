# %% [markdown]
# # Does the bias correction's cosmology matter?
#
# A survey finds bright supernovae more easily than faint ones, so the pipeline corrects each
# distance by the mean bias in a large simulation. That simulation needs a cosmology, and the
# [previous notebook](14_neyman_edge.ipynb) used $(\Omega_M, w) = (0.3, -1)$ for every input. Far
# from there the correction is slightly wrong. Armstrong et al. (2023, section 4.1) therefore repeat
# their search with a correction made at each input. This notebook reproduces their Figure 11 and
# Table 4, on simulated light curves.

# %% tags=["parameters"]
n_simulations: int = 150
n_pairs: int = 50
seed: int = 1
output_dir: str = ""

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from contest import neyman, supernova
from contest.workflow import Outputs
from contest.workflow.edges import LABELS, NAMES, report_edges, report_largest_shift

outputs = Outputs("15_bias_correction", output_dir)
shared = supernova.Pipeline()
matched = supernova.Pipeline(bias_cosmology="input")

# %% [markdown]
# ## The idea
#
# The corrected distance of a supernova is
#
# $$\mu = m_B + \alpha x_1 - \beta c - M - \Delta\mu_\mathrm{bias}(z, x_1, c;\ \Omega_M, w),$$
#
# and the last term depends on the cosmology because that decides how faint a supernova at redshift
# $z$ appears. A new large simulation for every input would dominate the cost. The `matched`
# pipeline reweights one simulation to each input instead; the project's tests check that this
# agrees with a fresh one.
#
# The experiment, its contour, the rays and the seeds are those of the previous notebook. The first
# trial on each ray therefore sees the very same light curves, and only their correction differs.

# %%
fit = shared.experiment((0.3, -1.0), 150, rng=seed).cosmology
contour = neyman.ReportedContour(fit.omega_m_grid, fit.w_grid, fit.surface)
edges = [
    neyman.find_edge(matched, fit.best, ray, n_simulations=n_simulations, rng=rng)
    for ray, rng in zip(contour.rays(fit.best), np.random.default_rng(seed).spawn(4))
]
result = neyman.Assessment(edges, contour)
print(result)

# %%
fig, ax = plt.subplots(figsize=(6.4, 5))
ax.set_title("With the bias correction made at each input")
outputs.figure(result.plot(ax, trials=False, labels=LABELS), "armstrong_fig11_region")
report_largest_shift(outputs, 11, result)

# %% [markdown]
# This is Table 4. We do not have the paper's values; its text calls them "very similar" to those of
# its Table 3, with the two ends shifted most.

# %%
report_edges(outputs, 4, result)

# %% [markdown]
# ## A sharper comparison
#
# Two searches differ by their noise as well as by their correction. A paired comparison has almost
# no noise: analyse the same data sets both ways, and see how far each best fit moves. The table
# gives the mean move at each of the four starting points, and the same as a share of the scatter
# between data sets.

# %%
starts = contour.starting_points(fit.best)
before, after = (
    np.array(
        [fits.best for fits in neyman.simulate(p, starts, n_simulations=n_pairs, rng=seed).fits]
    )
    for p in (shared, matched)
)
move = after - before
columns = {
    "mean move": move.mean(axis=1),
    "error": move.std(axis=1, ddof=1) / n_pairs**0.5,
    "move / scatter": move.mean(axis=1) / before.std(axis=1, ddof=1),
}
index = pd.MultiIndex.from_product([result.rays, NAMES], names=["ray", "parameter"])
moves = pd.DataFrame({name: values.ravel() for name, values in columns.items()}, index)
outputs.table(moves, "extra_bias_correction_moves")
moves.round(4) + 0.0

# %% tags=["nbval-check-output"]
largest = moves["move / scatter"].abs().max()
print(f"The largest mean move is about {largest:.1f} times the scatter.")

# %% [markdown]
# ## What it means
#
# The 68 % contour lies about one and a half times the scatter from the best fit, so an offset like
# the paper's on ray a, nearly half that distance again, would need a move comparable to the scatter
# itself. The moves above are a small fraction of it. As in the paper, the choice of cosmology for
# the bias correction hardly matters here.
#
# The authors read that as support for the bias correction being the cause of the offset. It can be
# read the other way: if correcting at the true cosmology does not remove the offset, something else
# may be making it. The [next notebook](16_full_construction.ipynb) finds out what.
