"""The envelope of every pickle.

Format 1 is {"format": 1, "attributes": {...}}, with the attributes' names as they are today. What
users store must open for ever: to rename one or change its meaning, raise FORMAT and convert the
older states in `unpack`."""

from typing import Any

from ._errors import DataError

FORMAT = 1


def pack(attributes: dict[str, Any]) -> dict[str, Any]:
    return {"format": FORMAT, "attributes": attributes}


def unpack(state: dict[str, Any]) -> dict[str, Any]:
    if state["format"] > FORMAT:
        raise DataError(
            f"this pickle has format {state['format']}, and this farout reads formats up to "
            f"{FORMAT}; upgrade farout"
        )
    return dict(state["attributes"])
