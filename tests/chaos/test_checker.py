"""Each of the checker's rules, on a good history with one thing changed."""

from collections import Counter

import pytest

from tests.chaos.checker import RULES, violations
from tests.chaos.history import DISCONNECTED, LEFT_WAITING, WORDS, Attempt, Stores, Turn
from tests.chaos.stores import export_of


def words(numbers=range(WORDS), writer=7):
    return "".join(f"{writer}w{number} " for number in numbers)


def call(subject, tool, **more):
    return {"log": "ai-agent", "call": subject, "subject": subject, "tool": tool, "status": 200} | more


@pytest.fixture(scope="module")
def export(operator):
    root = operator.add_environment()
    root.log("rbac-console", 3)
    return export_of(root)


@pytest.fixture
def history(export):
    attempts = [Attempt("a", words(range(3), writer=6), DISCONNECTED), Attempt("a", words())]
    turns = [
        Turn("written", "e", "write", conversation=1, attempts=attempts),
        Turn(
            "held",
            "e",
            "held_post",
            decision="approve",
            attempts=[Attempt("b", "Confirm?", plan={"id": "p"})],
        ),
    ]
    entries = [call("written", "action_write"), call("held", "action_held_post", plan="p")]
    entries += [{"log": "ai-approval", "action": "APPROVE", "plan": "p"}]
    entries += [{"log": "ai-chat", "run": run} for run in "abc"]
    said = [{"turn_id": "written", "role": role, "content": words()} for role in ("user", "assistant")]
    plans, exports = [{"id": "p", "status": "executed", "resumed_by": "c"}], {"e": (export[0], [*export[1]])}
    return turns, Stores(Counter(["written", "held"]), entries, exports, plans, {("e", 1): said}, Counter())


def told(*attempt):
    return lambda turns, _: turns[0].attempts.append(Attempt(*attempt))


DOCTORED = {
    "every_turn_has_a_final_state": [
        lambda _, stores: stores.entries.pop(3),
        lambda _, stores: stores.entries.pop(5),
        lambda _, stores: stores.leftovers.update(["dead letters"]),
        told("a", "", LEFT_WAITING),
        told("b", words()),
    ],
    "no_effect_happens_twice": [lambda _, stores: stores.effects.update(["written"])],
    "every_effect_is_in_the_log": [
        lambda _, stores: stores.entries.pop(0),
        lambda _, stores: stores.entries.append(stores.entries[0]),
    ],
    "no_effect_is_lost": [
        lambda _, stores: stores.effects.pop("written"),
        lambda _, stores: stores.effects.pop("held"),
        lambda turns, stores: (stores.effects.pop("held"), setattr(turns[1], "decision", None)),
        lambda turns, _: setattr(turns[1].attempts[0], "plan", None),
    ],
    "no_held_call_runs_undecided": [
        lambda turns, _: setattr(turns[1], "decision", None),
        lambda turns, _: setattr(turns[1], "decision", "reject"),
        lambda _, stores: stores.entries.pop(2),
    ],
    "no_word_is_repeated": [
        told("a", words([0, 1, 0, 1, 2]), DISCONNECTED),
        told("a", words(range(5))),
        told("a", words(writer=8)),
    ],
    "conversations_hold_what_was_said": [
        lambda _, stores: stores.messages["e", 1].pop(),
        lambda _, stores: stores.messages["e", 1].extend(stores.messages["e", 1][:1]),
    ],
    "the_chain_verifies": [lambda _, stores: stores.exports["e"][1].pop(1)],
}


def test_a_good_history_has_no_violations(history):
    assert violations(*history) == {}


@pytest.mark.parametrize(
    ("rule", "doctor"), [(rule.__name__, doctor) for rule in RULES for doctor in DOCTORED[rule.__name__]]
)
def test_a_doctored_history_breaks_its_rule(history, rule, doctor):
    doctor(*history)
    assert [*violations(*history)] == [rule]
