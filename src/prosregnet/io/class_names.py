"""Names of annotation classes and labels, as people type them."""

import unicodedata


def class_key(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


class Spellings:
    """Makes one class of names that differ only in letter case or spacing, under the spelling met first."""

    def __init__(self) -> None:
        self._first: dict[str, str] = {}

    def of(self, name: str) -> str:
        return self._first.setdefault(class_key(name), name)
