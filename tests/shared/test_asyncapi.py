import ast
import asyncio
import json
import re

import jsonschema
import msgspec
import nats

from deputy.bus.asyncapi import document
from tests.support.people import call, code_in
from tests.support.stack import ROOT

DOCUMENT = json.loads(json.dumps(document()))
CHANNELS = DOCUMENT["channels"]


def check(channel, data):
    message = CHANNELS[channel]["messages"]["message"]
    codec = msgspec.json if message["contentType"] == "application/json" else msgspec.msgpack
    value = msgspec.to_builtins(codec.decode(data), str_keys=True)
    jsonschema.Draft7Validator(message["payload"] | {"components": DOCUMENT["components"]}).validate(
        json.loads(json.dumps(value))
    )


def channels_of(subject):
    patterns = {
        name: re.sub(r"\{\w+\}", "[^.]+", c["address"]) for name, c in CHANNELS.items() if c["address"]
    }
    return [name for name, pattern in patterns.items() if re.fullmatch(pattern, subject)]


def test_every_class_with_a_subject_is_described():
    declared = {
        node.name
        for pattern in ("shared/deputy/**/*.py", "services/*/deputy_*/**/*.py")
        for file in ROOT.glob(pattern)
        if "    subject = " in (text := file.read_text())
        for node in ast.parse(text).body
        if isinstance(node, ast.ClassDef)
        and any(ast.unparse(line).startswith("subject = ") for line in node.body)
    }
    assert declared - {"Answer"} == DOCUMENT["operations"].keys() - {"AiEvent", "DeadLetter"}


def test_a_stored_message_names_its_stream_and_retention():
    assert CHANNELS["TurnEnded"]["x-stream"] == {
        "name": "EVENTS",
        "consumers": ["audit", "memory"],
        "retention": "interest",
    }
    assert CHANNELS["Appended"]["x-stream"]["maxAge"] == "7200s"
    assert "x-stream" not in CHANNELS["StopRun"]


async def test_real_messages_and_their_answers_are_as_described(root, stack):
    def work():
        root.chat("@say Hello.")
        root.ask(f"approve {code_in(root.ask(call('delete_role', appID='oa-app', id='viewer')))}")

    async with await nats.connect(stack.nats_url) as connection:
        heard = await connection.subscribe(">")
        await connection.flush()
        await asyncio.to_thread(work)
        wanted = {"AiEvent", "RunRequested", "Appended", "RunEvents", "HoldCallsAnswer", "TurnEnded"}
        asked, seen = {}, set()
        while wanted - seen:
            message = await heard.next_msg(20)
            if message.subject in asked:
                channel = asked[message.subject]
            elif message.subject.startswith(("$", "_INBOX")) or message.reply.startswith("$JS.ACK"):
                continue
            else:
                [channel] = channels_of(message.subject)
                if reply := DOCUMENT["operations"][channel].get("reply"):
                    asked[message.reply] = reply["channel"]["$ref"].rpartition("/")[2]
            check(channel, message.data)
            seen.add(channel)
