#!/usr/bin/env python3
"""Times each built-in tool on a small and a large input, and search_files against ripgrep.

A time is the median round trip of `POST /invoke/<tool>` on one connection. ripgrep takes turns
with the server over the same tree. Exits with 1 if a search misses its target.
"""

import argparse
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from functools import partial
from http.client import HTTPConnection
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import cycle
from pathlib import Path
from statistics import median

Arguments = Mapping[str, str | int]

FILES = 20_000
TARGET = 1.5
PATTERNS = {"a literal": "needle_in_file", "a regex": r"(?i)\bNEEDLE_\w+\(\d+\)"}
WORDS = "let value self return match result index buffer error string count path".split()  # noqa: SIM905
SECTION = (
    '<h2>Heading</h2><div class="card"><p>Some <b>bold</b> text and <a href="/more">a link</a>,'
    " in a paragraph of the usual length.</p><ul><li>One<li>Two</ul></div>\n"
)


class QuietFiles(SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: object) -> None:
        pass


def fill(root: Path) -> None:
    chance = random.Random(1)
    lines = [" ".join(chance.choices(WORDS, k=8)) + "\n" for _ in range(1000)]
    for number in range(FILES):
        file = root / f"tree/{number // 1000}/{number // 20}/file{number}.rs"
        file.parent.mkdir(parents=True, exist_ok=True)
        needle = f"needle_in_file({number})\n" if number % 200 == 0 else ""
        file.write_text("".join(chance.choices(lines, k=chance.randint(10, 150))) + needle)
    (root / "tree/.gitignore").write_text("target/\n*.log\n")
    (root / "wide").mkdir()
    for number in range(FILES):
        (root / f"wide/{number}.txt").touch()
    (root / "small.txt").write_text("".join(lines[:20]))
    (root / "large.txt").write_text("".join(lines * 19))
    (root / "small.html").write_text("<title>Small</title>" + SECTION * 10)
    (root / "large.html").write_text("<title>Large</title>" + SECTION * 6400)


def cases(site: str) -> list[tuple[str, str, Arguments]]:
    zones = {"from": "America/New_York", "to": "Asia/Kolkata"}
    return [
        ("get_current_time", "the machine's zone", {}),
        ("get_current_time", "a named zone", {"timezone": "asia/tokyo"}),
        ("convert_time", "a time today", {"time": "15:30", **zones}),
        ("convert_time", "a date in 2400", {"time": "2400-07-01 15:30", **zones}),
        ("calculate", "`0.1 + 0.2`", {"expression": "0.1 + 0.2"}),
        ("calculate", "`3000! / 7^5000`", {"expression": "3000! / 7^5000"}),
        ("read_text_file", "1 kB", {"path": "small.txt"}),
        ("read_text_file", "a late page of 1 MB", {"path": "large.txt", "offset": 18_000}),
        ("list_directory", "20 entries", {"path": "tree/0/0"}),
        ("list_directory", "a page of 20,000 entries", {"path": "wide"}),
        ("search_files", "20 files", {"pattern": "needle", "path": "tree/0/0"}),
        ("search_files", "20,000 files", {"pattern": "needle", "path": "tree"}),
        ("write_text_file", "1 kB", {"path": "out.txt", "content": "x" * 1000}),
        ("write_text_file", "1 MB", {"path": "out.txt", "content": "x" * 1_000_000}),
        ("fetch_url", "2 kB of HTML", {"url": f"http://{site}/small.html"}),
        ("fetch_url", "1 MB of HTML", {"url": f"http://{site}/large.html"}),
        ("get_system_stats", "after a recent call", {}),
    ]


@contextmanager
def website(root: Path) -> Iterator[str]:
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietFiles, directory=str(root))) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


@contextmanager
def toolrack(binary: Path, root: Path, site: str) -> Iterator[HTTPConnection]:
    env = {name: value for name, value in os.environ.items() if not name.startswith("MCP_")}
    env |= {"MCP_WORKSPACE_ROOT": str(root), "MCP_ALLOW_WRITE": "true", "MCP_FETCH_ALLOW": site}
    log = root / "server.log"
    with log.open("w") as sink:
        process = subprocess.Popen([binary, "--port", "0"], cwd=root, env=env, stderr=sink)
    try:
        while not (found := re.search(r"listening on http://127.0.0.1:(\d+)\D", log.read_text())):
            if process.poll() is not None:
                sys.exit(f"toolrack did not start:\n{log.read_text()}")
            time.sleep(0.01)
        with closing(HTTPConnection("127.0.0.1", int(found[1]))) as connection:
            yield connection
    finally:
        process.kill()
        process.wait()


def caller(connection: HTTPConnection, tool: str, arguments: Arguments) -> Callable[[], bytes]:
    # A write of the text that a file already has is not saved, so two texts take turns.
    other = {"content": f"y{arguments['content']}"} if "content" in arguments else {}
    requests = cycle([json.dumps(each).encode() for each in (arguments, {**arguments, **other})])

    def call() -> bytes:
        request = next(requests)
        connection.request("POST", f"/invoke/{tool}", request, {"Content-Type": "application/json"})
        response = connection.getresponse()
        body = response.read()
        if response.status != 200:
            sys.exit(f"{tool} failed: {body.decode()}")
        return body

    return call


def milliseconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1000


def against_ripgrep(
    connection: HTTPConnection, root: Path, pattern: str, rounds: int
) -> tuple[float, float]:
    ours = caller(connection, "search_files", {"pattern": pattern, "path": "tree"})
    command = ["rg", "--no-config", "--no-require-git", "--hidden", "-n", "-e", pattern, "tree"]
    theirs = partial(subprocess.check_output, command, cwd=root, text=True)
    found = {f"{m['path']}:{m['line']}:{m['text']}" for m in json.loads(ours())["matches"]}
    if found != set(theirs().splitlines()):
        sys.exit(f"search_files and ripgrep disagree on {pattern}")
    times = [(milliseconds(ours), milliseconds(theirs)) for _ in range(rounds)]
    return median(pair[0] for pair in times), median(pair[1] for pair in times)


def report(connection: HTTPConnection, root: Path, site: str, rounds: int) -> bool:
    print("| Tool | Input | First call, ms | Median, ms |\n|---|---|--:|--:|")
    for tool, label, arguments in cases(site):
        call = caller(connection, tool, arguments)
        first, *later = (milliseconds(call) for _ in range(rounds + 1))
        print(f"| `{tool}` | {label} | {first:.2f} | {median(later):.2f} |")

    print("\n| Search of 20,000 files | toolrack, ms | ripgrep, ms | Ratio | Target |")
    print("|---|--:|--:|--:|--:|")
    met = True
    for label, pattern in PATTERNS.items():
        ours, theirs = against_ripgrep(connection, root, pattern, rounds)
        met &= ours / theirs <= TARGET
        print(f"| for {label} | {ours:.0f} | {theirs:.0f} | {ours / theirs:.2f} | {TARGET} |")
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, required=True, help="an optimised toolrack")
    parser.add_argument("--rounds", type=int, default=15, help="calls timed for each row")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        fill(root)
        with website(root) as site, toolrack(options.binary.resolve(), root, site) as connection:
            return 0 if report(connection, root, site, options.rounds) else 1


if __name__ == "__main__":
    sys.exit(main())
