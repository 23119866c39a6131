"""Everything that one view shows."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

from prosregnet.scene.state import Node


class SideLetters(Enum):
    """The letters at a view's left and right edges. The value follows each letter."""

    CERTAIN = ""
    UNCONFIRMED = "?"
    NONE = None

    @classmethod
    def of(cls, is_certain: bool) -> "SideLetters":
        return cls.CERTAIN if is_certain else cls.UNCONFIRMED


@dataclass(frozen=True)
class Content:
    background: Node | None = None
    foreground: Node | None = None
    opacity: float = 1.0
    overlays: Sequence[Node | None] = ()
    """Segmentations, point lists, models and transforms. No other is drawn in the view."""
    caption: str = ""
    warning: bool = False
    sides: SideLetters = SideLetters.CERTAIN
