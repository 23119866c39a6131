"""Each finished feature as a command and as a Python call, on generated inputs of a given size."""

import json
import shutil
import sys
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from prosregnet.io.tables.spreadsheets import write_table
from prosregnet.io.volumes.volume import read_volume
from prosregnet.phantoms.fusion import write_fusion_phantom
from prosregnet.phantoms.prostate import write_phantom
from prosregnet.phantoms.slide_pair import write_slide_pair
from prosregnet.phantoms.specimen import write_specimen

_UNTUNED_SEED = 2027


@dataclass(frozen=True)
class Step:
    name: str
    command: str
    function: str
    paths: tuple[str, ...]
    options: dict[str, object] = field(default_factory=dict)

    @property
    def arguments(self) -> list[str]:
        flags = [(f"--{key.replace('_', '-')}", value) for key, value in self.options.items()]
        given = [str(word) for flag, value in flags for word in ([flag] if value is True else [flag, value])]
        return [*self.command.split(), *self.paths, *given]


def _export(format: str, out: str) -> Step:
    options = {"format": format, "out": out} | ({"include_flagged": True} if format == "nnunet" else {})
    return Step(f"export, {format}", "export", "export_result", ("result",), options)


_SCANS, _SLIDES = ("fusion/mr.nii.gz", "fusion/trus.nii.gz"), ("slides/he.ome.tif", "slides/ihc.ome.tif")
_FUSION = {"mr": _SCANS[0], "trus": _SCANS[1], "mr_gland": "fusion/mr_gland.nii.gz", "out": "fused"}
STEPS = [
    Step("segment", "segment", "segment", ("raw/t2.nii.gz",), {"out": "outline"}),
    Step("new", "new", "new_case", ("raw",), {"out": "new.json"}),
    Step("register, all stated", "register", "register", ("patient/case.json",), {"out": "result"}),
    Step("register, a raw folder", "register", "register", ("raw",), {"out": "raw-result"}),
    Step("register, quarters on found planes", "register", "register", ("specimen/case.json",), {"out": "blocks"}),
    Step("confirm", "confirm", "confirm", ("raw-result",), {"out": "confirmed.json"}),
    Step("report", "report", "write_report", ("result",)),
    Step("map-points", "map-points", "map_points", ("result", "points.csv", "mapped.csv"), {"to": "mri"}),
    *(_export(*each) for each in (("dicom-seg", "seg.dcm"), ("geojson", "geojson"), ("foci", "foci.csv"))),
    *(_export(*each) for each in (("ome-tiff", "ome"), ("nnunet", "Dataset001_Phantom"))),
    Step("cohort", "cohort", "register_cohort", ("cases",), {"out": "cohort"}),
    Step("study", "study", "run_study", ("cohort",), {"out": "study", "include_flagged": True}),
    Step("trus register", "trus register", "register_trus", (), _FUSION),
    Step("trus register --deformable", "trus register", "register_trus", (), _FUSION | {"deformable": True}),
    Step("restain", "restain", "register_restain", _SLIDES, {"out": "aligned"}),
    Step("restain --deformable", "restain", "register_restain", _SLIDES, {"out": "aligned", "deformable": True}),
    Step("restain --write-image", "restain", "register_restain", _SLIDES, {"out": "aligned", "write_image": True}),
]


def write_inputs(folder: Path, times: int) -> None:
    """`times` multiplies the pixels of slides, the voxels of ultrasound, the points and a cohort's cases."""
    sys.path.append(str(Path(__file__).parents[2] / "Testing"))
    from support.dicom import write_series

    side_px = round(800 * times**0.5)
    patient = write_phantom(folder / "patient", seed=_UNTUNED_SEED, slices=range(4, 10), side_px=side_px).case_path
    shutil.copytree(patient.parent, folder / "raw", ignore=shutil.ignore_patterns("case.json", "gland.*", "*.csv"))
    for number in range(times):
        write_phantom(folder / "cases" / str(number), seed=_UNTUNED_SEED + number, slices=(5, 7, 9), side_px=500)
        _change(folder / "cases" / str(number) / "case.json", id=f"case-{number}")
    write_series(read_volume(patient.with_name("t2.nii.gz")), patient.with_name("dicom"))
    _change(patient, mri="dicom")
    specimen = write_specimen(folder / "specimen", seed=_UNTUNED_SEED, side_px=side_px).case_path
    sections = [each | {"mri_position_lps": None} for each in json.loads(specimen.read_bytes())["sections"]]
    _change(specimen, sections=sections, cutting={"block_mm": 4.5, "normal_lps": "auto"})
    points = np.random.default_rng(0).uniform(0.3, 0.7, (10_000 * times, 2)) * side_px
    write_table(folder / "points.csv", ["section", "x", "y"], [["s03", *each] for each in points.round(1).tolist()])
    trus = sitk.ReadImage(write_fusion_phantom(folder / "fusion", seed=_UNTUNED_SEED).trus)
    size = [round(each * times ** (1 / 3)) for each in trus.GetSize()]
    spacing = np.multiply(trus.GetSpacing(), trus.GetSize()) / size
    finer = sitk.Resample(trus, size, sitk.Transform(), sitk.sitkLinear, trus.GetOrigin(), spacing, trus.GetDirection())
    sitk.WriteImage(finer, folder / _SCANS[1])
    write_slide_pair(folder / "slides", seed=_UNTUNED_SEED, size=(round(2000 * times**0.5), round(1500 * times**0.5)))


def _change(case: Path, **keys: object) -> None:
    case.write_text(json.dumps(json.loads(case.read_bytes()) | keys))
