# %% [markdown]
# # Does the curve follow the trend?
#
# Error bars are often the weakest part of a data set, and the [regression test](01_regression.ipynb)
# rejects a perfect model if they are off. The smoothed test of Stoppa et al. (2023, section 2.2)
# asks a narrower question: does the model follow the *trend* of the points? This notebook
# reproduces their Figure 4 and Table 2 on simulated data.

# %% tags=["parameters"]
n_points: int = 100
n_repetitions: int = 1000
seed: int = 1
output_dir: str = ""

# %%
import matplotlib.pyplot as plt
import numpy as np

import contest
from contest.curves.scenarios import SCENARIOS, draw_scenario
from contest.studies import rate_table
from contest.workflow import Outputs
from contest.workflow.rates import report_rates

outputs = Outputs("02_smoothed", output_dir)
rng = np.random.default_rng(seed)
labels = {"xlabel": "x (dimensionless)", "ylabel": "simulated y (dimensionless)"}

# %% [markdown]
# ## Finding the trend
#
# *Local linear regression* needs no model. At each $x_i$ it fits a straight line to the nearby
# points, weighting them by a Gaussian of width $h$, the *bandwidth*. The line's value at $x_i$ is
# the smoothed estimate $m_i$.
#
# A narrow kernel follows the noise, and a wide one flattens the signal. The bandwidth is chosen to
# minimise a corrected Akaike criterion,
#
# $$\mathrm{AIC}_c = \ln \frac{\mathrm{RSS}}{n} + \frac{n + t}{n - t - 2},$$
#
# which charges the residual sum of squares, RSS, for the smoother's effective number of
# parameters, $t$.

# %%
x, y, errors, model = draw_scenario(1, n_points, rng)
fig, ax = plt.subplots(figsize=(8, 4))
ax.plot(x, y, ".", color="grey", label="observations")
for bandwidth, name in [(0.005, "too narrow"), (0.2, "too wide"), ("fixed", "chosen")]:
    result = contest.smoothed_test(x, y, errors, model, bandwidth=bandwidth, rng=rng)
    ax.plot(np.sort(x), result.smoothed[np.argsort(x)], label=f"{name}: h = {result.bandwidth:.3f}")
ax.set(**labels)
ax.legend()
plt.show()
# %% [markdown]
# ## The test
#
# The distance is now from the smoothed curve to the model,
#
# $$D = \sqrt{\frac{1}{n} \sum_{i=1}^n \left( \frac{m_i - \hat y_i}{s_i} \right)^2},$$
#
# where the standard error $s_i$ comes from the scatter of the neighbouring $y$, not from the error
# bars. The error bars still set the noise of the simulations. No formula gives this null
# distribution, so each simulated data set is smoothed in turn, with a bandwidth chosen for it
# alone. If $b$ of $K$ simulations are as extreme as the data, that tail has probability
# $(b + 1) / (K + 1)$, which is never zero.

# %% tags=["nbval-check-output"]
print(contest.smoothed_test(x, y, errors, model, rng=rng))

# %% [markdown]
# Here are the three scenarios again.

# %%
fig, axes = plt.subplots(2, 3, figsize=(12, 6.5))
results = {}
for scenario, name in SCENARIOS.items():
    results[scenario] = contest.smoothed_test(*draw_scenario(scenario, n_points, rng), rng=rng)
    results[scenario].plot(axes[:, scenario - 1], title=f"Scenario {scenario}: {name}", **labels)
outputs.figure(fig, "stoppa_fig04_smoothed")

# %% tags=["nbval-check-output"]
for scenario, published in {1: "not rejected", 2: "rejected", 3: "not rejected"}.items():
    ours = results[scenario].verdict
    outputs.claim("Stoppa", "Figure 4", f"scenario {scenario}", ours=ours, published=published)
    print(f"Scenario {scenario}: {ours} (the paper: {published})")

# %% [markdown]
# ## How often does it reject?
#
# At $n$ = 10 the power depends strongly on where the points fall, so every repetition draws its own
# $x$ and its own null distribution. At larger $n$, small groups of repetitions share both:
# `result.rejects` judges further data sets against a null that is already simulated. The intervals
# come from the scatter between groups, so they allow for the sharing.


# %% tags=["nbval-check-output"]
def trial(scenario, n, rng):
    x, ys, errors, model = draw_scenario(scenario, n, rng, size={10: 1, 100: 5, 1000: 20}[n])
    return contest.smoothed_test(x, ys[0], errors, model, rng=rng).rejects(ys)


table = rate_table(2, trial, n_repetitions=n_repetitions, rng=rng)
chance = "Chance: the rate is 5 % by construction, as ten times the repetitions confirm."
report_rates(outputs, 2, table, reason=chance)

# %% [markdown]
# With the default seed one cell, the false-alarm rate at $n$ = 10, lies just beyond three standard
# errors from the paper's, and below the 5 % that it should be. Among the paper's 36 cells that
# happens by chance about one time in twenty. We keep the number as it fell, and test that
# explanation with ten times the repetitions.


# %% tags=["nbval-check-output"]
def true_model(rng):
    x, ys, errors, model = draw_scenario(1, 10, rng, size=10)
    return contest.smoothed_test(x, ys[0], errors, model, rng=rng).rejects(ys)


print(contest.rejection_rate(true_model, n_repetitions=10 * n_repetitions, rng=rng))

# %% [markdown]
# ## What it means
#
# The biased model is caught nearly as often as before. Halved error bars, which the regression test
# always rejects at $n \geq 100$, now mostly pass. They still fail more than 5 % of the time, so the
# test is tolerant of wrong error bars but not blind to them.
#
# Used together, the two tests hint at a cause: if only the first rejects, suspect the error bars.
# [`diagnose`](11_diagnosis.ipynb) turns that hint into one calibrated answer.
#
# The paper's smoother is the R package `np`. Ours gives the same numbers, except at isolated points,
# where `np`'s standard error vanishes and one point can take over $D$; see
# [the methods](../docs/curves.md).
