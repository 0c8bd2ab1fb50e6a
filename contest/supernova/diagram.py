"""The Hubble diagram: distances, their covariance, and the files that they come in."""

from __future__ import annotations

import gzip
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from contest.footing.inputs import Floats, InputError, count, in_rows, require_length
from contest.footing.noise import Correlated
from contest.footing.paths import data_path
from contest.footing.tables import column, read_table
from contest.supernova.distances import distance_modulus, finite, redshifts

REFERENCE = (0.3, -1.0)
MAX_CORRELATED = 10_000
EMPTY_BIN = 999.0  # SNANA's error for a bin that holds no supernova
COSMOMC_HEADER = "#name zcmb zhel dz mb dmb x1"

File = str | PathLike[str]


class HubbleDiagram:
    """Distance moduli against redshift, binned or not. Their common offset does not matter.

    Parameters
    ----------
    z, mu : array_like, shape (n,)
        Redshifts in the frame of the microwave background, and distance moduli.
    errors : float, array_like of shape (n,) or (n, n), or Covariance
        One sigma for all, one a point, or the total covariance (n at most 10,000).
    z_helio : array_like, optional
        Heliocentric redshifts, which set the factor 1 + z of a luminosity distance. The
        attribute `mu` has that difference taken out.

    Examples
    --------
    >>> HubbleDiagram([0.1, 0.3, 0.5, 0.9], [38.3, 41.0, 42.3, 43.8], 0.02)
    HubbleDiagram(4 points, z from 0.1 to 0.9, independent errors)
    """

    def __init__(
        self, z: ArrayLike, mu: ArrayLike, errors: Any, *, z_helio: ArrayLike | None = None
    ) -> None:
        self.z, self.mu = redshifts(z), finite(mu, "mu")
        if self.z.ndim != 1 or self.mu.ndim != 1:
            raise InputError("z and mu must each be one column. Make one diagram a data set.")
        require_length("mu", len(self.mu), len(self.z), "z")
        if len(set(self.z.tolist())) < 3:
            raise InputError("z needs 3 different redshifts: Omega_M, w and an offset are fitted.")
        if z_helio is not None:
            helio = redshifts(z_helio, "z_helio").ravel()
            require_length("z_helio", len(helio), len(self.z), "z")
            self.mu -= 5 * np.log10((1 + helio) / (1 + self.z))
        #: The errors themselves, or the lower Cholesky factor of their covariance.
        self.root = _root(finite(getattr(errors, "matrix", errors), "errors"), len(self.z))
        for array in (self.z, self.mu, self.root):
            array.flags.writeable = False

    @classmethod
    def read(cls, path: File, *, covariance: File | None = None) -> HubbleDiagram:
        """Read a table with z, mu and muerr, or SNANA's hubble_diagram.txt, M0DIF or FITRES.

        Parameters
        ----------
        path : path
            Any table that `contest.read_table` reads. The redshift is zHD, zcmb or z, the first
            that exists. The light-curve parameters of a CosmoMC file must all be zero.
        covariance : path, optional
            Text (N, then N^2 values) holds systematics, which are added to the table's errors;
            with a table of only redshifts and mu, it is the total.
            An ``.npz`` holds the upper triangle of the inverse total covariance, as DES releases.
        """
        table = read_table(path)
        with Path(path).expanduser().open("rb") as file:
            if file.readline(200).lower().split()[:7] == COSMOMC_HEADER.encode().split():
                # Union3's header names one column more than its rows hold.
                table.rename_columns(table.colnames[:7], COSMOMC_HEADER.split())
        names = {name.casefold() for name in table.colnames}

        def first(*choices: str) -> Floats:
            name = next((name for name in choices if name in names), choices[-1])
            return finite(column(table, name), f"column '{name}'")

        z = first("zhd", "zcmb", "redshift", "z")
        z_helio = first("zhel") if "zhel" in names else z
        if "mudif" in names:
            mu, errors = first("muref") + first("mudif"), first("mudiferr")
        elif "mu" not in names and {"mb", "dmb", "x1"} <= names and not first("x1").any():
            mu, errors = first("mb"), first("dmb")
        elif covariance is not None and names <= {"zhd", "zcmb", "redshift", "z", "zhel", "mu"}:
            mu, errors = first("mu"), np.zeros(len(z))
        else:
            mu, errors = first("mu"), first("muerr_final", "mu_err", "mu_error", "muerr")
        filled = errors != EMPTY_BIN
        if covariance is None:
            errors = errors[filled]
        else:
            errors = _read_covariance(covariance, errors, filled)
        return cls(z[filled], mu[filled], errors, z_helio=z_helio[filled])

    def __len__(self) -> int:
        return len(self.z)

    def __repr__(self) -> str:
        kind = "independent errors" if self.root.ndim == 1 else "full covariance"
        span = f"z from {self.z.min():.3g} to {self.z.max():.3g}"
        return f"HubbleDiagram({len(self)} points, {span}, {kind})"

    def __getstate__(self) -> dict[str, Floats]:
        # Saved runs are keyed on a hash of this, which must not change once `terms` is cached.
        return {"z": self.z, "mu": self.mu, "root": self.root}

    @property
    def sigma(self) -> Floats:
        """The error of each point."""
        return self.root if self.root.ndim == 1 else np.linalg.norm(self.root, axis=1)

    @property
    def covariance(self) -> Floats:
        """The covariance matrix of `mu`."""
        return np.diag(self.root**2) if self.root.ndim == 1 else self.root @ self.root.T

    def compress(self, n_nodes: int = 24) -> HubbleDiagram:
        """The same information on at most `n_nodes` redshifts, with their covariance.

        The nodes' values are the least-squares spline through the Hubble residuals. Any two
        cosmologies differ by a smooth curve, so differences in chi-square are kept.
        """
        return self._compressed(count(n_nodes, "n_nodes", 8, 1000))[0]

    @cached_property
    def terms(self) -> tuple[Floats, Floats, Floats, float]:
        """Ascending z, mu, the inverse covariance, and the chi-square that no cosmology removes."""
        if len(self) > 64:
            nodes, floor = self._compressed(48)
            return (*nodes.terms[:3], floor)
        order = np.argsort(self.z)
        if self.root.ndim == 1:
            return self.z[order], self.mu[order], np.diag(self.root[order] ** -2), 0.0
        whitening = self._whiten(np.eye(len(self))[:, order])
        return self.z[order], self.mu[order], whitening.T @ whitening, 0.0

    def _whiten(self, columns: Floats) -> Floats:
        if self.root.ndim == 1:
            return columns / self.root[:, None]
        from scipy.linalg import solve_triangular

        return solve_triangular(self.root, columns, lower=True)

    def _compressed(self, n_nodes: int) -> tuple[HubbleDiagram, float]:
        from scipy.interpolate import CubicSpline

        # Nodes sit on measured redshifts, so that the data determine every one.
        measured = np.unique(self.z)
        even = np.geomspace(1 + measured[0], 1 + measured[-1], n_nodes) - 1
        nearest = np.interp(even, measured, np.arange(len(measured))).round().astype(int)
        chosen = np.unique(nearest)
        nodes = measured[chosen if len(chosen) > 2 else [0, len(measured) // 2, -1]]
        basis = CubicSpline(np.log1p(nodes), np.eye(len(nodes)))(np.log1p(self.z))
        residual = self.mu - distance_modulus(self.z, *REFERENCE)
        white = self._whiten(np.column_stack([basis, residual]))
        inverse = np.linalg.pinv(white[:, :-1])
        values = inverse @ white[:, -1]
        floor = np.sum((white[:, -1] - white[:, :-1] @ values) ** 2)
        mu = values + distance_modulus(nodes, *REFERENCE)
        return HubbleDiagram(nodes, mu, inverse @ inverse.T), float(floor)


def union3() -> HubbleDiagram:
    """The 22 distance nodes of Union3 (Rubin et al., arXiv:2311.12098), with total covariance.

    Examples
    --------
    >>> union3()
    HubbleDiagram(22 points, z from 0.05 to 2.26, full covariance)
    """
    return _embedded("union3")


def des_dovekie() -> HubbleDiagram:
    """DES-SN5YR as recalibrated in arXiv:2511.07517: 1820 supernovae, compressed to 24 nodes.

    Examples
    --------
    >>> len(des_dovekie())
    24
    """
    return _embedded("des_dovekie")


def _embedded(name: str) -> HubbleDiagram:
    rows = np.loadtxt(data_path(f"supernova/{name}.txt"))
    return HubbleDiagram(rows[:, 0], rows[:, 1], rows[:, 2:])


def _root(errors: Floats, n: int) -> Floats:
    if errors.ndim < 2:
        errors = np.full(n, errors) if errors.ndim == 0 else errors
        require_length("errors", len(errors), n, "z")
        if errors.min() <= 0:
            raise InputError(
                f"errors is zero or negative{in_rows(errors <= 0)}. "
                "Give positive error bars, or a covariance."
            )
        return errors
    if errors.shape != (n, n) or n > MAX_CORRELATED:
        raise InputError(
            f"errors has shape {errors.shape}, but the covariance of {n} points has ({n}, {n}), "
            f"and at most {MAX_CORRELATED:,} rows."
        )
    _root(errors.diagonal(), n)
    checked = Correlated(errors, np.arange(n))
    return np.asarray(checked.root * checked.sigma[:, None], order="C")


def _read_covariance(path: File, errors: Floats, filled: Any) -> Floats:
    """The total covariance of the filled rows. The file may cover those, or all rows."""
    is_total = str(path).casefold().endswith(".npz")
    try:
        if is_total:
            with np.load(path) as stored:
                n = int(stored["nsn"].item())
                matrix: Any = np.zeros((n, n))
                matrix[np.triu_indices(n)] = stored["cov"]
            matrix = np.linalg.inv(matrix + np.triu(matrix, 1).T)
        else:
            opener: Any = gzip.open if str(path).casefold().endswith(".gz") else open
            with opener(path, "rt", encoding="utf-8-sig") as file:
                words = [word for line in file for word in line.partition("#")[0].split()]
            n = int(words[0])
            matrix = np.array(words[1:], float).reshape(n, n)
    except (ValueError, KeyError, IndexError) as error:
        raise InputError(
            f"covariance must be text that holds N and then N^2 numbers, or an .npz with 'nsn' "
            f"and 'cov'. Reading {path} failed: {error}."
        ) from None
    if n == len(filled):
        matrix = matrix[np.ix_(filled, filled)]
    require_length("covariance", len(matrix), int(filled.sum()), "the table")
    return matrix if is_total else matrix + np.diag(errors[filled] ** 2)
