"""The real catalogues that are plain delimited text, against NumPy and pandas."""

import gzip

import numpy as np
import pandas as pd

from formats.compare import finite


def test_linear_variables(reader, shared_data):
    path = shared_data / "astro" / "LINEARattributesFinalApr2013.dat.gz"
    with gzip.open(path) as file:
        assert reader(path).matrix() == np.loadtxt(file).tolist()


def test_one_line_of_2mass(reader, shared_data):
    path = shared_data / "astro" / "2mass_psc_aaa_line1.txt"
    frame = pd.read_csv(path, sep="|", header=None, na_values="\\N")
    (row,) = reader(path).cells
    for (number, text), value in zip(row, frame.iloc[0], strict=True):
        assert text == value.strip() if isinstance(value, str) else number == finite(value)
