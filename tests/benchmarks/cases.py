"""What is timed. Run as ``cases.py NAME`` in a scratch folder, it measures one case."""

import itertools
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import inputs
import numpy as np
from inputs import COSMOLOGY, ROOT, banana, curve, population, wave
from timing import INPUTS, measure, report

import contest

N_SIMULATIONS = 1000
UNCACHED = itertools.count()  # seeds, as a repeated one would time a cache


@dataclass(frozen=True)
class Peer:
    """One of `peers.PEERS`, timed at two counts so that only the cost between them is scaled."""

    name: str
    counts: tuple[int, ...]
    total: int = N_SIMULATIONS
    remark: str = ""


@dataclass(frozen=True)
class Case:
    """``call(**make(size, rng))``. The targets are ratios beside a peer, and else seconds."""

    name: str
    call: Callable
    make: Callable = lambda n, rng: {"n": n}
    size: int = 0
    must: float | None = None
    aim: float | None = None
    peer: Peer | None = None
    max_memory: float = np.inf
    warm_up: bool = True


def test(name, **options):
    """A test or `diagnose`. Options replace inputs, and a square array is a covariance."""

    def call(**data):
        if "x" in data and np.ndim(data["errors"]) == 2:
            data["errors"] = contest.Covariance(data["errors"])
        return getattr(contest, name)(**data | options, n_simulations=N_SIMULATIONS, rng=1)

    return call


regression, smoothed = test("regression_test"), test("smoothed_test")
adaptive = test("smoothed_test", bandwidth="adaptive")
outliers, densities = test("outlier_test"), test("density_test")
LINE = contest.Family(lambda x, *p: np.polynomial.polynomial.polyval(x, p), np.ones(6))
WAVE = contest.Family(wave, [0.2, 7.8, 2.1])


def fit_light_curves(**photometry):
    fits = contest.supernova.fit_light_curves(photometry, phase_range=None)
    return fits["x1"][0]


def fit_cosmologies(z, mu, errors):
    supernova = contest.supernova
    return supernova.fit_cosmology(map(supernova.HubbleDiagram, z, mu, errors)).w[0]


def cloud(size):
    return partial(population, cloud=size)


EXACT = "ours needs no simulation"
GC = "mostly R's forced garbage collection; see the next row"
NO_GRID = "ours finds the minimum, and fills a grid only when asked"

# fmt: off
BESIDE_PEERS = [
    Case("Regression, n = 2507", regression, curve, 2507,
         100, 1000, Peer("regression", (1000,), remark=EXACT)),
    Case("Regression, n = 300, covariance", regression, inputs.correlated_curve, 300,
         100, 1000, Peer("regression", (1, 51), remark=EXACT)),
    Case("Smoothed, fixed, n = 100", smoothed, curve, 100,
         1000, 5000, Peer("fixed", (1, 11), remark=GC)),
    Case("Smoothed, fixed, n = 100, R's collection off", smoothed, curve, 100,
         peer=Peer("fixed, no gc", (1, 51))),
    Case("Smoothed, fixed, n = 1000", smoothed, curve, 1000,
         1000, 5000, Peer("fixed", (1, 6))),
    Case("Smoothed, fixed, n = 2507", smoothed, curve, 2507,
         1000, 5000, Peer("fixed", (0, 2))),
    Case("Smoothed, adaptive, n = 100", adaptive, curve, 100,
         1000, 5000, Peer("adaptive", (1, 9), remark="partly R's forced garbage collection")),
    Case("Smoothed, adaptive, n = 100, R's collection off", adaptive, curve, 100,
         peer=Peer("adaptive, no gc", (1, 9))),
    Case("Outliers, 2-D, cloud 1,000, n = 1000", outliers, cloud(1000), 1000,
         200, 1000, Peer("outliers", (1, 51))),
    Case("Outliers, 2-D, cloud 100,000, n = 100", outliers, cloud(100_000), 100,
         200, 1000, Peer("outliers", (1, 11))),
    Case("Densities, 2-D, cloud 1,000, n = 1000", densities, cloud(1000), 1000,
         20, 100, Peer("densities", (1, 201))),
    Case("Densities, 2-D, cloud 100,000, n = 1000", densities, cloud(100_000), 1000,
         20, 100, Peer("densities", (1, 301))),
    Case("Light-curve fits, 2,000, with covariance", fit_light_curves, inputs.even_photometry, 2000,
         750, 2500, Peer("saltjax", (32, 192), total=2000)),
    Case("Cosmology fits, 150, 20 bins", fit_cosmologies, inputs.diagrams, 150,
         200, 1000, Peer("grid", (1, 31), total=150, remark=NO_GRID)),
]
# fmt: on


def command(*words):
    return subprocess.run(words, check=True)


def make(*targets):
    return lambda: command("make", "--jobs=2", "JOBS=2", f"USE_ENV={sys.prefix}", *targets)


def first_test(call):
    data = "r = numpy.random.default_rng(1); x, y = r.normal(size=(2, 100))"
    code = f"import contest, numpy; {data}; print(contest.{call})"
    return lambda n: command(sys.executable, "-c", code)


def pipeline(n, bias_size=500):
    return contest.supernova.Pipeline(bias_size=bias_size)(COSMOLOGY, n, 1)


def first_pipeline():
    return command(
        sys.executable, "-c", "import contest.supernova as s; s.Pipeline()((0.3, -1), 150, 1)"
    )


TABLES = ("01_regression", "02_smoothed", "03_outliers", "04_densities")
FIRST_TESTS = {
    "regression": "regression_test(x, y, 1, 0)",
    "smoothed": "smoothed_test(x, y, 1, 0)",
    "outlier": "outlier_test(y, r.normal(size=1000))",
    "density": "density_test(y, r.normal(size=1000))",
}
LARGE = {"size": 100_000, "must": 60, "aim": 10, "max_memory": 2000, "warm_up": False}
FROM_SCRATCH = {"make": inputs.fresh_checkout, "warm_up": False}

BY_THE_CLOCK = [
    *(
        Case(f"Import, and a first {name} test, n = 100", first_test(call), must=3, aim=1.5)
        for name, call in FIRST_TESTS.items()
    ),
    Case("Smoothed, spectrum of 100,000 pixels", smoothed, inputs.spectrum, **LARGE),
    Case("Outliers, 2-D, cloud 1,000,000, n = 100,000", outliers, population, **LARGE),
    Case("Densities, 2-D, cloud 1,000,000, n = 100,000", densities, population, **LARGE),
    Case("Light-curve fits, 30,000, warm", fit_light_curves, inputs.photometry, 30_000, must=0.5),
    Case("`Pipeline`, 150 data sets, warm", pipeline, size=150, must=8, max_memory=2000),
]
WHOLE_BUILDS = [
    Case("`Pipeline`, 150 data sets, the very first call", first_pipeline, must=45, **FROM_SCRATCH),
    Case("Tables 1-4, with their notebooks", make(*TABLES), must=180, aim=60, **FROM_SCRATCH),
    Case("All of `make figures`", make("figures"), must=720, aim=300, **FROM_SCRATCH),
]


def asymmetric(errors, **data):
    return smoothed(errors=contest.Asymmetric(errors, 1.5 * errors), **data)


def refitted_student(errors, **data):
    from scipy import stats

    return regression(**data | {"errors": stats.t(4, scale=errors), "model": WAVE})


def region(name, side):
    grid = {"decay": np.linspace(0, 0.6, side), "frequency": np.linspace(7.8, 8.2, side)}
    return lambda x, y, errors, model: contest.confidence_region(
        getattr(contest, name), x, y, errors, model=wave, grid=grid, rng=1
    )


def false_alarms(n):
    def trial(rng):
        return contest.smoothed_test(**curve(50, rng), n_simulations=199, rng=rng)

    return contest.rejection_rate(trial, n_repetitions=n, rng=1)


def result_of(call, make):
    return lambda n, rng: {"result": call(**make(n, rng))}


def plot(result):
    from matplotlib import pyplot

    result.plot().savefig("plot.png")
    pyplot.close()


def template(name):
    source = ROOT / "notebooks" / f"template_{name}.py"
    run = (sys.executable, "-m", "contest.workflow", "run", "--own-folder", source)
    return lambda **values: command(*run, *(f"{key}={value}" for key, value in values.items()))


def neyman(name, *arguments, size="n_simulations"):
    return lambda n: getattr(contest.neyman, name)(banana, *arguments, **{size: n}, rng=1)


def full_construction(n):
    inputs = np.random.default_rng(1).normal(COSMOLOGY, 0.1, (n, 2))
    return contest.neyman.confidence_region(banana, COSMOLOGY, inputs, rng=1)


def bootstrap(fits, truth):
    return contest.neyman.percentile_contour(fits, truth, (0.38, -1.17), rng=1)


def contours(z, mu, errors):
    supernova = contest.supernova
    return supernova.fit_cosmology(supernova.HubbleDiagram(z[0], mu[0], errors[0])).contour()


def simulate_survey(n):
    return contest.supernova.Survey(exposure=n).simulate(COSMOLOGY, 1)


def bias_correction(n):
    return contest.supernova.BiasCorrection(contest.supernova.Survey(), size=n, seed=next(UNCACHED))


def gaussian_pipeline(n):
    return contest.supernova.GaussianPipeline(contest.supernova.union3())(COSMOLOGY, n, 1)


POPULATIONS = {
    "cloud, 1-D": (partial(population, dimension=1), 1000),
    "cloud, 3-D": (partial(population, dimension=3), 200),
    "cloud, 5-D": (partial(population, dimension=5), 100),
    "heavy-tailed cloud": (partial(population, draw=inputs.heavy_tailed), 300),
    "weighted cloud": (inputs.weighted_population, 300),
    "cloud with bounds": (inputs.bounded_population, 300),
    "cloud, measurement errors": (inputs.measured_population, 100),
    "scipy distribution, 2-D": (inputs.from_scipy("multivariate_normal", [0, 0]), 300),
    "refitted normal": (inputs.from_scipy("norm", refit=True), 300),
    "refitted gamma": (inputs.from_scipy("gamma", 5, refit=True), 100),
}

GROWTH = [
    Case("Regression", regression, curve, 100_000),
    Case("Regression, covariance", regression, inputs.correlated_curve, 300),
    Case("Regression, refitted polynomial", test("regression_test", model=LINE), curve, 2000),
    Case("Regression, refitted non-linear", test("regression_test", model=WAVE), curve, 300),
    Case("Regression, refitted, Student errors", refitted_student, curve, 50),
    Case("Smoothed, spectrum", smoothed, inputs.spectrum, 1000),
    Case("Smoothed, gaps and a far point", smoothed, inputs.gappy_curve, 500),
    Case("Smoothed, adaptive", adaptive, inputs.gappy_curve, 200),
    Case("Smoothed, two covariates", smoothed, inputs.surface, 100),
    Case("Smoothed, covariance", smoothed, inputs.correlated_curve, 200),
    Case("Smoothed, asymmetric errors", asymmetric, curve, 500),
    Case("Smoothed, refitted non-linear", test("smoothed_test", model=WAVE), curve, 300),
    Case("`diagnose`", test("diagnose"), curve, 1000),
    Case("`confidence_region`, regression, 30 x 30", region("regression_test", 30), curve, 1000),
    Case("`confidence_region`, smoothed, 5 x 5", region("smoothed_test", 5), curve, 50),
    Case("`rejection_rate`, smoothed (repetitions)", false_alarms, size=20),
    *(
        Case(f"{name}, {kind}", call, make, size)
        for name, call in {"Outliers": outliers, "Densities": densities}.items()
        for kind, (make, size) in POPULATIONS.items()
    ),
    Case("`plot`, regression", plot, result_of(regression, inputs.spectrum), 100_000),
    Case("`plot`, smoothed", plot, result_of(smoothed, curve), 1000),
    Case("`plot`, outliers", plot, result_of(outliers, population), 3000),
    Case("`plot`, densities", plot, result_of(densities, population), 3000),
    *(
        Case(f"`read_table`, {name}", lambda path: contest.read_table(path), make, 30_000)
        for name in ("CSV", "ECSV", "FITS")
        for make in [inputs.saved_table(f".{name.lower()}")]
    ),
    Case("`percentile_contour`, 1,000 resamples (fits)", bootstrap, inputs.best_fits, 150),
    Case("`find_edge` (fits a trial)", neyman("find_edge", COSMOLOGY, (0.37, -1.15)), size=150),
    Case("`check_coverage` (fits)", neyman("check_coverage", COSMOLOGY), size=1000),
    Case("`neyman.confidence_region` (inputs)", full_construction, size=5),
    Case("`Survey.simulate` (exposure)", simulate_survey, size=5),
    Case("`fit_light_curves` (supernovae)", fit_light_curves, inputs.photometry, 2000),
    Case("`BiasCorrection` (data sets)", bias_correction, size=5),
    Case(
        "`fit_bbc` (supernovae)",
        lambda **data: contest.supernova.fit_bbc(**data),
        inputs.light_curve_fits,
        2000,
    ),
    Case(
        "`fit_cosmology`, with a contour (supernovae)",
        contours,
        lambda n, rng: inputs.diagrams(1, rng, points=n),
        2000,
    ),
    Case("`Pipeline` (data sets)", partial(pipeline, bias_size=20), size=5),
    Case("`GaussianPipeline` (data sets)", gaussian_pipeline, size=1000),
    Case("`make curve` (pixels)", template("curve"), inputs.curve_file, 500, warm_up=False),
    Case("`make population`", template("population"), inputs.population_files, 300, warm_up=False),
    Case("`make contour` (inputs)", template("contour"), inputs.best_fits_file, 4, warm_up=False),
]

GROUPS = {"peers": BESIDE_PEERS, "clock": BY_THE_CLOCK, "builds": WHOLE_BUILDS, "growth": GROWTH}


def main(name):
    ((group, case),) = [(g, c) for g, cases in GROUPS.items() for c in cases if c.name == name]
    measurements = []
    for size in (case.size, 10 * case.size) if group == "growth" else (case.size,):
        data = case.make(size, np.random.default_rng(1))
        if case.warm_up and not measurements:
            case.call(**data)
        measurements.append(measure(partial(case.call, **data)))
    if case.peer:
        np.savez(INPUTS, **data)
    report(measurements)


if __name__ == "__main__":
    main(sys.argv[1])
