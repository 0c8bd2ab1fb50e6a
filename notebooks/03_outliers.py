# %% [markdown]
# # Could these objects have come from this population?
#
# Many models predict no curve. They predict a *population*: how likely an object is to have this
# mass and that period. This notebook tests such a model with the outlier test of Stoppa et al.
# (2023, section 3.2), and reproduces their Figure 5 and Table 3 on simulated data.

# %% tags=["parameters"]
n_points: int = 100
n_repetitions: int = 1000
seed: int = 1
output_dir: str = ""

# %%
import matplotlib.pyplot as plt
import numpy as np

import contest
from contest.densities.scenarios import MODELS, SCENARIOS, TRUTH, shared_trial
from contest.studies import rate_table
from contest.workflow import Outputs
from contest.workflow.rates import report_rates

outputs = Outputs("03_outliers", output_dir)
rng = np.random.default_rng(seed)

# %% [markdown]
# ## The idea
#
# The model is a probability density $g$. An object at $y_i$ has the *score* $-\ln g(y_i)$, which is
# large where the model puts few objects. The statistic is the mean score,
#
# $$D = -\frac{1}{n} \sum_{i=1}^n \ln g(y_i).$$
#
# Its value means nothing alone; it even changes with the units of $y$. So we draw many samples of
# the same size from $g$ and compute $D$ for each. If the observed $D$ is higher than 97.5 % of
# them, objects lie where the model does not expect them. If it is lower than 97.5 %, they crowd
# into the model's peak more than its own draws do. Either rejects the model.
#
# ## One sample
#
# The paper's true population is a Gaussian in two dimensions, with mean $(5, 5)$, variances 1.5
# and 2.5, and covariance 0.8. Any frozen `scipy.stats` distribution can be the model.

# %% tags=["nbval-check-output"]
observed = TRUTH.rvs(n_points, random_state=rng)
print(contest.outlier_test(observed, TRUTH, rng=rng))

# %% [markdown]
# ## Two ways to be wrong
#
# We keep that sample and change the model, as the paper does.
#
# 1. The model is the truth.
# 2. The model is biased: its mean is $(4, 4)$.
# 3. The model is too wide: both variances are larger by 1.

# %%
fig, axes = plt.subplots(2, 3, figsize=(12, 7))
results = {}
for scenario, name in SCENARIOS.items():
    results[scenario] = contest.outlier_test(observed, MODELS[scenario], rng=rng)
    labels = {"xlabel": "simulated $y_1$ (dimensionless)", "ylabel": "$y_2$ (dimensionless)"}
    results[scenario].plot(axes[:, scenario - 1], title=f"Scenario {scenario}: {name}", **labels)
outputs.figure(fig, "stoppa_fig05_outliers")

# %% tags=["nbval-check-output"]
chance = "The figure shows one random sample; Table 3 gives the rate of each verdict."
for scenario, published in {1: "not rejected", 2: "rejected", 3: "rejected"}.items():
    ours, tail = results[scenario].verdict, results[scenario].tail
    verdicts = {"ours": ours, "published": published, "reason": chance * (ours != published)}
    outputs.claim("Stoppa", "Figure 5", f"scenario {scenario}", **verdicts)
    side = f" in the {tail} tail" if tail else ""
    print(f"Scenario {scenario}: {ours}{side} (the paper: {published})")

# %% [markdown]
# The two faults push $D$ in opposite directions. Under the biased model the objects on the far
# side score high. Under the wide model every object is comfortably inside, and $D$ is too low.
# A single sample can still slip through, so a verdict here may differ from the paper's figure.
#
# ## How often does it reject?
#
# The rate in scenario 1 is the *false-alarm rate*, and in the others the *power*. The null
# distribution depends on the model and on $n$ but not on the sample, so every 20 repetitions share
# one. The intervals allow for that.

# %% tags=["nbval-check-output"]
trial = shared_trial(contest.outlier_test, n_samples=20, n_simulations=399)
table = rate_table(3, trial, n_repetitions=n_repetitions, rng=rng)
report_rates(outputs, 3, table)

# %% [markdown]
# ## What it cannot see
#
# If one fault raises $D$ and another lowers it, they can cancel. Here is a sample that is plainly
# not from the model: all its objects lie on one ring, at the radius where the score takes its mean
# value.

# %% tags=["nbval-check-output"]
angles = rng.uniform(0, 2 * np.pi, n_points)
circle = np.sqrt(2) * np.column_stack([np.cos(angles), np.sin(angles)])
ring = TRUTH.mean + circle @ np.linalg.cholesky(TRUTH.cov).T
for test in (contest.outlier_test, contest.density_test):
    print(f"{test.__name__}: {test(ring, TRUTH, rng=rng).verdict}")

# %% [markdown]
# That is why the paper calls this an outlier test, and not a test of consistency. It works with
# very few objects, and [ranks them](10_clouds.ipynb) from the most unusual. To ask whether the
# whole *shape* is right, use the [density test](04_densities.ipynb).
