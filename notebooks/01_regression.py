# %% [markdown]
# # Is the curve consistent with the points?
#
# A fit returns the best member of a family of models, even if every member is wrong. Whether the
# best is *good enough* is a separate question, and this notebook answers it with the first test of
# Stoppa et al. (2023, section 2.1). It reproduces their Figure 3 and Table 1 on simulated data.
#
# The cell below holds the notebook's parameters. Change one and run all cells to see its effect.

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

outputs = Outputs("01_regression", output_dir)
rng = np.random.default_rng(seed)

# %% [markdown]
# ## The idea
#
# Suppose that the model is right; this is the *null hypothesis*. Each measurement $y_i$ then
# differs from its prediction $\hat y_i$ by noise of size $\sigma_i$, and the distance
#
# $$D = \sqrt{\frac{1}{n} \sum_{i=1}^n \left( \frac{y_i - \hat y_i}{\sigma_i} \right)^2}$$
#
# should be near 1. To learn how near, add fresh noise to the model many times and compute $D$ for
# each imitation. Those values form the *null distribution*. We reject the model if the observed
# $D$ falls in its outer 2.5 % on either side, so a true model is rejected with probability
# $\alpha$ = 5 %. The *p-value* is twice the share of the null distribution that lies beyond the
# observed $D$.
#
# With Gaussian noise and a fixed model, $nD^2$ is the familiar $\chi^2$ with $n$ degrees of
# freedom. `contest` then uses that distribution and simulates nothing.
#
# ## One data set
#
# The paper's true curve is $f(x) = e^{-0.3x} \sin 8x + 2$. We observe it at random $x$, with errors
# of 5 %. The paper omits these constants; Table 1 below is the check on them.

# %% tags=["nbval-check-output"]
x, y, errors, model = draw_scenario(1, n_points, rng)
print(contest.regression_test(x, y, errors, model))

# %% [markdown]
# ## Two ways to be wrong
#
# The paper follows three scenarios.
#
# 1. The model and the error bars are right.
# 2. The model is biased: it lacks the factor $e^{-0.3x}$.
# 3. The model is right, but the error bars are reported at half their true size.
#
# The lower panels show the null distribution and its limits. The dashed line is the observed $D$.

# %%
fig, axes = plt.subplots(2, 3, figsize=(12, 6.5))
results = {}
for scenario, name in SCENARIOS.items():
    results[scenario] = contest.regression_test(*draw_scenario(scenario, n_points, rng))
    labels = {"xlabel": "x (dimensionless)", "ylabel": "simulated y (dimensionless)"}
    results[scenario].plot(axes[:, scenario - 1], title=f"Scenario {scenario}: {name}", **labels)
outputs.figure(fig, "stoppa_fig03_regression")

# %% tags=["nbval-check-output"]
for scenario, published in {1: "not rejected", 2: "rejected", 3: "rejected"}.items():
    ours = results[scenario].verdict
    outputs.claim("Stoppa", "Figure 3", f"scenario {scenario}", ours=ours, published=published)
    print(f"Scenario {scenario}: {ours} (the paper: {published})")

# %% [markdown]
# Both faults push $D$ into the upper tail, and $D$ alone cannot tell them apart. That is what the
# paper means when it calls the test strict.
#
# ## How often does it reject?
#
# One data set says little about a test. We repeat each scenario with new $x$ and new noise, and
# count. In scenario 1 the rate is the *false-alarm rate*, and should be 5 %. In the others it is
# the *power*, and should be high.


# %% tags=["nbval-check-output"]
def trial(scenario, n, rng):
    return contest.regression_test(*draw_scenario(scenario, n, rng))


table = rate_table(1, trial, n_repetitions=n_repetitions, rng=rng)
report_rates(outputs, 1, table)

# %% [markdown]
# ## What it means
#
# The last column is our rate minus the paper's, in units of their combined standard error; both
# come from a finite number of repetitions, so values within $\pm 3$ agree. The false-alarm rate
# does not depend on $n$, while the power grows with it. With ten points a wrong model often
# survives: "not rejected" means that the data cannot tell, not that the model is true.
#
# The [next notebook](02_smoothed.ipynb) builds a test that minds the model much more than the error
# bars.
