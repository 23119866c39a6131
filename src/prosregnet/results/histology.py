"""A histology result folder. Its files are read when first needed."""

import json
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import shapely

from prosregnet.errors import InputError
from prosregnet.geometry.affine import Array, Mask, affine_from
from prosregnet.geometry.outlines import Region, mask_of, region_of, region_on_plane
from prosregnet.geometry.planes import AxialStack, SlicePlane
from prosregnet.geometry.section_transform import SectionTransform
from prosregnet.io.file_names import distinct_stems
from prosregnet.io.files import staged_file
from prosregnet.io.palette import label_colours, rgb_fractions
from prosregnet.io.transforms.section import read_section_transform, write_section_transform
from prosregnet.io.volumes.segmentations import Segment, write_segments
from prosregnet.io.volumes.volume import Volume, read_volume, write_volume
from prosregnet.results.histology_record import HistologyRecord, SectionRecord
from prosregnet.results.verdicts import Verdict, Verdicts


class SectionResult:
    def __init__(self, result: "HistologyResult", record: SectionRecord) -> None:
        self._result = result
        self.record = record
        self.id = record.id
        self.plane = SlicePlane(np.array(record.plane_to_lps))
        self.transform_path = result.folder / "transforms" / f"{self.id}.h5"
        self._automatic_path = result.folder / "uncorrected" / f"{self.id}.h5"
        self._outlines_path = result.folder / "outlines" / f"{self.id}.json"

    @cached_property
    def transform(self) -> SectionTransform:
        return read_section_transform(self.transform_path, self.plane)

    @cached_property
    def automatic_transform(self) -> SectionTransform:
        """The method's answer, before corrections."""
        return read_section_transform(self._automatic_path, self.plane) if self.record.corrections else self.transform

    @cached_property
    def section_outlines(self) -> dict[str, Region]:
        """Each label given for this section, in its own pixels. `gland` and `sampled` are always there."""
        try:
            shapes = json.loads(self._outlines_path.read_bytes())
        except (OSError, ValueError) as error:
            raise InputError(f"{self._outlines_path} is missing or damaged. Register the case again.") from error
        return {name: shapely.geometry.shape(shape) for name, shape in shapes.items()}

    @cached_property
    def outlines(self) -> dict[str, Region]:
        """The same labels in millimetres on `plane`."""
        return {name: region_on_plane(region, self.transform) for name, region in self.section_outlines.items()}

    @property
    def verdict(self) -> Verdict:
        return self._result.verdicts.of(self.id)

    @property
    def rejected(self) -> bool:
        return self._result.verdicts.rejects(self.id)

    @property
    def image_path(self) -> Path | None:
        """Where the slide was when it was registered."""
        image = self._result.record.inputs.get(f"{self.id}.image")
        return Path(image.path) if image else None

    def slice_of(self, volume: Volume) -> tuple[Array, Array]:
        """This section's slice of a volume of the result, anterior up, and the matrix from its pixels to `plane`."""
        stack = AxialStack(volume.grid)
        index = stack.index_at(self.record.mri_position_lps)
        corner_mm = self.plane.from_lps(stack.plane(index).to_lps([0, 0]))
        return stack.view(volume.array)[index], affine_from(np.diag(stack.pixel_mm), corner_mm)

    def region_of(self, mask: Volume) -> Region:
        """This section's slice of an MRI mask, in millimetres on `plane`."""
        return region_of(*self.slice_of(mask))

    def save(self, automatic: SectionTransform, corrected: SectionTransform, outlines: dict[str, Region]) -> None:
        self.automatic_transform, self.transform, self.section_outlines = automatic, corrected, outlines
        files = {self.transform_path: corrected} | (
            {self._automatic_path: automatic} if self.record.corrections else {}
        )
        for path, transform in files.items():
            path.parent.mkdir(exist_ok=True)
            write_section_transform(transform, self._result.stack.thickness_mm, path)
        shapes = (f"{json.dumps(name)}: {shapely.to_geojson(region)}" for name, region in outlines.items())
        self._outlines_path.parent.mkdir(exist_ok=True)
        self._outlines_path.write_text("{" + ",\n".join(shapes) + "}", encoding="utf-8")


class HistologyResult:
    def __init__(self, folder: Path, record: HistologyRecord, verdicts: Verdicts) -> None:
        self.folder, self.record, self.verdicts = folder, record, verdicts
        self.sections = [SectionResult(self, section) for section in record.sections]
        self.histology_path = folder / "histology.nrrd"
        self.segments_path = folder / "labels.seg.nrrd"
        self.uncertainty_path = folder / "uncertainty.nii.gz"
        self.t2_path = folder / "mri" / "t2.nii.gz"
        self.gland_path = folder / "mri" / "gland.nii.gz"
        self.label_paths = _volume_paths(folder / "labels", record.labels)
        self.mri_label_paths = _volume_paths(folder / "mri" / "labels", record.mri_labels)
        self.series_paths = _volume_paths(folder / "mri" / "series", list(record.mri_series))

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(folder, HistologyRecord.read(folder), Verdicts.read(folder))

    def section(self, section_id: str) -> SectionResult:
        for section in self.sections:
            if section.id.casefold() == section_id.casefold():
                return section
        known = ", ".join(section.id for section in self.sections)
        raise InputError(f"The result has no section {section_id!r}. Its sections are {known}.")

    @property
    def kept_sections(self) -> list[SectionResult]:
        """Those that no one has rejected."""
        return [section for section in self.sections if not section.rejected]

    @cached_property
    def t2(self) -> Volume:
        return read_volume(self.t2_path)

    @cached_property
    def stack(self) -> AxialStack:
        return AxialStack(self.t2.grid)

    @cached_property
    def gland(self) -> Volume:
        return read_volume(self.gland_path)

    @cached_property
    def mri_labels(self) -> dict[str, Volume]:
        return {name: read_volume(path) for name, path in self.mri_label_paths.items()}

    @cached_property
    def series(self) -> dict[str, Volume]:
        return {name: read_volume(path) for name, path in self.series_paths.items()}

    @cached_property
    def histology(self) -> Volume:
        """The warped sections in RGB, on black."""
        return read_volume(self.histology_path)

    @cached_property
    def uncertainty(self) -> Volume | None:
        """The expected error in millimetres, on the MRI's grid, and 0 off the tissue. Not every method has one."""
        return read_volume(self.uncertainty_path) if self.uncertainty_path.exists() else None

    def label_mask(self, name: str) -> Mask:
        """A label on the MRI's grid, from the sections that are not rejected."""
        mask = np.zeros(self.t2.grid.shape, dtype=bool)
        # A focus too small to cover a voxel's centre still gets a voxel, which must count as sampled.
        names = self.record.labels if name == "sampled" else [name]
        for section in self.kept_sections:
            layer, pixel_to_plane = section.slice_of(Volume(mask, self.t2.grid))
            for each in set(names) & section.outlines.keys():
                layer |= mask_of(section.outlines[each], self.stack.size, pixel_to_plane)
        return mask

    def save_verdicts(self, verdicts: Verdicts) -> None:
        """Save verdicts and notes, and rewrite the labels and summary if that changes which sections count."""
        self.verdicts = verdicts
        self.record.summarise(verdicts)
        if not self.segments_path.exists() or HistologyRecord.read(self.folder).rejected != self.record.rejected:
            self._write_labels()
        verdicts.write(self.folder)
        self.record.write(self.folder)

    def _write_labels(self) -> None:
        colours = label_colours(self.record.labels)
        segments = [Segment(name, self.label_mask(name), rgb_fractions(colours[name])) for name in self.record.labels]
        for segment in segments:
            with staged_file(self.label_paths[segment.name]) as staging:
                write_volume(Volume(segment.mask, self.t2.grid), staging)
        with staged_file(self.segments_path) as staging:
            write_segments(segments, self.t2.grid, staging)


def _volume_paths(folder: Path, names: list[str]) -> dict[str, Path]:
    return {name: folder / f"{stem}.nii.gz" for name, stem in distinct_stems(names).items()}
