"""Questions to the user. A cancelled dialog gives nothing."""

from pathlib import Path

import qt
import slicer

SLIDE_FILES = (
    "Slides and pictures (*.svs *.ndpi *.mrxs *.scn *.czi *.tif *.tiff *.dcm *.png *.jpg *.jpeg);;All files (*)"
)
ANNOTATION_FILES = "Outlines (*.geojson *.json *.xml *.ndpa *.zip *.gz);;All files (*)"


def ask_file(title: str, kinds: str) -> Path | None:
    """`kinds` is a Qt filter, such as `"Case files (*.json)"`."""
    return _path(qt.QFileDialog.getOpenFileName(slicer.util.mainWindow(), title, "", kinds))


def ask_files(title: str, kinds: str) -> list[Path]:
    return [Path(name) for name in qt.QFileDialog.getOpenFileNames(slicer.util.mainWindow(), title, "", kinds)]


def ask_save_path(title: str, kinds: str, suggestion: str) -> Path | None:
    """A typed name gains the suffix of `suggestion`, which Qt's own dialog does not add."""
    path = _path(qt.QFileDialog.getSaveFileName(slicer.util.mainWindow(), title, suggestion, kinds))
    suffix = Path(suggestion).suffix
    if path is None or path.suffix.lower() == suffix:
        return path
    path = path.with_name(path.name + suffix)
    return path if not path.exists() or confirm(f"Replace {path}?") else None


def ask_folder(title: str) -> Path | None:
    return _path(qt.QFileDialog.getExistingDirectory(slicer.util.mainWindow(), title))


def confirm(question: str) -> bool:
    return bool(slicer.util.confirmOkCancelDisplay(question, textFormat=qt.Qt.PlainText))


def open_in_browser(page: Path | str) -> None:
    qt.QDesktopServices.openUrl(qt.QUrl.fromLocalFile(str(page)))


def _path(name: str) -> Path | None:
    return Path(name) if name else None
