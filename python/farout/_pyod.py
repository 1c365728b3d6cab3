"""What makes a detector one of PyOD's, without importing PyOD before the user does."""

import importlib
import sys
from typing import Any

BASE_MODULE = "pyod.models.base"


def register(cls: type) -> None:
    """Makes the class a virtual subclass of PyOD's BaseDetector, if that has been imported."""
    if base := getattr(sys.modules.get(BASE_MODULE), "BaseDetector", None):
        base.register(cls)


def borrowed(name: str) -> Any:
    """A method that runs PyOD's own, for those that only work on the scores."""

    def method(self: Any, *arguments: Any, **keywords: Any) -> Any:
        try:
            base = importlib.import_module(BASE_MODULE).BaseDetector
        except ImportError as error:
            raise ImportError(f"{name} needs PyOD: pip install pyod") from error
        return getattr(base, name)(self, *arguments, **keywords)

    method.__name__ = name
    method.__doc__ = f"PyOD's `BaseDetector.{name}`. It needs PyOD."
    return method
