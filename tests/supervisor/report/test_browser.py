"""progress.html in headless Chromium. One page frames them all, and its script reports what the browser drew."""

import html
import json
import os
import re
import shutil
import subprocess
from dataclasses import replace

import pytest

from relay.supervisor.report.progress import render_progress
from relay.supervisor.report.view import DiffView
from tests.supervisor.report.views import HOSTILE, hostile_run, make_rounds, make_run
from tests.support import ORIGINAL_ENVIRONMENT

FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND"),
    *("--allow-file-access-from-files", "--dump-dom"),
]
PROBE = """<pre id="found"></pre><script>
onload = () => found.textContent = JSON.stringify(Object.fromEntries([...document.querySelectorAll("iframe")].map(f => {
  const page = f.contentDocument, all = selector => [...page.querySelectorAll(selector)];
  all("#round-1 details").forEach(one => one.open = true);
  all(".rounds > li").slice(-9).forEach(one => one.style.contentVisibility = "visible");
  all("#round-1 .command")[0]?.click();
  return [f.name, {
    selected: page.getSelection().toString(),
    title: page.title,
    text: page.body.textContent,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    background: f.contentWindow.getComputedStyle(page.body).backgroundColor,
    rounds: all(".rounds > li").length,
    commands: all("#round-1 .command, #round-2 .command").map(command => command.textContent),
    diff: all("#round-1 .diff code > *").map(line => [line.tagName, line.textContent]),
    lines: all("path.line").map(line => line.getBoundingClientRect().width),
    scripts: all("script, [onerror]").length,
    images: all("img").map(image => image.naturalWidth),
    addresses: all("[src], [href]:not([href^='#'])").map(node => (node.src || node.href).split(":")[0]),
  }];
})));
</script>"""
DRAWING = '<svg xmlns="http://www.w3.org/2000/svg" width="900" height="40"><script>top.found.remove()</script></svg>'


def find_chromium():
    names = ("chromium", "chromium-browser", "google-chrome")
    found = next(filter(None, (shutil.which(name, path=ORIGINAL_ENVIRONMENT["PATH"]) for name in names)), None)
    if not found:
        give_up = pytest.fail if ORIGINAL_ENVIRONMENT.get("CI") == "true" else pytest.skip
        give_up("Chromium is not on PATH")
    return found


def look(pages, folder):
    frames = ""
    for name, page in pages.items():
        (folder / f"{name}.html").write_text(page)
        for look, style in (("desk", "width: 1200px"), ("phone", "width: 340px; color-scheme: dark")):
            frames += f'<iframe name="{name} {look}" src="{name}.html" style="{style}"></iframe>'
    (folder / "frames.html").write_text(frames + PROBE)
    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
    argv = [
        find_chromium(),
        *FLAGS,
        *as_root,
        f"--user-data-dir={folder / 'profile'}",
        (folder / "frames.html").as_uri(),
    ]
    dom = subprocess.run(argv, capture_output=True, text=True, check=True, timeout=240).stdout
    return json.loads(html.unescape(re.search(r'<pre id="found">(.*?)</pre>', dom, re.DOTALL)[1]))


def diffs(rounds):
    return {entry.commit: DiffView(1, 1, 1, ["file a.py", "-old", f"+{HOSTILE}"]) for entry in rounds}


def test_the_page_in_a_browser(tmp_path):
    pages = {}
    for count, mode in ((0, "metric"), (5, "checks"), (1000, "metric")):
        rounds = make_rounds(count, mode) if count else []
        pages[count] = render_progress(make_run(rounds, mode=mode, state="stopped"), rounds, diffs(rounds))
    run, rounds = hostile_run()
    drawing = tmp_path / '"><img src=x onerror=alert(1)>.svg'
    drawing.write_text(DRAWING)
    rounds[1] = replace(rounds[1], captures=[drawing])
    pages["hostile"] = render_progress(
        replace(run, has_scores=False, has_votes=True, state="stopped"), rounds, diffs(rounds)
    )

    seen = look(pages, tmp_path)

    assert len(seen) == 8
    for name, page in seen.items():
        assert page["overflow"] == 0, f"{name} scrolls sideways"
        assert page["scripts"] == 1 and set(page["addresses"]) == {"data"}, name
        brightness = int(re.search(r"\d+", page["background"])[0])
        assert brightness < 60 if name.endswith("phone") else brightness > 200, name
    assert "No round has been judged yet" in seen["0 desk"]["text"] and seen["0 desk"]["lines"] == []
    assert seen["5 desk"]["rounds"] == 6 and "it does not beat the champion" in seen["5 phone"]["text"]
    assert seen["1000 desk"]["rounds"] == 1001
    drop, rework = 'relay drop 1 --reason ""', 'relay rework 1 ""'
    assert seen["1000 phone"]["commands"] == ["relay accept 2", drop, rework]
    assert seen["5 desk"]["selected"] == drop, "the page's own script does not run"
    assert seen["hostile phone"]["diff"][:2] == [["B", "a.py"], ["DEL", "-old"]]
    assert seen["hostile phone"]["diff"][2][1].startswith("+</title>")
    for count in (5, 1000):
        assert seen[f"{count} desk"]["lines"][0] > 700 and seen[f"{count} phone"]["lines"][0] > 180
    hostile = seen["hostile desk"]
    assert hostile["title"].startswith("Relay: </title>") and hostile["images"] == [900]
    assert '<script>document.title="owned"</script>' in hostile["text"] and "{{ 7*7 }}" in hostile["text"]
