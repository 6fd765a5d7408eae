import json

import pytest

from tests.sandbox.kit import SAID

ARTICLES = [{"title": "A", "text": "one"}, {"title": "B", "text": "two"}]


@pytest.fixture
def search(play, site):
    def search(kind, is_on=True, **keys):
        profile = {"allowSharedWorkflows": True, "useOfflineWikiApi": is_on, "useOfflineResearcherApi": is_on}
        profile |= dict.fromkeys(("offlineWikiApiPort", "offlineResearcherApiPort"), site.server_port)
        return play(
            {"type": kind, "promptToSearch": SAID, **keys}, said="R&D #1", files={"Users/me": profile}
        )

    return search


@pytest.mark.parametrize(
    ("kind", "path", "numbers", "reply", "output"),
    [
        ("BestFullArticle", "/top_article", "10", ARTICLES[0], "one"),
        ("FullArticle", "/articles", "1", ARTICLES, "one"),
        (
            "PartialArticle",
            "/summaries",
            "1",
            ARTICLES,
            "Title: A\none\n\n--- END SUMMARY ---\n\nTitle: B\ntwo",
        ),
        ("TopNFullArticles", "/top_n_articles", "10&num_top_articles=3", ARTICLES[:1], "Title: A\none"),
    ],
)
def test_each_node_makes_its_call(search, site, kind, path, numbers, reply, output):
    site.page(path, reply)
    assert search(f"OfflineWikiApi{kind}") == output
    assert site.requests[0].target == f"{path}?prompt=R%26D+%231&percentile=0.5&num_results={numbers}"


def test_the_researcher_answers_with_its_sources(search, site):
    site.page("/search", {"answer": "Yes", "sources": [{"book": "Wiki", "title": "A"}]})
    output = search("OfflineResearcherApiDeepResearch", includeSources=True, maxIterations=2)
    assert output == "Yes\n\nSources:\n- Wiki :: A"
    assert json.loads(site.requests[0].body) == {"query": "R&D #1", "mode": "deep", "max_iterations": 2}


def test_a_service_that_is_off_finds_nothing_or_fails_gives_a_notice(search, site):
    assert search("OfflineWikiApiFullArticle", is_on=False).endswith("is turned off.")
    site.page("/articles", [])
    assert search("OfflineWikiApiFullArticle").endswith("found nothing.")
    site.page("/articles", "down", 500)
    assert search("OfflineWikiApiFullArticle").endswith("failed. It answered HTTP 500.")
    assert search("OfflineResearcherApiQuickSearch").endswith("Its reply has an unexpected shape.")
