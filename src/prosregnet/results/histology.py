"""A histology result folder. Its files are read when first needed."""

import json
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import shapely

from prosregnet.errors import InputError
from prosregnet.geometry.affine import Array, Mask
from prosregnet.geometry.levels import Level
from prosregnet.geometry.outlines import Region, regions_on_plane
from prosregnet.geometry.planes import AxialStack, SlicePlane
from prosregnet.geometry.section_transform import SectionTransform
from prosregnet.geometry.solids import Outlined, solid_of
from prosregnet.io.file_names import distinct_stems
from prosregnet.io.palette import label_colours, rgb_fractions
from prosregnet.io.transforms.itk import read_transform, write_transform
from prosregnet.io.typed_entries import meant_id
from prosregnet.io.volumes.segmentations import Segment, write_segments
from prosregnet.io.volumes.volume import Volume, read_volume, write_volume
from prosregnet.results.folder import RESULT_FILE, read_result_json
from prosregnet.results.histology_record import HistologyRecord, SectionRecord
from prosregnet.results.reasons import SIDE_CODES, Reason, State
from prosregnet.results.rule import OverlapRule
from prosregnet.results.showing.notebooks import ShownInNotebooks
from prosregnet.results.stains import StainResult
from prosregnet.results.storage.migrations import FORMAT
from prosregnet.results.storage.staging import staged_update
from prosregnet.results.verdicts import Verdict, Verdicts


class SectionResult:
    def __init__(self, result: "HistologyResult", record: SectionRecord) -> None:
        self._result = result
        self.record = record
        self.id = record.id
        self.plane = SlicePlane(np.array(record.plane_to_lps))
        self.level = Level(self.plane, record.thickness_mm)
        self.transform_path = result.folder / "transforms" / f"{self.id}.h5"
        self._automatic_path = result.folder / "uncorrected" / f"{self.id}.h5"
        self._outlines_path = result.folder / "outlines" / f"{self.id}.json"

    @cached_property
    def transform(self) -> SectionTransform:
        return self._read_transform(self.transform_path)

    @cached_property
    def automatic_transform(self) -> SectionTransform:
        """The method's answer, before corrections."""
        return self._read_transform(self._automatic_path) if self.record.corrections else self.transform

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
        return regions_on_plane(self.section_outlines, self.transform)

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

    @cached_property
    def stains(self) -> list[StainResult]:
        """Its further slides, in the case's order."""
        folder, inputs = self._result.folder / "stains" / self.id, self._result.record.inputs
        return [
            StainResult(record, inputs[f"{self.id}.stains.{index}.image"], folder / f"{index + 1}.h5")
            for index, record in enumerate(self.record.stains)
        ]

    @property
    def reasons(self) -> list[Reason]:
        """Those that are still open."""
        return self.record.open_reasons(self.verdict)

    @property
    def state(self) -> State:
        return self.record.state_with(self.verdict, self.reasons)

    @property
    def side_is_certain(self) -> bool:
        """Stated or confirmed by a person, with no open sign to the contrary."""
        return self.verdict.side != "wrong" and not any(each.code in SIDE_CODES for each in self._standing_reasons)

    @property
    def _standing_reasons(self) -> list[Reason]:
        return self.record.reasons if self.rejected else self.reasons

    def slice_of(self, volume: Volume) -> tuple[Array, Array]:
        """A volume of the result on this section's level, anterior up, and the matrix from its pixels to `plane`."""
        return self.level.sample(volume.array, volume.grid), self.level.raster(volume.grid).pixel_to_plane

    @property
    def picture(self) -> tuple[Array, Array]:
        """The warped histology of its whole level, in RGB on black, and the matrix from its pixels to `plane`."""
        return self.slice_of(self._result.histology)

    def region_of(self, mask: Volume) -> Region:
        """An MRI mask on this section's level, in millimetres on `plane`."""
        return self.level.region_of(mask.array, mask.grid)

    def _read_transform(self, path: Path) -> SectionTransform:
        try:
            return SectionTransform.from_space(read_transform(path, 3), self.plane)
        except InputError as error:
            raise InputError(f"{path} is missing or damaged. Register the case again.") from error

    def save_transforms(self) -> None:
        files = {self.transform_path: self.transform}
        if self.record.corrections:
            files[self._automatic_path] = self.automatic_transform
        for path, transform in files.items():
            path.parent.mkdir(exist_ok=True)
            write_transform(transform.in_space(self.level.thickness_mm), path)

    def save_outlines(self, outlines: dict[str, Region]) -> None:
        self.section_outlines = outlines
        shapes = (f"{json.dumps(name)}: {shapely.to_geojson(region)}" for name, region in outlines.items())
        self._outlines_path.parent.mkdir(exist_ok=True)
        self._outlines_path.write_text("{" + ",\n".join(shapes) + "}", encoding="utf-8")


class HistologyResult(ShownInNotebooks):
    def __init__(self, folder: Path, record: HistologyRecord, verdicts: Verdicts) -> None:
        self.folder, self.record, self.verdicts = folder, record, verdicts
        record.summarise(verdicts)
        self.sections = [SectionResult(self, section) for section in record.sections]
        self.histology_path = folder / "histology.nrrd"
        self.segments_path = folder / "labels.seg.nrrd"
        self.uncertainty_path = folder / "uncertainty.nii.gz"
        self.t2_path = folder / "mri" / "t2.nii.gz"
        self.gland_path = folder / "mri" / "gland.nii.gz"
        self.zones_path = folder / "mri" / "zones.nii.gz"
        self.label_paths = _volume_paths(folder / "labels", record.labels)
        self.mri_label_paths = _volume_paths(folder / "mri" / "labels", record.mri_labels)
        self.series_paths = _volume_paths(folder / "mri" / "series", list(record.mri_series))

    @classmethod
    def load(cls, folder: Path) -> Self:
        record = HistologyRecord.read(folder)
        return cls(folder, record, _read_verdicts(folder, [section.id for section in record.sections]))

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

    @property
    def assessed_sections(self) -> list[SectionResult]:
        """The kept sections in which a pathologist looked for cancer."""
        return [section for section in self.kept_sections if section.record.assessed]

    def section_table(self) -> list[dict[str, object]]:
        """A row for each section, as `pandas.DataFrame` takes them."""
        keys = {
            "id",
            "mri_slice",
            "thickness_mm",
            "assessed",
            "flip",
            "rotation_deg",
            "confidence",
            "expected_error_mm",
        }
        return [
            each.record.model_dump(include=keys) | {"state": each.state.value} | each.record.measures
            for each in self.sections
        ]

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
    def zones(self) -> Volume | None:
        """1 in the peripheral zone and 2 in the rest of the gland, where the zones are known."""
        return read_volume(self.zones_path) if self.zones_path.exists() else None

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
        grid = self.t2.grid
        mask, levels = np.zeros(grid.shape, dtype=bool), [each.level for each in self.sections]
        # A focus too small to cover a voxel's centre still gets a voxel, which must count as sampled.
        names = self.record.labels if name == "sampled" else [name]
        for section in self.assessed_sections if name == "sampled" else self.kept_sections:
            raster = section.level.raster(grid)
            if drawn := [raster.mask_of(section.outlines[each]) for each in set(names) & section.outlines.keys()]:
                section.level.widened(levels).paint(mask, grid, np.any(drawn, axis=0), raster)
        return mask

    def continuous_label(self, name: str = "cancer") -> tuple[Mask, Array]:
        """A label whose shape changes smoothly between assessed levels, on the MRI's grid, and each voxel's source:
        0 unknown, 1 interpolated, 2 measured."""
        outlines = [
            Outlined(each.level, each.outlines.get(name, shapely.Polygon()), each.outlines["sampled"])
            for each in self.assessed_sections
        ]
        return solid_of(outlines, self.gland.array > 0, self.gland.grid)

    @property
    def is_behind(self) -> bool:
        """Whether the saved labels and record have yet to follow the verdicts, as after these were typed."""
        saved = read_result_json(self.folder) if (self.folder / RESULT_FILE).exists() else {}
        labels_are_whole = all(path.exists() and path.stat().st_size for path in self._label_files)
        keys = {"format", "rejected", "accepted", "state", "review"}
        return not labels_are_whole or self.record.model_dump(include=keys) != {key: saved.get(key) for key in keys}

    def save_verdicts(self, verdicts: Verdicts) -> None:
        """Save these verdicts and notes in place of the present ones."""
        self.update_verdicts(lambda _: verdicts)

    def update_verdicts(
        self,
        change: Callable[[Verdicts], Verdicts],
        write_more: Callable[[Path], object] | None = None,
        rule: OverlapRule | None = None,
    ) -> None:
        """Change the verdicts as they are saved by now, so that nobody else's are lost, and the rule if one is given.

        `write_more` may write new versions of other files into the folder that it is given. All change together.
        """
        ids, earlier = [section.id for section in self.sections], (self.verdicts, self.record.rule)
        try:
            with staged_update(self.folder) as staging:
                saved = HistologyRecord.read(self.folder) if (self.folder / RESULT_FILE).exists() else self.record
                if saved.registration_id != self.record.registration_id:
                    raise InputError(f"{self.folder} has been registered again since it was opened. Open it again.")
                self._hold(change(_read_verdicts(self.folder, ids)).matched_to(ids), rule or saved.rule)
                if self.is_behind:
                    self._write_labels(staging)
                self.record.write(staging)
                self.verdicts.write(staging)
                if write_more:
                    write_more(staging)
        except BaseException:
            self._hold(*earlier)
            raise

    def _hold(self, verdicts: Verdicts, rule: OverlapRule) -> None:
        self.verdicts, self.record.rule = verdicts, rule
        self.record.summarise(verdicts)

    @property
    def _label_files(self) -> list[Path]:
        return [self.segments_path, *self.label_paths.values()]

    def _write_labels(self, staging: Path) -> None:
        colours = label_colours(self.record.labels)
        segments = [Segment(name, self.label_mask(name), rgb_fractions(colours[name])) for name in self.record.labels]
        segments_path, *paths = (staging / path.relative_to(self.folder) for path in self._label_files)
        for segment, path in zip(segments, paths, strict=True):
            path.parent.mkdir(exist_ok=True)
            write_volume(Volume(segment.mask, self.t2.grid), path)
        if self.record.cutting:
            (staging / "continuous").mkdir()
            for name, array in zip(("cancer", "source"), self.continuous_label(), strict=True):
                write_volume(Volume(array, self.t2.grid), staging / "continuous" / f"{name}.nii.gz")
        write_segments(segments, self.t2.grid, segments_path, state=self.record.state, review=self.record.review)


def _read_verdicts(folder: Path, ids: list[str]) -> Verdicts:
    verdicts = Verdicts.read(folder)
    unknown = {name: each for name, each in verdicts.sections.items() if meant_id(name, ids) is None}
    if unknown and read_result_json(folder)["format"] < FORMAT:
        # Format 1 kept what was said of a section that had left the case under its id.
        verdicts = verdicts.retired([name for name, each in unknown.items() if each.out_of_date or not each.verdict])
    return verdicts.matched_to(ids)


def _volume_paths(folder: Path, names: list[str]) -> dict[str, Path]:
    return {name: folder / f"{stem}.nii.gz" for name, stem in distinct_stems(names).items()}
