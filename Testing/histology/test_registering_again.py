import subprocess
import sys
import zipfile
from collections import Counter

import numpy as np
import pytest

from prosregnet import load_result, register, write_reports
from prosregnet.histology.inputs import mri_gland, slide_content
from prosregnet.histology.methods import best
from prosregnet.io import workings
from prosregnet.phantoms.prostate import write_phantom
from support.cases import CaseCopy, interior_points


@pytest.fixture
def case(phantom, tmp_path):
    return CaseCopy(phantom, tmp_path / "case")


@pytest.fixture
def new_command(monkeypatch):
    """Registers with nothing left in memory, and gives the result and a count of the work."""
    work = Counter()

    def count(module, name, size=lambda _: 1):
        real = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *a, **k: work.update({name: size(a[0])}) or real(*a, **k))

    count(slide_content, "find_tissue")
    count(mri_gland, "_look")
    count(best, "textures_of", len)
    count(best, "unfolded", len)
    count(best, "fit_pairs", lambda glands: len(glands.cover))

    def run(case_file, out):
        work.clear()
        workings._recent.clear()
        slide_content._reading.cache_clear()
        return register(case_file, out), dict(work)

    return run


def assert_same(result, other, case):
    assert result.record.review == other.record.review
    np.testing.assert_array_equal(result.zones.array, other.zones.array)
    for one, two, truth in zip(result.sections, other.sections, case.truths, strict=True):
        places = (each.transform.section_to_mri(interior_points(truth)) for each in (one, two))
        np.testing.assert_allclose(*places, atol=1e-3)
        assert one.record.confidence == pytest.approx(two.record.confidence, abs=1e-4)


def test_only_the_changed_section_is_worked_out_and_the_result_is_that_of_a_fresh_run(case, new_command, tmp_path):
    _, at_first = new_command(case.save(), tmp_path / "out")
    assert new_command(case.save(), tmp_path / "out")[1] == {}
    image = case.sections[1]["image"]
    case.put_picture(image, case.picture(image) // 2 * 2)

    again, work = new_command(case.save(), tmp_path / "out")

    assert 0 < work.pop("fit_pairs") <= at_first["fit_pairs"] / 3
    assert work == {"find_tissue": 1, "textures_of": 2, "unfolded": 1}
    assert_same(again, new_command(case.save(), tmp_path / "fresh")[0], case)


def test_nothing_is_taken_over_that_a_changed_flip_or_mask_has_outdated(case, new_command, tmp_path):
    new_command(case.save(), tmp_path / "out")
    case.sections[0]["flip"] = not case.sections[0]["flip"]
    case.change_volumes(lambda image: image[2:-2, 2:-2])

    again, work = new_command(case.save(), tmp_path / "out")

    assert work["_look"] == 1 and "find_tissue" not in work
    assert_same(again, new_command(case.save(), tmp_path / "fresh")[0], case)


@pytest.mark.parametrize("fault", ["damaged", "deleted", "from other code"])
def test_workings_that_cannot_be_trusted_are_worked_out_again(fault, case, new_command, tmp_path, monkeypatch):
    del case.sections[1:]
    _, at_first = new_command(case.save(), tmp_path / "out")
    file = tmp_path / "out" / workings.WORKINGS_FILE
    if fault == "damaged":
        content = bytearray(file.read_bytes())
        content[len(content) // 2] ^= 1
        file.write_bytes(content)
    elif fault == "deleted":
        file.unlink()
    else:
        monkeypatch.setattr(workings, "_installation", lambda: b"another")

    assert new_command(case.save(), tmp_path / "out")[1] == at_first


def test_a_result_holds_no_workings_of_the_case_before_it(case, new_command, tmp_path):
    def names(folder):
        with zipfile.ZipFile(tmp_path / folder / workings.WORKINGS_FILE) as archive:
            return set(archive.namelist())

    register(case.save(), tmp_path / "out")
    of_all = names("out")
    del case.sections[1:]
    register(case.save(), tmp_path / "out")
    new_command(case.folder / "case.json", tmp_path / "alone")

    assert names("out") <= names("alone") and len(names("alone")) < len(of_all)


def test_the_matching_rule_stays_with_its_own_patient(case, tmp_path):
    del case.sections[1:]
    register(case.save(), tmp_path / "out")
    write_reports(tmp_path / "out", rule={"tolerance_mm": 10})
    assert register(case.save(), tmp_path / "out").record.rule.tolerance_mm == 10

    other = write_phantom(tmp_path / "other", seed=1, slices=(7,), side_px=300)

    assert register(other.case_path, tmp_path / "out").record.rule.tolerance_mm == 3


def test_the_default_command_runs_without_torch(case, tmp_path):
    del case.entries["gland"], case.sections[1:]
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "prosregnet",
        "register",
        case.save(),
        "--out",
        tmp_path / "out",
    ]

    imports = subprocess.run(command, capture_output=True, text=True, check=False).stderr

    assert load_result(tmp_path / "out").record.gland_source == "found"
    assert "numpy.linalg" in imports and "torch.nn" not in imports
