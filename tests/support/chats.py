"""Chat messages as OpenAI's clients send them."""

import json

PIXELS = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
IMAGE = f"data:image/png;base64,{PIXELS}"
CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
WEATHER = {"name": "Weather", "description": "Looks it up.", "parameters": CITY}
TOOLS = [{"type": "function", "function": WEATHER}]
ROLES = {"s": "system", "u": "user", "a": "assistant"}


def messages(*lines):
    """From lines such as "u:Hello", and whole messages."""
    return [
        {"role": ROLES[line[0]], "content": line[2:]} if isinstance(line, str) else line for line in lines
    ]


def with_images(text, *urls):
    images = ({"type": "image_url", "image_url": {"url": url}} for url in urls)
    return {"role": "user", "content": [{"type": "text", "text": text}, *images]}


def calling(id, name="Weather", text="", **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {
        "role": "assistant",
        "content": text,
        "tool_calls": [{"id": id, "type": "function", "function": function}],
    }


def result(id, text="sunny"):
    return {"role": "tool", "tool_call_id": id, "content": text}


CALL, RESULT = calling("c1", city="Oslo"), result("c1")
