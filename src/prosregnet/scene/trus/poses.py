"""The poses of one MR and ultrasound: the current one, those that were kept, and the steps to undo."""

import time
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from prosregnet.errors import InputError
from prosregnet.geometry.affine import Array
from prosregnet.geometry.transform import Transform
from prosregnet.trus.deformation import Deformation
from prosregnet.trus.pose import nearest_quarter_turn
from prosregnet.worker.messages.trus import Alignment

_GESTURE_PAUSE_S = 1.0
_MAX_UNDO = 200


@dataclass
class PoseBook:
    current: Alignment
    kept: dict[str, Alignment] = field(default_factory=dict)
    confirmed_axes: Array | None = None
    """How the ultrasound's voxel axes lay in the MR when the user confirmed the orientation."""
    _undo: list[Alignment] = field(default_factory=list)
    _redo: list[Alignment] = field(default_factory=list)
    _gesture: tuple[str, float] = ("", 0.0)

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        kept = {each["name"]: _from_json(each) for each in saved["kept"]}
        confirmed = saved["confirmed_axes"]
        return cls(_from_json(saved), kept, None if confirmed is None else np.array(confirmed))

    def to_json(self) -> dict[str, Any]:
        return _to_json(self.current) | {
            "kept": [{"name": name, **_to_json(each)} for name, each in self.kept.items()],
            "confirmed_axes": None if self.confirmed_axes is None else self.confirmed_axes.tolist(),
        }

    @property
    def can_undo(self) -> bool:
        return bool(self._undo)

    @property
    def can_redo(self) -> bool:
        return bool(self._redo)

    def move(self, alignment: Alignment, gesture: str = "") -> None:
        """Moves that follow each other closely in the same `gesture`, such as one drag, are undone together."""
        now = time.monotonic()
        if not gesture or gesture != self._gesture[0] or now - self._gesture[1] > _GESTURE_PAUSE_S:
            self._undo = [*self._undo[-_MAX_UNDO:], self.current]
        self.current, self._redo, self._gesture = alignment, [], (gesture, now)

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
        self.confirmed_axes = None if trus_axes is None else self.current.pose.affine[:3, :3].T @ trus_axes

    def is_confirmed(self, trus_axes: Array) -> bool:
        """A confirmation survives small corrections, but not a quarter turn or a mirrored header."""
        if self.confirmed_axes is None:
            return False
        change = self.current.pose.affine[:3, :3].T @ trus_axes @ self.confirmed_axes.T
        return bool(np.linalg.det(change) > 0 and nearest_quarter_turn(change) == 0)

    def _free(self, name: str) -> str:
        if name in self.kept:
            raise InputError(f"A pose named {name} is already kept. Choose another name.")
        return name


def _to_json(alignment: Alignment) -> dict[str, Any]:
    bend, unguided = alignment.deformation, alignment.unguided
    return {
        "mr_to_trus": alignment.pose.affine.tolist(),
        "deformation": bend and [bend.weights.tolist(), bend.gland_to_trus.tolist(), bend.radius_mm],
        "unguided": unguided and unguided.affine.tolist(),
    }


def _from_json(saved: dict[str, Any]) -> Alignment:
    """A pose that does not say where it came from may have been set by hand."""
    bend, unguided = saved.get("deformation"), saved.get("unguided", saved["mr_to_trus"])
    return Alignment(
        Transform(np.array(saved["mr_to_trus"])),
        Deformation(np.array(bend[0]), np.array(bend[1]), bend[2]) if bend else None,
        Transform(np.array(unguided)) if unguided else None,
    )
