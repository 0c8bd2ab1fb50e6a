"""Columns of text as people save them: any separator, titles, comments, decimal commas.

astropy's guessing takes a title for the header and a decimal comma for a separator without
a word, so plain text is laid out here and only the formats with a standard are left to it.
"""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from contest.footing.inputs import InputError

if TYPE_CHECKING:
    from astropy.table import Table

SEPARATORS = ("\t", ";", "|", ",", " ")
MISSING = {"", "-", "--", "---", "...", "…", "–", "—", "na", "n/a", "#n/a", "null", "none"}
SAMPLE_LINES = 300

_HASH = r"#(?!N/A|DIV/0!|VALUE!|REF!|NUM!|NAME\?)"  # those are a spreadsheet's cells
_COMMENT = re.compile(rf'\s*"?{_HASH}|\s*% ')
_BLANK = re.compile(r'[\s,;|"]*')
_RULE = re.compile(r"(?=.*[-=_]{4})[-=_\s,;|+:]+|\|[-:| ]+\||```\w*")
_NUMBER = r"[-+−]?(?:(?:\d+(?:[.,]\d{3})*(?:[.,]\d*)?|[.,]\d+)(?:[ed][-+−]?\d+)?|nan|inf)"
_VALUE = re.compile(rf"[<>~≤≥=]*\s*{_NUMBER}(?<!,)[:?*%]?", re.IGNORECASE)
# A number that can be read only with this decimal mark; 1,234 and 1.234 could be thousands.
_SHOWS_MARK = {
    mark: re.compile(
        rf"[-+−]?(?![1-9]\d{{0,2}}[.,]\d{{3}}$)[\d{group}]*[{mark}]\d+(?:[eE][-+]?\d+)?"
    )
    for mark, group in (".,", ",.")
}
_THOUSANDS = {
    mark: re.compile(rf"[-+−]?[1-9]\d{{0,2}}(?:[{group} '\xa0\u202f]\d{{3}})+(?:[{mark}]\d*)?")
    for mark, group in (".,", ",.")
}


class Row(NamedTuple):
    line: int
    cells: list[str]


class Layout(NamedTuple):
    """What the top of a file looks like when it is split at one separator."""

    separator: str
    width: int
    header: Row | None
    units: Row | None
    share_of_numbers: float

    @property
    def is_one_column(self) -> bool:
        return self.separator == " " and not (self.header and "," in self.header.cells[0])


def read_delimited(text: str) -> Table:
    """Read columns of text, or raise an InputError that names the line in the way."""
    from astropy.table import Table
    from astropy.units import Unit

    lines, comments = [], []
    for number, line in enumerate(text.split("\n"), start=1):
        if line[-1:].isdigit() and "#" not in line and "%" not in line:  # most lines, quickly
            lines.append((number, line))
        elif _COMMENT.match(line):
            comments.append((number, line.strip().lstrip("#% ")))
        elif not (_BLANK.fullmatch(line) or _RULE.fullmatch(line)):
            lines.append((number, line))
    if not lines:
        raise InputError("it has no rows of data.")

    layouts = [_layout(lines[:SAMPLE_LINES], comments, mark) for mark in SEPARATORS]
    layout = max(
        [layout for layout in layouts if layout.width > 1 or layout.is_one_column] or layouts,
        key=lambda it: (bool(it.header and it.share_of_numbers), it.share_of_numbers),
    )
    columns = _plain_numbers(lines, layout) or _any_cells(lines, layout)
    names = layout.header.cells if layout.header else [""] * layout.width

    table = {}
    for i, (name, cells) in enumerate(zip(names, columns)):
        if name or not np.ma.getmaskarray(cells).all():
            name = " ".join(name.split()) or f"col{i + 1}"
            if name in table:
                raise InputError(f"two columns are named {name!r}. Rename one.")
            table[name] = cells
    units = zip(table, map(_bare_unit, layout.units.cells)) if layout.units else ()
    return Table(
        table, units={name: Unit(unit, parse_strict="silent") for name, unit in units if unit}
    )


def _any_cells(lines: Sequence[tuple[int, str]], layout: Layout) -> list[np.ndarray]:
    columns = list(zip(*_body(lines, layout)))
    if not columns:
        raise InputError("it has no rows of data.")
    mark = _decimal_mark(columns, layout.separator)
    return [typed_column(cells, mark) for cells in columns]


def _plain_numbers(lines: Sequence[tuple[int, str]], layout: Layout) -> list[np.ndarray] | None:
    """Leave a long table of nothing but numbers to NumPy's much faster parser."""
    if len(lines) <= SAMPLE_LINES:
        return None
    sample = [_numbers(cells) for cells in zip(*_body(lines[:SAMPLE_LINES], layout))]
    fields = [(str(i), cells.dtype) for i, cells in enumerate(sample) if cells is not None]
    if len(fields) == len(sample) > 0:
        body = [line for _, line in _below_header(lines, layout)]
        with suppress(ValueError):
            separator = None if layout.separator == " " else layout.separator
            records = np.loadtxt(body, np.dtype(fields), comments=None, delimiter=separator)
            return [records[name] for name, _ in fields]
    return None


def typed_column(cells: Sequence[str], decimal_mark: str = ".") -> np.ndarray:
    """Make integers, floats or, failing that, text of the cells, and mask the empty ones."""
    if decimal_mark == "." and (numbers := _numbers(cells)) is not None:
        return numbers
    mask = [cell.casefold() in MISSING for cell in cells]
    tidy = ("0" if empty else _tidy(cell, decimal_mark) for cell, empty in zip(cells, mask))
    first = list(islice(tidy, SAMPLE_LINES))
    values = None if _numbers(first) is None else _numbers([*first, *tidy])
    if values is None:
        if decimal_mark == ",":  # so that only the cells that are no numbers get the blame
            cells = [_tidy(c, ",") if "," in c and _VALUE.fullmatch(c) else c for c in cells]
        values, mask = np.array(cells), [not cell for cell in cells]
    return np.ma.array(values, mask=mask) if any(mask) else values


def _numbers(cells: Sequence[str]) -> np.ndarray | None:
    if "_" in "".join(cells):  # Python would read the name 12_3 as 123
        return None
    with suppress(ValueError, OverflowError):
        integers = np.array(cells, dtype=np.int64)
        are_names = any(cell[0] == "0" and len(cell) > 1 for cell in cells)
        return None if are_names else integers
    with suppress(ValueError):
        return np.array(cells, dtype=float)
    return None


def _tidy(cell: str, decimal_mark: str) -> str:
    cell = cell.replace("−", "-").lower().replace("d", "e")
    if _THOUSANDS[decimal_mark].fullmatch(cell):
        cell = re.sub(rf"[^-\d{decimal_mark}]", "", cell)
    return cell.replace(decimal_mark, ".")


def _decimal_mark(columns: Sequence[Sequence[str]], separator: str) -> str:
    def first(pattern: re.Pattern[str], among: Sequence[Sequence[str]]) -> str | None:
        return next((cell for cells in among for cell in cells if pattern.fullmatch(cell)), None)

    with_commas = [cells for cells in columns if "," in "".join(cells)]
    if not with_commas or first(_SHOWS_MARK["."], columns):
        return "."
    if first(_SHOWS_MARK[","], with_commas):
        return ","
    doubtful = first(re.compile(r"[-+−]?\d+,\d{3}"), with_commas)
    if doubtful and separator != ";":
        raise InputError(
            f"the comma in {doubtful!r} could mark decimals or thousands. "
            "Save the numbers with a decimal point and no thousands separator."
        )
    return "," if doubtful else "."


def _split(lines: Sequence[tuple[int, str]], separator: str) -> Iterator[Row]:
    if separator == " ":
        for number, line in lines:
            if '"' in line or "#" in line:
                cells = re.findall(rf'"[^"]*"|{_HASH}.*|\S+', line)
                yield Row(number, [c.strip('"') for c in cells if not re.match(_HASH, c)])
            else:
                yield Row(number, line.split())
        return
    reader = csv.reader((line for _, line in lines), delimiter=separator, skipinitialspace=True)
    start = 0
    for cells in reader:
        yield Row(lines[start][0], [cell.strip() for cell in cells])
        start = reader.line_num


def _filled(cells: list[str]) -> int:
    """Count the cells up to the last that is not empty."""
    return max((i + 1 for i, cell in enumerate(cells) if cell), default=0)


def _layout(
    lines: Sequence[tuple[int, str]], comments: Sequence[tuple[int, str]], separator: str
) -> Layout:
    """Find the header: the last line of the right width above the first that holds values."""
    rows = list(_split(lines, separator))
    lower = [row.cells for row in rows[len(rows) // 2 :]]
    width = Counter(map(len, reversed(lower))).most_common(1)[0][0]
    typical = [cells for cells in lower if len(cells) == width]
    used = max(map(_filled, typical))
    columns = [[c for c in cells if c.casefold() not in MISSING] for cells in zip(*typical)]
    counts = [sum(bool(_VALUE.fullmatch(cell)) for cell in cells) for cells in columns]
    numeric = [i for i, cells in enumerate(columns) if 2 * counts[i] > len(cells)]
    share = sum(counts) / max(sum(map(len, columns)), 1)

    def fits(row: Row) -> bool:
        return used <= len(row.cells) and _filled(row.cells) <= width

    def values_and_words(row: Row) -> tuple[int, int]:
        """Count the row's cells of each kind in the columns that hold numbers."""
        cells = [row.cells[i] for i in numeric if i < len(row.cells)] if fits(row) else []
        cells = [cell for cell in cells if cell.casefold() not in MISSING]
        values = 0 if is_counting(row) else sum(bool(_VALUE.fullmatch(cell)) for cell in cells)
        return values, len(cells) - values

    def holds_values(row: Row) -> bool:
        values, words = values_and_words(row)
        return values > words

    def could_name(row: Row) -> bool:
        values, words = values_and_words(row)
        return words > values and 2 * words >= len(numeric)

    def is_counting(row: Row) -> bool:
        """Recognise 0, 1, 2, ..., which pandas writes for columns that have no names."""
        names = [cell for cell in row.cells if cell]
        floats = all("." in typical[-1][i] for i in numeric[-len(names) :])
        return row is rows[0] and floats and names == [str(i) for i in range(len(names))]

    if not numeric:
        return Layout(separator, width, next(filter(fits, rows), None), None, share)
    start = next((i for i, row in enumerate(rows) if holds_values(row)), len(rows) - 1)
    above = [row for row in rows[:start] if fits(row)]
    if len(above) > 1 and could_name(above[-2]) and _are_units(above[-1].cells):
        return Layout(separator, width, above[-2], above[-1], share)
    remarks = [
        line for line in comments if line[0] < rows[start].line and not _RULE.fullmatch(line[1])
    ]
    commented = [row for line in remarks[-SAMPLE_LINES:] for row in _split([line], separator)]
    headers = [row for row in commented + above if could_name(row)]
    return Layout(separator, width, headers[-1] if headers else None, None, share)


def _bare_unit(cell: str) -> str:
    return "" if cell in MISSING else re.sub(r"^[\[(](.*)[\])]$", r"\1", cell)


def _are_units(cells: list[str]) -> bool:
    from astropy.units import Unit, UnrecognizedUnit

    def is_unit(cell: str) -> bool:
        if _bare_unit(cell) != cell or cell in ("", "h:m:s", "d:m:s"):
            return True
        readings = (Unit(cell, format=f, parse_strict="silent") for f in ("generic", "cds"))
        return not all(isinstance(unit, UnrecognizedUnit) for unit in readings)

    return all(map(is_unit, cells))


def _below_header(lines: Sequence[tuple[int, str]], layout: Layout) -> list[tuple[int, str]]:
    top = layout.units or layout.header
    return [line for line in lines if not top or line[0] > top.line]


def _body(lines: Sequence[tuple[int, str]], layout: Layout) -> list[list[str]]:
    """Return the rows below the header, all of one width."""
    names = layout.header.cells if layout.header else []
    width = len(names) or layout.width
    least = _filled(names) or width
    rows = list(_split(_below_header(lines, layout), layout.separator))
    body = []
    for line, cells in rows:
        if len(cells) != width:
            if len(cells) < least or any(cells[width:]):
                raise InputError(
                    f"line {line} ({layout.separator.join(cells)[:60]!r}) has {len(cells)} cells "
                    f"but the table has {width} columns. Start a remark with #, put quotes around "
                    "a name with spaces, and write a missing value as NA."
                )
            cells = (cells + [""] * width)[:width]
        if cells != names:  # files that were joined repeat their header
            body.append(cells)
    if not names and body and not any(map(_VALUE.fullmatch, body[0])) and layout.share_of_numbers:
        raise InputError(f"line {rows[0].line} is neither a row of numbers nor a name for each.")
    if body and body[-1][0].casefold().rstrip(":") in ("total", "sum", "mean", "average"):
        raise InputError(f"line {rows[-1].line} is a {body[-1][0]!r} row, not data. Delete it.")
    return body
