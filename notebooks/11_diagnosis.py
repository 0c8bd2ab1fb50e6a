# %% [markdown]
# # After the verdict: causes, real noise and confidence regions
#
# Stoppa et al. (2023) describe three things for curves that their code does not do: tracing a
# rejection to its cause, noise other than independent Gaussians, and confidence regions. This
# notebook shows each on simulated data.

# %% tags=["parameters"]
n_points: int = 100
n_repetitions: int = 200
seed: int = 1
output_dir: str = ""

# %%
from collections import Counter

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import stats

import contest
from contest.curves.scenarios import draw_scenario, true_curve
from contest.workflow import Outputs

outputs = Outputs("11_diagnosis", output_dir)
rng = np.random.default_rng(seed)

# %% [markdown]
# ## The model, the error bars, or a few outliers?
#
# All three inflate $\chi^2$, but they leave different marks on the residuals. A wrong model makes
# *neighbours agree*. Outliers make *a few points stand out* from the rest. Wrong error bars change
# the *size* of all residuals and nothing else.
#
# `diagnose` runs a check for each mark. Several checks at 5 % each would raise far more than 5 %
# false alarms, so it takes the smallest of their p-values and asks how often a true model gives one
# as small. We try it on the [three scenarios](01_regression.ipynb) and on a fourth, with three points
# moved by $6\sigma$.


# %%
def draw_case(cause, rng):
    x, y, errors, model = draw_scenario({"model": 2, "errors": 3}.get(cause, 1), n_points, rng)
    if cause == "outliers":
        y[:3] = model[:3] + rng.choice([-6, 6], 3) * errors[:3]
    return x, y, errors, model


faults = {
    "none": "nothing",
    "model": "biased model",
    "errors": "errors halved",
    "outliers": "outliers",
}
found = {cause: contest.diagnose(*draw_case(cause, rng), rng=rng) for cause in faults}

# %%
fig, axes = plt.subplots(2, 2, figsize=(11, 6.5))
for ax, (cause, diagnosis) in zip(axes.flat, found.items()):
    diagnosis.plot(ax, xlabel="x (dimensionless)")
    ax.set_title(f"Simulated fault: {faults[cause]}. {ax.get_title()}")
outputs.figure(fig, "extra_diagnosis")

# %% tags=["nbval-check-output"]
print(found["model"], found["errors"], found["outliers"], sep="\n")

# %% [markdown]
# How often is it right? Each row is a simulated fault, and each column the share of diagnoses, in
# per cent.

# %% tags=["nbval-check-output"]
counts = {
    name: Counter(
        contest.diagnose(*draw_case(cause, rng), rng=rng).cause for _ in range(n_repetitions)
    )
    for cause, name in faults.items()
}
shares = pd.DataFrame(counts, index=list(faults)).T.fillna(0) * 100 / n_repetitions
outputs.table(shares.rename_axis("fault"), "extra_diagnosis")
shares

# %% [markdown]
# ## Noise as it really is
#
# `errors` may also be a covariance matrix, a pair of unequal widths, or any distribution from
# `scipy.stats`. Each residual is then turned into the standard normal value with the same tail
# probability, its *normal score*, and $D$ is the root mean square of those.

# %%
x = np.linspace(0, 1, n_points)
model, sigma = true_curve(x), 0.1
matrix = sigma**2 * np.exp(-np.abs(x - x[:, None]) / 0.1)
noises = {
    "correlated": (contest.Covariance(matrix), stats.multivariate_normal(cov=matrix).rvs),
    "heavy-tailed": (stats.t(3, scale=sigma), stats.t(3, scale=np.full(n_points, sigma)).rvs),
}
noises["asymmetric"] = (
    contest.Asymmetric(lower=0.5 * sigma, upper=1.5 * sigma),
    lambda random_state: sigma * (z := random_state.normal(size=n_points)) * (1 + np.sign(z) / 2),
)

# %% [markdown]
# The model below is true, so it should be rejected 5 % of the time. It is if we state the noise
# correctly, and is not if we pretend that the noise is independent and Gaussian.


# %% tags=["nbval-check-output"]
def false_alarms(errors, draw):
    def trial(rng):
        return contest.regression_test(x, model + draw(random_state=rng), errors, model)

    return round(100 * contest.rejection_rate(trial, n_repetitions=1000, rng=rng).rate, 1)


rows = {
    name: [false_alarms(e, draw) for e in (errors, sigma)]
    for name, (errors, draw) in noises.items()
}
pd.DataFrame(rows, index=["stated correctly, %", "taken as Gaussian, %"]).T

# %% [markdown]
# `Asymmetric` describes y minus the model. Error bars in a table are drawn around the data point,
# which is the mirror image, so pass those to `Asymmetric.published(minus, plus)`.
#
# ## A confidence region from a test
#
# Test every point of a parameter grid, and keep those that are not rejected. The true point is
# rejected 5 % of the time, so the points kept hold the truth 95 % of the time: they are a confidence
# region. Here the parameters are the curve's decay and frequency.


# %% tags=["nbval-check-output"]
def curve(x, decay, frequency):
    return np.exp(decay * x) * np.sin(frequency * x) + 2


x, y, errors, _ = draw_scenario(1, n_points, rng)
grid = {"decay": np.linspace(-0.6, 0, 61), "frequency": np.linspace(7.7, 8.3, 61)}
region = contest.confidence_region(contest.regression_test, x, y, errors, model=curve, grid=grid)
print(region)

# %%
fig = region.plot()
fig.axes[0].plot(-0.3, 8, "*", color="gold", markeredgecolor="black", markersize=12, label="truth")
fig.axes[0].set(
    xlabel="decay [per unit x]", ylabel="frequency [rad per unit x]", title="Simulated data"
)
fig.axes[0].legend(loc="upper right")
outputs.figure(fig, "extra_confidence_region")

# %% [markdown]
# The p-value dips in the middle, where the fit is a little better than typical: the test has two
# tails. Such a region is usually wider than a likelihood contour, because it tests the whole fit at every
# point. It also *shrinks* as the fit gets worse, until it vanishes. A small region can therefore
# mean a poor model, not a precise measurement. With the error bars halved:

# %% tags=["nbval-check-output"]
print(contest.confidence_region(contest.regression_test, x, y, errors / 2, model=curve, grid=grid))

# %% [markdown]
# ## What it means
#
# Diagnose first, state the noise as it is, and measure parameters only with a model that passes.
# The [next notebook](12_power.ipynb) asks whether these tests are the best ones for the job.
