#!/usr/bin/env python3
"""Writes the manual's example tables into the current folder. All of them are generated.

They are the same everywhere, since RandomState's numbers never change and the values are rounded.
"""

from pathlib import Path

import numpy as np
from numpy.random import RandomState
from numpy.typing import ArrayLike, NDArray

Table = dict[str, ArrayLike]


def write(name: str, table: Table) -> None:
    rows = zip(*(np.asarray(column).tolist() for column in table.values()), strict=True)
    lines = [",".join(map(str, row)) for row in [tuple(table), *rows]]
    Path(name).write_text("\n".join(lines) + "\n")


def times(start: str, minutes: ArrayLike) -> NDArray[np.str_]:
    return np.asarray(np.datetime64(start) + np.asarray(minutes, "timedelta64[m]"), str)


def sales(random: RandomState, count: int, start: str, *faults: tuple[int, float, float]) -> Table:
    """Orders from three merchants. A fault is a row, and factors for its weight and its amount."""
    merchant = random.randint(3, size=count)
    items = random.randint(1, 9, count)
    grams = items * np.array([250, 900, 400])[merchant] * random.normal(1, 0.08, count)
    amount = items * np.array([4, 7, 18])[merchant] * random.normal(1, 0.08, count)
    for row, heavier, dearer in faults:
        grams[row] *= heavier
        amount[row] *= dearer
    return {
        "customer_id": random.randint(10_000, 20_000, count),
        "time": times(start, random.randint(1, 20, count).cumsum()),
        "merchant": np.array(["bakery", "grocer", "books"])[merchant],
        "items": items,
        "grams": grams.round().astype(int),
        "amount": amount.round(2),
    }


def stars(random: RandomState, count: int = 5000) -> Table:
    """The columns of a 2MASS extract. A tenth are badly measured; two have an infrared excess."""
    j = random.uniform(9, 15, count)
    j_h = random.uniform(0.2, 0.7, count)
    h_k = j_h / 4 + random.normal(0, 0.02, count)
    poor = np.arange(count) % 10 == 3
    h_k[poor] += random.normal(0, 0.7, poor.sum())
    h_k[[1200, 3456]] += [0.6, 0.9]
    return {
        "designation": [f"J{row:04}" for row in range(count)],
        "ra": random.uniform(10, 12, count).round(5),
        "dec": random.uniform(40, 42, count).round(5),
        "j_m": j.round(3),
        "h_m": (j - j_h).round(3),
        "k_m": (j - j_h - h_k).round(3),
        "ph_qual": np.where(poor, "AUU", "AAA"),
    }


def pump(random: RandomState) -> Table:
    """A day of pressures, with a period of 25 minutes. They sag at 10:00 and jump at 16:40."""
    minute = np.arange(1440)
    swing = np.sin(2 * np.pi * minute / 25) + random.normal(0, 0.03, len(minute))
    swing[600:612] /= 4
    swing[1000:1003] += 0.8
    return {"time": times("2025-03-01T00:00", minute), "pressure": (5 + swing).round(2)}


def fleet(random: RandomState) -> Table:
    """Three pumps that report in turn, each with its own period. B stalls at minute 700."""
    minute, unit = np.divmod(np.arange(3600), 3)
    phase = minute % (20 + 6 * unit)
    phase[(unit == 1) & (minute >= 700) & (minute < 712)] = 0
    return {
        "minute": minute,
        "pump": np.array(["A", "B", "C"])[unit],
        "flow": (10 * unit + phase + random.normal(10, 0.2, len(minute))).round(2),
    }


def requests(random: RandomState) -> Table:
    """Requests to a server. The last twenty are equal, and far too large."""
    return {
        "latency": np.append(random.uniform(10, 90, 5000).round(1), [15.0] * 20),
        "bytes": np.append(random.normal(800, 150, 5000).round().astype(int), [9000] * 20),
    }


def ring(random: RandomState) -> Table:
    angle = random.uniform(0, 2 * np.pi, 500)
    x, y = (np.array([np.cos(angle), np.sin(angle)]) + random.normal(0, 0.03, (2, 500))).round(3)
    return {"x": x, "y": y}


def genes(random: RandomState) -> Table:
    """Noise, in which two sets of rows each agree in four of the columns."""
    levels = random.uniform(size=(300, 12))
    for rows, columns in ([3, 58, 101, 240, 287], [1, 4, 7, 8]), ([12, 77, 80, 199], [0, 3, 7, 11]):
        shared = random.uniform(size=4)
        levels[np.ix_(rows, columns)] = random.normal(shared, 0.001, (len(rows), 4))
    return {f"g{j}": levels[:, j].round(4) for j in range(12)}


def flowers(random: RandomState, count: int) -> Table:
    """The sizes in millimetres of three species, two of which overlap a little."""
    species = random.randint(3, size=count)
    usual = np.array([[15, 3, 200], [42, 13, 340], [55, 20, 420]])
    sizes = (usual[species] * random.normal(1, 0.1, (count, 3))).round(1)
    return {
        "tag": [f"F{row:03}" for row in range(count)],
        "species": np.array(["alba", "rosea", "rubra"])[species],
        "petal_length": sizes[:, 0],
        "petal_width": sizes[:, 1],
        "height": sizes[:, 2],
    }


def photos(random: RandomState, count: int = 900) -> tuple[Table, NDArray[np.float32]]:
    """Embeddings of three animals. Row 700 nearly repeats 100, 301 is mislabelled, 500 is none."""
    animal = np.arange(count) % 3
    vectors = random.normal(size=(3, 32))[animal] + random.normal(0, 0.3, (count, 32))
    vectors[700] = vectors[100] + random.normal(0, 0.01, 32)
    vectors[500] = random.normal(size=32)
    vectors = vectors.round(3)
    animal[301] = 2
    table: Table = {
        "photo": [f"{row}.jpg" for row in range(count)],
        "label": np.array(["cat", "dog", "owl"])[animal],
    }
    return table | {f"e{j}": vectors[:, j] for j in range(32)}, vectors.astype(np.float32)


def main() -> None:
    faults = (1234, 1, 10), (2500, 10, 1), (4321, 4, 4)
    write("sales.csv", sales(RandomState(1), 5000, "2025-03-01T00:00", *faults))
    write("history.csv", sales(RandomState(2), 5000, "2025-01-01T00:00"))
    write("today.csv", sales(RandomState(3), 6, "2025-02-10T09:00", (1, 1, 10), (4, 1, 4)))
    write("stars.csv", stars(RandomState(4)))
    write("pump.csv", pump(RandomState(5)))
    write("flowers.csv", flowers(RandomState(6), 600))
    write("new_flowers.csv", flowers(RandomState(7), 5))
    table, vectors = photos(RandomState(8))
    write("photos.csv", table)
    np.save("embeddings.npy", vectors)
    write("fleet.csv", fleet(RandomState(9)))
    write("requests.csv", requests(RandomState(10)))
    write("ring.csv", ring(RandomState(11)))
    write("genes.csv", genes(RandomState(12)))


if __name__ == "__main__":
    main()
