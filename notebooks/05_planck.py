# %% [markdown]
# # Planck and the standard model
#
# The temperature of the microwave background varies over the sky, and its power spectrum $D_\ell$
# gives the size of those variations at angles near $180^\circ / \ell$. Six parameters of the
# $\Lambda$CDM model describe all its peaks. Do they describe them *within the errors*? This notebook
# reproduces Figures 7 and 8 of Stoppa et al. (2023).
#
# The paper does not say whether it used the binned spectrum, which is embedded here, or the
# unbinned one. For the latter, download ESA's `COM_PowerSpect_CMB-TT-full_R3.01.txt` and the
# matching `minimum-theory` file, and give their paths as `spectrum_file` and `theory_file`.

# %% tags=["parameters"]
spectrum_file: str = ""
theory_file: str = ""
seed: int = 1
output_dir: str = ""

# %%
import numpy as np

import contest
from contest.footing.paths import data_path
from contest.footing.tables import column
from contest.workflow import Outputs

outputs = Outputs("05_planck", output_dir)
labels = {
    "xlabel": r"multipole $\ell$",
    "ylabel": r"$D_\ell$ [$\mu$K$^2$]",
    "title": "Planck 2018 TT",
}

# %% [markdown]
# ## The data
#
# The measurements and the best-fitting model are those of the Planck Collaboration (2020). ESA's
# files give two error bars a point, which differ at low $\ell$. We take them as published, drawn
# around the data point, so each point is judged by the bar that points at the model.

# %% tags=["nbval-check-output"]
spectrum = contest.read_table(spectrum_file or data_path("planck2018_tt_binned.csv"))
ell, power = spectrum.columns[0], column(spectrum, "Dl")
if "dDl" in spectrum.colnames:
    errors = spectrum["dDl"]
else:
    errors = contest.Asymmetric.published(column(spectrum, "-dDl"), column(spectrum, "+dDl"))
print(f"{len(ell)} points from multipole {ell.min():.0f} to {ell.max():.0f}")

# %%
if theory_file:
    theory = contest.read_table(theory_file)
    model = np.interp(ell, column(theory, "L"), column(theory, "TT"), left=np.nan, right=np.nan)
elif "bestfit" in map(str.lower, spectrum.colnames):
    model = column(spectrum, "bestfit")
else:
    raise contest.InputError("This spectrum has no model column, so theory_file is needed too.")

# %% [markdown]
# ## Are the residuals the right size?
#
# The [regression test](01_regression.ipynb) takes the root mean square of the residuals in units of
# their errors, $D = \sqrt{\chi^2 / n}$.

# %% tags=["nbval-check-output"]
plain = contest.regression_test(ell, power, errors, model)
print(plain)

# %%
outputs.figure(plain.plot(**labels), "stoppa_fig07_planck")
outputs.claim(
    "Stoppa", "Figure 7", "Planck, regression", ours=plain.verdict, published="not rejected"
)

# %% [markdown]
# ## Does the model follow the trend?
#
# A small offset over a range of $\ell$ would hide in the scatter of single points. The
# [smoothed test](02_smoothed.ipynb) averages neighbours before it compares.

# %% tags=["nbval-check-output"]
smoothed = contest.smoothed_test(ell, power, errors, model, rng=seed)
print(smoothed)

# %%
outputs.figure(smoothed.plot(**labels), "stoppa_fig08_planck_smoothed")
outputs.claim(
    "Stoppa", "Figure 8", "Planck, smoothed", ours=smoothed.verdict, published="not rejected"
)

# %% [markdown]
# ## What it means
#
# In the paper neither test rejects, and the same holds for the embedded spectrum: no sign of a
# faulty model or of faulty error bars.
#
# Two simplifications, both also the paper's, limit that statement. The model was fitted to these
# data and is treated as fixed, which makes $D$ a little smaller than the null expects. And
# neighbouring multipoles are treated as independent, although masking the Galaxy correlates them.
# [Refitting](07_radial_velocities.ipynb) and a [covariance](11_diagnosis.ipynb) are the remedies,
# given the model's code and the matrix.
