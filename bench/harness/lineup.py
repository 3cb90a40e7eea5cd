"""Builds the servers, and knows how each is started for a case."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from . import workloads
from .cases import MANY_TOOLS, Setup
from .process import LOAD_CORE, Server, ask
from .workloads import Workload

ROOT = Path(__file__).parents[2]
PEERS_FOLDER = ROOT / "bench/peers"
LABELS = {
    "toolrack": "toolrack",
    "quiet": "toolrack, quiet",
    "floor": "actix floor",
    "litemcp": "litemcp",
    "rmcp": "rmcp",
    "express": "Express",
    "typescript": "TypeScript SDK",
    "fastmcp": "FastMCP",
}
RUST_PEERS = ("quiet", "floor", "litemcp", "rmcp")
SCRIPTS = {
    "express": ["node", str(PEERS_FOLDER / "express.mts")],
    "typescript": ["node", str(PEERS_FOLDER / "typescript.mts")],
    "fastmcp": [sys.executable, str(PEERS_FOLDER / "fastmcp_server.py")],
}
NODE_WARM_UP = 5.0
"""Seconds until V8 has optimised the hot code."""
NEEDS_EXAMPLE = (Setup.ECHOING, Setup.AWAITING, Setup.STREAMING, Setup.MANY_TOOLS)


def cargo_build(*arguments: str | Path) -> None:
    command = ["nice", "cargo", "build", "--release", "--locked", "--quiet", *map(str, arguments)]
    subprocess.run(command, cwd=ROOT, check=True)


def build_toolrack(with_example: bool) -> Path:
    cargo_build("--bin=toolrack", *(["--example=bench_tools"] if with_example else []))
    return Path(os.environ["TARGET"], "release/toolrack")


@cache
def rust_peer(name: str) -> str:
    target = Path(os.environ["CACHE"], "bench-target")
    cargo_build("--manifest-path", PEERS_FOLDER / name / "Cargo.toml", "--target-dir", target)
    return str(target / f"release/peer-{name}")


def build_peers(names: list[str]) -> None:
    """Builds ahead of the run, while both cores are free. The floor is also the wrapped API."""
    for name in {"floor", *names} & {"floor", "litemcp", "rmcp"}:
        rust_peer(name)


def scratch_file(name: str, content: bytes) -> str:
    path = Path(os.environ["SCRATCH"], name)
    path.write_bytes(content)
    return str(path)


def floor(reply: bytes) -> Server:
    env = {"BENCH_REPLY": scratch_file("reply.json", reply)}
    return Server([rust_peer("floor")], env, constant=True)


@dataclass(frozen=True)
class Lineup:
    binary: Path
    setup: Setup
    workload: Workload
    env: dict[str, str]

    def toolrack(self, quiet: bool) -> Server:
        program = self.binary
        if self.setup in NEEDS_EXAMPLE:
            program = self.binary.parent / "examples/bench_tools"
        command = [str(program), "stdio" if self.setup is Setup.STDIO else "serve"]
        if self.setup is Setup.WRAPPING:
            command += ["--openapi", self.env["BENCH_OPENAPI"]]
            command += ["--base-url", self.env["BENCH_UPSTREAM"]]
        env = {"RUST_LOG": "warn"} if quiet else {"MCP_API_KEY": workloads.TOKEN}
        return Server(command, self.env | env | {"MCP_WORKERS": "1"})

    def typical_reply(self) -> bytes:
        """toolrack's reply of median size, for the floor to send."""
        with self.toolrack(quiet=True) as server, server.connect() as connection:
            requests = (exchange.http(server.port) for exchange in self.workload.exchanges)
            bodies = sorted((ask(connection, request).body for request in requests), key=len)
        return bodies[len(bodies) // 2]

    def server(self, name: str) -> Server:
        if name in ("toolrack", "quiet"):
            return self.toolrack(quiet=name == "quiet" or self.setup is not Setup.LOGGING)
        if name == "floor":
            return floor(self.typical_reply())
        command = SCRIPTS.get(name) or [rust_peer(name)]
        env = self.env | {"NODE_ENV": "production", "FASTMCP_LOG_LEVEL": "CRITICAL"}
        server = Server([*command, "stdio"] if self.setup is Setup.STDIO else command, env)
        if command[0] == "node":
            server.warm_up = NODE_WARM_UP
        return server


@contextmanager
def lineup(binary: Path, setup: Setup, workload: Workload) -> Iterator[Lineup]:
    """Prepares what all servers of a case share."""
    env = {}
    with ExitStack() as stack:
        if setup is Setup.MANY_TOOLS:
            tools = json.dumps(workloads.filler_tools(MANY_TOOLS))
            env["BENCH_TOOLS"] = scratch_file("tools.json", tools.encode())
        elif setup is Setup.STREAMING:
            env["BENCH_STREAM"] = "1"
        elif setup is Setup.WRAPPING:
            upstream = floor(json.dumps(workloads.ORDER).encode())
            upstream.core = LOAD_CORE
            stack.enter_context(upstream).connect().close()
            env["BENCH_OPENAPI"] = str(PEERS_FOLDER / "orders.json")
            env["BENCH_UPSTREAM"] = f"http://127.0.0.1:{upstream.port}"
        yield Lineup(binary, setup, workload, env)
