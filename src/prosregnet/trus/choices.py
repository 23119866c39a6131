"""The names that users choose by."""

from enum import StrEnum


class MetricName(StrEnum):
    LEARNED = "learned"
    CNN = "cnn"
    MI = "mi"
    MIND = "mind"


class OptimizerName(StrEnum):
    DINO = "dino"
    BFGS = "bfgs"
    POWELL = "powell"
