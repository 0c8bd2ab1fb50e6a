"""When a survey looked at each field, in which band, and how deep."""

from functools import cache
from typing import Any

import numpy as np
from joblib import hash as digest

from contest.supernova.columns import UserTable, as_table
from contest.supernova.light_curves import MAX_SPAN, read_bands
from contest.supernova.salt import DES_BANDS, ZERO_POINT

SEASONS = ((56534, 56698), (56877, 57067), (57235, 57428))
# Fields, mean days between visits, then median depths and zero points in griz.
SHALLOW = (8, 6.3, (23.91, 23.68, 23.49, 23.28), (32.18, 32.19, 32.47, 32.92))
DEEP = (2, 7.3, (24.87, 25.02, 24.80, 24.58), (33.52, 34.45, 34.86, 35.33))
DEPTH_SCATTER = 0.6


class Visits:
    """A checked visit table, sorted by field and time. Two with the same rows are equal."""

    def __init__(self, table: Any) -> None:
        table = UserTable(table, "visits")
        self.field_names, field = table.labels("field")
        self.bands, band = read_bands(table)
        time = table.numbers("time", "d")
        table.refuse("time", time > time.min() + MAX_SPAN, "a century late", "Give days.")
        depth = table.within("depth", 10, 35, "Give 5-sigma depths in AB magnitudes.")
        zp = table.within("zp", 10, 50, "Give the AB magnitude that yields one electron.")
        order = np.lexsort((band, time, field))
        self.field, self.time, self.band = field[order], time[order], band[order]
        self.sky = 10 ** (0.4 * (ZERO_POINT - depth[order])) / 5
        self.flux_per_electron = 10 ** (0.4 * (ZERO_POINT - zp[order]))
        self._clock = self._on_one_clock(self.field, self.time)
        self._digest = digest(
            (self.bands, [a[order].tolist() for a in (field, time, band, depth, zp)])
        )

    def before(self, field: Any, time: Any) -> Any:
        """The row of each field's first visit after `time`."""
        return np.searchsorted(self._clock, self._on_one_clock(field, time))

    def _on_one_clock(self, field: Any, time: Any) -> Any:
        return 2.0 * MAX_SPAN * field + (time - self.time[0])

    def __repr__(self) -> str:
        return f"Visits({len(self.time)} in {len(self.field_names)} fields, digest {self._digest})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Visits) and self._digest == other._digest

    def __hash__(self) -> int:
        return hash(self._digest)


def des_visits(rng: int = 0) -> Any:
    """A simulated cadence with the statistics of DES's first three seasons.

    Returns
    -------
    astropy.table.Table
        ``field``, ``time`` (MJD), ``band``, ``depth`` (5 sigma, AB) and ``zp`` (the AB magnitude
        that yields one electron): the columns of any visit table.

    Examples
    --------
    >>> des_visits().colnames
    ['field', 'time', 'band', 'depth', 'zp']
    """
    draw = np.random.default_rng(rng)
    rows = []
    for tier, (n_fields, gap, depths, zero_points) in {"shallow": SHALLOW, "deep": DEEP}.items():
        for field in range(1, n_fields + 1):
            for first, last in SEASONS:
                # Gaps scatter by half their mean; a night's weather is shared between its bands.
                nights = first + np.unique(np.cumsum([0, *draw.gamma(4, gap / 4, 99)]).round())
                for night in nights[nights <= last]:
                    weather = (draw.normal() + draw.normal(size=4)) * DEPTH_SCATTER / np.sqrt(2)
                    for row in zip(DES_BANDS, (depths + weather).round(2), zero_points):
                        rows.append((f"{tier}{field}", night + 0.2, *row))
    names = ("field", "time", "band", "depth", "zp")
    return as_table({name: np.array(values) for name, values in zip(names, zip(*rows))})


@cache
def default_visits() -> Visits:
    return Visits(des_visits())
