"""What was taken from a folder, what was left, and what has to be asked."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, TypeVar

from prosregnet.errors import InputError, Problems


class Candidate(Protocol):
    @property
    def name(self) -> str:
        """What chooses it."""

    @property
    def details(self) -> str: ...


Chosen = TypeVar("Chosen", bound=Candidate)


@dataclass(frozen=True)
class Choice:
    role: str
    names: list[str]
    details: list[str]


class Question(InputError):
    """Among its problems are `choices`, each of which is answered by taking one of its names."""

    choices: Sequence[Choice] = ()


class Ledger:
    def __init__(
        self, folder: Path, wanted: Sequence[str] = (), how_to_choose: str = "Choose with `prosregnet new --take NAME`"
    ) -> None:
        self.folder, self._how_to_choose = folder, how_to_choose
        self.problems = Problems()
        self.taken: list[str] = []
        self.left: dict[str, str] = {}
        self._choices: list[Choice] = []
        self._wanted = {self._plain(name): name for name in wanted}
        self._answered: set[str] = set()

    def name(self, path: Path) -> str:
        return path.relative_to(self.folder).as_posix()

    def take(self, role: str, name: str) -> None:
        self.taken.append(f"{role}: {name}")

    def leave(self, name: str, why: str) -> None:
        self.left.setdefault(name, why.removeprefix(f"{self.folder / name}: "))

    def wants(self, name: str) -> bool:
        if wanted := self._plain(name) in self._wanted:
            self._answered.add(self._plain(name))
        return wanted

    def choose(self, role: str, candidates: Sequence[Chosen]) -> Chosen | None:
        """The only candidate, or the only one that the user named. Between others it asks."""
        likely = [each for each in candidates if self.wants(each.name)] or candidates
        if len(likely) > 1:
            self.offer(f"{len(likely)} things could be {role}.", role, likely)
        if len(likely) != 1:
            return None
        for other in candidates:
            if other is not likely[0]:
                self.leave(other.name, f"another was chosen as {role}")
        return likely[0]

    def offer(self, doubt: str, role: str, candidates: Sequence[Candidate]) -> None:
        self._choices.append(Choice(role, [each.name for each in candidates], [each.details for each in candidates]))
        self.ask(f"{doubt} {self._how_to_choose}:", candidates)

    def ask(self, question: str, candidates: Sequence[Candidate]) -> None:
        lines = (f'  "{each.name}"' + (f" ({each.details})" if each.details else "") for each in candidates)
        self.problems.add("\n".join([question, *lines]))

    def raise_any(self) -> None:
        try:
            self.problems.raise_any()
        except InputError as error:
            question = Question(*error.problems)
            question.choices = self._choices
            raise (question if self._choices else error) from None
        for plain, name in self._wanted.items():
            if plain not in self._answered:
                raise InputError(f'--take "{name}" is nothing that the case could use. Give a name as it was listed.')

    def _plain(self, name: str) -> str:
        name = name.replace("\\", "/").strip().rstrip("/")
        if Path(name).absolute().is_relative_to(self.folder) and Path(name).exists():
            name = self.name(Path(name).absolute())
        return name.casefold()
