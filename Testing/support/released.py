"""The files that the first release saved."""

import tarfile
import zipfile
from pathlib import Path

_ARCHIVE = Path(__file__).parents[1] / "released" / "format-1.tar.xz"


def unpack_released(folder):
    """Unpack them as if they had been saved in the folder that this returns."""
    with tarfile.open(_ARCHIVE) as archive:
        archive.extractall(folder, filter="data")
    root = folder / "cases"

    def moved(content):
        return content.replace(b"/srv/cases", root.as_posix().encode())

    for path in root.rglob("*.json"):
        path.write_bytes(moved(path.read_bytes()))
    for path in root.rglob("*.mrb"):
        with zipfile.ZipFile(path) as scene:
            members = {name: scene.read(name) for name in scene.namelist()}
        with zipfile.ZipFile(path, "w") as scene:
            for name, content in members.items():
                scene.writestr(name, moved(content) if name.endswith(".mrml") else content)
    return root
