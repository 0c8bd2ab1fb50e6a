"""Read a table from a file."""

from __future__ import annotations

from os import PathLike
from typing import TYPE_CHECKING

from contest.footing.inputs import InputError

if TYPE_CHECKING:
    from astropy.table import Column, Table


def read_table(path: str | PathLike[str]) -> Table:
    """Read a table."""
    from astropy.table import Table

    return Table.read(path, format="ascii", comment="#")


def column(table: Table, name: str) -> Column:
    """Return a column, whatever its letter case."""
    for candidate in table.colnames:
        if candidate.casefold() == name.strip().casefold():
            return table[candidate]
    raise InputError(f"There is no column {name!r}. The columns are: {table.colnames}.")
