"""The C library's page shows the example that test_install.py compiles and runs."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def test_the_page_shows_the_whole_example():
    example = (ROOT / "examples" / "detect.c").read_text()
    assert f"```c\n{example}```\n" in (ROOT / "docs" / "library.md").read_text()
