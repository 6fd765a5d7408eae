"""What `deputy up` ends with: the address, the first password and a request to try."""

import json
import shlex
import sys
from pathlib import Path

from deputy_cli.client import Client

FIRST_KEY_SECONDS = 24 * 3600
_PERMISSIONS = {
    "read_document": "Read documents",
    "write_document": "Write documents",
    "delete_user": "Delete users",
}
_ROLES = {
    "viewer": ["read_document"],
    "editor": ["read_document", "write_document"],
    "admin": [*_PERMISSIONS],
}


def add_sample_data(client: Client) -> None:
    for id, name in (("oa-app", "Office automation"), ("legacy-app", "Legacy application")):
        client.call("POST", "/wolf/application", {"id": id, "name": name})
    for id, name in _PERMISSIONS.items():
        client.call("POST", "/wolf/permission", {"appID": "oa-app", "id": id, "name": name})
    for id, permissions in _ROLES.items():
        client.call(
            "POST", "/wolf/role", {"appID": "oa-app", "id": id, "name": id.title(), "permIDs": permissions}
        )


def first_key(client: Client) -> str:
    return str(
        client.call("POST", "/api/v1/keys", {"name": "first day", "expiresIn": FIRST_KEY_SECONDS})["key"]
    )


def welcome(
    url: str,
    data: Path,
    model: str,
    password: str | None,
    key: str | None,
    config: Path | None,
    *,
    sample: bool,
) -> str:
    script = Path(sys.argv[0]).absolute()
    deputy = shlex.join([sys.executable, "-m", "deputy_cli"] if script.suffix == ".py" else [str(script)])
    question = "How many roles does oa-app have?" if sample else "Which applications are there?"
    body = json.dumps({"model": "assistant", "messages": [{"role": "user", "content": question}]})
    signing_in = (
        f"root / {password}  (shown only this once)" if password else "root, with the password you have"
    )
    key_line = f"{key}  # good for a day" if key else f"$(DEPUTY_URL={url} {deputy} keys create)"
    listing = (
        "\n  curl $DEPUTY_URL/v1/models -H \"Authorization: Bearer $DEPUTY_KEY\" -w '\\n'" if config else ""
    )
    followed = f"\n  Config:   {config} (reloaded when saved)" if config else ""
    return f"""
Deputy is ready at {url}
  Data:     {data}{followed}
  Model:    {model}
  Sign in:  {signing_in}

Open that address in a browser, or try it from another terminal:
  export DEPUTY_URL={url} DEPUTY_KEY={key_line}{listing}
  curl $DEPUTY_URL/v1/chat/completions -H "Authorization: Bearer $DEPUTY_KEY" \\
    -w '\\n' -d '{body}'
  {deputy} chat
"""
