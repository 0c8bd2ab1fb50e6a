# %% [markdown]
# # A spectrum that looks well fitted
#
# The CH molecule absorbs near 430 nm, in the G band, and its depth measures the abundance of
# carbon. A synthetic spectrum can look convincing there and still miss the data. This notebook
# follows Figure 9 of Stoppa et al. (2023).
#
# **The data are a stand-in.** The paper uses a star from Martocchia et al. (2021), whose spectrum we
# do not have. We use the same band in the galaxy NGC 3522, from the Sloan Digital Sky Survey, with
# the survey's own template fit as the model. The verdict is about that fit, not the paper's.

# %% tags=["parameters"]
n_simulations: int = 10000
seed: int = 1
output_dir: str = ""

# %%
import contest
from contest.footing.paths import data_path
from contest.workflow import Outputs

outputs = Outputs("06_spectrum", output_dir)
spectrum = contest.read_table(data_path("ngc3522_g_band.csv"))
data = [spectrum[name] for name in ("wavelength", "flux", "flux_error", "model")]
wavelength_label = "observed wavelength [nm]"

# %% [markdown]
# ## Pixel by pixel
#
# The [regression test](01_regression.ipynb) asks only whether the residuals have the size that the
# errors promise. It ignores their order.

# %% tags=["nbval-check-output"]
print(contest.regression_test(*data))

# %% [markdown]
# ## The trend
#
# A wrong line depth moves several neighbouring pixels the same way. The
# [smoothed test](02_smoothed.ipynb) sees that, because averaging $k$ pixels keeps their common
# offset and cuts their noise by $\sqrt k$. The smallest two-sided p-value that $K$ simulations can
# give is $2 / (K + 1)$, so we use more of them than the default 1,000.

# %% tags=["nbval-check-output"]
result = contest.smoothed_test(*data, n_simulations=n_simulations, rng=seed)
print(result)

# %%
flux_label = r"flux [$10^{-17}$ erg s$^{-1}$ cm$^{-2}$ Å$^{-1}$]"
fig = result.plot(xlabel=wavelength_label, ylabel=flux_label, title="Stand-in data: NGC 3522")
outputs.figure(fig, "stoppa_fig09_spectrum")
outputs.claim(
    "Stoppa",
    "Figure 9",
    "CH band, smoothed",
    ours=result.verdict,
    published="rejected",
    stand_in=True,
    reason="An SDSS galaxy and its template fit replace the paper's star.",
)

# %% [markdown]
# ## Where does it fail?
#
# A rejection is more useful with an address. [`diagnose`](11_diagnosis.ipynb) searches for ranges
# in which the residuals keep to one side.

# %% tags=["nbval-check-output"]
diagnosis = contest.diagnose(*data, rng=seed)
print(diagnosis)

# %%
fig = diagnosis.plot(xlabel=wavelength_label + " (stand-in data)")

# %% [markdown]
# ## What it means
#
# As in the paper, the smoothed test rejects a model that follows most of the band by eye. The
# residuals are not random: neighbours agree. A template built to measure redshifts need not match
# one galaxy's line strengths, so that is no scandal, but an abundance read from it would carry an
# error that the error bars do not show.
#
# One caution applies to most spectra. Resampling onto a wavelength grid correlates the noise of
# adjacent pixels, which also makes neighbours agree. If the reduction gives that covariance, pass
# it as `contest.Covariance(matrix)`.
