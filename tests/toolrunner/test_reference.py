from deputy_toolrunner.reference import reference
from tests.support.stack import ROOT


def test_the_reference_page_is_current():
    assert (ROOT / "docs/operations.md").read_text().strip() == reference()
