"""A panel's status line, and how failures reach it."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

from prosregnet.errors import InputError


class Status(Protocol):
    def show_progress(self, fraction: float, message: str) -> None: ...

    def show_idle(self) -> None: ...

    def show_message(self, text: str) -> None: ...

    def show_warning(self, text: str) -> None: ...

    def show_error(self, text: str) -> None: ...


@contextmanager
def errors_shown(status: Status) -> Iterator[None]:
    """Raised into Qt's event loop, an error would reach only the Python console."""
    try:
        yield
    except (InputError, OSError) as error:
        status.show_error(str(error))
    except Exception as error:
        logging.getLogger(__name__).exception("Unexpected fault")
        status.show_error(f"Unexpected fault ({error!r}). Slicer's error log has the details.")
