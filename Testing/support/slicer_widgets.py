"""Stand-ins for the widget classes that only the desktop application has, with the members that our forms use."""

import slicer
from PySide6 import QtCore, QtUiTools, QtWidgets
from PySide6.QtCore import Signal


def _stored(kind, name, default):
    def write(self, value):
        self.__dict__[f"_{name}"] = value

    return QtCore.Property(kind, lambda self: self.__dict__.get(f"_{name}", default), write)


def _forwarded(kind, child, name):
    return QtCore.Property(
        kind,
        lambda self: getattr(self, child).property(name),
        lambda self, value: getattr(self, child).setProperty(name, value),
    )


def _row(parent, *children):
    row = QtWidgets.QHBoxLayout(parent)
    row.setContentsMargins(0, 0, 0, 0)
    for child in children:
        row.addWidget(child)


def _narrow_combo():
    combo = QtWidgets.QComboBox()
    combo.setSizeAdjustPolicy(QtWidgets.QComboBox.AdjustToMinimumContentsLengthWithIcon)
    return combo


def _fill(combo, items, wanted):
    combo.blockSignals(True)
    combo.clear()
    for text, key in items:
        combo.addItem(text, key)
    combo.setCurrentIndex(max(combo.findData(wanted), 0))
    combo.blockSignals(False)


class qMRMLWidget(QtWidgets.QWidget):
    pass


class qMRMLNodeComboBox(QtWidgets.QWidget):
    """Like the real one, it picks the first node unless `noneEnabled` is set, and another when its own is removed."""

    currentNodeChanged = Signal(object)
    nodeTypes = _stored("QStringList", "nodeTypes", ())
    showChildNodeTypes = _stored(bool, "showChildNodeTypes", True)
    noneEnabled = _stored(bool, "noneEnabled", False)
    addEnabled = _stored(bool, "addEnabled", True)
    removeEnabled = _stored(bool, "removeEnabled", True)
    selectNodeUponCreation = _stored(bool, "selectNodeUponCreation", True)

    def __init__(self, parent=None):
        super().__init__(parent)
        self._scene, self._current, self._combo = None, "", _narrow_combo()
        _row(self, self._combo)
        self._combo.currentIndexChanged.connect(self._announce)

    def setMRMLScene(self, scene):
        self._scene = scene
        for event in (scene.NodeAddedEvent, scene.NodeRemovedEvent, scene.EndCloseEvent, scene.EndImportEvent):
            scene.AddObserver(event, lambda *_: self._refresh(self._current))
        self._refresh("")

    def currentNode(self):
        return self._scene.GetNodeByID(self._current) if self._current else None

    def setCurrentNode(self, node):
        self._refresh(node.GetID() if node else "")

    def _accepts(self, node):
        if node.GetHideFromEditors():
            return False
        return any(map(node.IsA, self.nodeTypes)) if self.showChildNodeTypes else node.GetClassName() in self.nodeTypes

    def _refresh(self, wanted):
        items = [(node.GetName(), node.GetID()) for node in self._scene.GetNodes() if self._accepts(node)]
        if wanted and items and self._scene.GetNodeByID(wanted) is None and not self._scene.IsClosing():
            wanted = items[0][1]
        _fill(self._combo, [("None", "")] * self.noneEnabled + items, wanted)
        self._announce()

    def _announce(self):
        previous, self._current = self._current, self._combo.currentData() or ""
        if previous != self._current:
            self.currentNodeChanged.emit(self.currentNode())


class qMRMLSegmentSelectorWidget(QtWidgets.QWidget):
    currentNodeChanged = Signal(object)
    currentSegmentChanged = Signal(str)
    noneEnabled = _forwarded(bool, "_nodes", "noneEnabled")
    selectNodeUponCreation = _stored(bool, "selectNodeUponCreation", True)
    horizontalLayout = _stored(bool, "horizontalLayout", False)

    def __init__(self, parent=None):
        super().__init__(parent)
        self._nodes, self._combo, self._current, self._observed = qMRMLNodeComboBox(), _narrow_combo(), "", []
        self._nodes.nodeTypes = ["vtkMRMLSegmentationNode"]
        _row(self, self._nodes, self._combo)
        self._nodes.currentNodeChanged.connect(self._node_changed)
        self._combo.currentIndexChanged.connect(self._announce)

    def setMRMLScene(self, scene):
        self._nodes.setMRMLScene(scene)

    def currentNode(self):
        return self._nodes.currentNode()

    def setCurrentNode(self, node):
        self._nodes.setCurrentNode(node)

    def currentSegmentID(self):
        return self._current

    def setCurrentSegmentID(self, segment_id):
        self._refresh(segment_id)

    def _node_changed(self, node):
        for observed, tag in self._observed:
            observed.RemoveObserver(tag)
        events = (slicer.vtkSegmentation.SegmentAdded, slicer.vtkSegmentation.SegmentRemoved) if node else ()
        self._observed = [(node, node.AddObserver(event, lambda *_: self._refresh(self._current))) for event in events]
        self._refresh("")  # Like the real one, it may stay at None, even on a single segment.
        self.currentNodeChanged.emit(node)

    def _refresh(self, wanted):
        segments = self.currentNode().GetSegmentation() if self.currentNode() else None
        items = [(segments.GetSegment(key).GetName(), key) for key in segments.GetSegmentIDs()] if segments else []
        if wanted and items and wanted not in segments.GetSegmentIDs():
            wanted = items[0][1]  # Like the real one, it moves on to the first segment.
        _fill(self._combo, [("None", "")] * self.noneEnabled + items, wanted)
        self._announce()

    def _announce(self):
        previous, self._current = self._current, self._combo.currentData() or ""
        if previous != self._current and self.currentNode():
            self.currentSegmentChanged.emit(self._current)


class ctkCollapsibleButton(QtWidgets.QGroupBox):
    text = QtCore.Property(str, QtWidgets.QGroupBox.title, QtWidgets.QGroupBox.setTitle)

    def _collapse(self, collapsed):
        self.setMaximumHeight(22 if collapsed else 100_000)
        self.setFlat(collapsed)

    collapsed = QtCore.Property(bool, QtWidgets.QGroupBox.isFlat, _collapse)


class ctkSliderWidget(QtWidgets.QWidget):
    valueChanged = Signal(float)
    value = _forwarded(float, "_box", "value")
    minimum = _forwarded(float, "_box", "minimum")
    maximum = _forwarded(float, "_box", "maximum")
    singleStep = _forwarded(float, "_box", "singleStep")
    decimals = _forwarded(int, "_box", "decimals")
    suffix = _forwarded(str, "_box", "suffix")

    def __init__(self, parent=None):
        super().__init__(parent)
        self._slider, self._box = QtWidgets.QSlider(QtCore.Qt.Horizontal), QtWidgets.QDoubleSpinBox()
        _row(self, self._slider, self._box)
        self._box.valueChanged.connect(self.valueChanged)

    def paintEvent(self, event):
        self._slider.setValue(round(99 * (self.value - self.minimum) / (self.maximum - self.minimum or 1)))


STAND_INS = {
    stand_in.__name__: stand_in
    for stand_in in (
        qMRMLWidget,
        qMRMLNodeComboBox,
        qMRMLSegmentSelectorWidget,
        ctkCollapsibleButton,
        ctkSliderWidget,
    )
}


class FormLoader(QtUiTools.QUiLoader):
    def createWidget(self, class_name, parent=None, name=""):
        if class_name not in STAND_INS:
            assert class_name.startswith("Q") or class_name == "Line", f"{class_name} has no stand-in"
            return super().createWidget(class_name, parent, name)
        widget = STAND_INS[class_name](parent)
        widget.setObjectName(name)
        return widget
