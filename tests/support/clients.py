"""Each dialect's official SDK behind one signature: a history goes in, and the answer's text comes out."""

import ollama

PNG = b"\x89PNG\r\n\x1a\n" + bytes(20)
PNG_BASE64 = "iVBORw0KGgoAAAAAAAAAAAAAAAAAAAAAAAAAAA=="
PNG_URL = f"data:image/png;base64,{PNG_BASE64}"
WEATHER = {"name": "weather", "description": "Tells it.", "parameters": {"type": "object"}}
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}


def user(content):
    return {"role": "user", "content": content}


def ollama_options(person):
    return {"headers": {"Authorization": f"Bearer {person.token}"}, "trust_env": False, "verify": False}


def ollama_sdk(person):
    return ollama.Client(person.url, **ollama_options(person))


def tagged(messages):
    return "".join(f"[Beg_{m['role'].title()}]{m['content']}\n" for m in messages) + "[Beg_Assistant]"


def _chat(person, messages, stream, model="assistant"):
    reply = person.sdk.chat.completions.create(model=model, messages=messages, stream=stream)
    if stream:
        return "".join(chunk.choices[0].delta.content or "" for chunk in reply)
    return reply.choices[0].message.content


def _completions(person, messages, stream, model="assistant"):
    reply = person.sdk.completions.create(model=model, prompt=tagged(messages), stream=stream)
    return "".join(part.choices[0].text for part in (reply if stream else [reply]))


def _responses(person, messages, stream, model="assistant"):
    reply = person.sdk.responses.create(model=model, input=messages, stream=stream)
    if stream:
        return "".join(event.delta for event in reply if event.type == "response.output_text.delta")
    return reply.output_text


def _ollama_chat(person, messages, stream, model="assistant"):
    reply = ollama_sdk(person).chat(model, messages, stream=stream)
    return "".join(part.message.content for part in (reply if stream else [reply]))


def _ollama_generate(person, messages, stream, model="assistant"):
    reply = ollama_sdk(person).generate(model, tagged(messages), stream=stream)
    return "".join(part.response for part in (reply if stream else [reply]))


DIALECTS = {
    "chat": _chat,
    "completions": _completions,
    "responses": _responses,
    "ollama-chat": _ollama_chat,
    "ollama-generate": _ollama_generate,
}
