"""Drives headless Chromium through its DevTools pipe, so that tests need no driver and no port."""
import base64
import json
import os
import pathlib
import select
import shutil
import subprocess
import tempfile

CHROMIUM = os.environ.get("CHROMIUM") or shutil.which("chromium")
FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--hide-scrollbars",
         "--remote-debugging-pipe"] + (["--no-sandbox"] if os.geteuid() == 0 else [])
PATIENCE = 120


class Browser:
    """One tab. `faults` collects its exceptions, dialogs, logged errors and requests."""

    def __init__(self, width=1400, height=1000, scale=1, flags=()):
        self.folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "-", CHROMIUM, *FLAGS,
             *flags, f"--user-data-dir={self.folder.name}"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0,
            env={**os.environ, "HOME": self.folder.name})
        self.received, self.serial, self.session, self.faults = b"", 0, {}, []
        self.loaded = set()
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in "Page", "Runtime", "Log", "Network":
            self.call(f"{domain}.enable")
        self.call("Page.setLifecycleEventsEnabled", enabled=True)
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=scale, mobile=False)

    def close(self):
        self.process.stdin.close()
        self.process.wait(PATIENCE)
        self.process.stdout.close()
        self.folder.cleanup()

    def receive(self):
        while b"\0" not in self.received:
            assert select.select([self.process.stdout], [], [], PATIENCE)[0], "Chromium hangs"
            more = self.process.stdout.read(1 << 20)
            assert more, "Chromium exited"
            self.received += more
        text, self.received = self.received.split(b"\0", 1)
        message = json.loads(text)
        method, details = message.get("method"), message.get("params")
        if method == "Page.lifecycleEvent" and details["name"] == "load":
            self.loaded.add(details["loaderId"])
        elif method == "Network.requestWillBeSent":
            if details["type"] != "Document" and not details["request"]["url"].startswith("data:"):
                self.faults.append(details)
        elif method in ("Runtime.exceptionThrown", "Page.javascriptDialogOpening") or (
                method == "Log.entryAdded" and details["entry"]["level"] == "error"):
            self.faults.append(details)
        return message

    def call(self, method, **params):
        self.serial += 1
        request = {"id": self.serial, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        while (message := self.receive()).get("id") != self.serial:
            pass
        assert "error" not in message, message
        return message["result"]

    def open(self, path, theme="light"):
        self.call("Emulation.setEmulatedMedia",
                  features=[{"name": "prefers-color-scheme", "value": theme}])
        loader = self.call("Page.navigate", url=pathlib.Path(path).resolve().as_uri())["loaderId"]
        while loader not in self.loaded:
            self.receive()
        # Chromium drops input until it has painted.
        self.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def evaluate(self, expression):
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True,
                          awaitPromise=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def texts(self, selector):
        return self.evaluate(
            f"[...document.querySelectorAll({json.dumps(selector)})].map((e) => e.textContent)")

    def mouse(self, kind, selector, x, y):
        """Sends a mouse event at a place in an element; an x below 1 is a part of its width."""
        box = self.evaluate(f"""{{
            const target = document.querySelector({json.dumps(selector)});
            target.scrollIntoView({{ block: 'center' }});
            target.getBoundingClientRect().toJSON(); }}""")
        self.call("Input.dispatchMouseEvent", type=f"mouse{kind}", button="left", clickCount=1,
                  x=box["x"] + (x * box["width"] if x < 1 else x), y=box["y"] + y)

    def click(self, selector, x=0.5, y=8):
        self.mouse("Pressed", selector, x, y)
        self.mouse("Released", selector, x, y)

    def type(self, selector, text):
        self.click(selector)
        self.call("Input.insertText", text=text)

    def screenshot(self, path):
        pathlib.Path(path).write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))
