import re

import pytest

from tests.support import ROOT
from tools import write_reference

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_reference_page_is_up_to_date():
    written = write_reference.PAGE.read_text(encoding="utf-8")
    assert written == write_reference.page(), "run: python -m tools.write_reference"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
