"""The poses of one MR and ultrasound: the current one, those that were kept, and the steps to undo."""

import time
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from prosregnet.errors import InputError
from prosregnet.geometry.affine import Array
from prosregnet.trus.pose import nearest_quarter_turn

_GESTURE_PAUSE_S = 1.0
_MAX_UNDO = 200


@dataclass
class PoseBook:
    current: Array
    kept: dict[str, Array] = field(default_factory=dict)
    confirmed_axes: Array | None = None
    """How the ultrasound's voxel axes lay in the MR when the user confirmed the orientation."""
    _undo: list[Array] = field(default_factory=list)
    _redo: list[Array] = field(default_factory=list)
    _gesture: tuple[str, float] = ("", 0.0)

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        kept = {each["name"]: np.array(each["mr_to_trus"]) for each in saved["kept"]}
        confirmed = saved["confirmed_axes"]
        return cls(np.array(saved["mr_to_trus"]), kept, None if confirmed is None else np.array(confirmed))

    def to_json(self) -> dict[str, Any]:
        return {
            "mr_to_trus": self.current.tolist(),
            "kept": [{"name": name, "mr_to_trus": pose.tolist()} for name, pose in self.kept.items()],
            "confirmed_axes": None if self.confirmed_axes is None else self.confirmed_axes.tolist(),
        }

    @property
    def can_undo(self) -> bool:
        return bool(self._undo)

    @property
    def can_redo(self) -> bool:
        return bool(self._redo)

    def move(self, pose: Array, gesture: str = "") -> None:
        """Moves that follow each other closely in the same `gesture`, such as one drag, are undone together."""
        now = time.monotonic()
        if not gesture or gesture != self._gesture[0] or now - self._gesture[1] > _GESTURE_PAUSE_S:
            self._undo = [*self._undo[-_MAX_UNDO:], self.current]
        self.current, self._redo, self._gesture = pose, [], (gesture, now)

    def undo(self) -> None:
        self._redo.append(self.current)
        self.current, self._gesture = self._undo.pop(), ("", 0.0)

    def redo(self) -> None:
        self._undo.append(self.current)
        self.current = self._redo.pop()

    def keep(self, name: str = "") -> str:
        unused = (f"Pose {number}" for number in range(1, len(self.kept) + 2) if f"Pose {number}" not in self.kept)
        name = self._free(name.strip() or next(unused))
        self.kept[name] = self.current
        return name

    def rename(self, old: str, new: str) -> None:
        if not new.strip():
            raise InputError("Type the pose's new name first.")
        new = self._free(new.strip())
        self.kept = {new if name == old else name: pose for name, pose in self.kept.items()}

    def confirm(self, trus_axes: Array | None) -> None:
        self.confirmed_axes = None if trus_axes is None else self.current[:3, :3].T @ trus_axes

    def is_confirmed(self, trus_axes: Array) -> bool:
        """A confirmation survives small corrections, but not a quarter turn or a mirrored header."""
        if self.confirmed_axes is None:
            return False
        change = self.current[:3, :3].T @ trus_axes @ self.confirmed_axes.T
        return bool(np.linalg.det(change) > 0 and nearest_quarter_turn(change) == 0)

    def _free(self, name: str) -> str:
        if name in self.kept:
            raise InputError(f"A pose named {name} is already kept. Choose another name.")
        return name
