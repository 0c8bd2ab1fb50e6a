# %% [markdown]
# # From light curves to a cosmological contour
#
# A supernova survey measures fluxes, and publishes a contour in the plane of $\Omega_M$, the matter
# density, and $w$, the dark energy's equation of state. Between the two lie fits, cuts and
# corrections so many that nobody can write down the likelihood of the whole. Armstrong et al.
# (2023) ask whether such a contour can be trusted. Before [we ask the same](14_neyman_edge.ipynb),
# this notebook walks down the chain that makes it, and reproduces their Figures 1, 2, 3 and 5 and
# equation 3. **All data here are simulated.**

# %% tags=["parameters"]
n_data_sets: int = 150
n_uncorrected: int = 50
exposure: float = 5.0
seed: int = 1
output_dir: str = ""

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import sncosmo

from contest import supernova
from contest.footing.style import DATA, ESTIMATE, MODEL, MUTED, PUBLISHED, TRUTH
from contest.workflow import Outputs

outputs = Outputs("13_supernova_pipeline", output_dir)
truth = (0.3, -1.0)
survey = supernova.Survey(exposure=exposure)
pipeline = supernova.Pipeline(survey)

# %% [markdown]
# ## 1. The survey
#
# Supernovae explode at random, at a measured rate per volume. The Dark Energy Survey (DES) visits
# ten fields about once a week in four bands. A supernova enters the sample if it is detected on two
# nights, is bright enough to get a spectrum, and passes cuts on the quality of its light curve.
# As in the paper, an artificially high rate below $z = 0.08$ stands in for the nearby surveys.
# The authors' configuration has five times the exposure of the first three years of DES, and so
# has ours. [Every setting](../docs/supernova.md) is an argument of `Survey`.
#
# The authors simulate 150 data sets at $(\Omega_M, w) = (0.3, -1)$ and call the one whose best fit
# is nearest that input their *experiment*. We follow their method. It makes the experiment look
# good by construction, so bias and scatter must be judged on all the data sets, as we do below.

# %% tags=["nbval-check-output"]
experiment = pipeline.experiment(truth, n_data_sets, rng=seed)
fits = experiment.fits
print(f"{len(experiment.truth)} supernovae are confirmed, and {len(fits)} pass the cuts.")

# %%
nearby = experiment.truth["z"][fits["id"]] < survey.low_z_limit
fig, ax = plt.subplots()
samples = [fits["z"][nearby], fits["z"][~nearby]]
ax.hist(samples, np.arange(0, 0.92, 0.02), stacked=True, label=["Low-z sample", "DES sample"])
ax.set(xlabel="Redshift $z$", ylabel="Supernovae per 0.02 in $z$", title="Simulated sample")
ax.legend()
outputs.figure(fig, "armstrong_fig01_redshifts")

# %% [markdown]
# The volume grows with redshift, but ever fewer of the supernovae in it get a spectrum.
# Those that do are the brighter ones, which will matter in step 3.
#
# ## 2. The light-curve fit
#
# The SALT3 model gives the spectrum at phase $p$, the rest-frame time since the peak $t_0$, as
#
# $$F(p, \lambda) = x_0 \left[ M_0(p, \lambda) + x_1 M_1(p, \lambda) \right] 10^{-0.4 c L(\lambda)}$$
#
# The amplitude $x_0$ sets the peak magnitude $m_B$, the stretch $x_1$ the width of the light curve,
# and $c$ its colour. `fit_light_curves` fits all four parameters, allowing for the model's own
# uncertainty. Here is the experiment's supernova nearest $z = 0.4$, as in the paper's Figure 2.
# sncosmo draws the curves from our fitted parameters.

# %%
one = fits[np.abs(fits["z"] - 0.4).argmin()]
points = experiment.photometry[experiment.photometry["id"] == one["id"]].to_pandas()
model = sncosmo.Model(supernova.salt3())
model.set(**{name: one[name] for name in ("z", "t0", "x0", "x1", "c")})
days = np.linspace(-20, 48, 200) * (1 + one["z"])

# %%
fig, ax = plt.subplots()
for band in ("desg", "desr", "desi", "desz"):
    seen = points[points.band == band]
    bars = ax.errorbar(seen.time - one["t0"], seen.flux, seen.fluxerr, fmt="o", label=band[-1])
    curve = model.bandflux(supernova.bandpass(band), one["t0"] + days, 27.5, "ab")
    ax.plot(days, curve, color=bars[0].get_color(), linewidth=1)
ax.set(xlabel="Observed time since peak [days]", ylabel="Flux [zero point 27.5 AB]")
ax.set_title(f"A simulated light curve at z = {one['z']:.2f}, and its fit")
ax.legend(title="DES band")
outputs.figure(fig, "armstrong_fig02_light_curve")

# %% [markdown]
# ## 3. Distances, and their bias
#
# Wide and blue supernovae are more luminous. The Tripp equation takes that out, and leaves the
# distance modulus
#
# $$\mu = m_B + \alpha x_1 - \beta c - M - \Delta\mu_\mathrm{bias}$$
#
# The last term is there because a survey misses faint objects: at high redshift the sample holds
# those that happen to be bright, and they seem too near. The method known as BBC measures this in
# a simulation 500 times the size of the data, in cells of $z$, $x_1$ and $c$, and at four pairs
# of $(\alpha, \beta)$. It then fits $\alpha$, $\beta$, the intrinsic scatter and one distance for
# each redshift bin. The simulation has $\alpha = 0.14$, $\beta = 3.1$ and a scatter of 0.106 mag.

# %%
print(supernova.fit_bbc(fits, pipeline.bias_correction()))

# %% [markdown]
# One data set is too noisy to show the bias well. So we analyse a batch twice, with and without
# the correction, and average each bin's *Hubble residual*: its distance minus the true one.

# %%
analyses = {"Not corrected": supernova.Pipeline(survey, bias_cosmology=None), "Corrected": pipeline}
diagrams = {
    name: [bbc.diagram for bbc in analysis.standardised(truth, n_uncorrected, rng=seed)]
    for name, analysis in analyses.items()
}

# %%
fig, (left, right) = plt.subplots(1, 2, figsize=(11, 4.2))
for (name, batch), colour in zip(diagrams.items(), (MODEL, ESTIMATE)):
    z, mu = np.array([(d.z, d.mu) for d in batch if len(d) == len(experiment.diagram)]).swapaxes(
        0, 1
    )
    residual = mu - supernova.distance_modulus(z, *truth)
    error = residual.std(axis=0) / np.sqrt(len(residual))
    left.errorbar(z.mean(axis=0), residual.mean(axis=0), error, fmt="o-", color=colour, label=name)
    right.plot(*supernova.fit_cosmology(batch).best.T, ".", color=colour, label=name)
left.axhline(0, color=MUTED, linewidth=1)
left.set(xlabel="Redshift $z$", ylabel="Mean Hubble residual [mag]", title="Selection bias")
right.plot(*truth, "*", color=TRUTH, markersize=14, label="Input")
right.set(xlabel=r"$\Omega_M$", ylabel="$w$", title="Best fits to the same simulated data sets")
left.legend(), right.legend()
outputs.figure(fig, "extra_selection_bias")

# %% [markdown]
# A few hundredths of a magnitude are enough to move every best fit off the input. The correction
# puts them back.
#
# ## 4. The cosmology fit
#
# Let $d$ be the binned distances minus those of a flat universe with given $(\Omega_M, w)$, and $W$
# the inverse of their covariance. The absolute magnitude $M$ is unknown, and so is any offset
# common to all bins. Marginalising over it gives
#
# $$\chi^2 = d^T W d - \frac{(1^T W d)^2}{1^T W 1}$$
#
# The reported contours enclose 68 % and 95 % of $e^{-\chi^2 / 2}$. As in the paper, $\Omega_M$ may
# be negative, so that no boundary cuts them short.

# %%
cosmology = supernova.fit_cosmology(experiment.diagram)
print(cosmology)

# %% tags=["nbval-check-output"]
for name in ("omega_m", "w"):
    interval = cosmology.interval(name)
    print(f"{name} = {interval.peak:.2f} ± {(interval.high - interval.low) / 2:.2f}")

# %%
fig, axes = plt.subplot_mosaic(
    [["omega_m", "."], ["both", "w"]], width_ratios=[3, 1], height_ratios=[1, 3], figsize=(6.4, 6)
)
published = {"omega_m": (0.32, 0.245, 0.374), "w": (-1.0, -1.16, -0.84)}
(x, *x_ends), (y, *y_ends) = published.values()
bars = np.abs([x - np.array(x_ends), y - np.array(y_ends)])[:, :, None]
axes["both"].errorbar(x, y, bars[1], bars[0], fmt="s", color=PUBLISHED, label="Paper, equation 3")
cosmology.plot(axes["both"])
axes["omega_m"].plot(*cosmology.marginal("omega_m"))
axes["omega_m"].set(xlim=axes["both"].get_xlim(), xticklabels=[], ylabel="Density")
axes["w"].plot(*cosmology.marginal("w")[::-1])
axes["w"].set(ylim=axes["both"].get_ylim(), yticklabels=[], xlabel="Density")
fig.suptitle("The contour reported for the simulated experiment")
outputs.figure(fig, "armstrong_fig03_contour")

# %% [markdown]
# Why a long, bent contour? Less matter with a weaker dark energy gives almost the same distances.
# The paper's Figure 5 shows this with $(0.188, -0.783)$, the far end of its 68 % contour. The two
# curves cannot be told apart above; below, they differ by about the error of one bin.

# %%
other = (0.188, -0.783)
elsewhere = pipeline.standardised(other, 1, rng=seed)[0].diagram
z = np.geomspace(0.04, 0.9, 200)
fig, (top, bottom) = plt.subplots(2, sharex=True, height_ratios=[2, 1.3], figsize=(6.4, 6))
for at, diagram, colour, line in [
    (truth, experiment.diagram, DATA, "-"),
    (other, elsewhere, MODEL, "--"),
]:
    for ax, zero in [(top, 0), (bottom, 1)]:
        curve = supernova.distance_modulus(z, *at) - zero * supernova.distance_modulus(z, *truth)
        mu = diagram.mu - zero * supernova.distance_modulus(diagram.z, *truth)
        ax.plot(z, curve, line, color=colour, label=rf"$(\Omega_M, w)$ = {at}")
        ax.errorbar(diagram.z, mu, diagram.sigma, fmt="o", color=colour, label=f"Simulated at {at}")
top.set(ylabel=r"Distance modulus $\mu$ [mag]")
top.legend()
bottom.set(xlabel="Redshift $z$", ylabel=r"$\mu - \mu(0.3, -1)$ [mag]")
outputs.figure(fig, "armstrong_fig05_hubble_diagram")

# %% [markdown]
# ## Beside the paper
#
# Equation 3 gives the peak and the 68 % interval of each parameter's marginal distribution. We also
# compare the mean and scatter of all our best fits with those of the authors' 150 at this input,
# read off the plots in their repository (dessn/BiasValidation).

# %%
rows, best = [], experiment.realisations.best
for name, found, theirs in zip(published, best.T, [(0.300, 0.066), (-1.026, 0.153)]):
    (peak, low, high), paper = cosmology.interval(name), published[name]
    rows += [
        ("Equation 3", name, "peak", peak, paper[0]),
        ("Equation 3", name, "half-width", (high - low) / 2, (paper[2] - paper[1]) / 2),
        ("Section 2.3", name, "mean of best fits", found.mean(), theirs[0]),
        ("Section 2.3", name, "scatter of best fits", found.std(ddof=1), theirs[1]),
    ]
table = pd.DataFrame(rows, columns=["item", "parameter", "quantity", "ours", "published"])
outputs.table(table, "armstrong_equation3")
print(table.round(3).to_string(index=False))

# %% [markdown]
# Our contour has the paper's shape and is somewhat smaller. We did not tune the exposure to close
# that gap. It may come from what this chain leaves out or does differently from SNANA:
#
# - There are no host galaxies, so no host light in the noise and no step in brightness with their
#   mass. No Milky Way dust is simulated.
# - The cadence is drawn from DES's statistics, and is not its list of visits.
# - The chance of a spectrum is a logistic curve, and the colour scatter is independent between bands.
# - On the same real light curves, SNANA reports larger errors than sncosmo and we do.
#
# [The manual](../docs/supernova.md) lists the rest, with the checks against sncosmo, SNANA and wfit.
# The last cell records the comparison in the scorecard. From one experiment to the next, a peak
# moves by about a tenth of the scatter and a half-width by a few per cent; those are their errors.

# %%
smaller = "With the authors' settings, our simpler survey constrains more tightly; not tuned."
noise = {"peak": 0.1, "half-width": 0.03, "mean of best fits": 150**-0.5}
noise["scatter of best fits"] = (2 * 149) ** -0.5
for item, name, quantity, ours, theirs in rows:
    error = noise[quantity] * best[:, list(published).index(name)].std()
    values = {"ours": ours, "published": theirs, "error": error, "published_error": error}
    outputs.claim("Armstrong", item, f"{name}, {quantity}", **values, reason=smaller)
gap = np.abs(supernova.distance_modulus(z, *other) - supernova.distance_modulus(z, *truth)).max()
outputs.claim("Armstrong", "Figure 1", "supernovae after the cuts", ours=len(fits))
outputs.claim("Armstrong", "Figure 2", "redshift of the example", ours=one["z"])
outputs.claim("Armstrong", "Figure 3", "delta chi2 of the 68 % contour", ours=cosmology.level())
outputs.claim("Armstrong", "Figure 5", "largest difference in distance, mag", ours=gap)
