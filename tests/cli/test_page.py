"""The HTML page, as Chromium shows it."""

import html
import json
import os
import re
import subprocess

from tool import run

MARKUP = "<img src=x onerror=alert(1)><b>\"'&amp;"


def in_browser(page, expression, folder):
    """The value of a JavaScript expression, once the page has loaded."""
    probe = f"<script>document.title = JSON.stringify({expression})</script>"
    (folder / "page.html").write_text(page.replace("</body>", probe + "</body>"))
    quiet = "gpu quic background-networking component-update sync".split()
    line = ["chromium", "--headless", "--no-first-run", *[f"--disable-{name}" for name in quiet]]
    line += [f"--user-data-dir={folder}/profile", *["--no-sandbox"] * (os.geteuid() == 0)]
    done = subprocess.run([*line, "--dump-dom", f"file://{folder}/page.html"], capture_output=True, timeout=300)
    return json.loads(html.unescape(re.search("<title>(.*?)</title>", done.stdout.decode())[1]))


def page_of(saved):
    return run("cluster", "--from", saved, "--format", "html").stdout


def test_markup_in_a_host_name_stays_text(nodes):
    nodes.healthy(4)[2].write("proc/sys/kernel/hostname", MARKUP).chmod(0o600, "dev/infiniband/uverbs0")
    seen = in_browser(
        page_of(nodes.save()),
        """[document.querySelectorAll('img, .map b, article b, [src], link').length,
            [...document.querySelectorAll('#nodes .error')].map(tile => [tile.textContent, tile.title,
              document.querySelector(tile.hash + ' pre').textContent.trim()]),
            new Set([...document.querySelectorAll('#nodes a')].map(a => getComputedStyle(a).backgroundColor)).size]""",
        nodes.folder,
    )
    assert seen == [0, [[MARKUP, f"{MARKUP}: device-permissions", MARKUP]], 2]


def test_ten_thousand_nodes_fit_a_screen_and_can_be_searched(nodes):
    saved = nodes.healthy(1).save()
    for number in range(2, 10001):
        (saved / f"n{number}.{'unreachable' if number % 500 == 0 else 'not-checked'}").write_text("no answer")
    page = page_of(saved)
    count, area, answer = in_browser(
        page,
        """(box = document.getElementById('find'), box.value = 'n9500', box.dispatchEvent(new Event('input')),
            map = document.getElementById('nodes'),
            [map.children.length, map.offsetWidth * map.offsetHeight, document.getElementById('found').textContent])""",
        nodes.folder,
    )
    assert (count, answer) == (10000, "n9500: node-unreachable")
    assert area < 1200 * 800 and len(page) < 1_000_000
