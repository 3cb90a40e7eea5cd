"""The cost of a mounted tool: gateway CPU for a call that comes by HTTP and leaves by stdio.

CPU is that of the gateway's own process, so the child's is left out. The peer is the crate
mcp-proxy, with its logs off:

    cargo install mcp-proxy --version 0.6.0

Without --peer, only toolrack is measured. Both mount toolrack's own `greeter`, and are called in
revision 2025-11-25.
"""

import argparse
import json
import os
import socket
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

from harness.meters import run_wrk
from harness.process import LOAD_CORE, PATIENCE, Failure, Server, ask, free_port, verify
from harness.workloads import CLIENT, HANDSHAKE, MODERN, Exchange, rpc

SETTINGS = {"RUST_LOG": "warn", "MCP_WORKERS": "1"}
PEER_CONFIG = """
[proxy]
name = "bench"
separator = "_"
listen = {{ host = "127.0.0.1", port = {port} }}

[observability]
audit = false
log_level = "warn"

[[backends]]
name = "child"
transport = "stdio"
command = {program}
args = {arguments}
"""


@dataclass(frozen=True)
class Gateway:
    server: Server
    line: str

    def addressed(self, exchange: Exchange, session: str | None = None) -> bytes:
        headers = exchange.headers | ({"Mcp-Session-Id": session} if session else {})
        return replace(exchange, line=self.line, headers=headers).http(self.server.port)

    def shake_hands(self, connection: socket.socket) -> str | None:
        hello = {"protocolVersion": HANDSHAKE, "capabilities": {}, "clientInfo": CLIENT}
        opening = rpc(HANDSHAKE, "initialize", hello, bool)
        session = ask(connection, self.addressed(opening)).session
        ready = replace(opening, body=b'{"jsonrpc":"2.0","method":"notifications/initialized"}')
        with self.server.connect() as other:
            other.sendall(self.addressed(ready, session))
            other.recv(1)
        return session


def greeting(revision: str) -> Exchange:
    params = {"name": "child_greeter", "arguments": {"name": "Ada"}}
    return rpc(revision, "tools/call", params, lambda it: "Hello, Ada" in it["content"][0]["text"])


@contextmanager
def toolrack(binary: str, child: list[str], folder: Path) -> Iterator[Gateway]:
    config = folder / "toolrack.toml"
    config.write_text(f"[mcp.child]\ncommand = {json.dumps(child)}\n")
    with Server([binary, "serve", "--config", str(config)], SETTINGS) as server:
        gateway, call = Gateway(server, "POST /mcp"), greeting(MODERN)
        # It listens before the child has named its tools.
        deadline = time.monotonic() + PATIENCE
        while True:
            try:
                with server.connect() as connection:
                    verify(call, ask(connection, gateway.addressed(call)))
                break
            except Failure:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.05)
        yield gateway


@contextmanager
def mcp_proxy(binary: str, child: list[str], folder: Path) -> Iterator[Gateway]:
    config, port = folder / "proxy.toml", free_port()
    program, arguments = json.dumps(child[0]), json.dumps(child[1:])
    config.write_text(PEER_CONFIG.format(port=port, program=program, arguments=arguments))
    with Server([binary, "--config", str(config)], {"TOKIO_WORKER_THREADS": "1"}) as server:
        server.port = port
        yield Gateway(server, "POST /")


def cpu_us(gateway: Gateway, connections: int, seconds: float) -> float:
    with gateway.server.connect() as connection:
        session = gateway.shake_hands(connection)
        calls = [greeting(HANDSHAKE) for _ in range(256)]
        verify(calls[0], ask(connection, gateway.addressed(calls[0], session)))
    with tempfile.NamedTemporaryFile() as file:
        file.write(b"\0".join(gateway.addressed(call, session) for call in calls))
        file.flush()
        return run_wrk(gateway.server, connections, seconds, file.name, "Hello, Ada")["cpu"]


def report(gateways: list[Gateway], rounds: int, seconds: float) -> None:
    print("| Connections | toolrack, µs | mcp-proxy, µs | Ratio | Its range |")
    print("|---|--:|--:|--:|--:|")
    for connections in (32, 1):
        # The first round only warms up.
        table = [[cpu_us(it, connections, seconds) for it in gateways] for _ in range(rounds + 1)]
        cells = [f"{median(column):.1f}" for column in zip(*table[1:], strict=True)]
        if len(gateways) > 1:
            ratios = [ours / theirs for ours, theirs in table[1:]]
            cells += [f"{median(ratios):.2f}", f"{min(ratios):.2f} to {max(ratios):.2f}"]
        else:
            cells += ["not run", "", ""]
        print(f"| {connections} | {' | '.join(cells)} |")


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--binary", type=Path, required=True, help="an optimised toolrack")
    parser.add_argument("--peer", type=Path, help="an optimised mcp-proxy")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--seconds", type=float, default=0.5, help="of each round")
    options = parser.parse_args()
    binary = str(options.binary.resolve())
    os.sched_setaffinity(0, {LOAD_CORE})
    # The child stays off the gateway's core.
    child = ["taskset", "-c", str(LOAD_CORE), "env", "RUST_LOG=warn", binary, "stdio"]
    with tempfile.TemporaryDirectory() as root, ExitStack() as stack:
        lineup = [toolrack(binary, child, Path(root))]
        if options.peer:
            lineup.append(mcp_proxy(str(options.peer.resolve()), child, Path(root)))
        report([stack.enter_context(it) for it in lineup], options.rounds, options.seconds)
    return 0


if __name__ == "__main__":
    sys.exit(main())
