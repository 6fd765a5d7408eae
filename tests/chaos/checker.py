"""Compares what clients were told with what the stores hold. Each rule yields its violations."""

import re
from collections import Counter

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from deputy.faults import INTERNAL
from deputy.messages.audit import Log
from deputy.verification import Broken, Verification
from tests.chaos.history import LEFT_WAITING, WORDS

_WORD = re.compile(r"(\d+)w(\d+) ")


def every_turn_has_a_final_state(turns, stores):
    ended = {entry["run"] for entry in stores.entries if entry["log"] == Log.TURNS}
    for turn in turns:
        runs, errors = {a.run for a in turn.attempts if a.run}, [a.error for a in turn.attempts]
        if runs - ended:
            yield f"{turn.name} was accepted, and the log has no end for it"
        if len(runs) > 1:
            yield f"{turn.name} became {len(runs)} runs"
        if LEFT_WAITING in errors or INTERNAL.code in errors or not (turn.answers or len(errors) == 1):
            yield f"{turn.name} was told {errors}"
    for plan in stores.plans:
        if plan["status"] != "pending" and plan["resumed_by"] not in ended:
            yield f"{plan['id']} was decided, and its run never went on"
    yield from (f"{count} {what}" for what, count in stores.leftovers.items())


def no_effect_happens_twice(_, stores):
    yield from (f"{name} took effect {count} times" for name, count in stores.effects.items() if count > 1)


def every_effect_is_in_the_log(_, stores):
    logged = _logged(stores)
    yield from (f"{name} took effect with no entry" for name in stores.effects if name not in logged)
    repeats = Counter((entry["call"], entry["status"]) for entry in _calls(stores))
    yield from (f"{call} was logged {count} times" for (call, _), count in repeats.items() if count > 1)


def no_effect_is_lost(turns, stores):
    """Unless its sandbox died, and the log says that nobody knows."""
    excused = {entry["subject"] for entry in _calls(stores) if entry.get("is_unknown")}
    logged = _logged(stores)
    for turn in turns:
        is_due = turn.decision == "approve" or (turn.answers and turn.action in ("write", "post"))
        if (is_due or turn.name in logged) and not stores.effects[turn.name] and turn.name not in excused:
            yield f"{turn.name} was answered or logged as done, and took no effect"
        if turn.is_held and not all(attempt.plan for attempt in turn.answers):
            yield f"{turn.name} was answered with no plan to decide"


def no_held_call_runs_undecided(turns, stores):
    approved = {e["plan"] for e in stores.entries if e["log"] == Log.PLANS and e["action"] == "APPROVE"}
    plans = {entry["subject"]: entry.get("plan") for entry in _calls(stores)}
    for turn in (turn for turn in turns if turn.is_held and stores.effects[turn.name]):
        if turn.decision != "approve":
            yield f"{turn.name} ran, though its decision was {turn.decision}"
        elif plans.get(turn.name) not in approved:
            yield f"{turn.name} ran with no approval in the log"


def no_word_is_repeated(turns, _):
    """Even an answer that broke off has its words once and in order. A whole one has one writer's, all."""
    for turn in turns:
        for attempt in turn.attempts:
            words = _WORD.findall(attempt.text)
            is_whole = len(words) == WORDS and len({writer for writer, _ in words}) == 1
            is_in_order = [int(number) for _, number in words] == [*range(len(words))]
            if not is_in_order or not (is_whole or attempt.error or turn.is_held):
                yield f"{turn.name} was told {attempt.text!r}"
        if len({attempt.text for attempt in turn.answers}) > 1:
            yield f"{turn.name} was given different answers"


def conversations_hold_what_was_said(turns, stores):
    for turn in (turn for turn in turns if turn.conversation and turn.answers):
        stored = [
            m for m in stores.messages[turn.environment, turn.conversation] if m["turn_id"] == turn.name
        ]
        questions = [m for m in stored if m["role"] == "user"]
        said = [
            m["content"] for m in stored if m["role"] == "assistant" and m["content"] and not m.get("error")
        ]
        if len(questions) != 1 or said != [turn.answers[0].text]:
            yield f"{turn.name} is stored as {len(questions)} questions and {said}"


def the_chain_verifies(_, stores):
    for environment, (key, lines) in stores.exports.items():
        try:
            Verification(Ed25519PublicKey.from_public_bytes(bytes.fromhex(key))).run(lines)
        except Broken as broken:
            yield f"{environment}: {broken}"


RULES = (
    every_turn_has_a_final_state,
    no_effect_happens_twice,
    every_effect_is_in_the_log,
    no_effect_is_lost,
    no_held_call_runs_undecided,
    no_word_is_repeated,
    conversations_hold_what_was_said,
    the_chain_verifies,
)


def violations(turns, stores):
    """By rule, for those that were broken."""
    return {rule.__name__: found for rule in RULES if (found := [*rule(turns, stores)])}


def _calls(stores):
    return [entry for entry in stores.entries if entry["log"] == Log.TOOLS]


def _logged(stores):
    """The subjects of the effects that the log says were made."""
    return {e["subject"] for e in _calls(stores) if e["status"] == 200 and e["tool"].startswith("action_")}
