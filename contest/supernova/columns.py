"""The tables between the stages: any kind comes in, and plain columns are used inside."""

from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

from contest.footing.inputs import Floats, InputError, column_names, in_rows, require_length
from contest.footing.tables import read_table
from contest.supernova.distances import finite

Columns = dict[str, NDArray[Any]]


class UserTable:
    """A path, astropy Table, DataFrame, dict or record array. Names may be in any letter case."""

    def __init__(self, table: Any, name: str) -> None:
        self.name = name
        self.table = read_table(table) if isinstance(table, str | PathLike) else table
        self.names = {str(key).strip().lower(): key for key in column_names(self.table) or []}
        if not self.names:
            raise InputError(f"{name} must be a table with named columns, or the path of one.")
        self.n_rows = np.size(self.table[next(iter(self.names.values()))])
        if self.n_rows == 0:
            raise InputError(f"{name} has no rows.")

    def __contains__(self, key: str) -> bool:
        return key in self.names

    def describe(self, key: str) -> str:
        return f"{self.name} column '{key}'"

    def raw(self, key: str) -> Any:
        if key not in self:
            existing = ", ".join(map(str, self.names.values()))
            raise InputError(f"{self.name} has no column '{key}'. Its columns are: {existing}.")
        values = self.table[self.names[key]]
        require_length(self.describe(key), np.size(values), self.n_rows, "the first column")
        return values

    def numbers(self, key: str, unit: str | None = None) -> Floats:
        return finite(self.raw(key), self.describe(key), unit).ravel()

    def within(self, key: str, low: float, high: float, remedy: str) -> Floats:
        values = self.numbers(key)
        if values.min() < low or values.max() > high:
            self.refuse(
                key, (values < low) | (values > high), f"outside {low:g} to {high:g}", remedy
            )
        return values

    def labels(self, key: str) -> tuple[NDArray[Any], NDArray[np.intp]]:
        """The distinct labels, in order of appearance, and each row's place among them."""
        from pandas import factorize

        values = self.raw(key)
        if isinstance(values, np.ndarray) and np.ma.is_masked(values):
            self.refuse(key, np.ma.getmaskarray(values), "blank", "Fill in or remove those rows.")
        cells = np.ascontiguousarray(values)
        cells = cells.astype(cells.dtype.newbyteorder("="), copy=False)  # FITS is big-endian
        text = cells.dtype.kind in "US"
        codes, labels = factorize(_fingerprints(cells) if text else cells)
        if codes.min() < 0:
            self.refuse(key, codes < 0, "blank", "Fill in or remove those rows.")
        if text:
            example = np.empty(len(labels), np.intp)
            example[codes] = np.arange(len(codes))
            labels = cells[example].astype(str)
        return labels, codes

    def refuse(self, key: str, rows: Any, fault: str, remedy: str) -> None:
        if rows.any():
            raise InputError(f"{self.describe(key)} is {fault}{in_rows(rows)}. {remedy}")


def as_table(columns: Columns, **meta: Any) -> Any:
    from astropy.table import Table

    return Table(columns, meta=meta, copy=False)


def take(columns: Columns, rows: Any) -> Columns:
    return {name: values[rows] for name, values in columns.items()}


def stack(parts: list[Columns]) -> Columns:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _fingerprints(text: NDArray[Any]) -> NDArray[np.uint64]:
    """A 64-bit hash of each string, because making Python strings costs more than the fits do."""
    letters: Any = text.view(np.uint32 if text.dtype.kind == "U" else np.uint8).reshape(
        len(text), -1
    )
    multipliers = np.random.default_rng(0).integers(2**63, size=letters.shape[1], dtype=np.uint64)
    return np.einsum("ij,j->i", letters, 2 * multipliers + 1)
