"""Bad input, reported all at once."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class InputError(Exception):
    """Input that cannot be used. Each problem names the file or field, the cause and the remedy."""

    def __init__(self, *problems: str, subjects: Iterable[str] = ()) -> None:
        super().__init__(*problems)
        self.problems = problems
        self.subjects = tuple(subjects)
        """The parts of the input that are at fault, such as `section s01: image`. Unlike a problem, never a path."""

    def __str__(self) -> str:
        if len(self.problems) == 1:
            return self.problems[0]
        return "\n".join([f"{len(self.problems)} problems:", *(f"- {problem}" for problem in self.problems)])


class Problems:
    """Gathers input errors, so that a user can mend them all before running again."""

    def __init__(self) -> None:
        self._found: list[str] = []
        self._subjects: list[str] = []

    def add(self, problem: str) -> None:
        self._found.append(problem)

    @contextmanager
    def about(self, subject: str = "") -> Iterator[None]:
        """Record an `InputError` raised in the block under `subject`, and go on after the block."""
        try:
            yield
        except InputError as error:
            self._found += [f"{subject}: {problem}" if subject else problem for problem in error.problems]
            self._subjects += [": ".join(filter(None, [subject, inner])) for inner in error.subjects or [""]]

    def raise_any(self) -> None:
        if self._found:
            raise InputError(*dict.fromkeys(self._found), subjects=filter(None, dict.fromkeys(self._subjects)))
