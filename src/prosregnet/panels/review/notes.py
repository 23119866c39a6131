"""A box for a note that saves itself."""

from collections.abc import Callable
from typing import Any

import qt

from prosregnet.errors import InputError
from prosregnet.panels.panel import Panel
from prosregnet.scene.review.patient import Patient

_PAUSE_MS = 1000


class NoteBox:
    """Text that cannot be saved, as in a read-only folder, is kept, shown again, and tried again with the next save."""

    def __init__(self, panel: Panel, edit: Any, save: Callable[[Patient, str | None, str], None]) -> None:
        self._panel, self._edit, self._save = panel, edit, save
        self._subject: tuple[Patient, str | None] | None = None
        self._unsaved: dict[tuple[Any, ...], tuple[Patient, str | None, str]] = {}
        self._timer = qt.QTimer()
        self._timer.setSingleShot(True)  # In PythonQt, `singleShot` is the static function and not the property.
        self._timer.interval = _PAUSE_MS
        panel.on(edit.textChanged, self._typed)
        panel.on(self._timer.timeout, self.save)

    def show(self, subject: tuple[Patient, str | None] | None) -> None:
        """The note on a patient's section, or on the case for the section None."""
        self._subject, text = subject, ""
        if subject:
            verdicts, section_id = subject[0].result.verdicts, subject[1]
            text = verdicts.note if section_id is None else verdicts.of(section_id).note
            text = self._unsaved.get(_key(*subject), (text,))[-1]
        with self._panel.showing():
            self._edit.enabled = subject is not None
            if self._edit.plainText != text:
                self._edit.plainText = text

    def save(self) -> None:
        self._timer.stop()
        for key, note in list(self._unsaved.items()):
            try:
                self._save(*note)
                del self._unsaved[key]
            except (InputError, OSError) as error:
                self._panel.status.show_error(f"A note on {note[0].result.record.id} is not saved. {error}")

    def _typed(self) -> None:
        if self._subject:
            self._unsaved[_key(*self._subject)] = (*self._subject, self._edit.plainText)
            self._timer.start()


def _key(patient: Patient, section_id: str | None) -> tuple[Any, ...]:
    return patient.folder, patient.result.record.id, section_id
