"""Parsers of text: each gives a result or its own kind of error, and leaves data as it is."""

import json
import re
from contextlib import suppress

import bson
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from starlette.datastructures import Headers

from deputy.access import expressions
from deputy.agents.filters import Bindings, Filters
from deputy.agents.objects import Object
from deputy.chat import AssistantMessage, UserMessage
from deputy.codes import read_decision
from deputy.faults import Fault
from deputy.messages.runs import Request
from deputy.nesting import shallow
from deputy.redaction import redact_json
from deputy.workflows.discussion.facts import facts_in
from deputy.workflows.folder import Folder
from deputy.workflows.nodes.logic import holds
from deputy_gateway.content import messages_in
from deputy_gateway.intent import with_intent
from deputy_orchestrator.notices import without_notices
from deputy_toolrunner.knowledge.passages import PASSAGE_BYTES, Unreadable, passages_of
from deputy_toolrunner.sandbox.html_text import visible_text
from tests.orchestrator.models.test_words import split
from tests.parsers.kit import cut, cuts, quick, texts, values
from tests.workflows.test_nodes import render, scope_of

TAGS = ("[Beg_Sys]", "[Beg_SysMes]", "[Beg_User]", "[Beg_Assistant]")
MARKUP = (
    "# ",
    "---",
    "```",
    "> ",
    "- ",
    "<h1>",
    "</h1>",
    "<pre>",
    "<table>",
    "<tr>",
    "<td colspan=",
    "<ol start=",
)
MARKUP += ("<li>", "<![", "]>", "<!--", "<", ">", "&#", "<script>", "\n\n", "word ", "字" * 400)
FIELDS = [
    {"name": kind, "type": kind} for kind in ("text", "number", "integer", "datetime", "url", "boolean")
]
COLUMNS = Object(name="thing", label="Thing", fields=FIELDS).columns
OPERATORS = ("$eq", "$in", "$gt", "$contains", "$null", "$or", "$not", "$where", "$regex", "param", "user")


@quick
@given(texts("[", "{", "]", "}", '"', "\\"))
def test_nesting_is_counted_exactly_whatever_the_strings_hold(text):
    value = [text * 200]
    for _ in range(199):
        value = {text: value, "next": text}
    assert json.loads(shallow(json.dumps(value))) == value
    with pytest.raises(RecursionError, match="over 200 levels"):
        shallow(json.dumps([text, value]))


@quick
@given(texts(*TAGS, "[Beg_", "]"))
def test_a_tagged_prompt_loses_nothing_but_its_tags_and_spaces(prompt):
    kept = "".join(message.text for message in messages_in(prompt))
    assert "".join(kept.split()) == "".join(re.sub("|".join(map(re.escape, TAGS)), "", prompt).split())


@quick
@given(texts("[DiscussionId]", "[/DiscussionId]", "..", "/", "approve ", "ABCD2345"))
def test_a_discussion_id_is_safe_as_a_name_or_is_refused(text):
    with suppress(Fault):
        request = with_intent(Request([UserMessage(text)]), Headers(), [])
        assert not re.search(r"[/\\\0\n]|^\.\.?$", request.discussion)
        assert request.discussion or request.messages[0].text == text


@quick
@given(texts("approve", "reject ", " ", "abcd2345", "ABCD2345 ", "`", "."))
@example("abcd2345abcd2345")
def test_no_model_sees_a_code_and_only_a_bare_command_decides(text):
    shown = without_notices([AssistantMessage("Say: approve ABCD2345"), UserMessage(f"So {text}")])
    assert not re.search(r"(?i)\babcd2345\b", " ".join(message.text for message in shown))
    assert read_decision(f"So {text}") is None


@quick
@given(texts("<think>", "</think>", "<thought>", "<", "`", "```", "\n", " "), cuts)
@example("a\n<think>b</think>```\n<think>c</think>", [])
def test_think_tags_are_read_alike_wherever_the_text_is_cut(text, edges):
    assert split(cut(text, edges)) == split(text) == split([text])


@quick
@given(texts("(", ")", " AND ", " or ", "==", "<", "TRUE", "-", ".", "9" * 400))
def test_any_condition_is_true_or_false(condition):
    assert holds(condition) in (True, False)


@quick
@given(texts("'", '"', " OR ", "TRUE", "=="), st.sampled_from("'\""))
@example("x' OR 'y", "'")
@example("it's", "'")
async def test_data_between_a_conditions_quotes_stays_text(said, quote):
    data = f"{quote}{{agent1Input}}{quote}"
    for condition, result in ((f"{data} == {data}", True), (f'{data} == "it\'s"', said == "it's")):
        scope = scope_of({"type": "Conditional", "condition": condition}, said)
        assert await scope.node.run(scope) == str(result).upper()


@quick
@given(
    texts("(", ")", "not ", " and ", " in ", "==", "<", ",", "contains(", "-", "a", "b", "'a'", '"x"'),
    values("x"),
)
@example("not " * 120 + "a", True)
@example("(" * 500, 1)
def test_an_access_expression_that_can_be_saved_can_be_decided(expression, value):
    try:
        expressions.parse(expression)
    except ValueError:
        return
    assert expressions.holds(expression, {"a": value, "b": "x"}) in (True, False)


@quick
@given(
    texts(
        "{", "}", "{n", "{agent1Input", "{messages", "[0]", "[", "!r", ":", ".", ">", "999", "c}", "f}", "#"
    )
)
@example("{n:c}")
@example("{n:f}")
@example("{x:#.999999999}")
def test_a_format_template_gives_a_short_text_or_a_fault(template):
    with suppress(Fault):
        assert len(render(template, n=10**400, x=0.1)) < 20_000


@quick
@given(
    texts("{{ ", " }}", "{% ", " %}", "for m in ", "endfor", "messages", "|", "join", "*", "9", "(", ")", ".")
)
@example("{{ '\\ud800' }}")
@example("{{ " + "9" * 5000 + " }}")
@example("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}")
def test_a_jinja_template_gives_text_or_a_fault(template):
    with suppress(Fault):
        render(template, jinja2=True).encode()


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        ("{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}", "1 second"),
        ("{{ agent1Input * 10**10 }}", "512 MB"),
        ("{{ agent1Input | center(10**10) }}", "512 MB"),
    ],
)
def test_jinja_is_stopped_at_its_limits_and_the_next_template_works(template, cause):
    with pytest.raises(Fault, match=f"limit of {cause}"):
        render(template, jinja2=True)
    assert render("{{ agent1Input * 2 }}", jinja2=True) == "hihi"


@quick
@given(
    st.sampled_from([*COLUMNS]),
    st.sampled_from(OPERATORS),
    values(*COLUMNS, *OPERATORS, "0001-01-01T00:00+09:00"),
)
def test_a_filter_is_refused_or_holds_only_our_own_operators(field, operator, value):
    filters = Filters(COLUMNS, {name: name for name in COLUMNS}, Bindings([], {}, 1))
    for where in ({field: {operator: value}}, {field: value}, {operator: value}, value):
        with suppress(Fault):
            bson.encode(made := filters.all_of(where, "where"))
            assert '"$where":' not in json.dumps(made)


@quick
@given(texts("-", "-o", "--config", "@", "file://", "/..", "?", "#", "&", ":", "[", "%"))
def test_data_given_to_curl_stays_one_value(said):
    args = ["-H", "X-Said: {agent1Input}", "-d", "{agent1Input}", "http://127.0.0.1:1/a?q={agent1Input}"]
    scope = scope_of({"type": "CurlCommand", "args": [*args, "{agent1Input}"]}, said)
    with suppress(Fault):
        _, header, _, data, url, bare = scope.node._job(scope).args
        assert header == f"X-Said: {said}"
        assert not re.search("[\r\n]", header)
        assert not data.startswith("@")
        assert re.fullmatch(r"http://127.0.0.1:1/a\?q=[\w%.~-]*", url)
        assert not bare.startswith(("-", "file:/"))


@quick
@given(st.sampled_from(["text", "markdown", "html"]), texts(*MARKUP))
@example("html", "a<![b]>c")
@example("html", "<ol start=²><li>a")
@example("html", "<table><tr><td colspan=²>a")
@example("text", "a" * 7000 + "😀" * 900)
def test_a_document_gives_small_passages_or_is_unreadable(kind, text):
    with suppress(Unreadable):
        passages, _ = passages_of(kind, text.encode())
        assert all(0 < len(passage) <= PASSAGE_BYTES for passage, *_ in passages)


@quick
@given(texts(*MARKUP))
@example("<![b]>")
@example("&#" + "9" * 5000)
def test_any_page_can_be_stripped(page):
    assert visible_text(f"<p>Seen</p>{page}").startswith("Seen")


@quick
@given(
    texts(
        "&a ",
        "*a",
        "- ",
        "k: ",
        "? ",
        "[",
        "]",
        "{",
        "}",
        "<<: ",
        "!!binary ",
        "!!set ",
        "!!int ",
        "!!omap ",
        "!!timestamp ",
        "!!float ",
        "%YAML 1.",
        "\n---\n",
        "\n",
    )
)
@example("k: !!int")
@example("k: !!timestamp a")
@example("%YAML 1.9\n---\n")
@example("&a [*a]")
def test_any_yaml_is_read_or_refused(text):
    with suppress(Fault):
        json.dumps(Folder({"a.yaml": text.encode()}).content("a.yaml"))


@quick
@given(
    values("title", "summary", "entities", "key_phrases", "topics", "password").map(json.dumps),
    st.integers(0, 80),
)
@example('[{"title": "\\ud83d", "summary": "\\ud83d", "entities": [], "key_phrases": []}]', 80)
def test_a_models_json_is_read_whatever_it_holds(reply, length):
    for text in (reply, reply[:length]):
        json.dumps(redact_json(text))
        for fact in facts_in(text, with_topics=True) or ():
            (fact.title + fact.text).encode()
