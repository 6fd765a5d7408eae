"""Templates, and the nodes that need no service."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deputy.faults import Fault
from deputy.workflows.findings import Invalid
from deputy.workflows.library import Library
from deputy.workflows.nodes.logic import holds
from deputy.workflows.scope import Context, Floor, Frame, Scope
from deputy.workflows.snapshot import Snapshot
from deputy.workflows.transcript import Entry
from deputy.workflows.workflow import read_workflow

SHELF = Library(Snapshot({})).shelf("default")


def scope_of(node, said="hi", **variables):
    workflow = read_workflow("flow.json", variables | {"nodes": [node]})
    frame = Frame(Context(None, SHELF, [Entry("user", said)]), given={"agent1Input": said})
    return Scope(frame, workflow, workflow.nodes[0], "1", {}, Floor())


def render(content, said="hi", jinja2=False, **variables):
    scope = scope_of({"type": "StaticResponse", "content": content, "jinja2": jinja2}, said, **variables)
    return scope.render(scope.node.content)


@pytest.mark.parametrize(
    ("template", "result"),
    [
        ("{name}: {agent1Input!r:>5}", "Ann:  'hi'"),
        ("{greeting}", "Hello Ann"),
        ("{deeper}", "Hello {name}"),
        ("{name} {nobody}", "{name} {nobody}"),
        ('{name} {"a": {"b": {"c": 1}}}', '{name} {"a": {"b": {"c": 1}}}'),
        ('{{"who": "{name}"}}', '{"who": "Ann"}'),
        ("{{name}}", "Ann"),
        ("{{}}", "{}"),
        ("{messages[0][role]}", "user"),
    ],
)
def test_format_mode(template, result):
    assert render(template, name="Ann", greeting="Hello {name}", deeper="{greeting}") == result


def test_jinja_mode():
    assert (
        render("{% for m in messages %}{{ m.content | upper }}{% endfor %}{{ nobody }}\n", jinja2=True)
        == "HI"
    )


@pytest.mark.parametrize(
    ("template", "jinja2"),
    [
        ("{agent1Input.__class__}", False),
        ("{{ agent1Input.__class__.__mro__ }}", True),
        ("{}", False),
        ("{% if %}", True),
    ],
)
def test_a_template_that_reaches_inside_objects_or_is_broken_is_refused(template, jinja2):
    with pytest.raises(Invalid, match="content"):
        render(template, jinja2=jinja2)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.lists(st.sampled_from(["{", "}", "{{", "}}", "name", "{name}", "{%", "%}", " ", "\0"])).map("".join)
)
def test_data_is_never_read_as_a_template(said):
    assert (
        render("{wrapper} {chat_user_prompt_last_one}", said, name="Ann", wrapper="<{agent1Input}>")
        == f"<{said}> {said}"
    )
    assert render("<{{ agent1Input }}>", said, jinja2=True, name="Ann") == f"<{said}>"


def test_numbers_may_be_variables_and_a_bad_one_is_the_default():
    node = {
        "maxResponseSizeInTokens": "{size}",
        "maxImagesToSend": "{agent1Input}",
        "minMessagesInVariable": "7",
    }
    scope = scope_of(node, size=99)
    node = scope.node.resolved(scope.early_value)
    assert (node.maxResponseSizeInTokens, node.maxImagesToSend, node.minMessagesInVariable) == (99, 0, 7)


@pytest.mark.parametrize(
    ("kind", "keys", "output"),
    [
        ("StringConcatenator", {"strings": ["a", 1, "{agent1Input}"], "delimiter": "-"}, "a-1-hi"),
        ("ArithmeticProcessor", {"expression": "1.5 * -4"}, "-6"),
        ("ArithmeticProcessor", {"expression": "1-4"}, "-3"),
        ("ArithmeticProcessor", {"expression": "1 / 0"}, "-1"),
        ("ArithmeticProcessor", {"expression": "1 + 2 + 3"}, "-1"),
        ("Conditional", {"condition": "'{agent1Input}' == hi"}, "TRUE"),
        ("JsonExtractor", {"jsonToExtractFrom": '```json\n{"a": true}\n```', "fieldToExtract": "a"}, "True"),
        ("JsonExtractor", {"jsonToExtractFrom": '{"a": [1, 2]}', "fieldToExtract": "a"}, "[1, 2]"),
        ("JsonExtractor", {"jsonToExtractFrom": r'{"a": "\ud83d"}', "fieldToExtract": "a"}, ""),
        ("JsonExtractor", {"jsonToExtractFrom": "prose", "fieldToExtract": "a"}, ""),
        ("TagTextExtractor", {"tagToExtractFrom": "<a>\n x </a><a>y</a>", "fieldToExtract": "a"}, "x"),
        (
            "TagTextExtractor",
            {"tagToExtractFrom": "<a>x", "fieldToExtract": "a", "defaultText": "none"},
            "none",
        ),
        ("DelimitedChunker", {"content": "a,b,c", "delimiter": ",", "mode": "tail", "count": 2}, "b,c"),
    ],
)
async def test_outputs(kind, keys, output):
    scope = scope_of({"type": kind} | keys)
    assert await scope.node.run(scope) == output


@pytest.mark.parametrize(
    ("condition", "result"),
    [
        ("true or false and false", True),
        ("(TRUE OR FALSE) AND FALSE", False),
        ("-2.5 < 1", True),
        ("'1' == 1", False),
        ("TRUE == 1", True),
        ("b > a", False),
        ("word", True),
        ("two words", False),
        ("(" * 5000, False),
        ("", False),
    ],
)
def test_conditions(condition, result):
    assert holds(condition) is result


def test_a_width_that_no_memory_holds_is_the_definitions_fault():
    with pytest.raises(Invalid, match="that wide"):
        render("{agent1Input:>1000000}")


def test_templates_stop_at_the_runs_budget_before_they_fill_memory(monkeypatch):
    monkeypatch.setattr("deputy.workflows.scope.MAX_TEXT", 1000)
    assert render("{agent1Input}" * 10) == "hi" * 10
    for template in ("{agent1Input}" * 501, "{agent1Input:>999}"):
        with pytest.raises(Fault, match="1,000 characters"):
            render(template)
