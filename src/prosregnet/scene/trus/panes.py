"""Six views: the MR above, or a kept pose to compare with, and the ultrasound fused with the MR below."""

from prosregnet.scene.views.layouts import Layout, Pane

_ORIENTATIONS = ("Axial", "Sagittal", "Coronal")
UPPER = tuple(Pane(f"TrusUpper{name}", name[0], 33, name) for name in _ORIENTATIONS)
LOWER = tuple(Pane(f"TrusLower{name}", name[0], 33, name) for name in _ORIENTATIONS)

FUSION = Layout(7320, (UPPER, LOWER))
LAYOUTS = (FUSION,)
