import csv

import numpy as np
import pytest

from prosregnet.errors import InputError
from prosregnet.io.tables.points import read_point_table
from prosregnet.io.tables.spreadsheets import as_cell, write_table


def table_of(tmp_path, text, columns=("x", "y")):
    (tmp_path / "points.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_point_table(tmp_path / "points.csv", columns)


@pytest.mark.parametrize(
    "text",
    [
        "x,y\n1210.5,-3.25\n7,8",
        "\ufeffX; Y\r\n1210,5;-3,25\r\n;\r\n7;8\r\n\r\n",
        "sep=;\nLandmarks, case 7\n\nx;y;\n1.210,5;\u22123,25;\n7;8;\n",
        'y (px),x_px\n-3.25,"1,210.5"\n8,7\n',
        "note\tx\ty\na, b\t1 210,5\t-325e-2\nnote\tx\ty\n\t7\t8\n",
        '"x","y"\r"1210,5","-3,25"\r"7","8"\r',
    ],
)
def test_tables_as_they_are_saved_give_the_same_points(tmp_path, text):
    assert table_of(tmp_path, text).points(("x", "y")).tolist() == [[1210.5, -3.25], [7, 8]]


@pytest.mark.parametrize(
    ("text", "point"),
    [
        ("x,y\n1.234,5.678\n", [1.234, 5.678]),
        ("x;y\n1,234;5,678\n", [1.234, 5.678]),
        ("x;y\n1.234;5,5\n", [1234, 5.5]),
        ("x;y\n1.234;5.5\n", [1.234, 5.5]),
        ("l;p;s\n1.234;-5.678;9\n", [1.234, -5.678, 9]),
    ],
)
def test_a_number_that_reads_two_ways_follows_its_table(tmp_path, text, point):
    columns = ("x", "y") if len(point) == 2 else ("l", "p", "s")

    assert table_of(tmp_path, text, columns).points(columns).tolist() == [point]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x;y\n1.234;56\n", r"line 2: `x` is '1.234', which may mean 1.234 or 1234"),
        ("x,y\n1,2\n3,n/a\n", "line 3: `y` is 'n/a'"),
        ("x,y\n1,1e999\n", "line 2: `y`"),
        ("x,y\n12,5,3,25\n", "4 cells lie under 2 headings"),
        ("x,y,X\n1,2,3\n", "2 columns named `x`"),
        ("x (µm),y (µm)\n1,2\n", "no column x, y"),
        ('x,y,note\n1,2,"open\n3,4,b\n', "quotation"),
        ("x,y,note\n1,2,lésion\n".encode("cp1252"), "CSV UTF-8"),
        ("\n\n", "is empty"),
    ],
)
def test_an_unclear_table_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        table_of(tmp_path, text).points(("x", "y"))


def test_other_columns_are_kept_and_the_targets_replaced(tmp_path):
    table = table_of(tmp_path, "Note;X;Y;L\nbord, gauche;1,5;2;old\n")
    table.points(("x", "y"))
    table.set_points(("l", "p"), np.array([[-4.0, 0.25]]))
    table.write(tmp_path / "out.csv")

    assert (tmp_path / "out.csv").read_text() == 'Note,x,y,l,p\n"bord, gauche",1.5,2,-4.000000,0.250000\n'


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =A1", "\t=A1"])
def test_text_is_never_written_as_a_formula(tmp_path, text):
    write_table(tmp_path / "out.csv", [text, "n"], [[text, -1.5]])

    with (tmp_path / "out.csv").open(newline="") as stream:
        header, row = csv.reader(stream)
    assert header[0] == row[0] and row[0].startswith("'")
    assert row[1] == "-1.5"


def test_a_semicolon_cannot_start_a_formula_and_unknown_values_are_blank():
    assert [as_cell(value) for value in ("a;=1+1", "1;-2", None, float("nan"))] == ["a;'=1+1", "1;-2", "", ""]
