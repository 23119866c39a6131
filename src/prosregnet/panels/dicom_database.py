"""Slicer's own DICOM database."""

from os.path import commonpath
from pathlib import Path

import slicer

from prosregnet.io.volumes.sources import VolumeSource
from prosregnet.scene.state import Node

_SERIES_UID = "0020,000E"


def series_of(volume: Node | None) -> VolumeSource | None:
    """The files that a volume was loaded from, if the database still has them all."""
    instances = (volume.GetAttribute("DICOM.instanceUIDs") or "").split() if volume else []
    files = [Path(slicer.dicomDatabase.fileForInstance(instance)) for instance in instances]
    if not files or not all(file.is_file() for file in files):
        return None
    folder = Path(commonpath([file.parent for file in files]))
    return VolumeSource(path=folder, series=slicer.dicomDatabase.instanceValue(instances[0], _SERIES_UID))
