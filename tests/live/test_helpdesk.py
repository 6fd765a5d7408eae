import pytest

from deputy.workflows.snapshot import read_folder
from tests.support.definitions import apply
from tests.support.stack import ROOT

pytestmark = [pytest.mark.live, pytest.mark.timeout(3600)]


def test_the_local_model_creates_a_ticket_and_searches_the_faq(live_root):
    apply(live_root, read_folder(ROOT / "examples/helpdesk").files)
    for question in (
        "Open a ticket with the subject: printer is jammed",
        "Search the FAQ: how do I reset my password?",
    ):
        answer = live_root.ask(question, model="tier1_support", timeout=900)
        print(f"\n> {question}\n{answer}", flush=True)
    [ticket] = live_root.api("GET", "data/ticket")["items"]
    assert "printer" in ticket["subject"].lower()
    [search] = live_root.log("ai-agent", resName="/api/v1/knowledge/search", status=200)
    assert "Forgot password" in search["result"]["hits"][0]["snippet"]
