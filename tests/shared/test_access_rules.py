"""The indexed matcher, against a plain reading of the manual."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deputy.access.conditions import Circumstances
from deputy.access.expressions import holds, parse
from deputy.access.rules import Rule, Rules, verdict

verbs = st.sampled_from(["GET", "POST"])
paths = st.text("/ab", max_size=6)
permissions = st.sampled_from(["p", "q", "ALLOW_ALL", "DENY_ALL"])
hosts = st.sampled_from([None, ("a.test",), ("*.test",), ("a.test", "b.test")])
classic = st.tuples(
    st.sampled_from(["equal", "prefix", "suffix"]), st.text("/ab", min_size=1, max_size=3), st.none()
)
radix = st.tuples(st.just("radixtree"), st.text("/ab**", min_size=1, max_size=5), hosts)


def classic_choice(rules, verb, path, _):
    fits = {"equal": path.__eq__, "suffix": path.endswith, "prefix": path.startswith}
    found = [r for r in rules if r.action in (verb, "ALL") and fits[r.matchType](r.name)]
    return min(
        found, key=lambda r: ([*fits].index(r.matchType), r.action == "ALL", -len(r.name), r.id), default=None
    )


def radix_choice(rules, verb, path, host):
    def order(rule):
        head, tail = rule.name.split("*")[0], rule.name.split("*")[-1]
        group = (0, 0) if "*" not in rule.name else (1, -len(tail)) if not head else (2, -len(head))
        return group, -len(rule.name), rule.action == "ALL", rule.hosts != ("a.test",), rule.id

    for rule in sorted(rules, key=order):
        pattern = re.sub(r"\*+", lambda stars: "[^/]*" if stars[0] == "*" else ".*", rule.name)
        on_host = not rule.hosts or host in rule.hosts or ("*.test" in rule.hosts and host.endswith(".test"))
        if rule.action in (verb, "ALL") and re.fullmatch(pattern, path) and on_host:
            return rule
    return None


@pytest.mark.parametrize(
    ("mode", "shapes", "reference"), [("classic", classic, classic_choice), ("radix", radix, radix_choice)]
)
@settings(derandomize=True, max_examples=200, deadline=None)
@given(data=st.data())
def test_decisions_match_a_plain_reference_as_rules_come_and_go(mode, shapes, reference, data):
    edits = st.tuples(st.integers(1, 15), st.none() | shapes | shapes, verbs | st.just("ALL"), permissions)
    index, plain = Rules(mode), {}
    for id, shape, verb, permission in data.draw(st.lists(edits, min_size=8, max_size=25)):
        plain[id] = shape and Rule(id, shape[0], shape[1], verb, permission, shape[2])
        index.update({id: plain[id]})
    requests = st.tuples(verbs, paths, st.sampled_from(["a.test", "b.test", "atest"]))
    for verb, path, host in data.draw(st.lists(requests, min_size=10, max_size=10)):
        expected = reference([*filter(None, plain.values())], verb, path, host)
        chosen = index.choose(verb, path, Circumstances(headers={"Host": host}))
        assert chosen == expected
        assert (verdict(chosen, {"p"}) == "allowed") == (
            bool(expected) and expected.permID in ("p", "ALLOW_ALL")
        )


def test_a_classic_rule_still_applies_in_radix_mode():
    rules, deny = Rules("radix"), Rule(1, "prefix", "/admin", "ALL", "DENY_ALL")
    rules.update({1: deny, 2: Rule(2, "radixtree", "/**", "ALL", "ALLOW_ALL")})
    assert rules.choose("GET", "/admin/users", Circumstances()) == deny


def test_many_stars_on_a_long_path_finish():
    rules = Rules("radix")
    rules.update({1: Rule(1, "radixtree", "**a" * 50 + "b*", "ALL", "ALLOW_ALL")})
    assert rules.choose("GET", "a" * 8000, Circumstances()) is None


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ('age >= 18 and role in ("a", "b")', True),
        ('role not in ("a")', False),
        ("not (age < -1) or missing", True),
        ('contains(role, "a")', True),
        ("'role' == \"a\"", True),
        ("missing == 1", False),
        ("not (missing == 1)", False),
        ('age > "x"', False),
        ("age", False),
    ],
)
def test_expressions(expression, expected):
    assert holds(expression, {"age": 20, "role": "a"}) is expected


@pytest.mark.parametrize("expression", ["a.b", "open(a)", "a ** 9", "a ==", "[1]", "(" * 400])
def test_other_syntax_is_refused(expression):
    with pytest.raises(ValueError, match="use comparisons"):
        parse(expression)
