# %% [markdown]
# # Where ConTEST wins, and where it loses
#
# Every honest test rejects a true model 5 % of the time. Tests differ in *power*, the chance of
# rejecting a false one, and none is best against every fault. This notebook, which has no
# counterpart in the papers, sets the four tests beside the classical ones on simulated data.

# %% tags=["parameters"]
n_points: int = 100
n_repetitions: int = 1000
n_simulations: int = 5000
seed: int = 1
output_dir: str = ""

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from scipy import special, stats
from scipy.spatial.distance import cdist, pdist

import contest
from contest.curves.scenarios import true_curve
from contest.workflow import Outputs

outputs = Outputs("12_power", output_dir)
rng = np.random.default_rng(seed)

# %% [markdown]
# ## The rivals
#
# Each compares a sample with the standard normal distribution, and a large value counts against it.
#
# - **Chi-square** sums squared residuals or, for a population, compares counts in ten bins.
# - **Kolmogorov-Smirnov** takes the largest gap between the two cumulative distributions.
# - **Anderson-Darling** integrates the squared gap, with extra weight on the tails.
# - **Energy** compares distances to the model's points with distances within the sample,
#   $2\,\mathrm{E}|X - Y| - \mathrm{E}|X - X'|$. It alone works in any dimension.


# %%
def anderson_darling(z):
    z, odd = np.sort(z), 2 * np.arange(n_points) + 1
    return -n_points - (special.log_ndtr(z) + special.log_ndtr(-z[:, ::-1])) @ odd / n_points


def binned_chi_square(z):
    counts = (np.floor(10 * special.ndtr(z)).clip(0, 9)[..., None] == np.arange(10)).sum(axis=1)
    return stats.chisquare(counts, axis=1).statistic


def energy(samples):
    samples = np.atleast_3d(samples)
    model = stats.qmc.MultivariateNormalQMC(np.zeros(samples.shape[2]), rng=seed).random(512)
    return np.array([2 * cdist(x, model).mean() - pdist(x).mean() for x in samples])


# %%
RIVALS = {
    "Kolmogorov-Smirnov": lambda z: (
        stats.ks_1samp(z, special.ndtr, axis=1, method="asymp").statistic
    ),
    "Anderson-Darling": anderson_darling,
    "energy": energy,
}

# %% [markdown]
# For a fair race, every rival takes its critical value from simulations of the true model, as
# ConTEST does. Each test's null is simulated once and then judges all the data sets.


# %%
def race(contestants, rivals, faults):
    null = rng.normal(size=(n_simulations, *faults["none"].shape[1:]))
    for name, statistic in rivals.items():
        critical = np.quantile(statistic(null), 0.95)
        contestants[name] = lambda z, statistic=statistic, c=critical: statistic(z) > c
    rates = {
        name: [100 * test(z).mean() for z in faults.values()] for name, test in contestants.items()
    }
    return pd.DataFrame(rates, index=pd.Index(faults, name="fault"))


# %% [markdown]
# ## Curves
#
# We add faults, in units of the error bars, to residuals from the paper's curve. The rivals see
# those residuals but not their order in $x$.

# %%
x = np.sort(rng.uniform(size=n_points))
model, sigma = true_curve(x), 0.05 * true_curve(x)
z = rng.normal(size=(n_repetitions, n_points))
curve_faults = {
    "none": z,
    "offset of 0.3": z + 0.3,
    "tilt of 0.7 either way": z + 1.4 * (x - 0.5),
    "bump of height 2": z + 2 * np.exp(-0.5 * ((x - 0.4) / 0.04) ** 2),
    "errors too small by 1.2": 1.2 * z,
    "errors too large by 1.2": z / 1.2,
}

# %% [markdown]
# [`diagnose`](11_diagnosis.ipynb) also runs, and counts as rejecting if it blames anything. It
# simulates its own null each time, so it gets a third of the data sets.


# %%
def blames(z):
    return contest.diagnose(x, model + sigma * z, sigma, model, n_simulations=299, rng=rng).rejected


# %% tags=["nbval-check-output"]
plain, smoothed = (
    test(x, model + sigma * z[0], sigma, model, n_simulations=n_simulations, rng=rng)
    for test in (contest.regression_test, contest.smoothed_test)
)
ours = {
    "ConTEST regression": lambda z: plain.rejects(model + sigma * z),
    "ConTEST smoothed": lambda z: smoothed.rejects(model + sigma * z),
    "diagnose": lambda z: np.array([blames(row) for row in z[: n_repetitions // 3]]),
}
curves = race(ours, {"chi-square": lambda z: (z**2).sum(axis=1)} | RIVALS, curve_faults)
curves.round(0).astype(int)

# %% [markdown]
# ## Populations
#
# The model is now a standard normal population, and the samples come from something else.

# %%
sides = rng.choice([-1, 1], z.shape)
line_faults = {
    "none": z,
    "shifted by 0.3": z + 0.3,
    "wider by 1.25": 1.25 * z,
    "narrower by 1.25": z / 1.25,
    "two peaks, same variance": 0.85 * sides + np.sqrt(1 - 0.85**2) * z,
    "3 % from 4 times wider": z * np.where(rng.random(z.shape) < 0.03, 4, 1),
}


# %% tags=["nbval-check-output"]
def density_tests(sample, model):
    tests = {"ConTEST outliers": contest.outlier_test, "ConTEST densities": contest.density_test}
    options = {"n_simulations": n_simulations, "rng": rng}
    return {name: test(sample, model, **options).rejects for name, test in tests.items()}


line = race(
    density_tests(z[0], stats.norm()), {"chi-square": binned_chi_square} | RIVALS, line_faults
)
line.round(0).astype(int)

# %% [markdown]
# In two dimensions, only the energy test remains as a rival.

# %% tags=["nbval-check-output"]
pairs = rng.normal(size=(n_repetitions, n_points, 2))
plane_faults = {
    "none": pairs,
    "shifted by 0.3": pairs + np.array([0.3, 0]),
    "wider by 1.15": 1.15 * pairs,
    "correlation of 0.4": pairs @ np.linalg.cholesky([[1, 0.4], [0.4, 1]]).T,
}
normal = stats.multivariate_normal(cov=np.eye(2))
plane = race(density_tests(pairs[0], normal), {"energy": energy}, plane_faults)
plane.round(0).astype(int)

# %% [markdown]
# ## All together
#
# Rates are in per cent; with 1,000 repetitions each is uncertain by up to two points (three for
# `diagnose`). The first row
# of each panel is the false-alarm rate.

# %%
tables = {"Curves": curves, "Populations, 1-D": line, "Populations, 2-D": plane}
fig, axes = plt.subplots(3, 1, figsize=(10.5, 9.5), height_ratios=[6, 6, 4])
for ax, (title, table) in zip(axes, tables.items()):
    shown = table.rename(
        columns=lambda name: name.replace(" ", "\n").replace("v-", "v-\n").replace("n-", "n-\n")
    )
    sns.heatmap(
        shown,
        ax=ax,
        vmin=0,
        vmax=100,
        cmap="Blues",
        annot=True,
        fmt=".0f",
        cbar_kws={"label": "rejected [%]"},
    )
    ax.set(title=f"{title} (simulated, n = {n_points})", xlabel="test")
outputs.figure(fig, "extra_power")
outputs.table(pd.concat(tables, names=["data"]).round(1), "extra_power")

# %% [markdown]
# ## What it means
#
# All the tests hold their false-alarm rate, and no column wins every row.
#
# **Where ConTEST loses.** Against a plain offset or shift, Anderson-Darling, Kolmogorov-Smirnov and
# the energy test beat all four. The regression test is chi-square with two tails: it gives up some
# power against excess scatter to catch error bars that are too large. The smoothed test is weak
# against small faults on a strongly curved signal, because its standard errors include the curve's
# own variation and its $D$ is dominated by the peaks that smoothing rounds off. The outlier test is
# blind to any change that keeps the mean log-density, such as the two peaks.
#
# **Where it wins.** The outlier test is the best against a wrong width and against contamination.
# The density test is the best against a wrong shape or correlation. And the
# smoothed test sees a tilt that tests blind to $x$ mostly miss.
#
# For a curve and no particular suspicion, `diagnose` is the safest choice: it alone has fair power
# against every fault here. Whichever you use, choose it before you look at the p-values. Running several tests and
# quoting the smallest p-value raises the false-alarm rate.
