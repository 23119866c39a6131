"""The one worker process that all modules share."""

import os
import shutil
from collections.abc import Callable
from functools import cache
from pathlib import Path
from tempfile import mkdtemp

import qt
import slicer

import prosregnet
from prosregnet.scene.worker_client import WorkerClient


class QtProcess:
    """Slicer's Python as a child process, on Qt's event loop."""

    def __init__(self) -> None:
        self._on_output: Callable[[bytes], None] = lambda output: None
        self._on_exit: Callable[[], None] = lambda: None
        self._process = qt.QProcess()
        self._process.setProcessChannelMode(qt.QProcess.MergedChannels)
        self._process.readyReadStandardOutput.connect(self._read)
        # Unlike `finished`, this also tells of a start that failed, and has no overloads for PythonQt to choose from.
        self._process.stateChanged.connect(self._state_changed)

    def start(self, arguments: list[str], on_output: Callable[[bytes], None], on_exit: Callable[[], None]) -> None:
        self._on_output, self._on_exit = on_output, on_exit
        environment = qt.QProcessEnvironment.systemEnvironment()
        search_path = [str(Path(prosregnet.__file__).parents[1]), environment.value("PYTHONPATH")]
        environment.insert("PYTHONPATH", os.pathsep.join(filter(None, search_path)))
        self._process.setProcessEnvironment(environment)
        self._process.start(shutil.which("PythonSlicer") or "PythonSlicer", arguments)

    def write(self, line: bytes) -> None:
        self._process.write(qt.QByteArray(line))

    def stop(self) -> None:
        self._process.closeWriteChannel()
        self._process.waitForFinished(2000)

    def call_later(self, seconds: float, callback: Callable[[], None]) -> None:
        qt.QTimer.singleShot(round(seconds * 1000), callback)

    def _read(self) -> None:
        self._on_output(bytes(self._process.readAllStandardOutput().data()))

    def _state_changed(self) -> None:
        if self._process.state() == qt.QProcess.NotRunning:
            # A QProcess must not be restarted from inside one of its own signals.
            self.call_later(0, self._on_exit)


@cache
def scratch_folder() -> Path:
    """Holds copies of patient images, so it is private to the user and removed when Slicer quits."""
    return Path(mkdtemp(prefix="ProsRegNet-", dir=slicer.app.temporaryPath))


@cache
def shared_worker() -> WorkerClient:
    client = WorkerClient(QtProcess(), scratch_folder())

    def shut_down() -> None:
        client.close()
        shutil.rmtree(scratch_folder(), ignore_errors=True)

    slicer.app.aboutToQuit.connect(shut_down)
    return client
