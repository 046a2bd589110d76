"""Drives a headless Chromium through its DevTools pipe."""

import base64
import json
import os
import select
import shutil
import subprocess
import time

FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    "--disable-gpu",
    "--disable-quic",
    "--hide-scrollbars",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-extensions",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    *(["--no-sandbox"] if os.geteuid() == 0 else []),
]
PATIENCE_SECONDS = 600
KEY_CODES = {"Tab": 9, "Enter": 13, "ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40}
COMPLAINTS = ("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded")


class Browser:
    """One tab. `requests` and `complaints` are those of the `page` that is open."""

    def __init__(self, folder):
        program = shutil.which("chromium")
        assert program, "chromium is not on PATH"
        # Chromium reads commands from descriptor 3, and answers on 4.
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >&2', "sh", program, *FLAGS, f"--user-data-dir={folder}"]
        self._process = subprocess.Popen(
            [*command, "about:blank"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "HOME": str(folder)},
            bufsize=0,
        )
        self._unread, self._events, self._calls, self._session = b"", [], 0, {}
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Network", "Runtime", "Log"):
            self.call(f"{domain}.enable")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.stdin.close()  # which ends it
        self._process.wait(PATIENCE_SECONDS)
        self._process.stdout.close()

    def _receive(self):
        while b"\0" not in self._unread:
            assert select.select([self._process.stdout], [], [], PATIENCE_SECONDS)[0], "Chromium does not answer"
            chunk = self._process.stdout.read(1 << 20)
            assert chunk, "Chromium has ended"
            self._unread += chunk
        text, _, self._unread = self._unread.partition(b"\0")
        self._events.append(json.loads(text))
        if self._events[-1].get("method") == "Page.javascriptDialogOpening":
            self._process.stdin.close()  # the dialog would hold up every later call
            raise AssertionError(f"The page opened a dialog: {self._events[-1]['params']}")
        return self._events[-1]

    def call(self, method, **parameters):
        self._calls += 1
        message = {"id": self._calls, "method": method, "params": parameters, **self._session}
        self._process.stdin.write(json.dumps(message).encode() + b"\0")
        while (answer := self._receive()).get("id") != self._calls:
            pass
        assert "error" not in answer, answer
        return answer["result"]

    def _heard(self, *methods):
        return [event["params"] for event in self._events if event.get("method") in methods]

    def open(self, path, width=1200, scripts=True, dark=False):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=900, deviceScaleFactor=1, mobile=False)
        scheme = {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}
        self.call("Emulation.setEmulatedMedia", features=[scheme])
        self.call("Emulation.setScriptExecutionDisabled", value=not scripts)
        self.call("Page.setLifecycleEventsEnabled", enabled=True)
        self._events, self.page = [], path
        loader = self.call("Page.navigate", url=path.as_uri())["loaderId"]
        while ("load", loader) not in [(one["name"], one["loaderId"]) for one in self._heard("Page.lifecycleEvent")]:
            self._receive()

    @property
    def requests(self):
        urls = [one["request"]["url"] for one in self._heard("Network.requestWillBeSent")]
        return [url for url in urls if not url.startswith("data:")]

    @property
    def complaints(self):
        self.evaluate("0")  # so that all earlier events have come
        return self._heard(*COMPLAINTS)

    def evaluate(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def wait_for(self, selector):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not self.texts(selector):
            assert time.monotonic() < deadline and not self.complaints, self.complaints
            time.sleep(0.1)

    def texts(self, selector):
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map(one => one.textContent)")

    def is_in_view(self, selector, scroll=False):
        """Whether its middle is on the screen, and not covered."""
        return self.evaluate(f"""{{
            const element = document.querySelector({json.dumps(selector)});
            if ({json.dumps(scroll)}) element.scrollIntoView({{block: "center"}});
            const box = element.getBoundingClientRect();
            element.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2))
        }}""")

    def click(self, selector):
        """With the mouse, so it fails on what is covered or hidden."""
        point = self.evaluate(f"""{{
            const element = document.querySelector({json.dumps(selector)});
            element.scrollIntoView({{block: "center"}});
            const box = element.getBoundingClientRect();
            ({{x: box.x + box.width / 2, y: box.y + box.height / 2}})
        }}""")
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **point)

    def type(self, selector, text):
        self.click(selector)
        self.evaluate("document.activeElement.select()")
        self.call("Input.insertText", text=text)

    def press(self, key):
        details = {"key": key, "windowsVirtualKeyCode": KEY_CODES[key]}
        self.call("Input.dispatchKeyEvent", type="keyDown", text="\r" if key == "Enter" else "", **details)
        self.call("Input.dispatchKeyEvent", type="keyUp", **details)

    def screenshot(self, path, height=None):
        size = self.call("Page.getLayoutMetrics")["cssContentSize"]
        clip = {"x": 0, "y": 0, "width": size["width"], "height": height or size["height"], "scale": 1}
        picture = self.call("Page.captureScreenshot", clip=clip, captureBeyondViewport=True)
        path.write_bytes(base64.b64decode(picture["data"]))

    def print(self, path):
        """The text of each sheet, with single blanks between its words."""
        path.write_bytes(base64.b64decode(self.call("Page.printToPDF")["data"]))
        text = subprocess.run(["pdftotext", "-raw", path, "-"], capture_output=True, text=True, check=True).stdout
        return [" ".join(sheet.split()) for sheet in text.split("\f")[:-1]]
