import json

import numpy as np
import pytest

from prosregnet.errors import InputError
from prosregnet.io.tables.landmark_pairs import read_landmark_pairs
from prosregnet.io.tables.markups import write_markups
from prosregnet.io.tables.points import LPS_COLUMNS, PIXEL_COLUMNS, read_point_table


def as_json(system, position, **keys):
    points = [{"label": "apex, left", "position": position}, {"position": "", "positionStatus": "undefined"}]
    return "a.mrk.json", json.dumps({"markups": [{"coordinateSystem": system, "controlPoints": points, **keys}]})


def as_fcsv(system, position):
    rows = f'1,{position},0,0,0,1,1,1,0,"apex, left",,,2,0\n2,0,0,0,0,0,0,1,1,1,0,unplaced,,,0,0\n'
    return "a.FCSV", f"# Markups fiducial file version = 5.6\r\n# CoordinateSystem = {system}\r\n{rows}"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        as_json("LPS", [1.5, -2, 3]),
        as_json("RAS", [-1.5, 2, 3]),
        as_json("LPS", [1500, -2000, 3000], coordinateUnits=["um", "UCUM", "micrometer"]),
        *(as_fcsv(system, "1.5,-2,3") for system in ("LPS", 1)),
        *(as_fcsv(system, "-1.5,2,3") for system in ("RAS", 0)),
    ],
)
def test_placed_points_read_as_lps_and_survive_being_written(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    read_point_table(tmp_path / name, LPS_COLUMNS).write(tmp_path / f"copy-{name}")

    for path in tmp_path.iterdir():
        table = read_point_table(path, LPS_COLUMNS)
        assert (table.texts("label"), table.points(LPS_COLUMNS).tolist()) == (["apex, left"], [[1.5, -2, 3]])


@pytest.mark.parametrize(
    ("file", "columns", "cause"),
    [
        (as_fcsv("IJK", "1,2,3"), LPS_COLUMNS, "LPS or RAS"),
        (as_fcsv("LPS", "1,2,3"), PIXEL_COLUMNS, "but no x, y"),
        (("a.fcsv", ""), LPS_COLUMNS, "is empty"),
        (("case.json", '{"mri": "t2"}'), LPS_COLUMNS, "not a Slicer point list"),
    ],
)
def test_what_is_not_a_list_of_places_in_the_patient_is_refused(tmp_path, file, columns, cause):
    (tmp_path / file[0]).write_text(file[1])

    with pytest.raises(InputError, match=cause):
        read_point_table(tmp_path / file[0], columns)


def test_landmarks_pair_by_their_labels(tmp_path):
    path, points = tmp_path / "pairs.mrk.json", np.arange(12.0).reshape(4, 3)
    write_markups(path, ["MR apex", "MR_1", "TRUS-1", "Apex (US)"], points)

    np.testing.assert_array_equal(read_landmark_pairs(path), [points[[0, 1]], points[[3, 2]]])
    write_markups(path, ["MR apex", "MR_1", "TRUS-2", "Apex (US)"], points)
    with pytest.raises(InputError, match="does not pair"):
        read_landmark_pairs(path)


@pytest.mark.parametrize(
    "header", ["mr_l;mr_p;mr_s;trus_l;trus_p;trus_s", "MR L (mm);MR P;mr-s;TRUS L;trus_p_mm;TRUS S"]
)
def test_a_landmarks_three_decimals_are_no_thousands(tmp_path, header):
    (tmp_path / "pairs.csv").write_text(f"{header}\n1.125;2.250;3.375;4.125;5.250;6.375\n")

    on_mr, on_trus = read_landmark_pairs(tmp_path / "pairs.csv")

    assert (on_mr.tolist(), on_trus.tolist()) == ([[1.125, 2.25, 3.375]], [[4.125, 5.25, 6.375]])
