"""The format "html" through the C API."""

import numpy as np
import pytest

from binding import FaroutError


def page(library, path, table, **options):
    with library.result(table, **options) as result:
        library.call("result_save", result, bytes(path))
    return path.read_text()


def test_a_page_must_be_asked_for(library, tmp_path):
    with pytest.raises(FaroutError, match='option "report"'):
        page(library, tmp_path / "r.html", np.eye(9))
    assert list(tmp_path.iterdir()) == []


def test_a_page_is_the_same_for_every_budget(library, tmp_path):
    table = np.random.default_rng(1).standard_t(3, (20_000, 4))
    table[::9, 2] = np.nan
    options = {"report": "yes", "n": 700, "max_missing": 0.2, "command_line": "my </script> run"}
    roomy = page(library, tmp_path / "a.html", table, **options)
    tight = {"memory": "1M", "threads": 1, "device": "cpu"}
    assert page(library, tmp_path / "b.html", table, **options, **tight) == roomy
    assert "my \\u003c/script> run" in roomy
