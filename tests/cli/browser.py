"""Chromium, driven through its debugging pipe, so that keys and clicks are real ones."""

import itertools
import json
import os
import select
import subprocess

KEYS = {"Tab": 9, "Enter": 13, "Escape": 27, "ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40}


class Browser:
    def __init__(self, folder):
        self.folder, self.numbers, self.unread, self.events, self.session = folder, itertools.count(1), b"", [], {}
        quiet = "gpu quic background-networking component-update sync".split()
        line = ["chromium", "--headless", "--no-first-run", *[f"--disable-{name}" for name in quiet]]
        line += [
            f"--user-data-dir={folder}/profile",
            "--remote-debugging-pipe",
            *["--no-sandbox"] * (os.geteuid() == 0),
        ]
        # Chromium expects the pipe's ends as descriptors 3 and 4.
        line = ["sh", "-c", 'exec "$@" 3<&0 4>&1 >&2 </dev/null', "sh", *line]
        self.process = subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        tab = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **tab)
        for domain in "Page", "Runtime", "Log":
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        # Chromium ends when its pipe is closed.
        self.process.communicate(timeout=300)

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], 300)[0], "Chromium does not answer"
            assert (more := self.process.stdout.read(1 << 20)), "Chromium has ended"
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        self.events.append(json.loads(text))
        return self.events[-1]

    def call(self, method, **params):
        request = {"id": next(self.numbers), "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        while (answer := self.receive()).get("id") != request["id"]:
            pass
        assert "error" not in answer
        return answer["result"]

    def seen(self, *methods):
        return [event for event in self.events if event.get("method") in methods]

    def open(self, page, width=1200, height=800, media="screen", scheme="light"):
        file = self.folder / f"page{next(self.numbers)}.html"
        file.write_text(page)
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)
        self.call(
            "Emulation.setEmulatedMedia", media=media, features=[{"name": "prefers-color-scheme", "value": scheme}]
        )
        self.events.clear()
        self.call("Page.navigate", url=file.as_uri())
        while not self.seen("Page.loadEventFired"):
            self.receive()
        return self

    def value(self, expression):
        """Also fails if the page's script has thrown, or the page has tried to load anything."""
        result = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in result and self.seen("Runtime.exceptionThrown", "Log.entryAdded") == []
        return result["result"].get("value")

    def each(self, selector, expression="one.textContent"):
        return self.value(f"[...document.querySelectorAll({json.dumps(selector)})].map(one => {expression})")

    def click(self, selector):
        first = f"document.querySelector({json.dumps(selector)})"
        self.value(f"{first}.scrollIntoView({{block: 'center'}})")
        # A finding gets its real size only once it has been drawn.
        self.value("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
        box = self.value(f"{first}.getBoundingClientRect().toJSON()")
        place = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
        for kind in "mousePressed", "mouseReleased":
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **place)
        return self

    def press(self, *keys):
        for key, kind in itertools.product(keys, ["keyDown", "keyUp"]):
            text = "\r" * (key == "Enter")
            self.call("Input.dispatchKeyEvent", type=kind, key=key, windowsVirtualKeyCode=KEYS[key], text=text)
        return self

    def search(self, text):
        self.click("#find").each("#find", "one.select()")
        self.call("Input.insertText", text=text)
        return self
