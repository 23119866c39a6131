"""PySide6 behind PythonQt's rules, as the `qt` module of Slicer.

Properties are attributes and hide their getters, objects refuse new attributes, and a slot is given only as many
arguments as it declares. Qt classes cannot be subclassed through it.
"""

import inspect
import os
from types import ModuleType

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

from PySide6 import QtCore, QtGui, QtWidgets
from shiboken6 import Shiboken

slot_errors = []
"""Exceptions that escaped into the event loop, where Slicer would only print them."""


def wrap(value):
    if isinstance(value, list | tuple):
        return tuple(wrap(item) for item in value)
    return Wrapped(value) if isinstance(value, Shiboken.Object) else value


def unwrap(value):
    if isinstance(value, list | tuple):
        return [unwrap(item) for item in value]
    if isinstance(value, Wrapped | WrappedClass):
        return object.__getattribute__(value, "_real")
    return _slot(value) if inspect.isfunction(value) or inspect.ismethod(value) else value


def _slot(callback):
    parameters = inspect.signature(callback).parameters.values()
    count = sum(parameter.kind is parameter.POSITIONAL_OR_KEYWORD for parameter in parameters)

    def call(*arguments):
        try:
            callback(*wrap(arguments[:count]))
        except Exception as error:
            slot_errors.append(error)

    return call


def _method(function):
    return lambda *arguments: wrap(function(*unwrap(arguments)))


def _has_property(real, name):
    if isinstance(real, QtCore.QTimer) and name == "singleShot":
        return False
    return isinstance(real, QtCore.QObject) and real.metaObject().indexOfProperty(name) >= 0


class WrappedSignal:
    def __init__(self, signal):
        self._signal = signal

    def connect(self, callback):
        self._signal.connect(_slot(callback))


class Wrapped:
    def __init__(self, real):
        object.__setattr__(self, "_real", real)

    def __getattr__(self, name):
        real = self._real
        if isinstance(real, QtCore.QObject):
            if name == "name":
                return real.objectName()
            if name == "className":
                return real.metaObject().className
            if _has_property(real, name):
                return wrap(real.property(name))
        member = getattr(real, name)
        if isinstance(member, QtCore.SignalInstance):
            return WrappedSignal(member)
        return _method(member) if callable(member) else wrap(member)

    def __setattr__(self, name, value):
        if not _has_property(self._real, name) or not self._real.setProperty(name, unwrap(value)):
            raise AttributeError(f"{type(self._real).__name__} has no property {name} that takes {value!r}")

    def __eq__(self, other):
        return self._real == unwrap(other)

    def __hash__(self):
        return hash(self._real)


class WrappedClass:
    def __init__(self, real):
        self._real = real

    def __call__(self, *arguments):
        return wrap(self._real(*unwrap(arguments)))

    def __getattr__(self, name):
        member = getattr(self._real, name)
        if isinstance(member, type):
            raise AttributeError(f"PythonQt hangs enum values directly on the class, not under {name}")
        return _method(member) if callable(member) else member


class QtModule(ModuleType):
    def __getattr__(self, name):
        for library in (QtCore, QtGui, QtWidgets):
            if not name.startswith("_") and name not in ("Signal", "Slot") and hasattr(library, name):
                return WrappedClass(getattr(library, name))
        raise AttributeError(name)
