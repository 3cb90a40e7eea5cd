"""From start to the first tool list on large API descriptions, against the fastest other importer.

Both servers run over stdio with every method allowed. The peer is measured in both of its modes,
and each ratio is against its better figure. Operation search is timed too.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
DOCUMENTS = ("stripe-2022.json", "netbox.yaml")
QUERIES = ("create an account", "list accounts", "delete an address", "update a token")
# No operation is called, and nothing can listen on port 0.
BASE_URL = "http://127.0.0.1:0"


@dataclass(frozen=True)
class Start:
    cpu_ms: float
    peak_mb: float
    tools: int


class Session:
    """An MCP session with a child process."""

    def __init__(self, command: list[str]) -> None:
        pipe = subprocess.PIPE
        environment = {"PATH": os.environ["PATH"]}
        self.process = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=environment
        )

    def __enter__(self) -> "Session":
        client = {"name": "bench", "version": "1"}
        self.ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        self.send({"method": "notifications/initialized"})
        return self

    def __exit__(self, *_: object) -> None:
        with self.process:
            self.process.kill()

    def send(self, message: dict[str, object]) -> None:
        assert self.process.stdin
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def ask(self, method: str, **params: object) -> Any:
        self.send({"id": 1, "method": method, "params": params})
        for line in self.process.stdout or ():
            if "id" in (message := json.loads(line)):
                return message["result"]
        raise SystemExit(f"{self.process.args!r} stopped before it answered {method}")


def start(command: list[str]) -> Start:
    with Session(command) as session:
        tools = len(session.ask("tools/list")["tools"])
        pid = session.process.pid
        # The clock id that Linux's clock_getcpuclockid gives for a process.
        cpu = time.clock_gettime(~pid << 3 | 2)
        peak = Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]
    if not tools:
        raise SystemExit(f"{command} lists no tools")
    return Start(cpu * 1000, int(peak) * 1024 / 1e6, tools)


def search_ms(command: list[str]) -> tuple[float, float]:
    """The first search, which builds the index, and the median of the later ones."""
    times = []
    with Session(command) as session:
        for query in QUERIES * 50:
            began = time.perf_counter()
            result = session.ask("tools/call", name="search_operations", arguments={"query": query})
            times.append((time.perf_counter() - began) * 1000)
            if not result["structuredContent"]["operations"]:
                raise SystemExit(f"no hit for {query!r}")
    return times[0], statistics.median(times[1:])


def compare(document: Path, binary: Path, peer: list[str], rounds: int) -> list[str]:
    ours = [str(binary), "stdio", "--openapi", str(document), "--base-url", BASE_URL]
    ours.append("--allow-writes")
    theirs = [*peer, "--openapi-spec", str(document), "--api-base-url", BASE_URL]
    commands = {
        "toolrack": ours,
        "toolrack --menu all": [*ours, "--menu", "all"],
        "@ivotoby/openapi-mcp-server": theirs,
        "@ivotoby/openapi-mcp-server --tools dynamic": [*theirs, "--tools", "dynamic"],
    }
    runs = [[start(command) for command in commands.values()] for _ in range(rounds)]
    medians = [
        Start(
            statistics.median(run.cpu_ms for run in column),
            statistics.median(run.peak_mb for run in column),
            column[0].tools,
        )
        for column in zip(*runs, strict=True)
    ]
    cpu, peak = min(it.cpu_ms for it in medians[2:]), min(it.peak_mb for it in medians[2:])
    first, later = search_ms(ours)
    return [
        f"| {document.name} | {name} | {it.tools} | {it.cpu_ms:.0f} | {it.cpu_ms / cpu:.2f} "
        f"| {it.peak_mb:.0f} | {it.peak_mb / peak:.2f} "
        f"| {f'{first:.1f}, then {later:.2f}' if name == 'toolrack' else ''} |"
        for name, it in zip(commands, medians, strict=True)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, required=True, help="a release build of toolrack")
    shared = Path(os.environ.get("SHARED", ROOT.parent / "shared"))
    parser.add_argument("--documents", type=Path, default=shared / "openapi")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()

    script = ROOT / "bench/node_modules/@ivotoby/openapi-mcp-server/bin/mcp-server.js"
    node = shutil.which("node")
    if not node or not script.exists():
        raise SystemExit("the peer is not installed; run this through bench/run")
    print("| Description | Server | Tools | CPU ms | Ratio | Peak MB | Ratio | Search ms |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    for name in DOCUMENTS:
        document = options.documents / name
        if not document.exists():
            raise SystemExit(f"{document} is missing; name its folder with --documents")
        print(*compare(document, options.binary, [node, str(script)], options.rounds), sep="\n")


if __name__ == "__main__":
    main()
