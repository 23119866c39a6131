"""`verdicts.json`: what people made of a histology result."""

from codecs import BOM_UTF8
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ValidationError

from prosregnet.errors import InputError
from prosregnet.io.files import staged_file
from prosregnet.results.folder import VERDICTS_FILE


class Verdict(BaseModel, extra="forbid"):
    verdict: Literal["accepted", "rejected"] | None = None
    side: Literal["confirmed", "wrong"] | None = None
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
    sections: dict[str, Verdict] = {}

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / VERDICTS_FILE
        try:
            return cls.model_validate_json(path.read_bytes().removeprefix(BOM_UTF8)) if path.exists() else cls()
        except ValidationError as error:
            fault = error.errors()[0]
            cause = ": ".join([*map(str, fault["loc"]), fault["msg"]])
            raise InputError(
                f"{path} is damaged ({cause}). Mend it, or move it away to start without verdicts."
            ) from error

    def write(self, folder: Path) -> None:
        with staged_file(folder / VERDICTS_FILE) as staging:
            staging.write_text(self.model_dump_json(indent=1), encoding="utf-8")

    def of(self, section_id: str) -> Verdict:
        return self.sections.get(section_id, Verdict())

    def rejects(self, section_id: str) -> bool:
        return self.of(section_id).rejects

    def outdated(self) -> Self:
        """The same verdicts and notes, as they stand after a new registration."""
        sections = {
            name: each.model_copy(update={"out_of_date": bool(each.verdict or each.side)})
            for name, each in self.sections.items()
        }
        return self.model_copy(update={"sections": sections})
