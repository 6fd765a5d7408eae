import re
import subprocess
import sys
import zipfile
from pathlib import Path

from tests.support.people import Person
from tests.support.stack import ROOT, deputy_up

UV = Path(sys.executable).with_name("uv")


def test_the_wheel_serves_a_turn_and_the_console_outside_the_checkout(tmp_path, model):
    def uv(*arguments):
        subprocess.run([UV, "--quiet", *arguments], cwd=tmp_path, check=True)

    uv("build", "--wheel", "--out-dir", tmp_path, ROOT)
    [wheel] = tmp_path.glob("*.whl")
    assert "deputy_cli/launcher/Modelfile" in zipfile.ZipFile(wheel).namelist()
    uv("venv", "--python", sys.executable, "venv")
    uv("pip", "install", "--python", "venv", wheel)
    command = (tmp_path / "venv/bin/deputy", "up")
    with deputy_up(tmp_path / "data", "--sample-data", command=command, **model.settings) as stack:
        assert Person.sign_in(stack.url).use_tool("list_roles", appID="oa-app")["total"] == 3
        page = Person(stack.url).request("GET", "/ai/chat").text
        script = Person(stack.url).request("GET", re.search(r'src="(.+?\.js)"', page)[1])
        assert "Sign in to Deputy" in script.text
