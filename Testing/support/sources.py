"""What Python can reach in the desktop application, read from the checkouts in `PROSREGNET_SOURCES`."""

import os
import re
from functools import cache
from pathlib import Path

from PySide6 import QtCore, QtWidgets

FOLDER = Path(folder) if (folder := os.environ.get("PROSREGNET_SOURCES")) else None


@cache
def members_of(class_name):
    """A Slicer or CTK class's `property`, `signal` and `method` names, inherited ones included."""
    if class_name.startswith("Q"):
        meta = (getattr(QtWidgets, class_name, None) or getattr(QtCore, class_name)).staticMetaObject
        return {meta.property(index).name(): "property" for index in range(meta.propertyCount())}
    header = next(path for tree in ("Slicer", "CTK") for path in (FOLDER / tree).rglob(f"{class_name}.h"))
    text = re.sub(r"//.*|/\*[\s\S]*?\*/", "", header.read_text(encoding="utf-8"))
    base, body = re.search(rf"class \w+ {class_name}\s*:\s*public (\w+)([\s\S]*?)^}};", text, re.MULTILINE).groups()
    members = dict.fromkeys(re.findall(r"Q_INVOKABLE[^(]*?(\w+)\(", body), "method")
    for title, part in re.findall(r"^(\w[\w ]*):$([\s\S]*?)(?=^\w[\w ]*:$|\Z)", body, re.MULTILINE):
        if kind := {"public slots": "method", "signals": "signal"}.get(title.lower().replace("q_", "")):
            members |= dict.fromkeys(re.findall(r"(\w+)\(", part), kind)
    # A property hides the method of its name.
    return members_of(base) | members | dict.fromkeys(re.findall(r"Q_PROPERTY\(.*?(\w+)\s+READ", body), "property")


def check_wrapped(qt_class, name):
    """Refuse a method, constructor (`new`) or enum value of Qt that PythonQt does not wrap."""
    if FOLDER is None or name in _known_to_qt(qt_class):
        return
    for base in (each.__name__ for each in qt_class.__mro__):
        if {name, f"{name}_{base}", f"static_{base}_{name}"} & (_wrappers().get(base, set()) | _written_by_hand()):
            return
    raise AttributeError(f"PythonQt does not wrap {qt_class.__name__}.{name}")


@cache
def _known_to_qt(qt_class):
    """PythonQt finds slots and declared enums by itself."""
    if (meta := getattr(qt_class, "staticMetaObject", None)) is None:
        return set()
    slots = {meta.method(index).name().toStdString() for index in range(meta.methodCount())}
    enums = map(meta.enumerator, range(meta.enumeratorCount()))
    return slots | {enum.key(index) for enum in enums for index in range(enum.keyCount())}


@cache
def _wrappers():
    headers = (FOLDER / "PythonQt").glob("generated_cpp_511/*/*.h")
    text = "".join(path.read_text(encoding="utf-8") for path in headers)
    classes = re.findall(r"^class PythonQtWrapper_(\w+) ([\s\S]*?)^};", text, re.MULTILINE)
    return {name: set(re.findall(r"(\w+)(?:\(| = \w+::)", body)) for name, body in classes}


@cache
def _written_by_hand():
    decorators = (FOLDER / "PythonQt" / "src" / "PythonQtStdDecorators.h").read_text(encoding="utf-8")
    return {"inherits", *re.findall(r"(\w+)\(", decorators)}
