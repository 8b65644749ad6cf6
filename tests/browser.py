"""Drives a headless Chromium over its DevTools pipe, which needs no driver and no port."""

import json
import os
import select
import shutil
import subprocess

NAMES = ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"]
PROGRAM = os.environ.get("RECANON_BROWSER") or next(filter(None, map(shutil.which, NAMES)), None)
FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--remote-debugging-pipe",
]
TIMEOUT_S = 60


class Browser:
    def __init__(self, profile):
        flags = [*FLAGS, f"--user-data-dir={profile}", *(["--no-sandbox"] if os.geteuid() == 0 else [])]
        # The browser reads descriptor 3 and writes 4.
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >&2', "sh", PROGRAM, *flags, "about:blank"]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self.unread, self.events, self.calls, self.session = b"", [], 0, {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ["Page", "Runtime", "Log", "Network"]:
            self.call(f"{domain}.enable")

    def close(self):
        """The browser ends when its pipe does."""
        self.process.communicate(timeout=TIMEOUT_S)

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], TIMEOUT_S)[0], "the browser does not answer"
            chunk = self.process.stdout.read(1 << 20)
            assert chunk, "the browser has ended"
            self.unread += chunk
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method, **params):
        self.calls += 1
        request = {"id": self.calls, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        while (reply := self.receive()).get("id") != self.calls:
            pass
        assert "error" not in reply, reply
        return reply["result"]

    def evaluate(self, expression):
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in reply, (reply, self.problems())
        return reply["result"].get("value")

    def open(self, path):
        self.call("Page.navigate", url=path.as_uri())
        while self.receive().get("method") != "Page.loadEventFired":
            pass
        self.settle()

    def settle(self):
        """Waits until the view is the one that the address names."""
        self.evaluate("""(async () => {
            for (let tries = 0; document.querySelector("main").dataset.address !== location.hash; tries++) {
                if (tries > 1000) throw new Error("the view did not appear");
                await new Promise((done) => setTimeout(done, 5));
            }
        })()""")

    def each(self, selector, expression):
        """The value of `expression` for each element, which it calls `it`."""
        return self.evaluate(
            f"[...document.querySelectorAll({json.dumps(selector)})].map((it) => {expression})"
        )

    def texts(self, selector):
        return self.each(selector, "it.textContent")

    def click(self, selector, text=""):
        """Clicks the first of the elements that holds `text`."""
        self.evaluate(f"""[...document.querySelectorAll({json.dumps(selector)})]
            .find((it) => it.textContent.includes({json.dumps(text)}))
            .dispatchEvent(new MouseEvent("click", {{ bubbles: true }}))""")
        self.settle()

    def point_at(self, x, y):
        """A real click, at a place in the window."""
        for kind in ["mousePressed", "mouseReleased"]:
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)
        self.settle()

    def press(self, key):
        for kind in ["keyDown", "keyUp"]:
            self.call("Input.dispatchKeyEvent", type=kind, key=key, windowsVirtualKeyCode=9 * (key == "Tab"))
        self.settle()

    def go(self, address):
        self.evaluate(f"location.hash = {json.dumps(address)}")
        self.settle()

    def back(self):
        self.evaluate("new Promise((done) => (addEventListener('hashchange', () => done()), history.back()))")
        self.settle()

    def resize(self, width, height=800):
        self.call(
            "Emulation.setDeviceMetricsOverride",
            width=width,
            height=height,
            deviceScaleFactor=1,
            mobile=False,
        )

    def type(self, selector, text):
        self.each(selector, "(it.focus(), it.select())")
        self.call("Input.insertText", text=text)

    def problems(self):
        """Exceptions, anything logged, and requests for anything but the page itself."""
        logged = ["Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded"]
        requests = [it["params"] for it in self.events if it["method"] == "Network.requestWillBeSent"]
        foreign = [it for it in requests if it["type"] != "Document" or it["request"]["url"][:5] != "file:"]
        return [it for it in self.events if it["method"] in logged] + foreign
