# %% [markdown]
# # When the model is a cloud of simulated points
#
# A population synthesis code gives no formula, only simulated objects. This notebook shows why the
# recipe of Stoppa et al. (2023) then rejects correct models, and what `contest` does instead. It
# goes on to what real comparisons need: weights, measurement errors, hard bounds, and a list of the
# objects that do not fit. All the data here are simulated.

# %% tags=["parameters"]
n_cloud: int = 1000
n_repetitions: int = 400
seed: int = 1
output_dir: str = ""

# %%
from functools import partial
from itertools import product

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import contest
from contest.densities.scenarios import TRUTH, SmoothedCloud
from contest.footing import style
from contest.workflow import Outputs

outputs = Outputs("10_clouds", output_dir)
rng = np.random.default_rng(seed)

# %% [markdown]
# ## Two ways to make the null
#
# Both tests need the model's density $g$, and take the cloud's kernel density estimate for it. The
# paper then draws its simulated samples from $g$. But $g$ is not the model. The kernel makes it
# wider, and the cloud's own randomness leaves bumps in it. Simulated samples share those flaws and
# real objects do not, so a large enough sample tells them apart even if the model is perfect.
#
# If the model is right, the $n$ objects and the $m$ points of the cloud come from one population,
# and each of the
#
# $$\binom{n + m}{n}$$
#
# ways to split them into a "sample" and a "cloud" is as likely as the one that we got. So `contest`
# keeps the paper's statistics, and computes them for random splits. This *permutation null* has the
# same flaws in the simulations as in the data.
#
# To compare the two, draw the sample and the cloud from the paper's Gaussian and count rejections.
# All of them are false alarms. A few simulations a test are enough to measure that rate.

# %%
tests = {"outlier test": contest.outlier_test, "density test": contest.density_test}
recipes = {"the paper's recipe": SmoothedCloud, "permutation null": contest.Cloud}


def trial(test, recipe, n, rng):
    observed, points = TRUTH.rvs(n, random_state=rng), TRUTH.rvs(n_cloud, random_state=rng)
    return tests[test](observed, recipes[recipe](points), n_simulations=39, rng=rng)


# %% tags=["nbval-check-output"]
rows = []
for case in product(tests, recipes, (10, 100, 1000)):
    found = contest.rejection_rate(partial(trial, *case), n_repetitions=n_repetitions, rng=rng)
    rows.append((*case, found.rate, found.low, found.high))
rates = pd.DataFrame(rows, columns=["test", "null", "n", "rate", "low", "high"])
outputs.table(rates, "extra_cloud_false_alarms")
(100 * rates.pivot(index=["test", "null"], columns="n", values="rate")).round(1)

# %%
fig, axes = plt.subplots(1, 2, figsize=(10, 3.8), sharey=True)
for ax, test in zip(axes, tests):
    ax.axhline(5, color=style.DATA, linestyle=":", label="promised: 5 %")
    for recipe, colour in zip(recipes, (style.PUBLISHED, style.ESTIMATE)):
        cells = rates[(rates["test"] == test) & (rates["null"] == recipe)]
        ax.plot(cells["n"], 100 * cells["rate"], "o-", color=colour, label=recipe)
        ax.vlines(cells["n"], 100 * cells["low"], 100 * cells["high"], color=colour)
    ax.set(xscale="log", xlabel="observed objects", ylabel="false alarms [%], with 95 % interval")
    ax.set_title(f"{test.capitalize()}, simulated cloud of {n_cloud:,}")
    ax.legend(loc="upper left")
outputs.figure(fig, "extra_cloud_false_alarms")

# %% [markdown]
# The paper's recipe is safe only while the cloud is far larger than the sample. The permutation
# null holds at every size. You get it by passing an array, a table, a `Cloud`, or even a
# `scipy.stats.gaussian_kde`. [The reference page](../docs/densities.md) has the rates for skewed,
# bimodal and heavy-tailed populations.
#
# ## Weights
#
# Synthesis codes often simulate rare objects too often, and give each a weight $w$ that undoes it.
# Such a cloud is worth fewer points than it has; its *effective size* is $(\sum w)^2 / \sum w^2$.
#
# Take planets whose eccentricities follow a beta distribution and whose log periods are Gaussian.
# Our "code" simulates all eccentricities equally often, and weights them. An eccentricity lies
# between 0 and 1, and most are near 0. `bounds` reflects the kernels there; without it both
# densities would sag at the edge and leak across it.


# %% tags=["nbval-check-output"]
def planets(n):
    return pd.DataFrame({"log P": rng.normal(2, 0.5, n), "e": rng.beta(1, 4, n)})


simulated = pd.DataFrame({"log P": rng.normal(2, 0.5, 50_000), "e": rng.random(50_000)})
cloud = contest.Cloud(simulated, weights=(1 - simulated["e"]) ** 3)
observed, options = planets(300), {"bounds": {"e": (0, 1)}, "rng": rng}
weighted = contest.density_test(observed, cloud, **options)
print(weighted)
print("Without the weights:", contest.density_test(observed, simulated, **options).verdict)

# %%
labels = {"xlabel": "log$_{10}$ (period / day)", "ylabel": "eccentricity"}
fig = weighted.plot(title="Simulated planets and a weighted cloud", **labels)
outputs.figure(fig, "extra_cloud_weights")

# %% [markdown]
# ## Measurement errors
#
# Errors make the observed population wider than the true one, and a test that is not told of them
# blames the model. Given `errors`, the model is blurred to match: each cloud point receives the
# errors of one object, and trades places only with that object. Here the periods are poorly known,
# some much more so than others.

# %% tags=["nbval-check-output"]
sigma = rng.uniform(0.05, 0.8, len(observed))
measured = observed.assign(**{"log P": rng.normal(observed["log P"], sigma)})
for name, test in tests.items():
    ignored = test(measured, cloud, **options)
    included = test(measured, cloud, errors={"log P": sigma}, **options)
    print(f"{name}: {ignored.verdict} without the errors, {included.verdict} with them")

# %% [markdown]
# ## Which objects do not fit?
#
# The outlier test ranks the objects. Each gets the chance that an object from the model, measured
# as well or as badly, would score as high. We plant two strangers in rows 0 and 1. Row 2 is as far
# out as row 0, but has an error bar to excuse it.

# %% tags=["nbval-check-output"]
measured.iloc[:3], sigma[:3] = [[4.6, 0.2], [0.9, 0.97], [4.6, 0.1]], [0.05, 0.05, 1.5]
result = contest.outlier_test(measured, cloud, errors={"log P": sigma}, **options)
listed = measured.assign(error=sigma, score=result.scores, p=result.object_pvalues)
listed["rank"] = np.argsort(result.ranking) + 1
listed.loc[listed.index.isin([0, 1, 2]) | (listed["rank"] <= 5)].sort_values("rank").round(3)

# %% [markdown]
# These p-values are for one object at a time. Among $n$ ordinary objects the smallest is about
# $1/n$, so the list says where to look, and the test's own verdict says whether anything is wrong.
#
# ## What it means
#
# Pass the simulated points as they are, with their weights, and state the errors and the bounds.
# Simulate generously: a small cloud gives no more false alarms than a large one, but it hides real
# differences. To try your own files, use [the population template](template_population.ipynb).
