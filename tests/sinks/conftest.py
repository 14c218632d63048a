"""Servers on loopback, and alerts to send to them."""

import json
import os
import select
import socket
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import twdsl
import twruntime
from twruntime.notices import Notices
from twruntime.running.options import new_parser
from twruntime.sinks.outbox import Outbox

RULES = "time time\nentity host\nfeatures code\nwarning 20s\nmonitoring 1h\nrule pair = 5s: <A> * <B>\n"


class Hook(ThreadingHTTPServer):
    """A webhook that refuses connections until it is started. `answer` gives the status for a request's body."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler, bind_and_activate=False)
        self.server_bind()
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.answer = lambda body: 200
        self.requests, self.taken, self.clients = [], [], set()
        self.started = False

    def start(self, tls=None):
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
            self.url = self.url.replace("http", "https")
        self.server_activate()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        self.started = True
        return self

    @property
    def entities(self):
        return [alert["entity"] for alert in self.taken]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, self.headers))
        self.server.clients.add(self.client_address)
        status = self.server.answer(body)
        if status == 200:
            self.server.taken.append(body)
        self.send_response(status)
        self.send_header("Location", "/moved")
        self.send_header("Content-Length", "0")
        self.end_headers()

    def do_CONNECT(self):
        """As a proxy, which here leads only to loopback."""
        self.server.requests.append((self.path, self.headers))
        self.send_response(status := self.server.answer(None), "SECRET")
        self.end_headers()
        self.close_connection = True
        if status == 200:
            with socket.create_connection(("127.0.0.1", int(self.path.rpartition(":")[2]))) as far:
                other = {far: self.connection, self.connection: far}
                while data := (ready := select.select(list(other), [], [])[0][0]).recv(2**16):
                    other[ready].sendall(data)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def new_hook():
    hooks = []
    yield lambda: hooks.append(Hook()) or hooks[-1]
    for hook in hooks:
        if hook.started:
            hook.shutdown()
        hook.server_close()


@pytest.fixture
def hook(new_hook):
    return new_hook()


@pytest.fixture
def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.fixture(scope="session")
def ruleset():
    return twdsl.compile_text(RULES)


@pytest.fixture
def alerts(ruleset):
    def encode(*entities, age=0):
        moment = int((time.time() - age) * 1e6)
        return Notices(ruleset).encode([(row, entity, moment, 0) for row, entity in enumerate(entities, 1)])

    return encode


@pytest.fixture
def messages():
    return []


@pytest.fixture
def open_outbox(tmp_path, messages, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    opened = []

    def open_(*arguments, state=tmp_path):
        sinks = new_parser().parse_args(["rules.twb", *map(str, arguments)]).sinks
        opened.append(Outbox(sinks, state, messages.append))
        return opened[-1]

    yield open_
    for outbox in opened:
        outbox.close(0)


@pytest.fixture
def eventually():
    def wait(condition):
        deadline = time.monotonic() + 30
        while not (result := condition()):
            assert time.monotonic() < deadline
            time.sleep(0.02)
        return result

    return wait


@pytest.fixture
def twrun(ruleset, tmp_path):
    """Starts a real process on a log in which each of the entities has just had an alert."""
    (tmp_path / "rules.twb").write_bytes(twruntime.dumps(ruleset))
    started = []

    def start(*arguments, entities=()):
        with (tmp_path / "log.jsonl").open("a") as log:
            for host in entities:
                log.writelines(json.dumps({"time": time.time(), "host": host, "code": code}) + "\n" for code in "AB")
        # As at the edge, numba is not to be had.
        program = "import sys; sys.modules['numba'] = None; from twruntime.twrun import main; sys.exit(main())"
        command = [sys.executable, "-c", program, "rules.twb", "log.jsonl", "--output", "out.jsonl", *arguments]
        started.append(subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()
        process.stderr.close()
