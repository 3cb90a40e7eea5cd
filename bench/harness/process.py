"""One server under test: a process on a core of its own, and a plain HTTP client for it."""

import json
import os
import re
import socket
import subprocess
import tempfile
import time
from dataclasses import dataclass, field
from http.client import HTTPResponse
from pathlib import Path

from .workloads import Exchange, Json

SERVER_CORE, LOAD_CORE = min(os.sched_getaffinity(0)), max(os.sched_getaffinity(0))
PATIENCE = 60.0


class Failure(Exception):
    """A server did not do what the case asks, so its figure would mean nothing."""


@dataclass(frozen=True)
class Reply:
    body: bytes
    size: int
    """Bytes on the wire, but for the framing of chunks."""
    session: str | None = None

    def messages(self) -> list[Json]:
        events = re.findall(rb"^data: ?(\{.*)$", self.body, re.MULTILINE)
        return [json.loads(text) for text in events or [self.body]]


def verify(exchange: Exchange, reply: Reply) -> None:
    try:
        if exchange.check(reply.messages()):
            return
    except (LookupError, TypeError, ValueError):
        pass
    raise Failure(f"wrong answer to {exchange.body[:300]!r}: {reply.body[:500]!r}")


def ask(connection: socket.socket, request: bytes) -> Reply:
    connection.sendall(request)
    with HTTPResponse(connection) as response:
        response.begin()
        body = response.read()
    if response.status != 200:
        raise Failure(f"status {response.status}: {body[:500]!r}")
    headers = sum(len(name) + len(value) + 4 for name, value in response.getheaders())
    size = len("HTTP/1.1 200 OK\r\n\r\n") + headers + len(body)
    return Reply(body, size, response.getheader("Mcp-Session-Id"))


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@dataclass
class Server:
    command: list[str]
    env: dict[str, str] = field(default_factory=dict)
    core: int = SERVER_CORE
    warm_up: float = 0.25
    """Seconds of load before the first round."""
    constant: bool = False
    """Answers everything with the same bytes, so only their number can be checked."""

    def __enter__(self) -> "Server":
        self.port = free_port()
        self.log = tempfile.TemporaryFile()
        self.process = subprocess.Popen(
            self.command,
            env={"PATH": os.environ["PATH"], "PORT": str(self.port), **self.env},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.log,
            preexec_fn=lambda: os.sched_setaffinity(0, {self.core}),
        )
        return self

    def __exit__(self, *_: object) -> None:
        with self.process, self.log:
            self.process.kill()

    def connect(self) -> socket.socket:
        """Connects as soon as the server listens."""
        deadline = time.monotonic() + PATIENCE
        while self.process.poll() is None and time.monotonic() < deadline:
            connection = socket.socket()
            if connection.connect_ex(("127.0.0.1", self.port)) == 0:
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                connection.settimeout(PATIENCE)
                return connection
            connection.close()
            time.sleep(0.0001)
        self.log.seek(0)
        raise Failure(f"did not start: {self.log.read()[-1000:].decode(errors='replace')}")

    def cpu_seconds(self) -> float:
        """User and system time of all threads, ended ones too, to the nanosecond."""
        # The clock id that Linux's clock_getcpuclockid gives for a process.
        return time.clock_gettime(~self.process.pid << 3 | 2)

    def resident_megabytes(self) -> float:
        pages = Path(f"/proc/{self.process.pid}/statm").read_text().split()[1]
        return int(pages) * os.sysconf("SC_PAGE_SIZE") / 1e6

    def settle(self) -> None:
        """Waits until the server has worked off what was sent to it."""
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            before = self.cpu_seconds()
            time.sleep(0.02)
            if self.cpu_seconds() - before < 0.001:
                return
        raise Failure("still busy long after the last request")
