"""Looking at what is held about a user: through Deputy, and behind its back."""

import json

from deputy_cli import audit
from tests.support.people import Person
from tests.support.stack import eventually


def with_new_key(person):
    return Person(person.url, person.api("POST", "keys", name="own")["key"], person.environment, person.id)


def exported(person, user="me"):
    response = person.request("GET", f"/api/v1/users/{user}/export")
    assert response.is_success, response.text
    records = [json.loads(line) for line in response.content.splitlines()]
    assert records[-1] == {"type": "end"}
    return records


def wait_until_erased(root, user):
    eventually(lambda: root.api("GET", f"users/{user}/erasure")["status"] == "erased", 40)


def verified_log(root, folder):
    (file := folder / "log.jsonl").write_bytes(root.request("GET", "/api/v1/audit/export").content)
    audit.verify(file, root.api("GET", "audit/key")["key"])
    return file.read_text()


def rows_of(stack, **where):
    """By database and collection. MongoDB compresses its files, so only a driver sees into them."""
    with stack.mongo() as client:
        databases = [client[name] for name in client.list_database_names() if name.startswith("deputy")]
        collections = [database[name] for database in databases for name in database.list_collection_names()]
        return {each.full_name: rows for each in collections if (rows := list(each.find(where)))}


def files_with(folder, texts):
    found = set()
    for file in folder.rglob("*"):
        try:
            content = file.read_bytes() if file.is_file() else b""
        except FileNotFoundError:
            continue
        found |= {(file.name, text) for text in texts if text in content}
    return found
