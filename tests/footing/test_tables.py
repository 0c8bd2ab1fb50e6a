import gzip

import numpy as np
import pandas as pd
import pytest
from astropy import units as u
from astropy.io import fits
from astropy.table import Table
from hypothesis import given, settings
from hypothesis import strategies as st

import contest
from contest import InputError, read_table
from contest.footing import delimited, tables
from contest.footing.tables import column

CLEAN = "t,flux,sigma\n1.5,-20.25,0.5\n2.5,1234.5,0.25\n4.0,0.001,2.0\n"
VALUES = {"t": [1.5, 2.5, 4.0], "flux": [-20.25, 1234.5, 0.001], "sigma": [0.5, 0.25, 2.0]}
HEADER, BODY = CLEAN.split("\n", 1)


@pytest.fixture
def read(tmp_path):
    def write_and_read(content):
        path = tmp_path / "my table.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path)

    return write_and_read


def values(table):
    return {name: column(table, name).tolist() for name in VALUES}


AS_SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "tabs that align": CLEAN.replace(",", "\t\t").replace("\t\t", "\t", 2),
    "spaces": CLEAN.replace(",", "   "),
    "bars": CLEAN.replace(",", " | "),
    "semicolons": CLEAN.replace(",", ";"),
    "semicolons, decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "spaces, decimal commas": CLEAN.replace(",", " ").replace(".", ","),
    "thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "thousands, decimal commas": CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "title": "Light curve, night 2\n\n" + CLEAN,
    "title from a spreadsheet": "Light curve,,\nYear,2024,\n,,\n" + CLEAN + ",,\n",
    "title as wide as the table": "My light curve\n" + CLEAN.replace(",", " "),
    "comments": f"# one, two, three\n{HEADER}\n# a, b, c\n{BODY}# end\n",
    "commented header": "# Notes\n# " + CLEAN.replace(",", " ").replace("\n", "\n# -----\n", 1),
    "blank rows": CLEAN.replace("\n", "\n\n"),
    "other case, stray spaces": " T , Flux,SIGMA \n" + BODY,
    "trailing separator": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "units": f"{HEADER}\nd,mJy,[mJy]\n{BODY}",
    "typeset minus": CLEAN.replace("-", "−"),
    "Fortran exponent": CLEAN.replace("0.001", "1.0D-03"),
    "two files joined": CLEAN.replace("\n4.0", f"\n{HEADER}\n4.0"),
    "index from pandas": pd.DataFrame(VALUES).to_csv(),
    "gzipped": gzip.compress(CLEAN.encode()),
    "VizieR": f"#Title: x\n\n{HEADER}\nd,mJy,mJy\n---,------,----\n{BODY}".replace(",", "\t"),
    "SNANA": "# a\nNVAR: 3\nVARNAMES: t flux sigma\n"
    + "".join(f"SN: {row.replace(',', ' ')} # b\n\n" for row in BODY.split()),
}


@pytest.mark.parametrize("form", AS_SAVED)
def test_a_file_as_people_save_it_reads_as_the_clean_one(read, form):
    assert values(read(AS_SAVED[form])) == VALUES


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
@pytest.mark.parametrize("form", ["ascii.ecsv", "fits", "votable", "ascii.ipac", "ascii.mrt"])
def test_standard_formats_are_known_by_their_contents(read, tmp_path, form, compress):
    Table(VALUES, units={"t": u.day}).write(tmp_path / "written", format=form)
    table = read(compress((tmp_path / "written").read_bytes()))
    assert values(table) == VALUES
    assert table["t"].unit == u.day


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(
    rows=st.integers(1, 4).flatmap(
        lambda width: st.lists(
            st.tuples(*[st.floats(allow_nan=False)] * width), min_size=1, max_size=6
        )
    ),
    separator=st.sampled_from(",;\t "),
    prefix=st.sampled_from(["", "# ", "# A remark\n"]),
)
def test_any_floats_come_back_exactly(tmp_path_factory, rows, separator, prefix):
    names = ["x", "y", "err", "model"][: len(rows[0])]
    path = tmp_path_factory.mktemp("floats") / "table.txt"
    path.write_text(prefix + "\n".join(separator.join(map(str, row)) for row in [names, *rows]))
    table = read_table(path)
    assert table.colnames == names
    assert [tuple(row) for row in table] == rows


@pytest.mark.parametrize("blank", ["", "NA", "--", "#N/A"])
@pytest.mark.parametrize("cell", ["1.5", "-20.25", "2.0"])
def test_an_empty_cell_is_masked_and_no_row_is_lost(read, cell, blank):
    expected = {k: [None if v == float(cell) else v for v in vs] for k, vs in VALUES.items()}
    assert values(read(CLEAN.replace(cell, blank))) == expected


def test_limits_and_names_stay_text_and_nan_stays_nan(read):
    table = read("id,name,flux,t\n001,12_3,<1.2,nan\n002,4_5,3.5,2\n")
    assert [list(table[name]) for name in ("id", "name", "flux")] == [
        ["001", "002"],
        ["12_3", "4_5"],
        ["<1.2", "3.5"],
    ]
    assert np.isnan(table["t"][0])


@pytest.mark.parametrize("separator", ", \t")
@pytest.mark.parametrize("last", ["7 1e-3", "7.5 2", "7 NA", "7 <1", "7 nan", "n x"])
def test_a_long_table_reads_as_it_does_cell_by_cell(read, monkeypatch, separator, last):
    text = "n x\n" + "".join(f"{i} {i / 7}\n" for i in range(400)) + last
    quick = read(text.replace(" ", separator))
    monkeypatch.setattr(delimited, "_plain_numbers", lambda lines, layout: None)
    slow = read(text.replace(" ", separator))
    assert quick.dtype == slow.dtype
    assert [str(c.tolist()) for c in quick.itercols()] == [str(c.tolist()) for c in slow.itercols()]


def test_a_table_without_names_keeps_its_first_row(read):
    assert read(BODY)["col1"].tolist() == VALUES["t"]
    assert read("1.5\n2.5\n")["col1"].tolist() == [1.5, 2.5]
    assert read(pd.DataFrame(np.eye(2) / 2).to_csv(index=False))["0"].tolist() == [0.5, 0]


def test_one_column_with_decimal_commas_is_not_two(read):
    assert read("mass\n1,5\n2,25\n")["mass"].tolist() == [1.5, 2.25]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no rows"),
        (HEADER, "no rows"),
        (CLEAN.replace(",0.25", ""), "line 3 .* has 2 cells but the table has 3"),
        (CLEAN.replace("-20.25", "-20,25"), "line 2 .* has 4 cells"),
        ("time (d) flux\n1 2\n3 4\n", "line 1 .* has 3 cells"),
        ("a\tb\n1,234\t5\n2,345\t6\n", "'1,234' could mark decimals or thousands"),
        ("a,a\n1,2\n", "two columns are named 'a'"),
        ("name,mass\na,1.5\nb,2.5\nTotal,4\n", "line 4 is a 'Total' row"),
        ("t,µ\n1,2\n".encode("cp1252"), "line 1 is not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (b"PK\x03\x04", "spreadsheet"),
        (gzip.compress(CLEAN.encode())[:-12], "damaged"),
        ("VARNAMES: CID z\nSN: 1 0.1\nSN: 2\n", "line 3 has 1 values for 2 names"),
    ],
)
def test_a_file_that_is_bad_or_ambiguous_gets_its_cause(read, content, cause):
    with pytest.raises(InputError, match=f"my table.csv.*{cause}"):
        read(content)


def test_a_missing_file_and_an_image_are_refused(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        read_table(tmp_path / "absent.csv")
    fits.writeto(tmp_path / "image.fits", np.eye(3))
    with pytest.raises(InputError, match="holds no table"):
        read_table(tmp_path / "image.fits")


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_the_size_limit_counts_uncompressed_bytes(read, monkeypatch, compress):
    monkeypatch.setattr(tables, "MAX_BYTES", 1000)
    with pytest.raises(InputError, match="holds more than"):
        read(compress(b"1 2\n" * 1000))


def test_a_missing_column_lists_those_that_exist(read):
    with pytest.raises(InputError, match="no column 'time'.*'t', 'flux', 'sigma'"):
        column(read(CLEAN), "time")
    both = read("Ab,AB\n1,2\n")
    assert column(both, "AB")[0] == 2
    with pytest.raises(InputError, match="could be any of"):
        column(both, "ab")


def test_a_cds_readme_beside_the_file_is_found(tmp_path):
    Table(VALUES).write(tmp_path / "whole", format="ascii.mrt")
    lines = (tmp_path / "whole").read_text().replace("table.dat", "rv.dat").splitlines(True)
    (tmp_path / "ReadMe").write_text("".join(lines[:-3]))
    (tmp_path / "rv.dat").write_text("".join(lines[-3:]))
    assert values(read_table(tmp_path / "rv.dat")) == VALUES


@pytest.mark.parametrize(
    ("file", "rows", "name", "first"),
    [
        ("formats/Ancillary_G10.FITRES", 1048, "CID", "03D1au"),
        ("formats/SIM_0001.FITRES.gz", 3235, "CID", "287"),
        ("formats/FITOPT000_MUOPT000.M0DIF.cospar", 1, "OM", 0.3075),
        ("des/light_curves/des_real_01249851.dat", 53, "FLUXCAL", 39.744),
        ("wfit/des3yr_2026_format/chi2grid.txt.gz", 9169, "omm", 0.48),
        ("planck/COM_PowerSpect_CMB-TT-full_R3.01.txt", 2507, "+dDl", 533.062),
        ("planck/COM_PowerSpect_CMB-TT-binned_R3.01.txt", 83, "BestFit", 1461.11304),
        ("tables/all_emission_velocities.ecsv", 26, "mjd", 58168.26580564433),
    ],
)
def test_real_files(reference, file, rows, name, first):
    table = read_table(reference / file)
    assert (len(table), column(table, name)[0]) == (rows, first)


def test_a_real_cds_table_and_a_real_spectrum(reference):
    folder = reference / "tables"
    table = read_table(folder / "Birkby2017_table1.txt", readme=folder / "Birkby2017_readme.txt")
    assert (len(table), table["RV"][0], table["RV"].unit) == (639, -33258, u.m / u.s)
    spectrum = folder / "spec-4055-55359-0001.fits"
    assert np.array_equal(read_table(spectrum)["flux"], fits.getdata(spectrum, 1)["flux"])
    assert len(read_table(spectrum, hdu=2)) == 1


def test_a_limit_among_decimal_commas_is_the_only_cell_blamed(tmp_path):
    (tmp_path / "limit.csv").write_text("x;y\n1;2,5\n2;<1,2\n3;3,25\n")
    table = contest.read_table(tmp_path / "limit.csv")
    with pytest.raises(ValueError, match=r"'<1.2' in row 1 .*a limit"):
        contest.regression_test(table["x"], table["y"], 1, 0)
