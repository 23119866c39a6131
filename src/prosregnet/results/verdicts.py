"""`verdicts.json`: what people made of a histology result."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ValidationError

from prosregnet.errors import InputError
from prosregnet.io.files import staged_file
from prosregnet.io.json_faults import json_fault
from prosregnet.io.typed_entries import lowered, lowered_keys, meant_id, without_repeats
from prosregnet.results.folder import VERDICTS_FILE
from prosregnet.results.storage.pending import finish_pending


class Verdict(BaseModel, extra="forbid"):
    verdict: Annotated[Literal["accepted", "rejected"] | None, BeforeValidator(lowered)] = None
    side: Annotated[Literal["confirmed", "wrong"] | None, BeforeValidator(lowered)] = None
    """What a person says of its left and right. A section on the wrong side counts as rejected."""
    note: str = ""
    reviewer: str = ""
    out_of_date: bool = False
    """Given before the latest registration. A rejected section stays out of the labels until it is judged again."""

    @property
    def rejects(self) -> bool:
        return self.verdict == "rejected" or self.side == "wrong"

    @property
    def accepts(self) -> bool:
        return self.verdict == "accepted" and not self.out_of_date and not self.rejects


class Verdicts(BaseModel, extra="forbid"):
    format: Literal[1] = 1
    note: str = ""
    sections: dict[str, Annotated[Verdict, BeforeValidator(lowered_keys)]] = {}

    @classmethod
    def read(cls, folder: Path) -> Self:
        finish_pending(folder)
        path = folder / VERDICTS_FILE
        if not path.exists():
            return cls()
        try:
            return cls.model_validate(lowered_keys(json.loads(path.read_bytes(), object_pairs_hook=without_repeats)))
        except ValidationError as error:
            fault = error.errors()[0]
            cause = ": ".join([*map(str, fault["loc"]), fault["msg"]])
        except ValueError as error:
            cause = f"it {json_fault(error)}" if isinstance(error, json.JSONDecodeError) else str(error)
        raise InputError(f"{path} is damaged ({cause}). Mend it, or move it away to start without verdicts.")

    def write(self, folder: Path) -> None:
        with staged_file(folder / VERDICTS_FILE) as staging:
            staging.write_text(self.model_dump_json(indent=1), encoding="utf-8")

    def of(self, section_id: str) -> Verdict:
        return self.sections.get(section_id, Verdict())

    def rejects(self, section_id: str) -> bool:
        return self.of(section_id).rejects

    def changed(self, section_id: str, **values: Any) -> Self:
        """With these keys of one section's verdict set."""
        judged = self.of(section_id).model_copy(update=values)
        return self.model_copy(update={"sections": self.sections | {section_id: judged}})

    def matched_to(self, ids: Sequence[str]) -> Self:
        """Under the result's own spelling of each id. An unknown or repeated one is refused."""
        sections: dict[str, Verdict] = {}
        for typed, judged in self.sections.items():
            if (name := meant_id(typed, ids)) is None:
                raise InputError(f"{VERDICTS_FILE} names the section {typed!r}. Use one of: {', '.join(ids)}.")
            if name in sections:
                raise InputError(f"{VERDICTS_FILE} names the section {name} twice, once as {typed!r}. Keep one.")
            sections[name] = judged
        return self.model_copy(update={"sections": sections})

    def retired(self, names: Sequence[str]) -> Self:
        """With what was said of these sections, which have left the case, kept in the case's note."""
        notes = [self.note] if self.note else []
        for name in names:
            if said := ". ".join(filter(None, [(self.of(name).verdict or "").capitalize(), self.of(name).note])):
                notes.append(f"The former {name}, whose picture has left the case: {said}")
        sections = {name: each for name, each in self.sections.items() if name not in names}
        return self.model_copy(update={"note": "\n".join(notes), "sections": sections})

    def outdated(self) -> Self:
        """The same verdicts and notes, as they stand after a new registration."""
        sections = {
            name: each.model_copy(update={"out_of_date": bool(each.verdict or each.side)})
            for name, each in self.sections.items()
        }
        return self.model_copy(update={"sections": sections})
