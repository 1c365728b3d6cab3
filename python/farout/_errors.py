"""An exception for each of the library's statuses. Each is also the built-in one that fits."""

from typing import TypeVar

_Class = TypeVar("_Class", bound=type)


def public(cls: _Class) -> _Class:
    """Has pickles and tracebacks name the class as users do, so that its file can move."""
    cls.__module__ = "farout"
    return cls


@public
class Error(Exception):
    """Any failure of farout's own."""


@public
class UsageError(Error, ValueError):
    """An unknown option, a bad value, or options that conflict."""


@public
class DataError(Error, ValueError):
    """The input is malformed or does not suit the job."""


@public
class FileError(Error, OSError):
    """A read or a write failed."""


@public
class OutOfMemoryError(Error, MemoryError):
    """The budget, or the machine, has too little memory."""


@public
class DeviceError(Error, RuntimeError):
    """The device asked for is unusable, or it failed."""


@public
class GuardError(Error):
    """A guard such as `max_outliers` tripped, and nothing was written."""


BY_STATUS: dict[int, type[Error]] = {
    1: UsageError,
    2: DataError,
    3: FileError,
    4: OutOfMemoryError,
    5: DeviceError,
    7: GuardError,
}
