# %% [markdown]
# # Does the sample have the model's shape?
#
# The [outlier test](03_outliers.ipynb) asks whether each object is plausible. A sample can pass it
# and still be spread quite unlike the model. The density test of Stoppa et al. (2023, section 3.3)
# compares the two shapes. This notebook reproduces their Figure 6 and Table 4 on simulated data,
# and looks into the cells of the table where we differ.

# %% tags=["parameters"]
n_points: int = 100
n_repetitions: int = 1000
seed: int = 1
output_dir: str = ""

# %%
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import contest
from contest.densities.bounds import Bounds
from contest.densities.kde import KDE
from contest.densities.scenarios import MODELS, SCENARIOS, TRUTH, shared_trial
from contest.studies import rate_table
from contest.workflow import Outputs
from contest.workflow.rates import report_rates

outputs = Outputs("04_densities", output_dir)
rng = np.random.default_rng(seed)

# %% [markdown]
# ## The idea
#
# Put a small Gaussian on each of the $n$ objects and take their mean. That is the *kernel density
# estimate* $f$. In $d$ dimensions, Scott's rule gives the kernel the sample's own covariance times
# $n^{-2/(d+4)}$. The statistic is the volume between $f$ and the model's density $g$,
#
# $$D = \int |f(y) - g(y)| \, dy,$$
#
# which is 0 if they coincide and 2 if they do not overlap. Even a true model gives $D > 0$, because
# $f$ is noisy and a little too wide. Samples drawn from $g$ suffer in the same way, so their values
# of $D$ show what to expect. Only a large $D$ rejects.
#
# ## One sample, three models
#
# The scenarios are those of the outlier test: the true Gaussian, one with a biased mean, and one
# that is too wide.

# %% tags=["nbval-check-output"]
observed = TRUTH.rvs(n_points, random_state=rng)
results = {s: contest.density_test(observed, MODELS[s], rng=rng) for s in SCENARIOS}
print(results[2])

# %%
fig, axes = plt.subplots(2, 3, figsize=(12, 7))
for scenario, name in SCENARIOS.items():
    labels = {"xlabel": "simulated $y_1$ (dimensionless)", "ylabel": "$y_2$ (dimensionless)"}
    results[scenario].plot(axes[:, scenario - 1], title=f"Scenario {scenario}: {name}", **labels)
outputs.figure(fig, "stoppa_fig06_densities")

# %% tags=["nbval-check-output"]
chance = "One random sample. By the paper's Table 4, scenario 3 mostly survives at n = 100."
for scenario, published in {1: "not rejected", 2: "rejected", 3: "rejected"}.items():
    ours = results[scenario].verdict
    verdicts = {"ours": ours, "published": published, "reason": chance * (ours != published)}
    outputs.claim("Stoppa", "Figure 6", f"scenario {scenario}", **verdicts)
    print(f"Scenario {scenario}: {ours} (the paper: {published})")

# %% [markdown]
# The verdict on scenario 3 is close to the toss of a coin at this size. The kernel widens $f$,
# which brings it *closer* to a model that is too wide.
#
# ## How often does it reject?
#
# Every 20 repetitions share one null distribution, and the intervals allow for that.

# %% tags=["nbval-check-output"]
trial = shared_trial(contest.density_test, n_samples=20, n_simulations=399)
table = rate_table(4, trial, n_repetitions=n_repetitions, rng=rng)
reason = (
    "We integrate |f - g| accurately; the paper's mean over random draws adds noise that costs "
    "power. Scenario 3 also depends steeply on the kernel's width."
)
report_rates(outputs, 4, table, reason)

# %% [markdown]
# ## Where we differ, and why
#
# In scenario 3 at $n = 100$ our test is more powerful than the paper's, by far more than chance
# allows. Scenario 2 at $n = 10$ leans the same way. The false-alarm rates agree. One known
# difference is the integral, which the paper estimates from $N$ random draws $x_j$ from the model,
#
# $$D \approx \frac{1}{N} \sum_{j=1}^N \left| \frac{f(x_j)}{g(x_j)} - 1 \right|,$$
#
# with $N$ = 1,000 in the authors' package. Where $f$ spills beyond $g$, draws are rare and the
# ratio is huge. The estimate usually misses that mass, and now and then overshoots. We use
#
# $$\int |f - g| \, dy = 2 \int \max(0, f - g) \, dy$$
#
# on a lattice that covers $f$. To see what that is worth, run the paper's estimate on the two
# cells, and vary the kernel's width too.


# %%
def power_of_estimate(scenario, n, n_draws, width):
    model, distances = MODELS[scenario], []
    for source in (model, TRUTH):
        f = KDE.scott(source.rvs((4 * n_repetitions, n), random_state=rng), Bounds.open(2))
        draws = model.rvs((4 * n_repetitions, n_draws), random_state=rng)
        ratio = replace(f, root=width * f.root).density(draws) / model.pdf(draws)
        distances.append(np.abs(ratio - 1).mean(axis=1))
    return np.mean(distances[1] > np.quantile(distances[0], 0.95))


# %% tags=["nbval-check-output"]
cells = [(2, 10), (3, 100)]
ours = table.set_index(["scenario", "n"]).loc[cells]
rows = {"the paper": ours["published"].tolist(), "accurate integral": ours["rate"].tolist()}
for n_draws, width in [(1000, 1.0), (100, 1.0), (1000, 0.9), (1000, 1.1)]:
    name = f"{n_draws} draws, {width} times Scott's width"
    rows[name] = [power_of_estimate(*cell, n_draws, width) for cell in cells]
causes = pd.DataFrame(rows, index=[f"scenario {s}, n = {n}" for s, n in cells]).T
outputs.table(causes.rename_axis("method"), "extra_table4_causes")
(100 * causes).round().astype(int)

# %% [markdown]
# These rates are in per cent, each uncertain by one or two points.
#
# - **Scenario 2.** The paper's estimate with 1,000 draws loses about as much power as separates us
#   from the paper. The way of integrating is enough to explain this cell.
# - **Scenario 3.** The same estimate loses little here. It takes far fewer draws, or a kernel a
#   few per cent wider than Scott's, to come down to the published rate.
#
# The second cause is narrowed down but not settled: we do not know the settings behind the
# published table. The experiment does show how much the power against a wide model hangs on the
# kernel. The false-alarm rate does not, because the simulations use the same rule as the data.
#
# Next, the test meets [real globular clusters](08_globular_clusters.ipynb), and
# [models that are clouds of points](10_clouds.ipynb).
