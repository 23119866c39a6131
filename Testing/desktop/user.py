"""A person at the desktop application: clicks, keys and dialogs go through Qt's events, and views are read back."""

import time
from collections import Counter

import ctk
import numpy as np
import qt
import slicer
import vtk
from vtk.util.numpy_support import vtk_to_numpy

from prosregnet.panels.desktop import view_owner
from prosregnet.scene.frames import ras_from_lps
from prosregnet.scene.views.aims import Aim
from prosregnet.scene.views.overlays import is_overlay_display

Qt = qt.Qt


def in_a_fresh_slicer(journey):
    """Quit, and start Slicer again before this journey. The files in `user.folder` stay."""
    journey.starts_afresh = True
    return journey


class User:
    def __init__(self, folder, out, screen):
        self.folder, self.out, self.screen = folder, out, screen
        self.window = slicer.util.mainWindow()
        self.panel = self.ui = None
        self._replies, self._complaints = [], []
        qt.QCoreApplication.setAttribute(Qt.AA_DontUseNativeDialogs)
        self._timer = qt.QTimer()
        self._timer.timeout.connect(self._answer_dialog)
        self._timer.start(100)
        self.resize(*screen)
        slicer.app.errorLogModel().connect(
            "entryAdded(QDateTime,QString,ctkErrorLogLevel::LogLevel,QString,ctkErrorLogContext,QString)", self._logged
        )

    def resize(self, width, height):
        """Fill a screen of this size, but for its title bar and task bar."""
        self.size = width, height - 64
        self.window.showNormal()
        self.window.setGeometry(0, 0, *self.size)
        slicer.app.setActiveWindow(self.window)
        self.settle()

    def take_complaints(self):
        complaints, self._complaints = Counter(self._complaints), []
        return "".join(f"In the log, {count} times: {text}\n" for text, count in complaints.items())

    def settle(self):
        """Let timers, resizing and drawing catch up."""
        for _ in range(6):
            slicer.app.processEvents()
            time.sleep(0.02)

    def wait(self, *, error=False):
        """Let the module's jobs finish. An error on its status line fails the journey, unless one is expected."""
        deadline = time.monotonic() + 1800
        self.settle()
        while self.panel and not self.panel.jobs.idle:
            assert time.monotonic() < deadline, "The job took too long."
            self.settle()
        assert not self._replies, f"No dialog asked for {self._replies}."
        assert not self.panel or bool(self.panel.status.error) == error, self.panel.status.error or "No error shows."

    def open(self, module):
        """Switch to a module. For one of ours, `panel` and `ui` are then its own."""
        slicer.util.selectModule(module)
        self.panel = getattr(slicer.util.getModuleWidget(module), "panel", None)
        self.ui = self.panel and self.panel.ui
        self.wait()
        return self.ui

    def close_scene(self):
        slicer.mrmlScene.Clear()
        self.wait()

    def save_scene(self, name):
        assert slicer.util.saveScene(str(self.folder / name))

    def load_scene(self, path, module):
        """The scene must open its module by itself."""
        slicer.util.loadScene(str(self.folder / path))
        self.settle()
        assert slicer.util.selectedModule() == module, slicer.util.selectedModule()
        return self.open(module)

    def turn_to(self, widget):
        """Open the tab and the folded box that hold a widget, and scroll to it."""
        child = widget
        while (parent := child.parentWidget()) is not None:
            if parent.inherits("QStackedWidget"):
                parent.setCurrentWidget(child)
                parent.parentWidget().setCurrentWidget(child)
            elif parent.inherits("ctkCollapsibleButton"):
                parent.collapsed = False
            elif parent.inherits("QScrollArea"):
                slicer.app.processEvents()
                parent.ensureWidgetVisible(widget)
            child = parent

    def click(self, button, *replies, error=False):
        """`replies` answer the dialogs that follow: a path, a list of paths, True for OK or False for Cancel."""
        self.turn_to(button)
        assert button.enabled and button.visible, f"{button.name} cannot be clicked."
        self._replies = list(replies)
        self._click_at(button, qt.QPoint(min(10, button.width // 2), button.height // 2))
        self.wait(error=error)

    def go_back_from_drawing(self):
        button = view_owner().desktop.back_button
        self.assert_in_sight(button, narrow=False)
        self.click(button)

    def choose(self, combo, text):
        self.turn_to(combo)
        assert combo.findText(text) >= 0, f"{combo.name} does not offer {text}."
        combo.currentIndex = combo.findText(text)
        self.wait()

    def press(self, key):
        target = slicer.app.focusWidget() or self.window
        for kind in (qt.QEvent.KeyPress, qt.QEvent.KeyRelease):
            slicer.app.sendEvent(target, qt.QKeyEvent(kind, key, Qt.NoModifier))
        self.wait()

    def click_in(self, pane, lps):
        view, point = self._view(pane), self._pixel_of(pane, lps)
        self._mouse(view, qt.QEvent.MouseMove, point, Qt.NoButton, Qt.NoButton)
        self._click_at(view, point)
        self.wait()

    def drag_in(self, pane, start_lps, end_lps):
        view, points = self._view(pane), [self._pixel_of(pane, lps) for lps in np.linspace(start_lps, end_lps, 4)]
        self._mouse(view, qt.QEvent.MouseMove, points[0], Qt.NoButton, Qt.NoButton)
        self._mouse(view, qt.QEvent.MouseButtonPress, points[0], Qt.LeftButton, Qt.LeftButton)
        for point in points[1:]:
            self._mouse(view, qt.QEvent.MouseMove, point, Qt.NoButton, Qt.LeftButton)
        self._mouse(view, qt.QEvent.MouseButtonRelease, points[-1], Qt.LeftButton, Qt.NoButton)
        self.wait()

    def wheel(self, pane, steps, *, control=False):
        """Forwards for positive steps, with the pointer well off the view's middle."""
        view, modifier = self._view(pane), Qt.ControlModifier if control else Qt.NoModifier
        point = qt.QPoint(view.width // 4, view.height // 3)
        self._mouse(view, qt.QEvent.MouseMove, point, Qt.NoButton, Qt.NoButton)
        for _ in range(abs(steps)):
            slicer.app.sendEvent(
                view, qt.QWheelEvent(qt.QPointF(point), 120 if steps > 0 else -120, Qt.NoButton, modifier)
            )
        self.wait()

    def aim(self, pane):
        """Where a view on screen looks: `centre_lps`, `span_mm`, `pixel_mm`."""
        aim = Aim(self._widget(pane).mrmlSliceNode())
        drawn_mm = np.linalg.norm(slicer.util.arrayFromVTKMatrix(aim.node.GetXYToRAS())[:3, 0])
        assert np.isclose(drawn_mm, aim.pixel_mm, rtol=1e-3), f"{pane.tag} is drawn at another zoom than it has."
        return aim

    def layers(self, pane):
        """The background and foreground nodes that a view draws."""
        logic = self._widget(pane).sliceLogic()
        return logic.GetBackgroundLayer().GetVolumeNode(), logic.GetForegroundLayer().GetVolumeNode()

    def opacity(self, pane):
        return self._widget(pane).mrmlSliceCompositeNode().GetForegroundOpacity()

    def overlays(self, pane):
        """Every segmentation, point list, model and transform that a view draws."""
        displays = filter(is_overlay_display, slicer.util.getNodesByClass("vtkMRMLDisplayNode"))
        return {each.GetDisplayableNode() for each in displays if each.GetVisibility(pane.node_id)}

    def words(self, pane):
        """The text over a slice view: its two side letters, then its caption."""
        view = self._widget(pane).sliceView()
        assert not view.cornerAnnotation().GetVisibility(), "Slicer's corner text shows."
        props = view.renderWindow().GetRenderers().GetFirstRenderer().GetViewProps()
        return [prop.GetInput() for prop in props if prop.IsA("vtkTextActor") and prop.GetVisibility()]

    def pixels(self, pane):
        """What a view shows, as RGB rows from the top."""
        self._widget(pane).sliceView().forceRender()
        image = vtk.vtkImageData()
        ctk.ctkVTKWidgetsUtils.qImageToVTKImageData(ctk.ctkWidgetsUtils.grabWidget(self._view(pane)), image)
        width, height, _ = image.GetDimensions()
        return vtk_to_numpy(image.GetPointData().GetScalars()).reshape(height, width, -1)[::-1, :, :3].copy()

    def picture(self, name):
        """Save the whole window in the output folder."""
        self.settle()
        slicer.util.forceRenderAllViews()
        assert ctk.ctkWidgetsUtils.grabWidget(self.window).save(str(self.out / f"{name}.png"))

    def assert_in_sight(self, *widgets, narrow=True):
        """Without scrolling, in a panel that takes at most a third of the window, which has not outgrown the screen."""
        assert (self.window.width, self.window.height) == self.size, (self.window.width, self.window.height)
        dock = slicer.util.findChild(self.window, "PanelDockWidget")
        assert not narrow or dock.width <= self.size[0] / 3 + 1, f"The panel is {dock.width} px wide."
        for widget in widgets:
            seen = widget.visibleRegion().boundingRect()
            assert (seen.width(), seen.height()) == (widget.width, widget.height), f"{widget.name} is out of sight."

    def _widget(self, pane):
        widget = slicer.app.layoutManager().sliceWidget(pane.tag)
        assert widget is not None and widget.visible, f"The view {pane.tag} is not on screen."
        return widget

    def _view(self, pane):
        return self._widget(pane).sliceView().VTKWidget()

    def _pixel_of(self, pane, lps):
        view, node = self._view(pane), self.aim(pane).node
        x, y, _, _ = np.linalg.solve(slicer.util.arrayFromVTKMatrix(node.GetXYToRAS()), [*ras_from_lps(lps), 1])
        scale = view.width / node.GetDimensions()[0]
        return qt.QPoint(round(x * scale), view.height - 1 - round(y * scale))

    def _click_at(self, widget, point):
        self._mouse(widget, qt.QEvent.MouseButtonPress, point, Qt.LeftButton, Qt.LeftButton)
        self._mouse(widget, qt.QEvent.MouseButtonRelease, point, Qt.LeftButton, Qt.NoButton)

    def _mouse(self, widget, kind, point, button, held):
        slicer.app.sendEvent(widget, qt.QMouseEvent(kind, qt.QPointF(point), button, held, Qt.NoModifier))
        slicer.app.processEvents()

    def _answer_dialog(self):
        dialog = slicer.app.activeModalWidget()
        if dialog is None or dialog.inherits("QProgressDialog"):
            return
        if not self._replies:
            self._complaints.append(f"An unexpected dialog opened: {dialog.windowTitle}")
        reply = self._replies.pop(0) if self._replies else False
        if reply is False:
            dialog.reject()
        elif reply is True:
            dialog.button(qt.QMessageBox.Ok).click()
        else:
            typed = " ".join(f'"{each}"' for each in reply) if isinstance(reply, list) else str(reply)
            slicer.util.findChild(dialog, "fileNameEdit").text = typed
            dialog.accept()
        slicer.app.setActiveWindow(self.window)

    def _logged(self, when, thread, level, origin, context, text):
        is_from_bare_x = "(SetInputFocus)" in text  # With no window manager, a window may be given focus too soon.
        if level >= ctk.ctkErrorLogLevel.Warning and not is_from_bare_x:
            self._complaints.append(text.strip())
