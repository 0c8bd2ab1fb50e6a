# %% [markdown]
# # Overview
#
# A best fit always exists, and so does a contour around it. Neither says that the model describes
# the data, or that the contour holds the truth as often as it claims. These notebooks teach one
# method for each doubt, and reproduce the paper that introduced it:
#
# - **Is the model consistent with the observations?** Stoppa et al. (2023), *Consistency tests for
#   comparing astrophysical models and observations* (ConTEST).
# - **Does the 68 % contour cover 68 %?** Armstrong et al. (2023), *Probing the consistency of
#   cosmological contours for supernova cosmology* (a Neyman construction).
#
# Both rest on one idea. Suppose that the model is true, simulate many data sets from it, and treat
# each exactly as you treated the real one. If the real one stands out, doubt the model.

# %% [markdown]
# ## Which test answers which question
#
# | You have | You ask | Use | Learn it in |
# |---|---|---|---|
# | Measurements with error bars, and a curve | Are the residuals as large as the errors say? | `regression_test` | [01](01_regression.ipynb) |
# | | Does the curve follow the trend? | `smoothed_test` | [02](02_smoothed.ipynb) |
# | | Is it the model, the error bars or a few outliers? | `diagnose` | [11](11_diagnosis.ipynb) |
# | A catalogue, and a population model | Do the objects lie where the model puts them? Which do not? | `outlier_test` | [03](03_outliers.ipynb) |
# | | Are they spread as the model is? | `density_test` | [04](04_densities.ipynb) |
# | Any of these tests | Would it notice the fault that I fear? | `rejection_rate` | [12](12_power.ipynb) |
# | A pipeline that draws contours | Is this point really on the 68 % contour? | `neyman.percentile_contour`, `neyman.find_edge` | [14](14_neyman_edge.ipynb) |
# | | Which region covers exactly? | `neyman.confidence_region` | [16](16_full_construction.ipynb) |
#
# ## Reading order
#
# Each notebook runs alone. For the tests of consistency, start at 01; for contours, at 13.
#
# 1. **The four tests, on simulated data:** [regression](01_regression.ipynb),
#    [smoothed](02_smoothed.ipynb), [outliers](03_outliers.ipynb), [densities](04_densities.ipynb).
# 2. **On real data:** [the microwave background](05_planck.ipynb), [a spectrum](06_spectrum.ipynb),
#    [radial velocities](07_radial_velocities.ipynb),
#    [globular clusters](08_globular_clusters.ipynb),
#    [double neutron stars](09_neutron_stars.ipynb).
# 3. **Beyond the paper:** [models given as clouds of points](10_clouds.ipynb),
#    [finding the cause](11_diagnosis.ipynb), [power against the classic tests](12_power.ipynb).
# 4. **Contours:** [a supernova pipeline](13_supernova_pipeline.ipynb),
#    [the edge of the region](14_neyman_edge.ipynb), [the bias correction](15_bias_correction.ipynb),
#    [the full construction](16_full_construction.ipynb), [real contours](17_real_contours.ipynb).
# 5. **Your own data:** templates for [a curve](template_curve.ipynb),
#    [a population](template_population.ipynb) and [a contour](template_contour.ipynb).
#
# ## The scorecard
#
# Every notebook records its results beside the published ones, and the status is computed:
#
# - **reproduced:** the same verdict, or numbers within three combined standard errors;
# - **differs:** anything else, with the reason as far as we found it;
# - **stand-in data:** we do not have the paper's data, so agreement would prove nothing;
# - **no published value:** the paper shows the result but gives nothing to compare with.
#
# The whole table is [`figures/scorecard.csv`](../figures/scorecard.csv).

# %% tags=["parameters"]
seed: int = 1
output_dir: str = ""

# %% tags=["nbval-check-output"]
import pandas as pd

from contest.workflow import Outputs, scorecard

outputs = Outputs("00_overview", output_dir)
card = scorecard.collect()
outputs.table(card, "scorecard")
pd.crosstab(card.paper, card.status).reindex(columns=scorecard.STATUSES, fill_value=0)

# %% [markdown]
# ### Where we differ

# %%
scorecard.show(card[card.status == "differs"], last="reason")

# %% [markdown]
# ### Stoppa et al.

# %%
scorecard.show(card[card.paper.str.startswith("Stoppa")])

# %% [markdown]
# ### Armstrong et al.

# %%
scorecard.show(card[card.paper.str.startswith("Armstrong")])
