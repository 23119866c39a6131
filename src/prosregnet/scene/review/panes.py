"""The six views of a review, and the two that teaching leaves until the answer is revealed."""

from prosregnet.scene.views.layouts import Layout, Pane

T2 = Pane("TumorBoardT2", "T2", 37)
SERIES = Pane("TumorBoardSeries", "S", 37)
HISTOLOGY = Pane("TumorBoardHistology", "H", 37)
OVERLAY = Pane("TumorBoardOverlay", "O", 37)
# In a group of its own, it keeps the whole gland in sight while the others zoom in.
OVERVIEW = Pane("TumorBoardOverview", "W", 38)
GLAND_3D = Pane("TumorBoard3D", "3D", 38, "3D")

BOARD = Layout(7340, ((T2, SERIES, GLAND_3D), (HISTOLOGY, OVERLAY, OVERVIEW)), has_crosshair=True, has_rulers=True)
QUESTION = Layout(7341, ((T2, SERIES),), has_crosshair=True, has_rulers=True)
LAYOUTS = (BOARD, QUESTION)
LINKED = (T2, SERIES, HISTOLOGY, OVERLAY)
SLICES = (*LINKED, OVERVIEW)
