"""Telling a folder's slides from the masks drawn on them and from other pictures."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from prosregnet.errors import InputError
from prosregnet.histology.case.folder import names
from prosregnet.histology.case.folder.names import Words, names_along, says, words_of
from prosregnet.histology.case.labels import CANCER, LANDMARKS, URETHRA
from prosregnet.io.class_names import CANCER_WORDS
from prosregnet.io.slides.slide import open_slide
from prosregnet.io.stain_names import MARKERS

MASK, EXCLUDE = "mask", "exclude"
_GRADE = r"(?:gleason|gs|gg|isup|pattern|gp) \d+(?: [345])?|cribriform"
_MASK_ROLES = (
    (CANCER, rf"{CANCER_WORDS}|lesions?|{_GRADE}"),
    (URETHRA, "urethra"),
    (LANDMARKS, "landmarks?"),
    (EXCLUDE, "excluded?|tears?"),
    (MASK, "gland|capsule|tissue"),
)
_STAIN = f"ihc|{MARKERS}"
_FILLER = (
    r"he|hes|hist(?:o|ology|opathology)?|path(?:o|ology)?|wsi|whole ?mounts?|images?|img|slides|sections|slices|scans?"
    r"|prostate|masks?|labels?|seg(?:mentations?)?|annot(?:ations?)?|outlines?|rois?|qupath|qu path|asap|exports?|data"
)
_SECTION_WORD = r"s|sl|slice|slide|sec|section|level|block"
_VIEW = (
    r"thumb(nail)?s?|previews?|macros?|overviews?|gross|photos?|screen ?shots?|snapshots?|overlays?|reports?|figures?"
)
_RADIOLOGY, _PATHOLOGY = r"mri?|t 2 ?w?|adc|dwi|dicom", r"he|hist\w*|path\w*|wsi|slides?|sections?"
_LOOK_PX = 512
_FLAT_SHARE = 0.5


@dataclass(frozen=True, eq=False)
class SlideFile:
    """A slide, or a file that belongs to one."""

    path: Path
    name: str
    details: str = ""

    @cached_property
    def titles(self) -> list[str]:
        return names_along(Path(self.name))

    @cached_property
    def own_words(self) -> Words:
        """What is left of its stem without the words that say what kind of file it is."""
        return _telling(self.titles[0])

    @cached_property
    def folder_words(self) -> Words:
        return tuple(word for title in reversed(self.titles[1:]) for word in _telling(title))

    @property
    def words(self) -> Words:
        return self.folder_words + self.own_words

    @cached_property
    def stain(self) -> str:
        """Empty for H&E."""
        for title in self.titles:
            if found := re.search(rf"\b(?:{_STAIN}|(he))\b", " ".join(words_of(title))):
                return "" if found[1] else found[0]
        return ""

    @property
    def is_scanned(self) -> bool:
        return not self.name.lower().endswith((".png", ".jpg", ".jpeg", ".bmp", ".webp"))

    @property
    def is_aside(self) -> bool:
        """Named as a preview, a photograph or a picture of the MRI."""
        nearest = next((title for title in self.titles if says(f"{_RADIOLOGY}|{_PATHOLOGY}", title)), "")
        is_of_mri = says(_RADIOLOGY, nearest) and not says(_PATHOLOGY, nearest)
        return self.name.lower().endswith(names.PICTURE_ENDINGS) and (is_of_mri or says(_VIEW, *self.titles))

    @property
    def mask_role(self) -> str | None:
        """The label that a mask of this name gives: a grade, a plain role, or None if its name does not say."""
        for title in self.titles[:2]:
            if grade := re.search(rf"\b(?:{_GRADE})\b", " ".join(words_of(title))):
                return re.sub(r"(?<=\d) (?=\d)", "+", grade[0])
            if role := next((role for role, pattern in _MASK_ROLES if says(pattern, title)), None):
                return role
        return MASK if says("prostate", self.titles[0]) else None


def _telling(title: str) -> Words:
    roles = "|".join(pattern for _, pattern in _MASK_ROLES)
    rest = re.sub(rf"\b(?:{roles}|{_STAIN}|{_FILLER})\b", " ", " ".join(words_of(title)))
    return tuple(re.sub(rf"\b(?:{_SECTION_WORD})\b", "slice", rest).split())


def marked_share(file: SlideFile) -> float | None:
    """The share of a mask's pixels that it marks, or None for a stained picture. A mask is flat wherever it marks."""
    name = file.name.lower()
    if name.endswith(names.UNREADABLE_SLIDE_ENDINGS):
        raise InputError(f"{file.path} is in a slide format that cannot be read. Export it as OME-TIFF or SVS.")
    if name.endswith(names.SCANNER_ENDINGS[2:]) or not name.endswith(names.PICTURE_ENDINGS):
        return None
    with open_slide(file.path) as slide:
        pixels = slide.thumbnail(_LOOK_PX).astype(np.int32) @ [1 << 16, 1 << 8, 1]
    colours, counts = np.unique(pixels, return_counts=True)
    marked = pixels != colours[counts.argmax()]
    is_grey = bool(np.all(colours % 0x010101 == 0))
    flat = (pixels[1:] == pixels[:-1])[marked[1:]]
    # Small marks are all edge once shrunk, but a stain is never grey.
    if flat.size and flat.mean() < _FLAT_SHARE and not (is_grey and (marked.mean() < 0.1 or file.mask_role)):
        return None
    return float(marked.mean())
