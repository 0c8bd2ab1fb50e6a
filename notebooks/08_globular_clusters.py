# %% [markdown]
# # Is the luminosity function of M31's globular clusters Gaussian?
#
# The magnitudes of a galaxy's globular clusters pile up around a peak, which serves as a standard
# candle. The peak is traditionally found by fitting a Gaussian. Stoppa et al. (2023, section 4.4)
# ask whether that Gaussian is consistent with the 360 clusters of Nantais et al. (2006) in the
# Andromeda galaxy. This notebook reproduces their Figures 2 and 13 from the same data.

# %% tags=["parameters"]
n_simulations: int = 10000
seed: int = 1
output_dir: str = ""

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import stats

import contest
from contest.footing.paths import data_path
from contest.panels import add_legend
from contest.workflow import Outputs

outputs = Outputs("08_globular_clusters", output_dir)
rng = np.random.default_rng(seed)
options = {"n_simulations": n_simulations, "rng": rng}

# %% tags=["nbval-check-output"]
magnitudes = contest.read_table(data_path("m31_globular_clusters.csv"))["K"]
gaussian = stats.norm(*stats.norm.fit(magnitudes))
print(f"{len(magnitudes)} clusters: mean {gaussian.mean():.2f} mag, width {gaussian.std():.2f} mag")

# %% [markdown]
# ## The data and the model
#
# The [density test](04_densities.ipynb) smooths the clusters into a density $f$, and measures the
# area between that and the model $g$:
#
# $$D = \int |f(K) - g(K)| \, dK.$$

# %%
fixed = contest.density_test(magnitudes, gaussian, **options)
fig, ax = plt.subplots()
fixed.hypothesis.draw(ax)
labels = {"xlabel": "apparent K magnitude [mag]", "ylabel": "probability density [1/mag]"}
ax.set(title="Globular clusters of M31", **labels)
add_legend(ax)
outputs.figure(fig, "stoppa_fig02_globular_clusters")
count = {"ours": len(magnitudes), "published": 360}
outputs.claim("Stoppa", "Figure 2", "number of clusters", **count)

# %% [markdown]
# The clusters have a narrower peak than the Gaussian, and a longer tail on the bright side. Could
# chance do that?
#
# ## The paper's test

# %% tags=["nbval-check-output"]
print(fixed)
outputs.claim("Stoppa", "Figure 13", "Gaussian", ours=fixed.verdict, published="rejected")

# %%
fig = fixed.plot(title="M31 and its best-fitting Gaussian", **labels)
outputs.figure(fig, "stoppa_fig13_globular_clusters")

# %% [markdown]
# ## A fairer test
#
# That test favours the model. The Gaussian was fitted to these very clusters, so it lies closer to
# them than it does to the simulated samples, which had no say in it. Pass a `Family` instead, and
# each simulated sample gets its own best Gaussian. $D$ stays the same, but its null distribution
# moves down. The question is now whether *any* Gaussian will do.

# %% tags=["nbval-check-output"]
refitted = contest.density_test(magnitudes, contest.Family(stats.norm), **options)
print(refitted)
outputs.claim("Stoppa", "Figure 13", "Gaussian, refitted", ours=refitted.verdict)

# %%
fig = refitted.plot(title="The Gaussian, refitted in every simulation", **labels)
outputs.figure(fig, "extra_globular_clusters_refitted")

# %% [markdown]
# ## Other shapes, and another galaxy
#
# Any continuous distribution of `scipy.stats` can be a family. We try one with heavier tails and
# one that can lean, and repeat all three on the Milky Way's clusters from the same catalogue.

# %% tags=["nbval-check-output"]
milky_way = contest.read_table(data_path("milky_way_globular_clusters.csv"))["M_K"]
families = {"Gaussian": stats.norm, "logistic": stats.logistic, "skew normal": stats.skewnorm}
pvalues = {
    galaxy: {
        name: contest.density_test(values, contest.Family(family), rng=rng).pvalue
        for name, family in families.items()
    }
    for galaxy, values in {"M31": magnitudes, "Milky Way": milky_way}.items()
}
pd.DataFrame(pvalues).round(3).rename_axis("p-value")

# %% [markdown]
# ## What it means
#
# We agree with the paper: the best Gaussian is not good enough for M31. Once the fit is allowed
# for, the evidence is much stronger than the paper's test shows.
#
# Read the last table with care. The Milky Way's sample is far smaller, so a model survives there
# more easily, and a family that is tried after a look at the data has an advantage that no
# refitting removes. The test also takes the catalogue as it is: missed faint clusters, or faint
# interlopers, count against the model.
