"""Views and their arrangements. Slicer imports this as it starts, so it needs nothing installed."""

from dataclasses import dataclass
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring


@dataclass(frozen=True)
class Pane:
    """A view in a layout. Its `tag` is unique in the application, and views of one `group` move together."""

    tag: str
    label: str
    group: int
    orientation: str = "Axial"
    """`Axial`, `Sagittal`, `Coronal` or `3D`."""
    is_slide: bool = False
    """It shows one flat picture, so it has no slice bar and the wheel zooms it."""

    @property
    def is_slice(self) -> bool:
        return self.orientation != "3D"

    @property
    def node_class(self) -> str:
        return "vtkMRMLSliceNode" if self.is_slice else "vtkMRMLViewNode"

    @property
    def node_id(self) -> str:
        return self.node_class + self.tag


@dataclass(frozen=True)
class Layout:
    id: int
    """Unique in the application, and kept in saved scenes."""
    rows: tuple[tuple[Pane, ...], ...]
    has_crosshair: bool = False
    has_rulers: bool = False

    @property
    def panes(self) -> list[Pane]:
        return [pane for row in self.rows for pane in row]

    def describe_to(self, layout_manager: Any) -> None:
        root = Element("layout", type="vertical")
        for panes in self.rows:
            row = SubElement(SubElement(root, "item"), "layout", type="horizontal")
            for pane in panes:
                # Without the stretch, a view with no slice bar comes out narrower than its neighbour.
                keys = {"class": pane.node_class, "singletontag": pane.tag, "horizontalStretch": "1"}
                view = SubElement(SubElement(row, "item"), "view", keys)
                properties = {"viewlabel": pane.label, "viewgroup": str(pane.group)}
                if pane.is_slice:
                    properties |= {"orientation": pane.orientation, "viewcolor": "#8fa8c8"}
                for name, value in properties.items():
                    SubElement(view, "property", name=name, action="default").text = value
        layout_manager.layoutLogic().GetLayoutNode().AddLayoutDescription(self.id, tostring(root, encoding="unicode"))
