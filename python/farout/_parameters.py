"""Checks of the estimators' parameters."""

import os
from numbers import Integral, Real
from typing import Any

from ._errors import UsageError


def require(holds: bool, name: str, value: object, expected: str) -> None:
    if not holds:
        raise UsageError(f"{name} must be {expected}, not {value!r}")


def check_count(name: str, value: Any) -> int:
    require(isinstance(value, Integral) and int(value) >= 1, name, value, "a whole number from 1")
    return int(value)


def check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    require(isinstance(value, str) and value in choices, name, value, f"one of {choices}")


def check_radius(value: Any) -> float:
    require(isinstance(value, Real) and float(value) >= 0, "radius", value, "a number from 0")
    return float(value)


def thread_count(n_jobs: Any) -> int | None:
    """As joblib counts, except that None is every core."""
    if n_jobs is None:
        return None
    require(isinstance(n_jobs, Integral) and n_jobs != 0, "n_jobs", n_jobs, "None or not 0")
    return int(n_jobs if n_jobs > 0 else max(len(os.sched_getaffinity(0)) + 1 + n_jobs, 1))
