# %% [markdown]
# # Template: a population model against your sample
#
# You have a catalogue of objects and a model of their population: a distribution, or a cloud of
# points from a population synthesis code. Could the objects have been drawn from it, and which are
# the least likely?
#
# Change the parameters below and run all cells, or give them on the command line:
#
#     make population data=binaries.csv columns=log_period,e model=synthesis.csv lower=-inf,0 upper=inf,1
#
# Each run gets a new folder under `runs/`. With no `data`, the notebook asks whether the K
# magnitudes of M31's globular clusters (Nantais et al. 2006) follow a normal distribution.
#
# | Parameter | Give |
# |---|---|
# | `data` | A table in [any common format](../docs/data.md), one row an object |
# | `columns` | The quantities to compare |
# | `names` | A column that names the objects |
# | `model` | A file of simulated points; a distribution of `scipy.stats`, fixed as in `norm(14.5, 1.1)` or fitted as in `norm`; or `my_model.py:name` |
# | `model_columns`, `weights` | In a file of points: the quantities, if their names differ, and a column of weights |
# | `errors` | For each quantity, a column of measurement errors or a number; 0 if it is exact |
# | `lower`, `upper` | For each quantity, its hard limit; `-inf` or `inf` if it has none |
#
# The model must describe the objects that you could have *observed*: apply your selection to it
# first. Take the logarithm of a quantity that spans decades, in both files.

# %% tags=["parameters"]
data: str = ""
columns: list[str] = ["K"]
names: str = ""
model: str = "norm"
model_columns: list[str] = []
weights: str = ""
errors: list[str] = []
lower: list[float] = []
upper: list[float] = []
tests: list[str] = ["density", "outlier"]
alpha: float = 0.05
n_simulations: int = 1000
seed: int = 1
output_dir: str = ""

# %%
import pandas as pd
from IPython.display import display

import contest
from contest.footing.paths import data_path
from contest.footing.tables import column
from contest.workflow import UserRun, arguments, report

outputs = UserRun("template_population", output_dir)
wanted = arguments.chosen(tests, ["density", "outlier"])
options = {"alpha": alpha, "n_simulations": n_simulations, "rng": seed}
results = {}

# %% [markdown]
# ## The sample
#
# Check that these first rows are what you expect. A row with an empty cell is left out, and the
# results say how many were.

# %%
path = outputs.locate(data) if data else data_path("m31_globular_clusters.csv")
table = contest.read_table(path)
if not data:
    table["K"].unit = "mag"
observed = arguments.select(table, columns)
labels = {"name": list(column(table, names))} if names else {}
options["errors"] = arguments.population_errors(table, errors, columns)
options["bounds"] = arguments.population_bounds(lower, upper, columns)
table[:5].pprint(max_width=100)

# %% [markdown]
# ## The model
#
# To put in a model of your own, replace the next cell with a function that draws from it, such as
#
# ```python
# import numpy as np
#
# def draw(n, rng):
#     return {"K": rng.normal(14.5, 1.0, n) + rng.exponential(0.3, n)}
#
# population = contest.Cloud(draw(10_000, np.random.default_rng(seed)))
# ```
#
# or with any frozen scipy distribution. Saved in a file, that is `model=my_model.py:population`.
#
# **If you fitted the model to this sample, give it as a family**, such as `model=norm`, so that
# each simulation is fitted too. Otherwise the tests are too forgiving.

# %%
population = arguments.population_model(
    model, columns, model_columns=model_columns, weights=weights
)

# %% [markdown]
# ## Are the objects spread as the model is?
#
# The [density test](04_densities.ipynb) takes the area $D$ between the model's density and an
# estimate of the sample's. The right panel shows the values of $D$ that a true model would give.

# %%
if "density" in wanted:
    results["density"] = contest.density_test(observed, population, **options)
    outputs.figure(results["density"].plot(), "density")
    display(results["density"])

# %% [markdown]
# ## Do they lie where the model puts objects?
#
# The [outlier test](03_outliers.ipynb) averages $-\log g$ over the objects, where $g$ is the
# model's density. It works for very few objects, and it ranks them.

# %%
if "outlier" in wanted:
    results["outlier"] = contest.outlier_test(observed, population, **options)
    outputs.figure(results["outlier"].plot(), "outlier")
    display(results["outlier"])

# %% [markdown]
# These are the most unusual objects, by their row counting from 0. Each p-value is for that object
# alone: among $n$ ordinary objects, expect one near $1/n$.

# %%
if "outlier" in wanted:
    found = results["outlier"]
    values = {name: cells.tolist() for name, cells in observed.items()}
    objects = pd.DataFrame(labels | values | {"object p-value": found.object_pvalues})
    ranking = objects.rename_axis("row number").iloc[found.ranking]
    outputs.table(ranking, "ranking")
    display(ranking.head())

# %% [markdown]
# ## The result
#
# Each test rejects a true model with probability `alpha`, so one of two does so more often. Choose
# `tests` before you look, or report both, as the sentence below does.

# %%
summary = report.result_table(results)
outputs.table(summary, "result")
summary

# %% tags=["nbval-check-output"]
kind = report.population_name(population)
outputs.finish(
    report.sentence(results, model=kind, data=f"objects in {' and '.join(columns)}"), seed=seed
)
