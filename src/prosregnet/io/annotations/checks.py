"""Signs that outlines count in other pixels than their slide's, although they lie within it."""

import math

from prosregnet.io.annotations.drawing import Drawing
from prosregnet.io.slides.slide import Slide, believable_pixel_size_um

_SAME_PIXEL_SIZE = 0.02


def other_pixels_reasons(drawing: Drawing, slide: Slide) -> list[str]:
    reasons = []
    if slide.has_orientation_tag and (drawing.outlines or drawing.marks):
        reasons.append(
            "The annotated picture is turned or mirrored by an orientation tag, which some annotation tools ignore. "
            "Check that the outlines lie on their tissue, or save the picture without the tag and outline that."
        )
    drawn_um, slide_um = believable_pixel_size_um(drawing.pixel_size_um), slide.pixel_size_um
    if drawn_um and slide_um and not math.isclose(drawn_um, slide_um, rel_tol=_SAME_PIXEL_SIZE):
        reasons.append(
            f"The outlines were drawn on pixels of {drawn_um:.3g} µm, but their slide's are {slide_um:.3g} µm. "
            "Give the scan that they were drawn on."
        )
    return reasons
