# %% [markdown]
# # Template: a curve against your measurements
#
# You have measurements $y$ with error bars at positions $x$, and a model of $y(x)$. Is the model
# consistent with them and, if not, is it the model, the error bars or a few outliers?
#
# Change the parameters below and run all cells, or give them on the command line:
#
#     make curve data="my spectrum.csv" x=wavelength y=flux errors=sigma model=best_fit
#
# Each run gets a new folder under `runs/`. With no `data`, the notebook runs on an example: part of
# a galaxy's spectrum from the Sloan Digital Sky Survey, with the survey's template fit.
#
# | Parameter | Give |
# |---|---|
# | `data` | A table in [any common format](../docs/data.md) |
# | `x`, `y` | Column names; `x` may list several |
# | `errors` | A column, a number, two columns `minus,plus` as they are published, or a file with a covariance matrix |
# | `model` | A column of predictions, a number, a file with the curve, or a function `my_model.py:name` |
# | `model_columns` | The x and y columns of a model file, if it has more than two |
# | `p0` | Starting values of a function's free parameters, which are then fitted |
# | `bandwidth` | Of the smoother: `fixed`, `adaptive` for gappy $x$, or a number |

# %% tags=["parameters"]
data: str = ""
x: list[str] = ["wavelength"]
y: str = "flux"
errors: str = "flux_error"
model: str = "model"
model_columns: list[str] = []
p0: list[float] = []
tests: list[str] = ["regression", "smoothed", "diagnosis"]
bandwidth: str = "fixed"
alpha: float = 0.05
n_simulations: int = 1000
seed: int = 1
output_dir: str = ""

# %%
from IPython.display import display

import contest
from contest.footing.paths import data_path
from contest.footing.tables import column
from contest.workflow import UserRun, arguments, report

outputs = UserRun("template_curve", output_dir)
wanted = arguments.chosen(tests, ["regression", "smoothed", "diagnosis"])
options = {"alpha": alpha, "n_simulations": n_simulations, "rng": seed}
results = {}

# %% [markdown]
# ## The data
#
# Check that these first rows are what you expect. A row with an empty cell is left out, and the
# results say how many were.

# %%
table = contest.read_table(outputs.locate(data) if data else data_path("ngc3522_g_band.csv"))
if not data:
    table["wavelength"].unit, table["flux"].unit = "nm", "1e-17 erg / (s cm2 Angstrom)"
positions = column(table, x[0]) if len(x) == 1 else arguments.select(table, x)
measured = column(table, y)
noise = arguments.curve_errors(table, errors)
table[:5].pprint(max_width=100)

# %% [markdown]
# ## The model
#
# To put in a function of your own, replace the next cell with one such as
#
# ```python
# def line(x, intercept, slope):
#     return intercept + slope * x
#
# curve = contest.Family(line, p0=[0, 1])  # or, with nothing to fit: lambda x: 2 + 3 * x
# ```
#
# or save `line` in a file and pass `model=my_model.py:line p0=0,1`.
#
# **If you fitted the model to these data, give it as a function with `p0`.** A fitted curve lies
# closer to the points than the truth does. The tests allow for that by fitting each simulation too,
# which they cannot do with a column of predictions.

# %%
curve = arguments.curve_model(table, model, positions, model_columns=model_columns, p0=p0)

# %% [markdown]
# ## Are the residuals the size that the errors say?
#
# The [regression test](01_regression.ipynb) takes the root mean square $D$ of the residuals, in
# sigmas. The right panel shows the values of $D$ that a true model would give.

# %%
if "regression" in wanted:
    results["regression"] = contest.regression_test(positions, measured, noise, curve, **options)
    outputs.figure(results["regression"].plot(), "regression")
    display(results["regression"])

# %% [markdown]
# ## Does the model follow the trend?
#
# The [smoothed test](02_smoothed.ipynb) compares the model with a smooth curve through the data. It
# finds small, broad departures that the first test misses, and depends less on the error bars.

# %%
if "smoothed" in wanted:
    width = arguments.number_or_word(bandwidth)
    results["smoothed"] = contest.smoothed_test(
        positions, measured, noise, curve, bandwidth=width, **options
    )
    outputs.figure(results["smoothed"].plot(), "smoothed")
    display(results["smoothed"])

# %% [markdown]
# ## If something is wrong, what?
#
# The [diagnosis](11_diagnosis.ipynb) looks at the size, the extremes and the pattern of the
# residuals, with one false-alarm rate over all its checks.

# %%
if "diagnosis" in wanted:
    results["diagnosis"] = contest.diagnose(positions, measured, noise, curve, **options)
    outputs.figure(results["diagnosis"].plot(), "diagnosis")
    display(results["diagnosis"])

# %% [markdown]
# ## The result
#
# Each test rejects a true model with probability `alpha`, so one of several does so more often.
# Choose `tests` before you look, or report them all, as the sentence below does.

# %%
summary = report.result_table(results)
outputs.table(summary, "result")
summary.T.fillna("")

# %% tags=["nbval-check-output"]
kind = "a model, refitted in every simulation," if isinstance(curve, contest.Family) else "a model"
outputs.finish(report.sentence(results, model=kind, data=f"measurements of {y}"), seed=seed)
