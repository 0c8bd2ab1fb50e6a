"""Read the files of a pipeline that ran elsewhere: best fits, chi-square grids and chains."""

import glob
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from contest.footing.inputs import Floats, InputError, count, in_rows, numbers
from contest.footing.parallel import spread
from contest.footing.tables import column, read_table
from contest.neyman.fits import MAX_FITS, Fits, as_point
from contest.neyman.reported import MAX_NODES, ReportedContour
from contest.neyman.simulations import Simulations, distinct_inputs

if TYPE_CHECKING:
    from astropy.table import Table

PARAMETERS = ("omega_m", "w")
# What SNANA's wfit and the usual samplers call the same things.
OTHER_NAMES = {
    "omega_m": ("om", "omm", "omegam"),
    "w": ("w0",),
    "chi2": ("chi2_tot",),
    "weight": ("weights",),
}


def read_simulations(
    path: str | PathLike[str],
    parameters: Sequence[str] = PARAMETERS,
    *,
    inputs: Sequence[str] | None = None,
) -> Simulations:
    """Read a table of best fits, or a table that lists the files that hold them.

    Parameters
    ----------
    path : path
        Any table that `contest.read_table` reads. It has a row for each data set, with its input,
        its best fit and optionally `delta_chi2`; an empty or NaN fit is a failed one. Or it has a
        row for each input, and a column `files` that `read_fits` follows from the table's folder.
    parameters : sequence of str
        The columns of the best fit.
    inputs : sequence of str, optional
        The columns of the input; by default each parameter's name followed by ``_true``.

    Returns
    -------
    Simulations

    Examples
    --------
    >>> path = getfixture("tmp_path") / "fits.csv"
    >>> _ = path.write_text("h_true,h\\n70,69.1\\n70,71.3\\n72,72.4\\n")
    >>> read_simulations(path, ["h"])
    3 simulated data sets at 2 inputs.
    """
    table = read_table(path)
    inputs = inputs or [f"{name}_true" for name in parameters]
    if len(inputs) != len(parameters):
        raise InputError(f"Name one input column for each of the parameters {list(parameters)}.")
    truths = np.column_stack([_complete(table, name) for name in inputs])
    distinct, place = distinct_inputs(truths)
    if _has(table, "files") and not _has(table, parameters[0]):
        folder, patterns = Path(path).expanduser().parent, np.ma.filled(column(table, "files"), "")
        fits = [
            _read_files(
                [
                    file
                    for text in patterns[place == i]
                    for file in _find(folder, str(text).strip())
                ],
                parameters,
                truth,
            )
            for i, truth in enumerate(distinct)
        ]
    else:
        best = np.column_stack([_with_gaps(table, name) for name in parameters])
        given = _has(table, "delta_chi2")
        delta = _with_gaps(table, "delta_chi2") if given else np.full(len(best), np.nan)
        fits = [_as_fits(best[place == i], delta[place == i]) for i in range(len(distinct))]
    return Simulations(distinct, fits, np.arange(len(distinct)))


def read_fits(
    files: str | PathLike[str],
    parameters: Sequence[str] = PARAMETERS,
    *,
    truth: ArrayLike | None = None,
) -> Fits:
    """Read one best fit from each of wfit's YAML, cospar or chi2grid files.

    An empty file, or one that wfit marks as aborted, is a failed fit. A grid's best fit is its
    lowest node.

    Parameters
    ----------
    files : path
        A folder, searched with its subfolders, or a pattern such as ``"run_1a/*.YAML"``.
    parameters : sequence of str
        The names to read. wfit's spellings of `omega_m` and `w` are known.
    truth : array_like, optional
        The input. With it, grids also give `delta_chi2`.

    Returns
    -------
    Fits

    Examples
    --------
    >>> folder = getfixture("tmp_path")
    >>> _ = (folder / "wfit_0001.YAML").write_text("w: -1.02\\nOM: 0.34\\n")
    >>> read_fits(folder).best.tolist()
    [[0.34, -1.02]]
    """
    point = None if truth is None else as_point(truth, "truth", len(parameters))
    return _read_files(_find(Path(), str(files)), parameters, point)


def read_contour(
    path: str | PathLike[str],
    parameters: Sequence[str] = PARAMETERS,
    *,
    chi2: str | None = None,
    weight: str | None = None,
) -> ReportedContour:
    """Read a reported contour from a chi-square grid or a chain.

    Parameters
    ----------
    path : path
        A table with one row for each node of a grid, or each sample of a chain (after burn-in).
        Nodes far from the minimum may be left out.
    parameters : sequence of two str
        The parameters' columns.
    chi2 : str, optional
        A grid's chi-square column, if not `chi2` or `chi2_tot`.
    weight : str, optional
        A chain's column of weights, if not `weight`; ``""`` if its samples weigh the same.

    Returns
    -------
    ReportedContour

    Examples
    --------
    >>> path = getfixture("tmp_path") / "chain.txt"
    >>> np.savetxt(path, np.random.default_rng(1).normal(size=(20_000, 2)), header="a b")
    >>> round(read_contour(path, ["a", "b"]).level_at((1.5, 0)), 1)
    0.7
    """
    table = read_table(path)
    x, y = _pair(table, parameters)
    # A long chain printed with few digits fills a lattice too, but it visits the nodes many times.
    revisits = len(np.unique(x + 1j * y)) < 0.9 * len(x)
    only_chi2 = weight is None and _has(table, "chi2") and not _has(table, "weight")
    if _on_lattice(x, y) and (chi2 or only_chi2 or not revisits):
        return _grid(x, y, _with_gaps(table, chi2 or "chi2"))
    if chi2:
        raise InputError(
            f"{Path(path).name} is not a grid of {list(parameters)}, so chi2 is no use."
        )
    if weight is None:
        # Ignoring weights that go by another name would silently give the wrong contour.
        likely = [
            n for n in table.colnames if any(w in n.lower() for w in ("weight", "wt", "mult"))
        ]
        weight = "weight" if _has(table, "weight") else ""
        if likely and not weight:
            raise InputError(
                f"The chain's column {likely[0]!r} may hold weights. Name it as `weight` if so "
                "(they must not be logarithms), or remove it."
            )
    weights = _complete(table, weight) if weight else None
    return ReportedContour.from_chain(np.column_stack([x, y]), weights)


def _find(folder: Path, pattern: str) -> list[Path]:
    """The files of a folder or a pattern, which must all be of one kind."""
    target = folder / Path(pattern).expanduser()
    if not pattern:
        raise InputError("The column 'files' has an empty cell. Name a folder or a pattern.")
    if target.is_dir():
        found = [path for path in target.rglob("*") if _kind(path)]
    elif target.is_file():
        found = [target]
    else:
        matches = glob.glob(str(Path(pattern).expanduser()), root_dir=folder, recursive=True)  # noqa: PTH207
        found = [folder / match for match in matches]
    files = sorted(path for path in found if path.is_file() and not path.name.startswith("."))
    if not files:
        raise InputError(f"There are no YAML, cospar or chi2grid files at {target}.")
    if len(kinds := sorted({_kind(path) or "other" for path in files})) > 1:
        raise InputError(
            f"{target} holds {' and '.join(kinds)} files, which would count each fit twice. "
            "Choose one kind with a pattern, such as folder/*.YAML."
        )
    return files


def _kind(path: Path) -> str | None:
    name = path.name.lower()
    if name.endswith((".yaml", ".yml")):
        return "yaml"
    if "chi2grid" in name or path.parent.name.lower() == "chi2grid":
        return "chi2grid"
    return "cospar" if "cospar" in name else None


def _read_files(files: list[Path], parameters: Sequence[str], truth: Floats | None) -> Fits:
    count(len(files), "The number of files at one input", 1, MAX_FITS)
    if len(set(files)) < len(files):
        raise InputError(f"The files beside {files[0]} are listed twice for one input.")

    def read(path: Path) -> tuple[Any, float | None]:
        try:
            return _read_fit(path, parameters, truth)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None

    best, delta = zip(*spread(read, files, workers="processes", description="Reading"), strict=True)
    return _as_fits(np.array(best), np.array(delta, dtype=float))


def _as_fits(best: Floats, delta_chi2: Floats) -> Fits:
    return Fits(best, None if np.isnan(delta_chi2).all() else delta_chi2)


def _read_fit(
    path: Path, parameters: Sequence[str], truth: Floats | None
) -> tuple[Any, float | None]:
    failed = np.full(len(parameters), np.nan), None
    if not path.stat().st_size:
        return failed
    table = _read_yaml(path) if _kind(path) == "yaml" else read_table(path)
    if _has(table, "abort_if_zero") and _with_gaps(table, "abort_if_zero")[0] == 0:
        return failed
    points = np.column_stack([_with_gaps(table, name) for name in parameters])
    if len(table) == 1:
        return points[0], None
    chi2 = _with_gaps(table, "chi2")
    if len(parameters) != 2 or not _on_lattice(*points.T):
        raise InputError(f"it holds neither one fit nor a grid of {list(parameters)}.")
    if np.isnan(chi2).all():
        return failed
    delta = None if truth is None else float(_grid(points[:, 0], points[:, 1], chi2)(*truth))
    return points[np.nanargmin(chi2)], delta


def _read_yaml(path: Path) -> "Table":
    import yaml
    from astropy.table import Table

    try:
        entries = yaml.load(path.read_bytes(), yaml.BaseLoader)  # every value stays text
    except yaml.YAMLError as error:
        raise InputError(f"it is not YAML: {' '.join(str(error).split())}") from None
    if not isinstance(entries, dict):
        raise InputError("it does not hold lines such as 'w: -1.02'.")
    return Table({key: [value] for key, value in entries.items() if isinstance(value, str)})


def _pair(table: "Table", parameters: Sequence[str]) -> tuple[Floats, Floats]:
    if len(parameters) != 2:
        raise InputError(f"A contour has two parameters, not {list(parameters)}.")
    return _complete(table, parameters[0]), _complete(table, parameters[1])


def _on_lattice(x: Floats, y: Floats) -> bool:
    """Most of a grid's nodes have a neighbour one step on; most of a chain's samples have none."""
    i, j = (np.unique(values, return_inverse=True)[1] for values in (x, y))
    nodes = np.unique(i * (j.max() + 2) + j)
    return bool(np.sum(np.diff(nodes) == 1) > len(nodes) / 2)


def _grid(x: Floats, y: Floats, chi2: Floats) -> ReportedContour:
    (first, i), (second, j) = (np.unique(values, return_inverse=True) for values in (x, y))
    count(len(first) * len(second), "The number of grid nodes", 16, MAX_NODES)
    if len(np.unique(i * len(second) + j)) < len(x):
        raise InputError("The grid repeats nodes. Reduce it to one chi-square for each pair.")
    values = np.full((len(first), len(second)), np.nan)
    values[i, j] = chi2
    return ReportedContour(first, second, values)


def _spelling(table: "Table", name: str) -> str | None:
    present = {candidate.strip().casefold() for candidate in table.colnames}
    key = name.strip().casefold()
    return next((each for each in (key, *OTHER_NAMES.get(key, ())) if each in present), None)


def _has(table: "Table", name: str) -> bool:
    return _spelling(table, name) is not None


def _with_gaps(table: "Table", name: str) -> Floats:
    """A column of numbers, NaN where a cell is empty or not finite."""
    cells = np.ma.array(column(table, _spelling(table, name) or name))
    if cells.dtype.kind == "f":
        cells = np.ma.masked_invalid(cells)
    elif cells.dtype.kind == "U":
        words = np.char.lower(np.char.strip(cells.data, " +-."))
        cells = np.ma.masked_where(np.isin(words, ["nan", "inf", "na"]), cells)
    checked = numbers(cells, f"Column {name!r}")
    return np.where(checked.missing, np.nan, checked.values)


def _complete(table: "Table", name: str) -> Floats:
    values = _with_gaps(table, name)
    if np.isnan(values).any():
        raise InputError(f"Column {name!r} is empty or NaN{in_rows(np.isnan(values))}. Fill it in.")
    return values
