import base64
from concurrent.futures import ThreadPoolExecutor

import pytest

from deputy.workflows import notices
from deputy.workflows.nodes.files import resume_at
from tests.sandbox.kit import SAID
from tests.support.stack import deputy


def get(path, **keys):
    return {"type": "GetCustomFile", "filepath": path, **keys}


def save(path, content="", **keys):
    return {"type": "SaveCustomFile", "filepath": path, "content": content, **keys}


def put(person, path, data):
    return person.request("PUT", f"/api/v1/files/{path}", {"content": base64.b64encode(data).decode()})


def test_a_saved_file_is_its_owners_alone_and_is_sealed(play, user, stack):
    assert (
        play(save("D:\\temp\\Diary.txt", SAID), get("d:/temp/diary.txt"), said="dear {x}", by=user)
        == "dear {x}"
    )
    assert play(get("D:\\temp\\Diary.txt")) == notices.NO_FILE
    assert [file["path"] for file in user.api("GET", "files")["items"]] == ["D:/temp/Diary.txt"]
    with stack.mongo() as mongo:
        (row,) = mongo.deputy_toolrunner.files.find({"env": "default", "user": user.id})
    assert "dear" not in str(row)
    assert "iary" not in str(row)


def test_each_mode_edits_the_file(play, user):
    edits = [
        save("f", "one\n\ntwo\n"),
        save("f", "three\nfour", mode="append"),
        save("f", "2", mode="replace", find="two"),
        save("f", mode="remove", find="hre"),
        save("f", mode="trim"),
    ]
    assert play(*edits, get("f"), by=user) == "one\n2\nfour"
    assert play(save("f", mode="remove", find="absent"), by=user) == "f needed no change."
    assert play(save("g", mode="trim"), by=user) == "Nothing was saved. The file 'g' does not exist."


def test_concurrent_appends_all_land_and_leave_the_directory_version_alone(play, user, stack):
    play.define(save("log", SAID, mode="append"))
    with stack.mongo() as mongo, ThreadPoolExecutor(8) as pool:
        before = mongo.deputy_toolrunner.environments.find_one("default")["version"]
        list(pool.map(lambda digit: play.again(digit, by=user), "01234567"))
        assert mongo.deputy_toolrunner.environments.find_one("default")["version"] == before
    assert sorted(base64.b64decode(user.api("GET", "files/log")["content"])) == list(b"01234567")


def test_text_with_a_byte_order_mark_and_crlf_is_cut_like_clean_text(play, user):
    put(user, "list.txt", "\ufeffa\r\nb\r\nç".encode())
    put(user, "empty", b"")
    put(user, "binary", b"\xff\xfe\x00")
    assert play(get("list.txt", headCount=2, delimiter="\n", customReturnDelimiter=", "), by=user) == "a, b"
    assert play(get("list.txt", tailCount=1), by=user) == "ç"
    assert play(get(SAID), said="empty", by=user) == notices.EMPTY_FILE
    assert play.again("binary", by=user) == "ERR_FILE: The file 'binary' is not UTF-8 text."


def test_reads_fall_back_to_the_definitions_but_data_never_reaches_one_that_may_hold_a_key(play, user):
    files = {
        "Notes/Persona.txt": "kind",
        "Endpoints/old.txt": "key",
        "Notes/a.json": "{}",
        "Notes/a.yml.bak": "key",
    }
    play.define(get(SAID), files=files)
    for path in (
        "notes/persona.txt",
        "./Public/Configs/Notes/Persona.txt",
        "C:\\w\\Configs\\Notes\\Persona.txt",
    ):
        assert play.again(path, by=user) == "kind"
    for path in ("Endpoints/old.txt", "x/Configs/endpoints//./OLD.txt", "Notes/a.json", "Notes/a.yml.bak"):
        assert play.again(path, by=user) == notices.NO_FILE
    assert "has '..' in a path that comes from data" in play.again("Notes\\..\\Endpoints/old.txt", by=user)
    assert play(get("{dir}/a.json"), variables={"dir": "Notes"}, files=files, by=user) == "{}"
    appended = [save("Notes/Persona.txt", "er", mode="append"), get("Notes/Persona.txt")]
    assert play(*appended, files=files, by=user) == "kinder"


def test_a_file_over_the_limit_is_refused(user):
    refusal = put(user, "big", bytes((8 << 20) + 1))
    assert (refusal.status_code, refusal.json()["error"]["message"]) == (
        413,
        "The file 'big' would be over 8 MB.",
    )


def test_the_command_lists_puts_gets_and_deletes(user, tmp_path):
    def files(*arguments):
        return deputy("files", *arguments, DEPUTY_URL=user.url, DEPUTY_KEY=user.token)

    (tmp_path / "a.txt").write_text("héllo")
    assert files("put", tmp_path / "a.txt", "~/my notes/100% #1?.txt").returncode == 0
    assert "~/my notes/100% #1?.txt" in files("list").stdout
    assert files("get", "~/my notes/100% #1?.txt").stdout == "héllo"
    assert files("delete", "~/my notes/100% #1?.txt").returncode == 0
    assert user.api("GET", "files")["total"] == 0
    assert user.request("GET", "/api/v1/files/a.txt").status_code == 404


def test_steps_are_not_tools(play, root):
    assert root.use_tool("read_file", path="a", isFromData=False).startswith("ERR_TOOL_NOT_FOUND")
    assert "no tool called 'run_script'" in play({"type": "Tool", "tool": "run_script"})


def test_each_full_group_of_messages_is_processed_once_though_a_text_repeats(play, user):
    chunks = {
        "id": "log",
        "workflowName": "note",
        "chunkSize": 2,
        "lookbackMessages": 1,
        "returnFile": "seen",
    }
    note = {"Workflows/default/note": [save("seen", "[{agent1Input}]", mode="append")]}
    play.define({"type": "ConversationChunkProcessor", "cursorDirectory": "/state", **chunks}, files=note)
    said, discussion = ["a", "ok", "b", "ok", "c", "ok", "d"], {"X-Discussion-Id": "talk"}
    assert play.again(*said, by=user) == ""
    assert play.again(*said[:4], by=user, headers=discussion) == "[a\nok]"
    for _ in range(2):
        assert play.again(*said, by=user, headers=discussion) == "[a\nok][b\nok][c\nok]"


def test_a_system_prompt_is_processed_once_though_it_changes(play, user):
    chunks = {"id": "x", "workflowName": "note", "chunkSize": 2, "lookbackMessages": 0, "returnFile": "seen"}
    note = {"Workflows/default/note": [save("seen", "[{agent1Input}]", mode="append")]}
    play.define({"type": "ConversationChunkProcessor", **chunks}, files=note)
    for day, said in (("Monday", "a"), ("Tuesday", "abc")):
        history = [{"role": "system", "content": day}, *({"role": "user", "content": s} for s in said[:-1])]
        answer = user.ask(said[-1], history, "flow", extra_headers={"X-Discussion-Id": "talk"})
    assert answer == "[Monday\na][b\nc]"


@pytest.mark.parametrize(
    ("seen", "now", "resumes"),
    [
        ("", "abc", 0),
        ("ak", "akbkck", 2),
        ("kk", "kkkkk", 2),
        ("abcd", "cdef", 2),  # the client dropped old messages
        ("abcd", "abXYZ", 2),  # an edit
        ("abcdefghijkl", "Xbcdefghijklmn", 12),  # an edit long ago
        ("abcd", "ab", 2),
    ],
)
def test_the_cursor_finds_its_place(seen, now, resumes):
    assert resume_at(list(seen), list(now)) == resumes
