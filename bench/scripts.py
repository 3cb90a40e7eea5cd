"""The cost of a script tool: server CPU beside FastMCP, the wait after a save, and round trips.

CPU is that of the server's own process, so the child's is left out. FastMCP runs the same script
on both of its event loops, and the ratio is against the better one. Exits with 1 if a row misses
its target.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from statistics import median

from harness.lineup import PEERS_FOLDER
from harness.process import PATIENCE, Failure, Server
from harness.workloads import CLIENT, HANDSHAKE, Json

CPU_TARGET = 0.2
SAVE_TARGET_MS = 100
LARGE_IN, LARGE_OUT = 1_000_000, 5_000_000
# The server reads all of a large output but sends one page, here the largest that it allows.
SETTINGS = {"RUST_LOG": "warn", "MCP_WORKERS": "1", "MCP_PAGE_CHARS": "200000"}
MCP_HEADERS = {"Accept": "application/json, text/event-stream", "MCP-Protocol-Version": HANDSHAKE}

Caller = Callable[[str, str], bytes]
"""Calls a tool with a text. The reply stays unparsed, to keep the client's share small."""


@dataclass(frozen=True)
class Case:
    label: str
    tool: str
    text: str
    expected: bytes

    def run(self, call: Caller) -> None:
        if self.expected not in (reply := call(self.tool, self.text)):
            raise Failure(f"{self.tool} gave {reply[:500]!r}")


SMALL = Case("Small", "echo", "Ada", b"Hello, Ada")


def save(folder: Path, tool: str, code: str) -> None:
    header = ["--- toolrack", 'description = "Prints a text."', "read_only = true"]
    header += ['inputs.text = "string"', "---"]
    lines = ["#!/bin/sh", *(f"# {line}" for line in header), code, ""]
    (folder / f"{tool}.sh").write_text("\n".join(lines))


def fill(root: Path) -> list[Case]:
    folder, text = root / "scripts", "x" * LARGE_IN
    folder.mkdir()
    line = "a line of a long report".ljust(79, ".") + "\n"
    (root / "report").write_text(line * (LARGE_OUT // len(line)))
    save(folder, "echo", 'echo "Hello, $ARG_TEXT"')
    save(folder, "count", 'echo "Got $(tr -cd x | wc -c)"')
    save(folder, "report", 'cat "$ARG_TEXT"')
    return [
        SMALL,
        # The key `text` holds one more x.
        Case("1 MB in", "count", text, b"Got %d" % (LARGE_IN + 1)),
        Case("5 MB out, first page", "report", str(root / "report"), b"of %d" % LARGE_OUT),
    ]


def message(method: str, params: Json) -> bytes:
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode()


def tool_call(tool: str, text: str) -> bytes:
    return message("tools/call", {"name": tool, "arguments": {"text": text}})


@contextmanager
def over_http(server: Server, plain: bool = False) -> Iterator[Caller]:
    """A connection is for one round, since servers close those that are idle."""
    connection = HTTPConnection("127.0.0.1", server.port, timeout=PATIENCE)
    connection.sock = server.connect()

    def call(tool: str, text: str) -> bytes:
        headers = {"Content-Type": "application/json"}
        if plain:
            connection.request("POST", f"/invoke/{tool}", json.dumps({"text": text}), headers)
        else:
            connection.request("POST", "/mcp", tool_call(tool, text), headers | MCP_HEADERS)
        return connection.getresponse().read()

    try:
        yield call
    finally:
        connection.close()


def send(server: Server, line: bytes) -> None:
    assert server.process.stdin
    server.process.stdin.write(line + b"\n")
    server.process.stdin.flush()


def exchange(server: Server, line: bytes) -> bytes:
    send(server, line)
    assert server.process.stdout
    return bytes(server.process.stdout.readline())


def shake_hands(server: Server) -> None:
    hello = {"protocolVersion": HANDSHAKE, "capabilities": {}, "clientInfo": CLIENT}
    exchange(server, message("initialize", hello))
    send(server, b'{"jsonrpc":"2.0","method":"notifications/initialized"}')


@contextmanager
def over_stdio(server: Server) -> Iterator[Caller]:
    yield lambda tool, text: exchange(server, tool_call(tool, text))


@contextmanager
def running(command: list[str], env: dict[str, str], mode: str) -> Iterator[Server]:
    with Server([*command, mode], env) as server:
        if mode == "stdio":
            shake_hands(server)
        yield server


def cpu_ms(server: Server, mode: str, calls: int) -> float:
    with over_stdio(server) if mode == "stdio" else over_http(server) as call:
        SMALL.run(call)
        before = server.cpu_seconds()
        for _ in range(calls):
            SMALL.run(call)
        return (server.cpu_seconds() - before) * 1000 / calls


def report_cpu(binary: str, folder: Path, rounds: int, calls: int) -> bool:
    peer = [sys.executable, str(PEERS_FOLDER / "fastmcp_script.py")]
    peer_env = {"BENCH_SCRIPT": str(folder / "echo.sh"), "FASTMCP_LOG_LEVEL": "CRITICAL"}
    lineup = [
        ([binary], SETTINGS | {"MCP_SCRIPTS": str(folder)}),
        (peer, peer_env),
        (peer, peer_env | {"BENCH_UVLOOP": "1"}),
    ]
    print("| `echo`, ms CPU | toolrack | FastMCP, asyncio | FastMCP, uvloop | Ratio | Its range |")
    print("|---|--:|--:|--:|--:|--:|")
    met = True
    for label, mode in (("HTTP", "serve"), ("stdio", "stdio")):
        with ExitStack() as stack:
            servers = [stack.enter_context(running(*entry, mode)) for entry in lineup]
            # The first round only warms up.
            table = [[cpu_ms(it, mode, calls) for it in servers] for _ in range(rounds + 1)][1:]
        medians = [median(column) for column in zip(*table, strict=True)]
        better = medians.index(min(medians[1:]), 1)
        ratios = [row[0] / row[better] for row in table]
        met &= median(ratios) <= CPU_TARGET
        cells = " | ".join(f"{figure:.3f}" for figure in (*medians, median(ratios)))
        print(f"| {label} | {cells} | {min(ratios):.3f} to {max(ratios):.3f} |")
    return met


def elapsed_ms(work: Callable[[], None]) -> float:
    began = time.perf_counter()
    work()
    return (time.perf_counter() - began) * 1000


def save_and_call(server: Server, folder: Path, tool: str, word: str) -> None:
    with over_http(server) as call:
        save(folder, tool, f"echo {word}")
        deadline = time.monotonic() + PATIENCE
        while word.encode() not in (reply := call(tool, "")):
            if time.monotonic() > deadline:
                raise Failure(f"after a save, {tool} still gives {reply[:500]!r}")
            time.sleep(0.001)


def report_saves(server: Server, folder: Path, count: int) -> bool:
    print("\n| From a save to its first answer | Median, ms | Worst, ms |\n|---|--:|--:|")
    met = True
    for label, word in (("A new script", "first"), ("A changed script", "second")):
        times = []
        for turn in range(count):
            # Uneven pauses keep the saves out of step with any timer of the server.
            time.sleep(0.1 + turn * 0.037 % 0.1)
            times.append(elapsed_ms(partial(save_and_call, server, folder, f"saved{turn}", word)))
        met &= median(times) <= SAVE_TARGET_MS
        print(f"| {label} | {median(times):.1f} | {max(times):.1f} |")
    return met


def report_round_trips(http: Server, stdio: Server, cases: list[Case], count: int) -> None:
    def by_command(tool: str, text: str) -> bytes:
        command, arguments = [http.command[0], "call", tool], json.dumps({"text": text}).encode()
        env = http.env | {"PATH": os.environ["PATH"]}
        done = subprocess.run(command, input=arguments, env=env, capture_output=True)
        return done.stdout + done.stderr

    print("\n| Round trip, ms | MCP over HTTP | stdio | /invoke | call |\n|---|--:|--:|--:|--:|")
    for case in cases:
        with over_http(http) as mcp, over_stdio(stdio) as pipe, over_http(http, True) as invoke:
            callers = (mcp, pipe, invoke, by_command)
            table = [[elapsed_ms(partial(case.run, it)) for it in callers] for _ in range(count)]
        cells = " | ".join(f"{median(column):.2f}" for column in zip(*table, strict=True))
        print(f"| {case.label} | {cells} |")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, required=True, help="an optimised toolrack")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--calls", type=int, default=200, help="in each round of the CPU table")
    options = parser.parse_args()
    binary = str(options.binary.resolve())
    with tempfile.TemporaryDirectory() as root:
        cases, folder = fill(Path(root)), Path(root, "scripts")
        met = report_cpu(binary, folder, options.rounds, options.calls)
        env = SETTINGS | {"MCP_SCRIPTS": str(folder)}
        with running([binary], env, "serve") as http:
            with running([binary], env, "stdio") as stdio:
                report_round_trips(http, stdio, cases, 3 * options.rounds)
            met &= report_saves(http, folder, 3 * options.rounds)
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
