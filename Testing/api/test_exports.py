import csv
import json
import shutil

import highdicom as hd
import numpy as np
import pydicom
import pytest
import shapely
import tifffile
from PIL import Image

from prosregnet import InputError, lesion_table, load_result, register, write_report
from prosregnet.api.exports.exporting import FORMATS, export_result
from prosregnet.geometry.affine import apply_affine
from prosregnet.histology.inputs.preparation import Orientation
from prosregnet.io.annotations.drawing import read_annotations, write_qupath_geojson
from prosregnet.io.slides.slide import open_slide
from prosregnet.io.volumes.sources import VolumeSource, read_mask
from prosregnet.io.volumes.volume import Volume, read_volume
from prosregnet.phantoms.prostate import write_phantom
from prosregnet.phantoms.specimen import write_specimen
from prosregnet.results.reasons import Reason
from prosregnet.results.verdicts import Verdict, Verdicts
from support.cases import CaseCopy
from support.command import run_prosregnet
from support.dicom import write_series


@pytest.fixture(scope="module")
def turned(tmp_path_factory):
    """A phantom whose MRI is DICOM, with a mirrored and a turned section."""
    folder = tmp_path_factory.mktemp("turned")
    orientations = [Orientation(flip=True, rotation_deg=90), Orientation(flip=False, rotation_deg=-35)]
    phantom = write_phantom(folder, slices=(7, 8), orientations=orientations, side_px=500)
    write_series(read_volume(folder / "t2.nii.gz"), folder / "dicom", 4)
    write_series(read_volume(folder / "adc.nii.gz"), folder / "dicom", 7, RescaleSlope=1e-6, RescaleType="mm2/s")
    case = json.loads(phantom.case_path.read_text())
    case |= {"id": "=cmd", "mri": {"path": "dicom", "series": 4}, "mri_series": {"ADC": {"path": "dicom", "series": 7}}}
    case["sections"][0]["labels"] = {"Glëason 4": "s01-cancer.png"}
    case["classes"] = {"Glëason 4": "cancer"}
    phantom.case_path.write_text(json.dumps(case))
    register(phantom.case_path, folder / "result")
    return phantom


@pytest.fixture
def result(turned, tmp_path):
    return load_result(shutil.copytree(turned.case_path.parent / "result", tmp_path / "result"))


def reject(result, *ids):
    result.save_verdicts(Verdicts(sections={name: Verdict(verdict="rejected") for name in ids}))


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))


def test_the_seg_refers_to_the_series_and_holds_the_kept_labels(turned, result, tmp_path):
    reject(result, "s02")
    images = map(pydicom.dcmread, (turned.case_path.parent / "dicom").iterdir())
    t2 = sorted((image for image in images if image.SeriesNumber == 4), key=lambda image: image.InstanceNumber)

    export_result(result.folder, tmp_path / "labels.dcm", format="dicom-seg")

    seg = hd.seg.segread(tmp_path / "labels.dcm")
    assert (seg.StudyInstanceUID, seg.FrameOfReferenceUID) == (t2[0].StudyInstanceUID, t2[0].FrameOfReferenceUID)
    assert seg.ReferencedSeriesSequence[0].SeriesInstanceUID == t2[0].SeriesInstanceUID
    for name in ("cancer", "sampled", "Glëason 4"):
        expected = read_volume(result.label_paths[name]).array
        by_instance = seg.get_pixels_by_source_instance(
            [image.SOPInstanceUID for image in t2],
            segment_numbers=seg.get_segment_numbers(segment_label=name),
            assert_missing_frames_are_empty=True,
        )
        by_position = read_mask(VolumeSource(path=tmp_path / "labels.dcm", segment=name), result.t2.grid)
        assert np.flatnonzero(expected.any(axis=(1, 2))).tolist() == [7]
        assert np.array_equal(by_instance[..., 0], expected) and np.array_equal(by_position, expected)


def test_a_seg_needs_the_series_that_was_registered(phantom_result, tmp_path):
    t2 = phantom_result.t2
    write_series(t2, tmp_path / "own")
    write_series(Volume(t2.array[:, ::-1], t2.grid), tmp_path / "other")

    def export(source):
        return export_result(phantom_result.folder, tmp_path / "seg.dcm", format="dicom-seg", source=source)

    with pytest.raises(InputError, match=r"is not DICOM.*--source"):
        export(None)
    with pytest.raises(InputError, match="not the T2 of this result"):
        export(tmp_path / "other")
    assert hd.seg.segread(export(tmp_path / "own").files[0]).number_of_segments == len(phantom_result.record.labels)


def test_mri_lesions_land_on_the_tumour_of_each_slide(turned, result, tmp_path):
    files = export_result(result.folder, tmp_path / "qupath", format="geojson").files

    for path, truth in zip(files, turned.sections, strict=True):
        lesion = read_annotations(path)["MRI lesion"]
        centre_lps = truth.section_to_mri(np.array(lesion.centroid.coords[0]))
        assert np.linalg.norm(centre_lps[:2] - turned.tumour_centre_lps[:2]) < 3
        assert lesion.intersection(result.section(truth.id).section_outlines["cancer"]).area > 0.7 * lesion.area


def test_an_earlier_export_of_a_rejected_section_is_withdrawn(result, tmp_path):
    export_result(result.folder, tmp_path / "qupath", format="geojson")
    reject(result, "s01")

    exported = export_result(result.folder, tmp_path / "qupath", format="geojson")

    assert [path.name for path in (tmp_path / "qupath").iterdir()] == ["s02.from-mri.geojson"]
    assert "s01 is rejected, and left out." in exported.notes
    with pytest.raises(InputError, match="nothing to export"):
        export_result(result.folder, tmp_path / "one.geojson", format="geojson", section="s01")


def test_an_earlier_export_of_a_section_that_has_left_the_case_is_named(result, tmp_path):
    first, _ = export_result(result.folder, tmp_path / "qupath", format="geojson").files
    stray = shutil.copy(first, first.with_name("s09.from-mri.geojson"))

    notes = export_result(result.folder, tmp_path / "qupath", format="geojson").notes

    assert stray.exists() and notes[-1].startswith(f"{stray} is of no section")


def test_a_new_path_that_ends_in_a_slash_is_a_folder(result, tmp_path):
    run = run_prosregnet("export", result.folder, "--format", "foci", "--out", f"{tmp_path}/new/")

    assert run.returncode == 0 and (tmp_path / "new" / "foci.csv").is_file()


def test_the_table_gives_the_focus_its_side_volume_and_means(result, tmp_path):
    run = run_prosregnet("export", result.folder, "--format", "foci", "--out", tmp_path / "foci.csv")
    reject(result, "s02")
    export_result(result.folder, tmp_path / "fewer.csv", format="foci")

    (focus,), (smaller,) = rows_of(tmp_path / "foci.csv"), rows_of(tmp_path / "fewer.csv")
    assert run.returncode == 0
    assert (focus["case"], focus["side"], focus["sections"], focus["classes"]) == (
        "'=cmd",
        "left",
        "s01, s02",
        "Glëason 4",
    )
    assert (focus["thickness_mm"], focus["borders_unknown"], focus["adc_units"]) == ("3", "yes", "mm2/s")
    assert 6e-4 < float(focus["mean_adc"]) < 1.2e-3
    assert smaller["sections"] == "s01"
    assert float(smaller["volume_mm3"]) == pytest.approx(result.label_mask("cancer").sum() * 0.5 * 0.5 * 3, rel=0.05)


def test_no_cancer_outlines_is_not_reported_as_no_cancer(result, tmp_path):
    for section in result.record.sections:
        section.assessed = False
    result.record.write(result.folder)

    with pytest.raises(InputError, match="foci are unknown"):
        export_result(result.folder, tmp_path / "foci.csv", format="foci")


def test_the_ome_tiff_shows_the_slide_where_its_matrix_says(result, tmp_path):
    section = result.section("s01")

    export_result(result.folder, tmp_path / "s01.ome.tif", format="ome-tiff", section="s01")

    with tifffile.TiffFile(tmp_path / "s01.ome.tif") as tiff, open_slide(section.image_path) as slide:
        picture, levels = tiff.asarray(), len(tiff.series[0].levels)
        image = tifffile.xml2dict(tiff.ome_metadata)["OME"]["Image"]
        pixel_to_lps = np.vstack([json.loads(image["Description"])["pixel_to_lps"], [0, 0, 1]])
        lps = apply_affine(pixel_to_lps, np.moveaxis(np.indices(picture.shape[:2])[::-1], 0, -1))
        expected = slide.sample(section.transform.mri_to_section(lps))
    assert levels > 1 and json.loads(image["Description"])["state"] == result.record.state
    assert pixel_to_lps[0, 0] == pixel_to_lps[1, 1] == pytest.approx(image["Pixels"]["PhysicalSizeX"] / 1000)
    assert np.abs(picture - expected.astype(int)).mean() < 5


def test_a_moved_slide_is_found_and_another_of_its_name_refused(result, tmp_path):
    (tmp_path / "slides").mkdir()
    options = {"format": "ome-tiff", "section": "s01", "source": tmp_path / "slides"}

    shutil.copy(result.section("s02").image_path, tmp_path / "slides" / "s01.png")
    with pytest.raises(InputError, match="moved or changed"):
        export_result(result.folder, tmp_path / "out", **options)
    shutil.copy(result.section("s01").image_path, tmp_path / "slides")
    assert export_result(result.folder, tmp_path / "out", **options).files[0].is_file()


def test_an_export_never_replaces_an_input_or_part_of_the_result(turned, result):
    for path in (turned.case_path, next((turned.case_path.parent / "dicom").iterdir()), result.segments_path):
        with pytest.raises(InputError, match="belongs to this result"):
            export_result(result.folder, path, format="foci")


def test_every_export_and_the_labels_carry_an_open_doubt(result, tmp_path):
    doubt = "It looks mirrored."
    result.record.sections[0].reasons = [Reason(code="mirrored", text=doubt, section="s01")]
    result.record.write(result.folder)
    write_report(result.folder)

    files = {format: export_result(result.folder, tmp_path / format, format=format).files[0] for format in FORMATS[:4]}

    seg = pydicom.dcmread(files["dicom-seg"])
    assert seg.SeriesDescription.startswith("SIDE UNCONFIRMED: NEEDS REVIEW") and doubt in seg.ImageComments
    assert rows_of(files["foci"])[0]["side_confirmed"] == "no"
    for path in (*files.values(), result.segments_path):
        assert doubt.encode() in path.read_bytes() and b"needs review" in path.read_bytes(), path
    with pytest.raises(InputError, match="needs review"):
        export_result(result.folder, tmp_path / "nnunet", format="nnunet")


@pytest.mark.parametrize("first", FORMATS[:4])
def test_two_patients_are_never_exported_into_one_folder(result, tmp_path, first):
    other = load_result(shutil.copytree(result.folder, tmp_path / "other"))
    other.record.id = "other"
    other.record.write(other.folder)
    (out := tmp_path / "out").mkdir()
    files = export_result(result.folder, out, format=first).files

    for format in FORMATS[:4]:
        with pytest.raises(InputError, match="an export of another case"):
            export_result(other.folder, out, format=format)

    assert sorted(out.iterdir()) == files == export_result(result.folder, out, format=first).files


def test_only_assessed_tissue_is_sampled_and_a_scored_mask_is_a_lesion(phantom, tmp_path):
    case = CaseCopy(phantom, tmp_path / "case")
    write_qupath_geojson(case.folder / "capsule.geojson", {"Capsule": shapely.Point(250, 250).buffer(150)})
    case.sections[0]["labels"] = {}
    case.sections[1] |= {"labels": {}, "annotations": "capsule.geojson"}
    case.entries["mri_labels"] = {"PI-RADS 4": case.entries["mri_labels"]["cancer"]}

    result = register(case.save(), tmp_path / "result")

    sampled = read_volume(result.label_paths["sampled"]).array
    assert np.flatnonzero(sampled.any(axis=(1, 2))).tolist() == [result.section("s03").record.mri_slice]
    assert [(row["finding"], row["pi_rads"]) for row in lesion_table(result)] == [("detected", None), ("detected", 4)]


def test_slanted_quarters_are_exported_assembled_and_a_rejected_one_leaves(tmp_path):
    specimen = write_specimen(tmp_path / "case", blocks=(3, 4), quartered=(3,), side_px=400)
    result = register(specimen.case_path, tmp_path / "result")
    quarters = [each for each in result.sections if each.record.section == "s03"]
    reject(result, quarters[0].id)

    files = export_result(result.folder, tmp_path / "out", format="ome-tiff").files
    outlines = export_result(result.folder, tmp_path / "out", format="geojson", section="s03").files

    assert [path.name for path in files] == ["s03.on-mri.ome.tif", "s04.on-mri.ome.tif"] and len(outlines) == 3
    picture = tifffile.imread(files[0]).astype(int)
    place = json.loads(tifffile.xml2dict(tifffile.tiffcomment(files[0]))["OME"]["Image"]["Description"])
    assert place["fragments"] == [each.id for each in quarters[1:]]
    for quarter in quarters:
        xy = specimen.pairs[quarter.id][0]
        lps = quarter.transform.section_to_mri(xy)
        x, y, _ = np.rint(np.linalg.solve(place["pixel_to_lps"], lps.T)).astype(int)
        shown = picture[y.clip(0, picture.shape[0] - 1), x.clip(0, picture.shape[1] - 1)]
        own = np.asarray(Image.open(quarter.image_path))[tuple(np.rint(xy).astype(int).T[::-1])]
        assert np.median(np.abs(shown - (255 if quarter.rejected else own))) < 10
    write_report(result.folder)
    assert "tilted 16° from" in (result.folder / "report.html").read_text(encoding="utf-8")
    assert [row["finding"] for row in lesion_table(result)] == ["detected", "detected"]
