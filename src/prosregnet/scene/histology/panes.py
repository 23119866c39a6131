"""The section beside its level of the MRI and, once registered, the warped section and the overlay."""

from prosregnet.scene.views.layouts import Layout, Pane

SECTION = Pane("ProsRegNetSection", "Slide", group=31, is_slide=True)
MRI = Pane("ProsRegNetMri", "MRI", group=32)
WARPED = Pane("ProsRegNetWarped", "Warped", group=32)
OVERLAY = Pane("ProsRegNetOverlay", "Overlay", group=32)
SIDE = Pane("ProsRegNetSide", "Side", group=30, orientation="Sagittal")
SOLID = Pane("ProsRegNetSolid", "3D", group=30, orientation="3D")

PAIRING = Layout(7310, ((SECTION, MRI),))
REVIEW = Layout(7311, ((SECTION, MRI), (WARPED, OVERLAY)))
SECTION_ALONE = Layout(7312, ((SECTION,),))
MRI_ALONE = Layout(7313, ((MRI,),))
SPECIMEN = Layout(7314, ((SECTION, MRI), (SIDE, SOLID)))
LAYOUTS = (PAIRING, REVIEW, SPECIMEN, SECTION_ALONE, MRI_ALONE)
