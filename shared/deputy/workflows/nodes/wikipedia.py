"""Nodes that search the offline Wikipedia and researcher services that a profile names."""

from typing import Any, ClassVar
from urllib.parse import urlencode

import msgspec
from pydantic import Field

from deputy.faults import Fault, Json
from deputy.messages.sandbox import FAILED, Fetch, Reach
from deputy.workflows import notices
from deputy.workflows.authorship import origin_of, written_hosts
from deputy.workflows.node import Node
from deputy.workflows.scope import Scope
from deputy.workflows.templates import Template

WIKIPEDIA_SECONDS = 60


class Search(Node, named=""):
    service: ClassVar[str]

    promptToSearch: Template

    def request(self, scope: Scope, prompt: str) -> Fetch | None:
        """None if the profile has the service off."""
        raise NotImplementedError

    def text_of(self, reply: Any) -> str:
        raise NotImplementedError

    async def run(self, scope: Scope) -> str:
        if not (job := self.request(scope, scope.render(self.promptToSearch))):
            return notices.SERVICE_OFF.format(service=self.service)
        try:
            asked = {"target": origin_of(job.url), "job": job}
            reply = await scope.host.perform(scope, "fetch_url", asked, effect=False, seconds=job.seconds)
            if (status := reply["status_code"]) < 400 or status == 404:
                found = status != 404 and self.text_of(msgspec.json.decode(reply["body"]))
                return found or notices.NOTHING_FOUND.format(service=self.service)
            cause = f"It answered HTTP {status}."
        except (msgspec.DecodeError, LookupError, TypeError, AttributeError):
            cause = "Its reply has an unexpected shape."
        except Fault as fault:
            if fault.problem.status != FAILED:
                raise
            cause = str(fault)
        return notices.SERVICE_FAILED.format(service=self.service, cause=cause)


def _fetch(host: str, port: int, path: str, seconds: float, **more: Any) -> Fetch:
    url = f"http://[{host}]:{port}{path}" if host.count(":") > 1 else f"http://{host}:{port}{path}"
    return Fetch(url, seconds=seconds, reach=Reach(written_hosts([url])), **more)


class Wikipedia(Search, named=""):
    service = "offline Wikipedia"
    route: ClassVar[str]
    results: ClassVar[int] = 1

    @property
    def query(self) -> Json:
        return {"percentile": 0.5, "num_results": self.results}

    def request(self, scope: Scope, prompt: str) -> Fetch | None:
        if not (profile := scope.shelf.profile).useOfflineWikiApi:
            return None
        path = f"{self.route}?{urlencode({'prompt': prompt} | self.query)}"
        return _fetch(profile.offlineWikiApiHost, profile.offlineWikiApiPort, path, WIKIPEDIA_SECONDS)


class OfflineWikiApiBestFullArticle(Wikipedia):
    """Outputs the article that fits best."""

    route = "/top_article"
    results = 10

    def text_of(self, reply: Any) -> str:
        return str(reply.get("text") or "") if reply else ""


class OfflineWikiApiFullArticle(Wikipedia):
    """Outputs the first article found."""

    route = "/articles"

    def text_of(self, reply: Any) -> str:
        return str(reply[0].get("text") or "") if reply else ""


class OfflineWikiApiPartialArticle(Wikipedia):
    """Outputs the summaries of the articles found."""

    route = "/summaries"
    ending: ClassVar[str] = "SUMMARY"

    percentile: float = 0.5
    num_results: int = 1

    @property
    def query(self) -> Json:
        return {"percentile": self.percentile, "num_results": self.num_results}

    def text_of(self, reply: Any) -> str:
        articles = (f"Title: {item.get('title', '')}\n{item.get('text', '')}" for item in reply or ())
        return f"\n\n--- END {self.ending} ---\n\n".join(articles)


class OfflineWikiApiTopNFullArticles(OfflineWikiApiPartialArticle):
    """Outputs the articles that fit best."""

    route = "/top_n_articles"
    ending = "ARTICLE"

    num_results: int = 10
    top_n_articles: int = 3

    @property
    def query(self) -> Json:
        return super().query | {"num_top_articles": self.top_n_articles}


class OfflineResearcherApiQuickSearch(Search):
    """Outputs the researcher's answer."""

    service = "offline researcher"
    mode: ClassVar[str] = "quick"

    maxIterations: int | None = None
    timeoutSeconds: float = Field(240, gt=0, le=3600)
    includeSources: bool = False

    def request(self, scope: Scope, prompt: str) -> Fetch | None:
        if not (profile := scope.shelf.profile).useOfflineResearcherApi:
            return None
        limit = {} if self.maxIterations is None else {"max_iterations": self.maxIterations}
        return _fetch(
            profile.offlineResearcherApiHost,
            profile.offlineResearcherApiPort,
            "/search",
            self.timeoutSeconds,
            method="POST",
            headers={"Content-Type": "application/json"},
            body=msgspec.json.encode({"query": prompt, "mode": self.mode} | limit).decode(),
        )

    def text_of(self, reply: Any) -> str:
        if reply.get("status") == "error" or reply.get("no_information_found") or not reply.get("answer"):
            return ""
        sources = (self.includeSources and reply.get("sources")) or ()
        lines = "".join(f"\n- {source.get('book', '')} :: {source.get('title', '')}" for source in sources)
        return f"{reply['answer']}\n\nSources:{lines}" if lines else str(reply["answer"])


class OfflineResearcherApiDeepResearch(OfflineResearcherApiQuickSearch):
    """Outputs the researcher's answer after a longer search."""

    mode = "deep"

    timeoutSeconds: float = Field(600, gt=0, le=3600)
