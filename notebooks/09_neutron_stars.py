# %% [markdown]
# # Which supernovae make the close double neutron stars?
#
# The orbit of a double neutron star remembers the explosion that made its second member. Lost mass
# and a kick both make the orbit eccentric. Stoppa et al. (2023, section 4.5) test three simulated
# populations against the Galaxy's short-period, low-eccentricity systems, in their Figures 14-16.
#
# **Their populations are unpublished, so ours are stand-ins**, simulated below from the physics of
# the second supernova. The observed systems are real. This notebook shows the method; it cannot
# check the paper's verdicts.

# %% tags=["parameters"]
n_binaries: int = 50000
n_simulations: int = 10000
seed: int = 1
output_dir: str = ""

# %%
import numpy as np
import pandas as pd
from astropy import constants, units
from scipy import stats

import contest
from contest.footing.paths import data_path
from contest.workflow import Outputs

outputs = Outputs("09_neutron_stars", output_dir)
rng = np.random.default_rng(seed)

# %% [markdown]
# ## The observed systems
#
# Andrews & Mandel (2019) divide the known systems into three groups. We take the first: periods
# under a day and eccentricities under 0.5. Rows marked `inferred` come from secondary listings,
# and their group is model-labelled by that rule.

# %% tags=["nbval-check-output"]
systems = contest.read_table(data_path("double_neutron_stars.csv")).to_pandas(index="name")
systems = systems[systems["subpopulation"] == "i"]
observed = pd.DataFrame({"log P": np.log10(systems["period"]), "e": systems["eccentricity"]})
systems

# %% [markdown]
# ## The second supernova
#
# A neutron star and a helium star circle each other at separation $r$, with total mass $M$ and
# relative speed $\sqrt{GM/r}$. The helium star explodes: the total mass drops at once to $M'$, and
# a kick in a random direction changes the relative velocity to $\mathbf v$. Energy and angular
# momentum then give the new orbit,
#
# $$\frac{1}{a} = \frac{2}{r} - \frac{v^2}{GM'}, \qquad
# 1 - e^2 = \frac{|\mathbf r \times \mathbf v|^2}{GM' a}.$$
#
# The pair stays bound if $a > 0$. We take two neutron stars of 1.35 solar masses, and separations
# spread evenly in the logarithm from 1 to 44 solar radii (the range of Andrews & Zezas 2019). The
# simulated systems must pass the same cuts as the observed ones.

# %%
G = constants.G.to_value(units.R_sun * (units.km / units.s) ** 2 / units.M_sun)
DAYS = (units.R_sun / (units.km / units.s)).to(units.day)
MASS = 2 * 1.35


def survivors(ejected, kick):
    """The close, nearly circular orbits left by these ejected masses and kick speeds."""
    r = stats.loguniform(1, 44).rvs(n_binaries, random_state=rng)
    v = kick * stats.uniform_direction(3).rvs(n_binaries, random_state=rng).T
    v[1] += np.sqrt(G * (MASS + ejected) / r)
    a = 1 / (2 / r - (v**2).sum(axis=0) / (G * MASS))
    r, v, a = r[a > 0], v[:, a > 0], a[a > 0]
    e = np.sqrt(1 - r**2 * (v[1] ** 2 + v[2] ** 2) / (G * MASS * a))
    period = 2 * np.pi * np.sqrt(a**3 / (G * MASS)) * DAYS
    return pd.DataFrame({"log P": np.log10(period), "e": e})[(period < 1) & (e < 0.5)]


# %% [markdown]
# ## Three models
#
# They were fixed before any was tested, with figures from the literature.
#
# | Model | Ejected mass [solar masses] | Kick [km/s] | After |
# |---|---|---|---|
# | Gentle | 0.1 to 0.5 | Maxwellian, $\sigma$ = 30 | Vigna-Gómez et al. 2018 (kicks) |
# | Violent | 1.4 to 3.0 | Maxwellian, $\sigma$ = 265 | the same |
# | Mixed | two in three gentle, the rest violent | up to 30, or up to 400 | Beniamini & Piran 2016 |

# %% tags=["nbval-check-output"]
little, much = rng.uniform(0.1, 0.5, n_binaries), rng.uniform(1.4, 3.0, n_binaries)
maxwellian = stats.maxwell.rvs(size=n_binaries, random_state=rng)
gentle = rng.random(n_binaries) < 2 / 3
populations = {
    "gentle": survivors(little, 30 * maxwellian),
    "violent": survivors(much, 265 * maxwellian),
    "mixed": survivors(np.where(gentle, little, much), rng.uniform(0, np.where(gentle, 30, 400))),
}
print({name: len(population) for name, population in populations.items()})

# %% [markdown]
# ## The test
#
# So few systems have no shape to speak of, and like the paper we use only the
# [outlier test](03_outliers.ipynb). Each model is a [cloud of points](10_clouds.ipynb), whose
# columns are matched to the observed ones by name. The cuts are hard edges, and so is $e = 0$;
# `bounds` keeps the model's density from leaking across them.

# %%
bounds = {"log P": (None, 0), "e": (0, 0.5)}
labels = {"xlabel": "log$_{10}$ (orbital period / day)", "ylabel": "eccentricity"}
results = {}
for number, (name, cloud) in enumerate(populations.items(), start=14):
    result = contest.outlier_test(
        observed, cloud, bounds=bounds, n_simulations=n_simulations, rng=rng
    )
    fig = result.plot(title=f"Simulated stand-in: {name} supernovae", **labels)
    outputs.figure(fig, f"stoppa_fig{number}_neutron_stars")
    verdicts = {"ours": result.verdict, "published": "not rejected", "stand_in": True}
    outputs.claim("Stoppa", f"Figure {number}", f"{name} supernovae", **verdicts)
    results[name] = result

# %% tags=["nbval-check-output"]
for name, result in results.items():
    oddest = result.ranking[0]
    print(
        f"{name}: {result.verdict}, p = {result.pvalue:.2g}; the most unusual system is "
        f"{systems.index[oddest]} (p = {result.object_pvalues[oddest]:.2g})"
    )

# %% [markdown]
# ## What it means
#
# The paper rejects none of its three models. Ours are other models, so their verdicts need not
# agree with those. With a handful of objects, "not rejected" says little: a model survives unless
# it puts some of them where it makes almost none.
#
# Nor would a rejection rule out a kind of supernova. These are orbits at birth. Gravitational waves
# have since shrunk and rounded the observed ones, and pulsar surveys do not find all orbits equally
# well. A model meant for publication must simulate both, and can pass each system's chance of
# detection as a weight: `contest.Cloud(points, weights)`.
