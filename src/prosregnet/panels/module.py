"""The classes that Slicer looks for in a module file. Imports nothing that Slicer does not bundle."""

import time
from collections.abc import Sequence
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import qt
import slicer
from slicer.ScriptedLoadableModule import (
    ScriptedLoadableModule,
    ScriptedLoadableModuleTest,
    ScriptedLoadableModuleWidget,
)

from prosregnet.errors import InputError
from prosregnet.panels import dialogs, installation
from prosregnet.scene.views.layouts import Layout

if TYPE_CHECKING:
    from prosregnet.panels.panel import Panel


class Module(ScriptedLoadableModule):  # type: ignore[misc]
    title: str
    help_text: str
    layouts: Sequence[Layout]

    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        parent.title = self.title
        parent.categories = ["Registration"]
        parent.contributors = ["The ProsRegNet project"]
        parent.helpText = self.help_text
        parent.acknowledgementText = "For research use only. This is not a medical device."
        scene = slicer.mrmlScene
        scene.AddObserver(scene.StartImportEvent, lambda *_: self._describe_layouts())
        # Ahead of an open panel, whose views would otherwise be taken for the scene's.
        scene.AddObserver(scene.EndImportEvent, lambda *_: qt.QTimer.singleShot(0, self._claim), 1.0)

    def _describe_layouts(self) -> None:
        """A saved scene names its layout but does not describe it."""
        if manager := slicer.app.layoutManager():
            for layout in self.layouts:
                layout.describe_to(manager)

    def _claim(self) -> None:
        """A scene that was saved in this module's views opens the module, which alone can fill them."""
        manager = slicer.app.layoutManager()
        if manager and manager.layout in [layout.id for layout in self.layouts]:
            manager.setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView)  # To go back to, on leaving it.
            slicer.util.selectModule(self.moduleName)


class ModuleWidget(ScriptedLoadableModuleWidget):  # type: ignore[misc]
    """Shows the module's panel or, until its packages are there, an offer to install them."""

    panel_class: str
    """As `"package.file:Class"`, since it cannot be imported before the installation."""

    panel: "Panel | None" = None

    def setup(self) -> None:
        super().setup()
        self.offer = qt.QLabel()
        self.offer.wordWrap = True
        self.install_button = qt.QPushButton("Install")
        self.install_button.clicked.connect(lambda: self._install())
        self.layout.addWidget(self.offer)
        self.layout.addWidget(self.install_button)
        self._open_if_installed()

    def enter(self) -> None:
        self._open_if_installed()
        if self.panel:
            self.panel.set_entered(True)

    def exit(self) -> None:
        if self.panel:
            self.panel.set_entered(False)

    def cleanup(self) -> None:
        if self.panel:
            self.panel.cleanup()

    def _open_if_installed(self) -> None:
        if self.panel:
            return
        missing = installation.missing_requirements()
        self.offer.visible = self.install_button.visible = bool(missing)
        if missing:
            self.offer.text = (
                "Before its first use, this extension downloads the Python packages below into Slicer. "
                "That takes some minutes, and sends no patient data.\n\n" + "\n".join(missing)
            )
            return
        form_path = self.resourcePath(f"UI/{self.moduleName}.ui")
        self.panel = resolve_name(self.panel_class)(slicer.mrmlScene, self.moduleName, form_path)
        self.layout.addWidget(self.panel.widget, 1)

    def _install(self) -> None:
        try:
            needs_restart = installation.install()
        except InputError as error:
            self.offer.text = str(error)
            return
        if not needs_restart:
            self.enter()
            return
        self.offer.text = "Installed. Restart Slicer to finish."
        self.install_button.visible = False
        if dialogs.confirm("Restart Slicer now to finish the installation?"):
            slicer.util.restart()


class ModuleTest(ScriptedLoadableModuleTest):  # type: ignore[misc]
    """A self-test on the module's own panel. Slicer runs every method with "test" in its name."""

    def open_panel(self) -> Any:
        """The panel, shown, on an empty scene."""
        name = type(self).__name__.removesuffix("Test")
        self.assertEqual(installation.missing_requirements(), [], "Open the module and press Install first.")
        holds_data = slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLVolumeNode") is not None
        if holds_data and not dialogs.confirm("The self-test closes the scene without saving it."):
            self.skipTest("The scene was kept.")
        slicer.mrmlScene.Clear()
        slicer.util.selectModule(name)
        return slicer.util.getModuleWidget(name).panel

    def wait_for(self, panel: "Panel", seconds: float = 600) -> None:
        """Run the event loop until the panel's jobs are done; fail if one of them did."""
        deadline = time.monotonic() + seconds
        while not panel.jobs.idle:
            self.assertLess(time.monotonic(), deadline, "The job took too long.")
            slicer.app.processEvents()
            time.sleep(0.005)
        self.assertEqual(panel.status.error, "")
