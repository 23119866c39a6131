"""The two slides, side by side."""

from prosregnet.scene.views.layouts import Layout, Pane

PANES = {
    "fixed": Pane("RestainFixed", "F", 35, is_slide=True),
    "moving": Pane("RestainMoving", "M", 35, is_slide=True),
}

SIDE_BY_SIDE = Layout(7330, (tuple(PANES.values()),), has_crosshair=True)
LAYOUTS = (SIDE_BY_SIDE,)
