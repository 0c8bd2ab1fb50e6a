# %% [markdown]
# # An orbit: blame the model or the error bars?
#
# Newton's laws fix the shape of a radial-velocity curve, so when one fails a test, the data are the
# first suspect. This notebook follows Figures 1 and 10 to 12 of Stoppa et al. (2023), and introduces
# the adaptive bandwidth and models that are refitted in every simulation.
#
# **The data are a stand-in.** The paper uses the double white dwarf WD 0326-273, whose velocities we
# could not obtain. We use ELODIE's velocities of 51 Pegasi, which also has a near-circular orbit,
# uneven sampling and optimistic error bars.

# %% tags=["parameters"]
period_days: float = 4.230785
seed: int = 1
output_dir: str = ""

# %%
import matplotlib.pyplot as plt
import numpy as np

import contest
from contest.footing import style
from contest.footing.paths import data_path
from contest.workflow import Outputs

outputs = Outputs("07_radial_velocities", output_dir)
star = contest.read_table(data_path("51peg_elodie.csv"))
phase = star["jd"] / period_days % 1
data = phase, star["rv"], star["rv_error"]

# %% [markdown]
# ## The orbit
#
# On a circular orbit of known period, the velocity at phase $\phi$ is
#
# $$v(\phi) = \gamma + K \sin 2\pi (\phi - \phi_0).$$
#
# `contest.Family` pairs such a function with starting values. Any test that is given a family fits
# it first.


# %% tags=["nbval-check-output"]
def orbit(phase, gamma, k, phase_0):
    return gamma + k * np.sin(2 * np.pi * (phase - phase_0))


orbits = contest.Family(orbit, [np.mean(star["rv"]), 50, 0])
fitted = contest.regression_test(*data, orbits, rng=seed)
print("gamma = {:.1f} m/s, K = {:.1f} m/s, phase_0 = {:.3f}".format(*fitted.parameters))

# %%
labels = {"xlabel": "orbital phase [cycles]", "ylabel": "radial velocity [m/s]"}
labels["title"] = "Stand-in data: 51 Pegasi"
grid = np.linspace(0, 1, 200)
fig, ax = plt.subplots()
ax.errorbar(*data, fmt=".", color=style.DATA, ecolor=style.MUTED, linewidth=0.8, label="ELODIE")
ax.plot(grid, orbit(grid, *fitted.parameters), color=style.MODEL, label="circular orbit")
ax.set(**labels)
ax.legend()
outputs.figure(fig, "stoppa_fig01_radial_velocities")

# %% [markdown]
# ## The strict test
#
# Like the paper, we first treat the best orbit as a fixed model.

# %% tags=["nbval-check-output"]
plain = contest.regression_test(*data, fitted.predictions)
print(plain)

# %%
outputs.figure(plain.plot(**labels), "stoppa_fig10_orbit")

# %% [markdown]
# ## The smoothed test, with an adaptive bandwidth
#
# Where points are sparse a kernel of fixed width holds too few of them. An *adaptive* kernel gives
# each point its own width, the distance to its $k$-th neighbour, and chooses $k$ by the
# [same criterion](02_smoothed.ipynb) as before.

# %% tags=["nbval-check-output"]
smoothed = contest.smoothed_test(*data, fitted.predictions, bandwidth="adaptive", rng=seed)
print(smoothed)

# %%
outputs.figure(smoothed.plot(**labels), "stoppa_fig11_orbit_smoothed")

# %% [markdown]
# ## The whole family
#
# That test was too kind. The orbit was fitted to these very points, so it lies closer to them than
# the true orbit does, while the simulations had no such help. The fair comparison fits each
# simulated data set as well. It asks whether *some* circular orbit is consistent with the data.

# %% tags=["nbval-check-output"]
family = contest.smoothed_test(*data, orbits, bandwidth="adaptive", rng=seed)
print(family)

# %%
outputs.figure(family.plot(**labels), "stoppa_fig12_orbit_family")

# %% [markdown]
# ## Beside the paper
#
# The caption of the paper's Figure 10 says "not rejected", but its text and the position of its
# statistic say rejected, which is the verdict listed here.

# %% tags=["nbval-check-output"]
stand_in = {"stand_in": True, "reason": "51 Pegasi replaces the paper's WD 0326-273."}
outputs.claim("Stoppa", "Figure 1", "velocity curve", ours="drawn", **stand_in)
for item, name, result, published in [
    ("Figure 10", "orbit, regression", plain, "rejected"),
    ("Figure 11", "orbit, smoothed", smoothed, "not rejected"),
    ("Figure 12", "family of orbits, smoothed", family, "not rejected"),
]:
    outputs.claim("Stoppa", item, name, ours=result.verdict, published=published, **stand_in)
    print(f"{item}, {name}: {result.verdict} (the paper's star: {published})")

# %% [markdown]
# ## What it means
#
# The scatter is too large, yet the trend is right: the pattern of underestimated error bars.
# [`diagnose`](11_diagnosis.ipynb) agrees, and measures the factor.

# %% tags=["nbval-check-output"]
print(contest.diagnose(*data, orbits, rng=seed))

# %% [markdown]
# A test sees patterns only along the $x$ that it is given. Folding on the period shuffles the dates,
# so anything slow looks like extra scatter. The same residuals against time tell more.

# %% tags=["nbval-check-output"]
days = (star["jd"] - 2_450_000).value
in_time = contest.Family(
    lambda days, *p: orbit((days + 2_450_000) / period_days, *p), fitted.parameters
)
diagnosis = contest.diagnose(days, star["rv"], star["rv_error"], in_time, rng=seed)
print(diagnosis)

# %%
fig = diagnosis.plot(xlabel="Julian date - 2,450,000 [days] (stand-in data)")

# %% [markdown]
# The residuals are correlated in time, as drifts of the instrument or the star would make them. A
# circular orbit describes the planet, but multiplying the error bars by one factor would not
# describe this noise.
