import doctest
from pathlib import Path


def test_the_pages_code_prints_what_the_page_shows():
    page = Path(__file__).parents[2] / "docs" / "why-attention.md"
    result = doctest.testfile(str(page), module_relative=False, encoding="utf-8")
    assert result.attempted > 0
    assert result.failed == 0
