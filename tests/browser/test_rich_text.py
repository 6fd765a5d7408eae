"""What a model writes is shown well, and can do nothing else."""

import urllib.parse

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser

TRAP = "/trap"  # on Deputy's own host, from which the page's policy would allow an image
WIDE = "|".join(f"column_number_{n}" for n in range(14))
REPORT = f"""## Roles in `oa-app`

3. **Editors** can write, as [the guide][guide] says:
   ```python
   if user.may("write"):  # <checked>
       save(1)
   ```
4. Viewers cannot
   - [x] reviewed

|{WIDE}|
|--:{"|---" * 13}|
|1|2|

```mermaid
flowchart LR
  ann([ann]) --> editor -->|holds| write_document
  subgraph oa-app
    editor
  end
```

```mermaid
flowchart LR
  a --> [[[
```

[guide]: https://example.com/guide
"""
HOSTILE = f"""<script>window.ran = 1</script>

<img src="{TRAP}" onerror="window.ran = 1"> <kbd><b onclick="window.ran = 1">raw</b></kbd>

<style>body {{ display: none }}</style><form action="{TRAP}"><input name="password"></form>

[one](javascript:window.ran=1) [two](JaVa&#x09;Script:window.ran=1) [three](data:text/html,x) <vbscript:x>
[four]({TRAP}) [five](//example.com) ![six]({TRAP}) ![seven](https://example.com/x.png "t\\" onclick=\\"x")
[eight](mailto:ann@example.com)

```x" onclick="window.ran=1
</code></pre><script>window.ran = 1</script>
```

```html
<img src="{TRAP}" onerror="window.ran = 1">
```

```mermaid
%%{{init: {{"securityLevel": "loose", "imageLabels": true, "themeCSS": "* {{ background: url({TRAP}) }}"}}}}%%
flowchart LR
  a["<img src='{TRAP}' onerror='window.ran=1'><script>window.ran=1</script>"] --> b@{{ img: "{TRAP}" }}
  click a "javascript:window.ran=1"
```
"""


def answer_with(console, text, pace=0):
    """A directive is one line, so the text's lines are joined by carriage returns on their way."""
    page = console.go("/ai/chat")
    page.route(
        "**/chat",
        lambda route: route.continue_(post_data=route.request.post_data.replace("¶", r"\r")),
    )
    page.get_by_role("textbox").fill(f"@pace {pace}\n@say {text.replace(chr(10), '¶')}")
    console.press("Send")
    return page.locator(".markdown").last


def test_tables_code_and_diagrams_are_drawn_and_a_bad_diagram_shows_its_source(console):
    answer, page = answer_with(console, REPORT), console.page
    expect(answer.get_by_role("link", name="the guide")).to_have_attribute("rel", "noopener noreferrer")
    expect(answer.locator("ol")).to_have_attribute("start", "3")
    expect(answer.locator("li .hljs-comment")).to_have_text("# <checked>")
    expect(answer.get_by_role("cell", name="1")).to_have_attribute("align", "right")
    assert answer.get_by_role("figure", name="Table").evaluate("e => e.scrollWidth > e.clientWidth")
    expect(answer.locator(".undrawn")).to_contain_text("a --> [[[")

    picture = answer.get_by_role("img", name="Diagram")
    light = picture.get_attribute("src")
    assert "write_document" in urllib.parse.unquote(light)
    assert picture.evaluate("image => image.decode().then(() => true)")
    page.emulate_media(color_scheme="dark")
    expect(picture).not_to_have_attribute("src", light)
    console.inspect("rich-text")
    console.press("Enlarge")
    console.press("Zoom in")
    expect(page.get_by_role("dialog")).to_contain_text("150%")
    console.inspect("diagram-enlarged")


def test_hostile_markdown_and_mermaid_run_nothing_and_fetch_nothing(console):
    page, asked = console.page, []
    page.context.on("request", lambda request: asked.append(request.url))
    answer = answer_with(console, HOSTILE)
    expect(answer.get_by_role("img", name="Diagram")).to_be_visible()
    expect(answer.locator(".hljs-name")).to_have_text("img")
    for text in ("<script>window.ran = 1</script>", "<kbd><b onclick=", "<style>", "<form", "one two three"):
        expect(answer).to_contain_text(text)
    assert answer.locator("a").evaluate_all("all => all.map(a => [a.text, a.href])") == [
        ["seven", "https://example.com/x.png"],
        ["eight", "mailto:ann@example.com"],
    ]
    assert answer.locator("script, style, form, input, b, kbd, [onclick], [onerror]").count() == 0
    assert answer.locator("img").count() == 1
    answer.get_by_role("img", name="Diagram").click()
    assert page.evaluate("window.ran") is None
    assert [url for url in asked if url.endswith(TRAP)] == []


def test_while_an_answer_streams_what_is_finished_stays_and_a_diagram_waits_for_its_end(console):
    chain = "\n".join(f"  n{n} --> n{n + 1}" for n in range(10))
    text = f"First.\n\n1. one\n\n2. two\n\n```mermaid\nflowchart LR\n{chain}\n```\n\n{'more ' * 2000}"
    answer = answer_with(console, text, pace=70)
    expect(answer.locator("pre")).to_contain_text("n1 -->")
    assert answer.locator("img, .undrawn, .loading").count() == 0
    first = answer.locator("p").first.element_handle()
    expect(answer.get_by_role("img", name="Diagram")).to_be_visible()
    expect(answer).to_contain_text("more more more")
    expect(answer.locator("ol > li")).to_have_text(["one", "two"])
    assert (answer.locator("ol").count(), first.evaluate("p => p.isConnected")) == (1, True)
    assert answer.locator(".diagram-canvas").evaluate("e => e.scrollWidth > e.clientWidth")
    console.press("Stop")
