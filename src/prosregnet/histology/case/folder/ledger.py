"""What was taken from a folder, what was left, and what has to be asked."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol, TypeVar

from prosregnet.errors import Problems


class Candidate(Protocol):
    @property
    def name(self) -> str:
        """What chooses it."""

    @property
    def details(self) -> str: ...


Chosen = TypeVar("Chosen", bound=Candidate)


class Ledger:
    def __init__(
        self, folder: Path, wanted: Sequence[str] = (), how_to_choose: str = "Choose with `prosregnet new --take NAME`"
    ) -> None:
        self.folder, self.how_to_choose = folder, how_to_choose
        self.problems = Problems()
        self.taken: list[str] = []
        self.left: dict[str, str] = {}
        self._wanted = {self._plain(name): name for name in wanted}
        self._answered: set[str] = set()

    def name(self, path: Path) -> str:
        return path.relative_to(self.folder).as_posix()

    def take(self, role: str, name: str) -> None:
        self.taken.append(f"{role}: {name}")

    def leave(self, name: str, why: str) -> None:
        self.left.setdefault(name, why)

    def wants(self, name: str) -> bool:
        if wanted := self._plain(name) in self._wanted:
            self._answered.add(self._plain(name))
        return wanted

    def choose(self, role: str, candidates: Sequence[Chosen]) -> Chosen | None:
        """The only candidate, or the only one that the user named. Between others it asks."""
        likely = [each for each in candidates if self.wants(each.name)] or candidates
        if len(likely) > 1:
            self.ask(f"{len(likely)} things could be {role}. {self.how_to_choose}:", likely)
        if len(likely) != 1:
            return None
        for other in candidates:
            if other is not likely[0]:
                self.leave(other.name, f"another was chosen as {role}")
        return likely[0]

    def ask(self, question: str, candidates: Sequence[Candidate]) -> None:
        lines = (f'  "{each.name}"' + (f" ({each.details})" if each.details else "") for each in candidates)
        self.problems.add("\n".join([question, *lines]))

    def check_all_was_found(self) -> None:
        for plain, name in self._wanted.items():
            if plain not in self._answered:
                self.problems.add(f'--take "{name}" is nothing that the case could use. Give a name as it was listed.')

    def _plain(self, name: str) -> str:
        name = name.replace("\\", "/").strip().rstrip("/")
        if Path(name).absolute().is_relative_to(self.folder) and Path(name).exists():
            name = self.name(Path(name).absolute())
        return name.casefold()
