"""What `prosregnet train` hands to a network's recipe."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from prosregnet.errors import InputError


class Settings(BaseModel):
    """A recipe subclasses this with its settings and their defaults."""

    model_config = ConfigDict(extra="forbid", frozen=True)


RecipeSettings = TypeVar("RecipeSettings", bound=Settings)


@dataclass(frozen=True)
class TrainingOptions:
    data: Path
    out: Path
    seed: int = 0
    device: str = "auto"
    overrides: dict[str, str] = field(default_factory=dict)

    def settings(self, recipe: type[RecipeSettings]) -> RecipeSettings:
        """The recipe's defaults with the user's `--set NAME=VALUE` applied."""
        try:
            return recipe.model_validate(self.overrides)
        except ValidationError as error:
            problems = [f"--set {'.'.join(map(str, each['loc']))}: {each['msg']}." for each in error.errors()]
            raise InputError(*problems, f"The settings are {', '.join(recipe.model_fields)}.") from error
