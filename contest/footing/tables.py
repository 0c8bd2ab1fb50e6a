"""Read a table from a file, whatever its format, and find its columns."""

from __future__ import annotations

import io
import re
from fnmatch import fnmatch
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from contest.footing.delimited import read_delimited, typed_column
from contest.footing.inputs import InputError

if TYPE_CHECKING:
    from astropy.table import Column, Table

MAX_BYTES = 250_000_000

_SNANA_HEADER = re.compile(r"^[ \t]*VAR(?:NAMES|LIST):([^#\n]*)", re.MULTILINE)
_SNANA_ROW = re.compile(r"^[ \t]*(?:SN|ROW|GAL|OBS):([^#\n]*)", re.MULTILINE)
_SNANA_KEY = re.compile(r"^(?!SN:|ROW:|GAL:|OBS:|VAR)([A-Z][\w()]*):([^#\n]*)", re.MULTILINE)
_SNANA_NAME_COLUMNS = {"CID", "SNID"}
_CDS_DESCRIPTION = re.compile(
    r"^Byte-by-byte Description of file:([^\n]*)\n(?:.*?^-{20,}[ \t]*$){3}\n?",
    re.MULTILINE | re.DOTALL | re.IGNORECASE,
)


def read_table(
    path: str | PathLike[str],
    *,
    readme: str | PathLike[str] | None = None,
    hdu: int | str | None = None,
) -> Table:
    """Read a table, recognising the format from the contents rather than the file's name.

    CSV, TSV, whitespace columns, ECSV, FITS, VOTable, CDS/VizieR, IPAC, SNANA and NumPy's
    ``.npy`` are read, compressed too, up to 250 MB once uncompressed.

    Parameters
    ----------
    path : path-like
        The file.
    readme : path-like, optional
        The ReadMe of a CDS table. One that lies beside the file and describes it is found unasked.
    hdu : int or str, optional
        The extension of a FITS file; by default the first table.

    Returns
    -------
    astropy.table.Table
        Empty cells are masked. A column with anything but numbers, such as the limit ``<1.2``,
        stays text. Columns without names are ``col1``, ``col2``, ...

    Examples
    --------
    >>> from contest.footing.paths import data_path
    >>> read_table(data_path("51peg_elodie.csv")).colnames
    ['jd', 'rv', 'rv_error']
    """
    file = Path(path).expanduser()
    try:
        content = _read_bytes(file)
        table = _read_binary(content, hdu)
        if table is None:
            table = _read_text(_decode(content), file, readme)
        if len(table) == 0:
            raise InputError("it has no rows of data.")
    except InputError as error:
        raise InputError(f"Cannot read {str(path)!r}: {error}") from None
    except Exception as error:  # each of astropy's parsers has its own kinds of exception
        raise InputError(f"Cannot read {str(path)!r}: it seems damaged ({error}).") from error
    return table


def column(table: Table, name: str) -> Column:
    """Return the column with this name, whatever its letter case and stray spaces.

    Examples
    --------
    >>> from astropy.table import Table
    >>> column(Table({"Flux": [1.5]}), "flux").name
    'Flux'
    """
    if name in table.colnames:
        return table[name]
    wanted = name.casefold().split()
    matches = [found for found in table.colnames if found.casefold().split() == wanted]
    if len(matches) == 1:
        return table[matches[0]]
    if matches:
        raise InputError(f"The column {name!r} could be any of {matches}. Give its exact name.")
    existing = ", ".join(map(repr, table.colnames))
    raise InputError(f"There is no column {name!r}. The columns are: {existing}.")


def _read_bytes(file: Path) -> bytes:
    from astropy.utils.data import get_readable_fileobj

    if not file.is_file():
        raise InputError("it is a folder." if file.is_dir() else "there is no such file.")
    if file.stat().st_size <= MAX_BYTES:
        with get_readable_fileobj(file, encoding="binary") as stream:
            content = stream.read(MAX_BYTES + 1)
        if len(content) <= MAX_BYTES:
            return content
    raise InputError(
        f"it holds more than {MAX_BYTES // 10**6} MB. Keep only the rows and columns that you need."
    )


def _decode(content: bytes) -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig").read()
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"line {line} is not UTF-8 text. Save the file as UTF-8 ('CSV UTF-8' in a spreadsheet)."
        ) from None


def _read_binary(content: bytes, hdu: int | str | None) -> Table | None:
    from astropy.table import Table

    stream = io.BytesIO(content)
    if content.startswith(b"SIMPLE  ="):
        return _read_fits(stream, hdu)
    if b"<VOTABLE" in content[:4096] and content.lstrip(b"\xef\xbb\xbf \r\n").startswith(b"<"):
        return Table.read(stream, format="votable", use_names_over_ids=True)
    if content.startswith(b"\x93NUMPY"):
        array = np.load(stream)
        if array.dtype.names:
            return Table(array)
        array = array.reshape(len(array), -1)
        return Table(array, names=[f"col{i + 1}" for i in range(array.shape[1])])
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError("it is a spreadsheet or a zip archive. Save the table as CSV.")
    return None


def _read_fits(stream: io.BytesIO, hdu: int | str | None) -> Table:
    from astropy.io import fits
    from astropy.table import Table

    with fits.open(stream) as extensions:
        tables = [e for e in extensions if isinstance(e, fits.BinTableHDU | fits.TableHDU)]
        if not tables:
            raise InputError("this FITS file holds no table, only images.")
        chosen = tables[0] if hdu is None else extensions[hdu]
        return Table.read(chosen, unit_parse_strict="silent")


def _read_text(text: str, file: Path, readme: str | PathLike[str] | None) -> Table:
    from astropy.io import ascii

    if "\0" in text:
        raise InputError("it is not a text table, or not UTF-8. Save it as CSV in UTF-8.")
    if description := _cds_description(file, readme):
        text = description + text
    if text.lstrip().startswith("# %ECSV"):
        style = "ecsv"
    elif "Byte-by-byte" in text[:200_000] and _CDS_DESCRIPTION.search(text):
        style = "cds"
    elif re.match(
        r"(?:\\.*\n|\s*\n)*\|.*\n\| *-*(?:char|int|long|double|float|real|[cildfr]\b)", text
    ):
        style = "ipac"
    elif header := _SNANA_HEADER.search(text):
        return _read_snana(text, header)
    else:
        return read_delimited(text)
    return ascii.read(text.strip("\n").split("\n"), format=style, guess=False)


def _cds_description(file: Path, readme: str | PathLike[str] | None) -> str:
    """Return the part of a CDS ReadMe that describes this file's columns, if there is one."""
    path = Path(readme).expanduser() if readme else file.with_name("ReadMe")
    if not readme and not path.is_file():
        return ""
    sections = list(_CDS_DESCRIPTION.finditer(path.read_text(encoding="utf-8", errors="replace")))
    for section in sections:
        patterns = section[1].replace(",", " ").split()
        named = any(fnmatch(file.name.removesuffix(".gz"), pattern) for pattern in patterns)
        if named or (readme and len(sections) == 1):
            return section[0]
    if readme:
        described = ", ".join(section[1].strip() for section in sections) or "no file"
        raise InputError(f"the ReadMe describes {described}. Give the file its name from there.")
    return ""


def _read_snana(text: str, header: re.Match[str]) -> Table:
    from astropy.table import Table

    names = header[1].split()
    if any(other.split() != names for other in _SNANA_HEADER.findall(text, header.end())):
        raise InputError("it joins SNANA tables with different columns. Keep them in two files.")
    cells: list[str] = []
    for row in _SNANA_ROW.finditer(text, header.end()):
        values = row[1].split()
        if len(values) != len(names):
            line = text.count("\n", 0, row.start()) + 1
            raise InputError(f"line {line} has {len(values)} values for {len(names)} names.")
        cells += values
    columns = [
        np.array(cells[i :: len(names)], dtype=str)
        if name.upper() in _SNANA_NAME_COLUMNS
        else typed_column(cells[i :: len(names)])
        for i, name in enumerate(names)
    ]
    keys = {key: value.strip() for key, value in _SNANA_KEY.findall(text, 0, header.start())}
    return Table(columns, names=names, meta=keys, copy=False)
