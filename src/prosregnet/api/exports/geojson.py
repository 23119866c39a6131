"""What was outlined on the MRI, carried back onto each slide for QuPath."""

from collections.abc import Mapping
from pathlib import Path

import shapely

from prosregnet.errors import InputError
from prosregnet.geometry.outlines import parts_of, region_on_section
from prosregnet.io.annotations.drawing import write_qupath_geojson
from prosregnet.io.files import staged_file
from prosregnet.io.palette import label_colours
from prosregnet.results.histology import HistologyResult, SectionResult
from prosregnet.results.showing.stamp import stamp_of


def export_geojson(result: HistologyResult, files: Mapping[SectionResult, Path]) -> None:
    if not result.mri_labels:
        raise InputError(f'{result.folder} has no MRI lesions. Add them under "mri_labels", and register again.')
    # Named so that neither a pathologist nor a later registration takes them for histology's own.
    classes = {name: "MRI lesion" if name == "cancer" else f"MRI {name}" for name in result.mri_labels}
    colours = {classes[name]: colour for name, colour in label_colours(classes, on_mri=True).items()}
    for section, path in files.items():
        width, height = section.record.size
        slide = shapely.box(-0.5, -0.5, width - 0.5, height - 0.5)
        outlines = {}
        for name, mask in result.mri_labels.items():
            carried = region_on_section(section.region_of(mask), section.transform)
            outlines[classes[name]] = shapely.MultiPolygon(parts_of(carried.intersection(slide)))
        with staged_file(path) as staging:
            stamp = stamp_of(result, section)
            metadata = {"state": stamp.state.value, "prosregnet": stamp.model_dump_json()}
            write_qupath_geojson(staging, outlines, colours, metadata=metadata)
