"""A million mixed calls, then 5,000 idle streams, against one server on loopback. Linux only.

    cargo build --release --example team
    python3 bench/soak.py --binary target/release/examples/team

It stops by itself, and fails if an answer is wrong or memory, a task or a descriptor is left over.
"""

import argparse
import json
import os
import re
import resource
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

from harness.process import PATIENCE, Failure, free_port

Json = dict[str, object]
Case = tuple[bytes, bytes]
"""A request, and something that its reply must hold."""

TOOL_TIMEOUT_MS = 200
CALLS_A_ROUND = 10_000
ALLOWED_GROWTH_KB = 2048
FOR_EVER: Json = {"ms": 10**9}
ELICITATION: Json = {"elicitation": {}}
WATCH = b"GET /mcp HTTP/1.1\r\nHost: localhost\r\nAccept: text/event-stream\r\n\r\n"


def post(path: str, body: object, *headers: str) -> bytes:
    content = json.dumps(body).encode()
    lines = [f"POST {path} HTTP/1.1", "Host: localhost", f"Content-Length: {len(content)}"]
    return "\r\n".join([*lines, *headers, "", ""]).encode() + content


def rpc(method: str, params: Json, *headers: str) -> bytes:
    message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    return post("/mcp", message, "Accept: application/json, text/event-stream", *headers)


def stateless(method: str, params: Json) -> bytes:
    meta = {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": ELICITATION,
        "progressToken": 1,
    }
    mirrored = [f"Mcp-Method: {method}", f"Mcp-Name: {params.get('name')}"]
    return rpc(method, params | {"_meta": meta}, "MCP-Protocol-Version: 2026-07-28", *mirrored)


def in_new_session(method: str, params: Json) -> bytes:
    session = f"Mcp-Session-Id: {os.urandom(16).hex()}_2025-11-25_1_0"
    return rpc(method, params | {"_meta": {"progressToken": 1}}, session)


def tool(name: str, **arguments: object) -> Json:
    return {"name": name, "arguments": arguments}


WHOAMI = stateless("tools/call", tool("whoami"))
LISTEN = stateless("subscriptions/listen", {"notifications": {"toolsListChanged": True}})


def answered_at_once() -> list[Case]:
    """A hundred requests."""
    hello = {"protocolVersion": "2025-11-25", "capabilities": ELICITATION}
    return [
        *[(WHOAMI, b'"subject"')] * 40,
        *[(in_new_session("tools/call", tool("whoami")), b'"subject"')] * 25,
        *[(post("/invoke/repeat", {"text": "ab", "times": "500"}), b"ababab")] * 20,
        *[(rpc("initialize", dict(hello)), b"serverInfo")] * 5,
        *[(stateless("tools/call", tool("approve_expense", id=7)), b"input_required")] * 3,
        *[(stateless("tools/call", tool("wait", ms="soon")), b"isError")] * 3,
        (stateless("tools/call", tool("crash")), b"failed unexpectedly"),
        (stateless("tools/call", tool(os.urandom(8).hex())), b"Unknown tool"),
        (stateless("tools/list", {}), b"whoami"),
        (in_new_session("logging/setLevel", {"level": "debug"}), b'"result"'),
    ]


def left_waiting() -> list[Case]:
    """Each gets a connection of its own, which is dropped once the reply has got this far."""
    return [
        (stateless("tools/call", tool("wait", **FOR_EVER)), b"waiting"),
        (in_new_session("tools/call", tool("wait", **FOR_EVER)), b"waiting"),
        (in_new_session("tools/call", tool("approve_expense", id=7)), b"elicitation/create"),
        (LISTEN, b"acknowledged"),
        (WATCH, b"retry:"),
        (WHOAMI[:-10], b""),
        (post("/invoke/wait", FOR_EVER), b'"timeout"'),
    ]


class Server:
    def __init__(self, process: subprocess.Popen[bytes], port: int) -> None:
        self.process, self.port = process, port
        self.folder = Path("/proc", str(process.pid))
        wait_until("the server to listen", self.is_listening)
        self.connection = self.connect()
        self.replies = self.connection.makefile("rb")

    def connect(self) -> socket.socket:
        return socket.create_connection(("127.0.0.1", self.port), PATIENCE)

    def is_listening(self) -> bool:
        with suppress(ConnectionRefusedError), self.connect():
            return True
        return False

    def reply(self) -> bytes:
        head = b"".join(iter(self.head_line, b"\r\n"))
        return self.replies.read(int(re.findall(rb"content-length: (\d+)", head)[0]))

    def head_line(self) -> bytes:
        if not (line := self.replies.readline()):
            raise Failure("the server closed the connection")
        return line

    def ask(self, request: bytes) -> bytes:
        self.connection.sendall(request)
        return self.reply()

    def pipeline(self, cases: list[Case]) -> int:
        self.connection.sendall(b"".join(request for request, _ in cases))
        for request, expected in cases:
            if expected not in (reply := self.reply()):
                raise Failure(f"wrong answer to {request!r}: {reply[:500]!r}")
        return len(cases)

    def hold(self, stack: ExitStack, cases: list[Case]) -> int:
        connections = [stack.enter_context(self.connect()) for _ in cases]
        for connection, (request, _) in zip(connections, cases, strict=True):
            connection.sendall(request)
        for connection, (request, expected) in zip(connections, cases, strict=True):
            received = b""
            while expected not in received:
                if not (more := connection.recv(65536)):
                    raise Failure(f"wrong answer to {request!r}: {received[:500]!r}")
                received += more
        return len(cases)

    def memory_kb(self) -> int:
        return int(re.findall(r"VmRSS:\s+(\d+)", (self.folder / "status").read_text())[0])

    def holdings(self) -> dict[str, int]:
        tasks = json.loads(self.ask(post("/invoke/count_tasks", {})))["content"][0]["text"]
        metrics = self.ask(b"GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n").decode()
        gauges = re.findall(r"^toolrack_(calls_in_flight|streams_open) (\d+)", metrics, re.M)
        counts = {"tasks": int(tasks), "descriptors": len(list((self.folder / "fd").iterdir()))}
        return counts | {name: int(level) for name, level in gauges}

    def median_us(self, request: bytes, times: int) -> float:
        def timings() -> Iterator[float]:
            for _ in range(times):
                began = time.perf_counter()
                self.ask(request)
                yield time.perf_counter() - began

        return statistics.median(timings()) * 1e6


def wait_until(what: str, condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise Failure(f"gave up waiting for {what}")
        time.sleep(0.05)


def soak(server: Server, rounds: int) -> None:
    time.sleep(0.2)  # For the probe's connection to be gone.
    idle = server.holdings()
    memory, calls = [], 0
    for number in range(1, rounds + 1):
        for _ in range(CALLS_A_ROUND // 100):
            calls += server.pipeline(answered_at_once())
        with ExitStack() as stack:
            calls += server.hold(stack, [case for _ in range(30) for case in left_waiting()])
        memory.append(server.memory_kb())
        if number % 10 == 0:
            print(f"{calls:>9,} requests: {memory[-1]:,} kB", flush=True)
    wait_until(f"a return to {idle}", lambda: server.holdings() == idle)
    print(f"before and after: {idle}")
    # By halfway the table of sessions' log levels has reached its cap.
    if (growth := memory[-1] - memory[rounds // 2]) > ALLOWED_GROWTH_KB:
        raise Failure(f"memory grew by {growth} kB in the second half")


def scale(server: Server) -> None:
    for size in (80_000, 800_000, 8_000_000):
        request = stateless("tools/call", tool("repeat", text="word\n " * (size // 7), times=1))
        cost = server.median_us(request, 21) * 1000 / size
        print(f"a call of {size:>9,} bytes: {cost:.1f} ns a byte")


def hold_streams(server: Server, count: int) -> None:
    alone, memory = server.median_us(WHOAMI, 10_000), server.memory_kb()
    with ExitStack() as stack:
        for _ in range(count // 100):
            server.hold(stack, [(LISTEN, b"acknowledged"), (WATCH, b"retry:")] * 50)
        if (held := server.holdings()["streams_open"]) != count // 100 * 100:
            raise Failure(f"only {held} streams are open")
        beside = server.median_us(WHOAMI, 10_000)
        print(f"{held:,} idle streams: {(server.memory_kb() - memory) / held:.1f} kB each")
        print(f"a call beside them: {beside:.0f} us, {beside / alone:.2f} times its time alone")

        began = time.perf_counter()
        server.process.terminate()
        if status := server.process.wait(PATIENCE):
            raise Failure(f"exit status {status}")
        print(f"exit after SIGTERM with them open: {time.perf_counter() - began:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=(__doc__ or "").partition("\n")[0])
    parser.add_argument("--binary", required=True, help="a release build of examples/team")
    parser.add_argument("--calls", type=int, default=1_000_000)
    parser.add_argument("--streams", type=int, default=5000)
    options = parser.parse_args()

    _, most_descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_descriptors, most_descriptors))
    port = free_port()
    # One worker, so that `count_tasks` sees every task.
    command = [options.binary, "serve", "--workers", "1", "--port", str(port)]
    settings = {"MCP_TOOL_TIMEOUT_MS": str(TOOL_TIMEOUT_MS)}
    with subprocess.Popen(command, env=settings, stderr=subprocess.DEVNULL) as process:
        try:
            server = Server(process, port)
            soak(server, max(1, options.calls // CALLS_A_ROUND))
            scale(server)
            hold_streams(server, max(100, options.streams))
        except Failure as failure:
            sys.exit(f"error: {failure}")
        finally:
            process.kill()


if __name__ == "__main__":
    main()
