"""The rule by which a result's cancer foci and MRI lesions are matched."""

from dataclasses import dataclass

from prosregnet.errors import InputError


@dataclass(frozen=True)
class OverlapRule:
    least_overlap_percent: int = 10
    least_sampled_percent: int = 50
    tolerance_mm: float = 3.0
    """What lies this close to a lesion counts as overlapping it, since no registration is exact."""
    least_volume_ml: float = 0.05
    """Smaller lesions are folded away, and not counted."""

    def __post_init__(self) -> None:
        if not (1 <= self.least_overlap_percent <= 100 and 1 <= self.least_sampled_percent <= 100):
            raise InputError("The overlap rule's percentages must lie between 1 and 100.")
        if not 0 <= self.tolerance_mm <= 10:
            raise InputError(f"A tolerance of {self.tolerance_mm:g} mm is out of range. Choose from 0 to 10.")
        if not 0 <= self.least_volume_ml <= 5:
            raise InputError(f"A least volume of {self.least_volume_ml:g} mL is out of range. Choose from 0 to 5.")
