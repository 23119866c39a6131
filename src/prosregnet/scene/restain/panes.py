"""The fixed slide, beside up to five others."""

from prosregnet.scene.views.layouts import Layout, Pane

PANES = {
    "fixed": Pane("RestainFixed", "F", 35, is_slide=True),
    "moving": Pane("RestainMoving", "M", 35, is_slide=True),
}
PANEL_PANES = PANES | {f"moving{n}": Pane(f"RestainMoving{n}", "M", 35, is_slide=True) for n in range(2, 6)}


def _layout(count: int) -> Layout:
    panes, across = tuple(PANEL_PANES.values())[:count], max(2, (count + 1) // 2)
    return Layout(7328 + count, tuple(filter(None, (panes[:across], panes[across:]))), has_crosshair=True)


LAYOUTS = tuple(map(_layout, range(2, len(PANEL_PANES) + 1)))
"""For one moving slide, for two, and so on."""
