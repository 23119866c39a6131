"""The small file in which a report's page saves what a reviewer said, and taking it into the result."""

from codecs import BOM_UTF8
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ValidationError

from prosregnet.errors import InputError
from prosregnet.results.histology_record import HistologyRecord
from prosregnet.results.verdicts import Verdict, Verdicts


class SectionChange(BaseModel, extra="forbid"):
    was: Verdict
    """What the page showed when it was written."""
    now: Verdict


class VerdictFile(BaseModel, extra="forbid"):
    """It holds only what was changed on the page, so that several reviewers' files add up."""

    kind: Literal["prosregnet-verdicts"]
    case: str
    registration: str
    sections: dict[str, SectionChange] = {}
    note: tuple[str, str] | None = None
    """The case's note, before and after."""
    rule: dict[Literal["least_overlap_percent", "least_sampled_percent"], int] = {}

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls.model_validate_json(path.read_bytes().removeprefix(BOM_UTF8))
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
        except ValidationError as error:
            raise InputError(f"{path} was not saved by a report, or is damaged. Press Save verdicts again.") from error

    def likeness_to(self, record: HistologyRecord) -> tuple[bool, bool]:
        return self.registration == record.registration_id, self.case == record.id

    def check_is_for(self, record: HistologyRecord) -> None:
        if self.case != record.id:
            raise InputError(
                f"These verdicts are on the case {self.case}, not on {record.id}. Give that case's result."
            )
        if self.registration != record.registration_id:
            raise InputError(
                f"These verdicts are on another registration of {record.id}. Open the present report, and judge again."
            )

    def added_to(self, verdicts: Verdicts) -> Verdicts:
        """No note is lost, and another reviewer's differing verdict is not overruled unseen."""
        for name, change in self.sections.items():
            saved, was, now = as_on_page(verdicts.of(name)), change.was, change.now
            values: dict[str, object] = {"note": _merged(saved.note, was.note, now.note)}
            changed = [key for key in ("verdict", "side") if getattr(now, key) != getattr(was, key)]
            differing = [key for key in changed if getattr(saved, key) not in (getattr(was, key), getattr(now, key))]
            if differing and not (now.reviewer and saved.reviewer == now.reviewer):
                raise InputError(
                    f"{saved.reviewer or 'Someone'} has judged {name} of {self.case} otherwise since that page was "
                    "written. Open the present report, and judge it again."
                )
            if changed:
                values |= {"verdict": saved.verdict, "side": saved.side} | now.model_dump(include=set(changed))
                values["out_of_date"] = False
            values["reviewer"] = now.reviewer if changed else saved.reviewer or now.reviewer
            verdicts = verdicts.changed(name, **values)
        return verdicts.model_copy(update={"note": _merged(verdicts.note, *self.note)}) if self.note else verdicts


def as_on_page(verdict: Verdict) -> Verdict:
    """A verdict from before the latest registration is to be given again."""
    return Verdict(note=verdict.note, reviewer=verdict.reviewer) if verdict.out_of_date else verdict


def _merged(saved: str, was: str, now: str) -> str:
    if now == was or (saved != was and now in saved):
        return saved
    return now if saved == was or saved in now else f"{saved}\n{now}"
