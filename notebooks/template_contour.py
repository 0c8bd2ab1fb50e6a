# %% [markdown]
# # Is your pipeline's contour really a 68 % region?
#
# This template checks a reported contour against simulations, by the method of Armstrong et al.
# (2023). The pipeline can be any code on any machine, because only its files are needed. The
# notebook says which inputs to simulate; you run about 150 data sets at each, add their best fits
# to your table, and run the notebook again. Two or three rounds are usual.
#
# As it stands it runs on a **simulated example**. For your own work, edit the cell below and run
# all cells, or give the same names to `make`:
#
# ```sh
# make contour contour=chi2grid.txt.gz observed=0.3,-1                  # the first four inputs
# make contour contour=chi2grid.txt.gz observed=0.3,-1 data=fits.csv    # every later round
# ```
#
# | Parameter | Meaning |
# |---|---|
# | `data` | A table with a row for each simulated data set: its input, its best fit and, optionally, `delta_chi2`. Or a row for each input, with a column `files` that names a folder of wfit's YAML, cospar or chi2grid files |
# | `contour` | The contour for the real data: a table of a chi-square grid, or of a chain |
# | `observed` | The best fit to the real data, found as the simulated ones were |
# | `parameters` | The two parameters' column names. The ridge gives the second as a function of the first |
# | `inputs` | The input's column names, if not those with `_true` added |
# | `chi2_column`, `weight_column` | The grid's and the chain's columns, if not `chi2` and `weight` |
# | `starts` | Starting points of your own, one after another, in place of the contour's four |
# | `ordering` | `ellipse`, as in the paper, or `likelihood_ratio`, which needs a grid and `delta_chi2` |
# | `max_failed` | The largest share of failed (empty or NaN) fits to accept at an input |
# | `pipeline`, `n_simulations` | In place of `data`: a function to call, as `my_file.py:name`, and the data sets at each input |
#
# The file formats are in [the manual](../docs/neyman.md#files-from-elsewhere).

# %% tags=["parameters"]
data: str = ""
contour: str = ""
observed: list[float] = []
parameters: list[str] = ["omega_m", "w"]
inputs: list[str] = []
chi2_column: str = ""
weight_column: str = ""
starts: list[float] = []
level: float = 0.68
ordering: str = "ellipse"
max_failed: float = 0.05
pipeline: str = ""
n_simulations: int = 150
seed: int = 1
output_dir: str = ""

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from contest import neyman
from contest.footing.inputs import InputError
from contest.footing.style import plain
from contest.workflow import UserRun

outputs = UserRun("template_contour", output_dir)
rng = np.random.default_rng(seed)

# %% [markdown]
# ## The example, and how to write a pipeline
#
# If Python can run your analysis, write it as a function like this one and name it in `pipeline`;
# the notebook then runs every round itself. The function simulates `n` data sets at the input
# `truth`, with random numbers from `rng` alone, and returns their best fits.
#
# The example measures $x$ roughly and the product $xy$ well, which makes a curved contour.
# Two inputs on each ray stand for the rounds that you would have run so far.


# %%
def example_chi2(x, y, measured=(1.0, 1.0)):
    return ((x - measured[0]) / 0.12) ** 2 + ((x * y - measured[1]) / 0.03) ** 2


def example_pipeline(truth, n, rng):
    x, y = truth
    measured = rng.normal(x, 0.12, n), rng.normal(x * y, 0.03, n)
    best = np.column_stack([measured[0], measured[1] / measured[0]])
    return neyman.Fits(best, delta_chi2=example_chi2(x, y, measured))


# %% [markdown]
# ## The contour and the simulations

# %%
is_example = not (data or contour or pipeline)
reported = simulations = None
if is_example:
    parameters, observed = ["x", "y"], [1.0, 1.0]
    axis = np.linspace(0.3, 2.5, 221)
    reported = neyman.ReportedContour(axis, axis, example_chi2)
if len(parameters) != 2 or len(observed) != 2 or len(starts) % 2:
    raise InputError("Give two parameters and the real data's best fit, as in observed=0.3,-1.")
if not (is_example or contour or starts):
    raise InputError("Give the reported contour as contour=FILE, or starting points as starts=.")
if data and pipeline:
    raise InputError("Give saved simulations as data, or a pipeline to run, but not both.")

# %%
if contour:
    columns = {"chi2": chi2_column or None, "weight": weight_column or None}
    reported = neyman.read_contour(outputs.locate(contour), parameters, **columns)
if data:
    simulations = neyman.read_simulations(outputs.locate(data), parameters, inputs=inputs)
rays = np.reshape(starts, (-1, 2)) if starts else reported.rays(observed, level)
options = {"level": level, "ordering": ordering, "max_failed": max_failed, "rng": rng}
if is_example:
    tried = [ray.at(np.array([1.0, 0.88])) for ray in reported.rays(observed, level)]
    simulations = neyman.simulate(example_pipeline, tried, n_simulations=n_simulations, rng=rng)
    outputs.table(simulations.table(parameters), "example_data")

# %% [markdown]
# ## Where the edge is
#
# An input lies on the edge of the 68 % region if 68 % of the data sets simulated there are less
# extreme than the real one. That edge is sought along four rays from the observed fit: through the
# two ends of the contour (a, b) and its two sides (c, d). A ray is finished when it has inputs on
# both sides of the level, one of them within its error of it.

# %% tags=["nbval-check-output"]
if pipeline:
    run, settings = outputs.load(pipeline), {"n_simulations": n_simulations, "reported": reported}
    edges = [neyman.find_edge(run, observed, ray, **settings, **options) for ray in rays]
    result = neyman.Assessment(edges, reported)
else:
    result = neyman.assess(simulations, observed, reported, starts=rays, **options)
print(result)

# %%
labels = [plain(name) for name in parameters]
fig = result.plot(labels=labels)
fig.axes[0].set_title("Simulated example" if is_example else "")
outputs.figure(fig, "contour")

# %% [markdown]
# ## The percentile of each input
#
# If the contour is right, `percentile` agrees with `reported`, the level of the contour through
# that input. Where the fits have a `delta_chi2`, `coverage` is the direct check: the share of
# simulations whose own contour held their input, which should be `level`.

# %%
table = result.trial_table(parameters)
for label, trial in result.trials.items():
    if trial.fits.delta_chi2 is not None:
        check = neyman.check_coverage(trial.fits, trial.truth, level=level)
        table.loc[label, ["coverage", "coverage_error"]] = check.rate, check.error
outputs.table(table, "result")
outputs.table(result.edge_table(parameters), "edges")
outputs.table(pd.DataFrame(result.next_inputs, columns=parameters), "next_inputs")
table.round(3)

# %% [markdown]
# Each panel below shows the fits at one input (the first twelve). Look at them: the ellipse should
# follow the cloud. If the cloud has separate clumps, or is cut by a limit of the fit, the region
# still covers, but `ordering="likelihood_ratio"` will make a better one.

# %%
if shown := list(result.trials.items())[:12]:
    rows = -(-len(shown) // 4)
    fig, axes = plt.subplots(rows, 4, figsize=(13, 3.2 * rows + 0.4))
    for ax, (label, trial) in zip(axes.flat, shown):
        trial.plot(ax, labels=labels)
        ax.set_title(f"{label}: {ax.get_title()}").axes.get_legend().remove()
    for ax in axes.flat[len(shown) :]:
        ax.remove()
    fig.legend(*axes.flat[0].get_legend_handles_labels(), loc="outside lower center", ncols=5)
    outputs.figure(fig, "percentiles")

# %% [markdown]
# ## For a paper
#
# An offset under the ellipse ordering need not be the pipeline's fault: a curved contour has one
# even when its likelihood is exact, as [the full construction](16_full_construction.ipynb) shows.

# %%
found = [
    f"{edge.position:.2f} ± {edge.position_error:.2f} ({name})"
    for name, edge in result.rays.items()
    if edge.converged
]
sentence = (
    f"{'In a simulated example, we' if is_example else 'We'} tested the {100 * level:g} % contour "
    f"of {' and '.join(parameters)} by a Neyman construction (Armstrong et al. 2023; "
    f"{ordering.replace('_', '-')} ordering), using {sum(t.n_fits for t in result.trials.values())} "
    f"fits to simulations at {len(result.trials)} inputs."
)
if found:
    sentence += (
        f" The region's edge lies {', '.join(found)} times as far out as the starting points."
    )
if left := len(result.next_inputs):
    sentence += f" The search is unfinished on {left} of {len(result.edges)} rays."
if not result.trials:
    sentence = "Nothing has been tested yet: simulate the inputs in next_inputs.csv."
outputs.finish(sentence, seed=seed)
